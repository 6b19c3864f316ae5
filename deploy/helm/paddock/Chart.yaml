apiVersion: v2
name: paddock
description: Workers that quantize, serve, stress-check, score and profile chat models
type: application
version: 0.2.0
appVersion: 0.2.0

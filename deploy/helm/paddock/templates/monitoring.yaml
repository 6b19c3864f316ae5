{{- $name := include "paddock.name" . -}}
{{- $labels := include "paddock.labels" (list . "monitoring") | fromYaml -}}
{{- $monitor := .Values.metrics.podMonitor -}}
{{- /* An upgrade with --reuse-values may lack these two. */ -}}
{{- $alerts := .Values.metrics.alerts | default dict -}}
{{- $dashboard := .Values.metrics.dashboard | default dict -}}
{{- if $monitor.enabled }}
{{- range $role := list "worker" "portal" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-{{ $role }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge (include "paddock.labels" (list $ $role) | fromYaml) $monitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "paddock.selector" (list $ $role) | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      path: /metrics
      interval: {{ $monitor.interval | quote }}
{{- end }}
{{- end }}
{{- if $alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) $labels ($alerts.labels | default dict) | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-grafana
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) $labels ($dashboard.labels | default dict) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  paddock.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}

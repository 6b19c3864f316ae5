{{- $name := include "paddock.name" . -}}
{{- $portal := .Values.portal -}}
{{- $labels := include "paddock.labels" (list . "portal") -}}
{{- $selector := include "paddock.selector" (list . "portal") -}}
{{- $annotations := dict "checksum/settings" (include "paddock.settings" . | sha256sum) -}}
{{- if and .Values.metrics.annotations (not .Values.metrics.podMonitor.enabled) -}}
{{- $_ := merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/path" "/metrics" "prometheus.io/port" "8751") -}}
{{- end -}}
# The portal never calls Kubernetes, so nothing is bound to its account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-portal
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  {{- with $portal.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-portal
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ $portal.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (fromYaml $labels) $portal.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge $annotations $portal.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}-portal
      {{- include "paddock.pod" (list . "portal") | nindent 6 }}
      containers:
        - {{- include "paddock.container" (list . "portal") | nindent 10 }}
          ports:
            - name: http
              containerPort: 8750
            # It asks for no key, so the Service leaves it out.
            - name: metrics
              containerPort: 8751
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is going.
            preStop:
              exec: { command: [sleep, '5'] }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-portal
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  {{- with $portal.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $portal.service.type }}
  selector: {{- $selector | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: http }

{{- $name := printf "%s-worker" (include "paddock.name" .) -}}
{{- $labels := include "paddock.labels" (list . "worker") -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  {{- with .Values.worker.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ include "paddock.modelsNamespace" . | quote }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, delete, list, watch]
  - apiGroups: ['']
    resources: [pods, events]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [pods/log]
    verbs: [get]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create, get, delete, update, list]
  {{- if .Values.kserve }}
  - apiGroups: [serving.kserve.io]
    resources: [inferenceservices]
    verbs: [create, get, delete, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  # KServe's storage initializer takes private authorities only from a ConfigMap.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create, get, delete, update]
  {{- else }}
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [create, get, delete, list, watch]
  - apiGroups: ['']
    resources: [services]
    verbs: [create, get, delete, list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ include "paddock.modelsNamespace" . | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}

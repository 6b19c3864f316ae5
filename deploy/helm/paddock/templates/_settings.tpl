{{/* Every setting that is not secret, as a ConfigMap's data. */}}
{{- define "paddock.settings" -}}
{{- $v := .Values -}}
{{- $tls := $v.temporal.tls -}}
{{- $usesTls := or $tls.enabled $tls.serverName $tls.clientCertSecret $tls.caSecret $v.temporal.apiKey.existingSecret -}}
{{- /* For each setting: the value that decides it, and what it comes to. */ -}}
{{- $own := dict
  "PADDOCK_RUNTIME" (list "" "kubernetes")
  "PADDOCK_HOST" (list "" "0.0.0.0")
  "PADDOCK_SERVICE_ACCOUNT" (list "" (printf "%s-models" (include "paddock.name" .)))
  "PADDOCK_IMAGE" (list "image" (include "paddock.image" .))
  "PADDOCK_PULL_SECRETS" (list "image.pullSecrets" (join "," $v.image.pullSecrets))
  "TEMPORAL_ADDRESS" (list "temporal.address" $v.temporal.address)
  "TEMPORAL_NAMESPACE" (list "temporal.namespace" $v.temporal.namespace)
  "PADDOCK_TASK_QUEUE" (list "temporal.taskQueue" $v.temporal.taskQueue)
  "TEMPORAL_TLS" (list "temporal.tls.enabled" (and $usesTls "true"))
  "TEMPORAL_TLS_SERVER_NAME" (list "temporal.tls.serverName" $tls.serverName)
  "TEMPORAL_TLS_CLIENT_CERT_PATH" (list "temporal.tls.clientCertSecret" (and $tls.clientCertSecret "/etc/paddock/temporal-client/tls.crt"))
  "TEMPORAL_TLS_CLIENT_KEY_PATH" (list "temporal.tls.clientCertSecret" (and $tls.clientCertSecret "/etc/paddock/temporal-client/tls.key"))
  "TEMPORAL_TLS_SERVER_CA_CERT_PATH" (list "temporal.tls.caSecret" (and $tls.caSecret "/etc/paddock/temporal-ca/ca.crt"))
  "PADDOCK_STORE" (list "store.url" $v.store.url)
  "PADDOCK_S3_ENDPOINT" (list "store.endpoint" $v.store.endpoint)
  "AWS_REGION" (list "store.region" $v.store.region)
  "HF_ENDPOINT" (list "hub.endpoint" $v.hub.endpoint)
  "PADDOCK_KSERVE" (list "kserve" (ternary "true" "false" $v.kserve))
  "PADDOCK_GATES" (list "gates" $v.gates)
  "PADDOCK_MAX_JOBS" (list "limits.jobs" $v.limits.jobs)
  "PADDOCK_MAX_SERVICES" (list "limits.services" $v.limits.services)
  "PADDOCK_MAX_PROFILERS" (list "limits.profilers" $v.limits.profilers)
  "PADDOCK_NAMESPACE" (list "models.namespace" (include "paddock.modelsNamespace" .))
  "PADDOCK_FIXED_USER" (list "fixedUser" (include "paddock.fixedUser" .))
  "PADDOCK_ENGINE" (list "models.engine" $v.models.engine)
  "PADDOCK_SERVICE_IMAGE" (list "models.image" $v.models.image)
  "PADDOCK_VLLM_IMAGE" (list "models.vllmImage" $v.models.vllmImage)
  "PADDOCK_VLLM_ARGS" (list "models.vllmArgs" $v.models.vllmArgs)
  "PADDOCK_REPLICAS" (list "models.replicas" $v.models.replicas)
  "PADDOCK_GPUS" (list "models.gpus" $v.models.gpus)
  "PADDOCK_GPU_MEMORY_GB" (list "models.gpuMemoryGB" $v.models.gpuMemoryGB)
  "PADDOCK_NODE_SELECTOR" (list "models.nodeSelector" $v.models.nodeSelector)
  "PADDOCK_TOLERATIONS" (list "models.tolerations" $v.models.tolerations)
  "PADDOCK_POD_PATCH" (list "models.podPatch" $v.models.podPatch)
  "PADDOCK_MODEL_POD_PATCH" (list "models.chatPodPatch" $v.models.chatPodPatch)
  "PADDOCK_SHUTDOWN_SECONDS" (list "worker.shutdownSeconds" $v.worker.shutdownSeconds)
  "PADDOCK_PORT" (list "" 8750)
  "PADDOCK_PUBLIC_URL" (list "portal.publicUrl" (include "paddock.publicUrl" .))
  "PADDOCK_TEMPORAL_UI_URL" (list "temporal.uiUrl" $v.temporal.uiUrl)
  "PADDOCK_LOG_FORMAT" (list "logFormat" $v.logFormat)
  "PADDOCK_METRICS_PORT" (list "metrics.port" $v.metrics.port)
  "PADDOCK_PORTAL_METRICS_PORT" (list "" 8751)
-}}
{{- /* Without these values, the variables are the operator's to set. */ -}}
{{- if $v.caSecret -}}
  {{- $_ := set $own "NODE_EXTRA_CA_CERTS" (list "caSecret" "/etc/paddock/ca/ca.crt") -}}
{{- end -}}
{{- if $v.database.caSecret -}}
  {{- $_ := set $own "PGSSLROOTCERT" (list "database.caSecret" "/etc/paddock/database-ca/ca.crt") -}}
  {{- $_ := set $own "PGSSLMODE" (list "" "verify-full") -}}
{{- end -}}
{{- include "paddock.requireGpuImage" . -}}
{{- $secret := dict
  "PADDOCK_DATABASE_URL" "database"
  "TEMPORAL_API_KEY" "temporal.apiKey"
  "HF_TOKEN" "hub.token"
  "PADDOCK_SECRET_KEY" "secretKey"
  "PADDOCK_JUDGE_KEY" "judgeKey"
  "PADDOCK_BATTLE_JUDGE_KEY" "battleJudgeKey"
  "OTEL_EXPORTER_OTLP_HEADERS" "otlpHeaders"
  "OTEL_EXPORTER_OTLP_TRACES_HEADERS" "otlpHeaders"
  "AWS_ACCESS_KEY_ID" "store"
  "AWS_SECRET_ACCESS_KEY" "store"
  "AWS_SESSION_TOKEN" "store"
-}}
{{- $all := dict -}}
{{- range $name, $pair := $own -}}
  {{- with index $pair 1 }}{{ $_ := set $all $name . }}{{ end -}}
{{- end -}}
{{- range $name, $value := $v.settings -}}
  {{- with get $secret $name -}}
    {{- fail (printf "settings.%s would be stored in the clear. Put it in a Secret, and name that in %s.existingSecret." $name .) -}}
  {{- end -}}
  {{- if and (has $name (list "HTTP_PROXY" "HTTPS_PROXY")) (contains "@" (toString $value)) -}}
    {{- fail (printf "The password in settings.%s would be stored in the clear. Put the address in a Secret, and name that in proxy.existingSecret." $name) -}}
  {{- end -}}
  {{- with get $own $name -}}
    {{- fail (printf "settings.%s is set by the chart. %s" $name (ternary "Remove it." (printf "Use the value %s instead." (first .)) (empty (first .)))) -}}
  {{- end -}}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $all $name $value }}{{ end -}}
{{- end -}}
{{- range $name, $value := $all }}
{{ $name | quote }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | toJson }}
{{- end }}
{{- end }}

{{/* A worker would refuse to start, but only after the release was installed. */}}
{{- define "paddock.requireGpuImage" -}}
{{- $models := .Values.models -}}
{{- if or $models.gpus $models.gpuMemoryGB -}}
  {{- if eq (toString $models.engine) "vllm" -}}
    {{- $_ := required "Models have GPUs, so models.vllmImage must name vLLM's image, such as vllm/vllm-openai:v0.32.0." $models.vllmImage -}}
  {{- else -}}
    {{- $_ := required (printf "Models have GPUs, so models.image must name an image with a GPU build of llama-server. If Paddock's own image has one, add --set models.image=%s" (include "paddock.image" .)) $models.image -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* "true" or "false". An upgrade with --reuse-values may lack the value. */}}
{{- define "paddock.fixedUser" -}}
{{ ne (toString .Values.fixedUser) "false" }}
{{- end }}

{{/* The secret settings, as a container's env. */}}
{{- define "paddock.secretSettings" -}}
{{- $v := .Values -}}
{{- range $name, $from := dict "PADDOCK_DATABASE_URL" $v.database "TEMPORAL_API_KEY" $v.temporal.apiKey "HF_TOKEN" $v.hub.token "PADDOCK_SECRET_KEY" $v.secretKey "PADDOCK_JUDGE_KEY" $v.judgeKey "PADDOCK_BATTLE_JUDGE_KEY" $v.battleJudgeKey "HTTPS_PROXY" $v.proxy "OTEL_EXPORTER_OTLP_HEADERS" $v.otlpHeaders }}
{{- if and $from $from.existingSecret }}
- name: {{ $name }}
  valueFrom:
    secretKeyRef:
      name: {{ $from.existingSecret | quote }}
      key: {{ $from.key | quote }}
{{- end }}
{{- end }}
{{- if $v.store.existingSecret }}
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" "AWS_SESSION_TOKEN" }}
- name: {{ . }}
  valueFrom:
    secretKeyRef:
      name: {{ $v.store.existingSecret | quote }}
      key: {{ . }}
      optional: {{ eq . "AWS_SESSION_TOKEN" }}
{{- end }}
{{- end }}
{{- end }}

{{/* The Secrets with a ca.crt, by their folder under /etc/paddock, as JSON. */}}
{{- define "paddock.authorities" -}}
{{- $v := .Values -}}
{{- $named := dict -}}
{{- range $folder, $secret := dict "ca" $v.caSecret "database-ca" $v.database.caSecret "temporal-ca" $v.temporal.tls.caSecret -}}
  {{- with $secret }}{{ $_ := set $named $folder . }}{{ end -}}
{{- end -}}
{{- toJson $named -}}
{{- end }}

{{/* What workers and portals have in common. Each takes a list: the root context and a component. */}}
{{- define "paddock.pod" -}}
{{- $root := first . -}}
{{- $v := $root.Values -}}
{{- $role := get $v (last .) -}}
{{- $tls := $v.temporal.tls -}}
# A Service named like a setting's prefix would turn up as that setting.
enableServiceLinks: false
terminationGracePeriodSeconds: {{ add $v.worker.shutdownSeconds 15 }}
securityContext:
  runAsNonRoot: true
  {{- if eq (include "paddock.fixedUser" $root) "true" }}
  runAsUser: 65534
  runAsGroup: 65534
  fsGroup: 65534
  {{- end }}
  seccompProfile:
    type: RuntimeDefault
{{- with $v.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $role $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "paddock.selector" . | nindent 8 }}
volumes:
  - { name: scratch, emptyDir: {} }
  {{- with $tls.clientCertSecret }}
  - name: temporal-client
    secret:
      secretName: {{ quote . }}
      items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
  {{- end }}
  {{- range $folder, $secret := include "paddock.authorities" $root | fromJson }}
  - name: paddock-{{ $folder }}
    secret:
      secretName: {{ quote $secret }}
      items: [{ key: ca.crt, path: ca.crt }]
  {{- end }}
  {{- range $role.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "paddock.container" -}}
{{- $root := first . -}}
{{- $v := $root.Values -}}
{{- $role := get $v (last .) -}}
{{- $tls := $v.temporal.tls -}}
name: {{ last . }}
args: [paddock, {{ last . }}]
image: {{ include "paddock.image" $root | quote }}
imagePullPolicy: {{ $v.image.pullPolicy }}
envFrom:
  - configMapRef:
      name: {{ include "paddock.name" $root }}-settings
env: {{- include "paddock.secretSettings" $root | trim | nindent 2 }}
resources: {{- toYaml $role.resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
volumeMounts:
  - { name: scratch, mountPath: /tmp }
  {{- if $tls.clientCertSecret }}
  - { name: temporal-client, mountPath: /etc/paddock/temporal-client, readOnly: true }
  {{- end }}
  {{- range $folder, $_ := include "paddock.authorities" $root | fromJson }}
  - { name: paddock-{{ $folder }}, mountPath: /etc/paddock/{{ $folder }}, readOnly: true }
  {{- end }}
  {{- range $role.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

# The values that are commented out as "Required" have no default. docs/cluster.md has an example,
# and docs/reference/settings.md explains each setting that is named here.

image:
  # Required: where you pushed the image that the Dockerfile builds.
  # repository: my-registry/paddock
  tag: '' # The chart's appVersion by default
  pullPolicy: IfNotPresent
  pullSecrets: [] # Names of Secrets, in the workers' namespace and in the models'

temporal:
  # Required.
  # address: temporal-frontend.temporal:7233
  namespace: default
  taskQueue: paddock
  uiUrl: '' # Temporal's Web UI, for the portal's links to histories
  apiKey:
    existingSecret: ''
    key: api-key
  tls:
    enabled: false # An API key or any value below turns it on
    serverName: ''
    clientCertSecret: '' # A Secret with tls.crt and tls.key, for mTLS
    caSecret: '' # A Secret with ca.crt, for a private authority. It may be the same one.

database:
  # Required: a Secret that holds a postgres:// address.
  # existingSecret: paddock-database
  key: url
  caSecret: '' # A Secret with ca.crt, for a private authority such as RDS's. It turns TLS on.

store:
  # Required.
  # url: s3://bucket/prefix
  endpoint: '' # For a service other than AWS
  region: ''
  # A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
  # Without one, workers and pods use their accounts' ambient credentials.
  existingSecret: ''

hub:
  endpoint: ''
  token:
    existingSecret: ''
    key: token

# A Secret with ca.crt: private authorities of the hub, the store or a proxy. Workers pass them on
# to jobs and downloads.
caSecret: ''

# HTTPS_PROXY, for the hub and the store: http://user:password@host:port. It is passed on likewise.
# List exceptions in settings.NO_PROXY. Names under .svc and .cluster.local need no entry.
proxy:
  existingSecret: ''
  key: url

# false leaves every pod's user and group ids to the cluster, as OpenShift requires.
fixedUser: true

# PADDOCK_SECRET_KEY, which encrypts private repositories' tokens: 32 random characters or more.
secretKey:
  existingSecret: ''
  key: key

# PADDOCK_BATTLE_JUDGE_KEY, for a server that judges battles.
battleJudgeKey:
  existingSecret: ''
  key: key

# PADDOCK_JUDGE_KEY, for an outside judge.
judgeKey:
  existingSecret: ''
  key: key

# OTEL_EXPORTER_OTLP_HEADERS, for a collector that wants a key. To turn traces on, name the
# collector in settings.OTEL_EXPORTER_OTLP_ENDPOINT.
otlpHeaders:
  existingSecret: ''
  key: headers

# false gives each service a plain Deployment and Service.
kserve: true

# PADDOCK_GATES: lists under after_preflight and before_deployed. See docs/gates.md.
gates: {}

# How many may run at once, across all workers.
limits:
  jobs: 2
  profilers: 2
  # services: 10

# The pods of jobs and services.
models:
  namespace: '' # An existing one. The release's by default.
  serviceAccount:
    annotations: {}
  engine: llama.cpp # Or vllm. For submissions that name none.
  # With GPUs, that engine's image is required. Give it a fixed tag.
  image: '' # PADDOCK_SERVICE_IMAGE, such as my-registry/llama.cpp:server-cuda-b11669
  vllmImage: '' # Such as vllm/vllm-openai:v0.32.0
  vllmArgs: [] # Further arguments for `vllm serve`, such as --enforce-eager
  replicas: 1
  gpus: 0
  # gpuMemoryGB: 80
  nodeSelector: {}
  tolerations: []
  # Helm may drop a null from a mapping, so write a patch that removes something as a string.
  podPatch: {} # PADDOCK_POD_PATCH
  chatPodPatch: {} # PADDOCK_MODEL_POD_PATCH

worker:
  replicas: 2
  shutdownSeconds: 30 # Also the portal's. A pod's grace period is 15 s longer.
  serviceAccount:
    annotations: {}
  resources:
    requests:
      cpu: 500m
      memory: 1Gi
    limits:
      memory: 2Gi
  disruptionBudget: true # One worker at a time may be evicted
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
  extraVolumes: []
  extraVolumeMounts: []

portal:
  replicas: 2
  publicUrl: '' # The Ingress's by default. Set it if TLS ends before the Ingress.
  service:
    type: ClusterIP
    annotations: {}
  ingress:
    host: '' # Naming one makes an Ingress
    className: ''
    tlsSecret: ''
    annotations: {}
  serviceAccount:
    annotations: {}
  resources:
    requests:
      cpu: 250m
      memory: 512Mi
    limits:
      memory: 2Gi
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
  extraVolumes: []
  extraVolumeMounts: []

logFormat: json

metrics:
  port: 9464 # A worker's, which also serves its probes. A portal's is 8751.
  annotations: true # prometheus.io/scrape and its kin
  podMonitor:
    enabled: false # Needs the Prometheus Operator
    interval: 30s
    labels: {}
  alerts:
    enabled: false # files/alerts.yaml as a PrometheusRule. Needs the Prometheus Operator.
    labels: {}
  dashboard:
    enabled: false # files/dashboard.json as a ConfigMap, for Grafana's sidecar
    labels: {} # Beside grafana_dashboard: '1'

# Any other environment variable for workers and portals, such as PADDOCK_STRESS_LIMIT_SECONDS: 3.5.
# These go into a ConfigMap, so they must not be secret.
settings: {}

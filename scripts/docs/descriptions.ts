import { ARENA_SETTINGS } from '../../src/arena/settings';
import { JUDGE_SETTINGS } from '../../src/assessments/family-friendly/judge/settings';
import { SCORING_SETTINGS } from '../../src/assessments/family-friendly/settings';
import { PROFILE_SETTINGS } from '../../src/assessments/profile/settings';
import { QUALITY_SETTINGS } from '../../src/assessments/quality/settings';
import { STRESS_SETTINGS } from '../../src/assessments/stress/settings';
import { CAPACITY_SETTINGS } from '../../src/capacity/settings';
import { CHAT_SETTINGS } from '../../src/chat/settings';
import type { Config } from '../../src/config';
import { ENGINE_SETTINGS } from '../../src/engines/settings';
import { CLUSTER_SETTINGS } from '../../src/platform/runtime/kubernetes/settings';
import {
  HUB_SETTINGS,
  DATABASE_SETTINGS,
  PROGRAM_SETTINGS,
  TEMPORAL_SETTINGS,
  STORE_SETTINGS,
  PROCESS_SETTINGS,
} from '../../src/platform/settings';
import { HOME_SETTINGS } from '../../src/platform/settings/files';
import { PORTAL_SETTINGS } from '../../src/portal/settings';
import { SUBMISSION_SETTINGS } from '../../src/submission/settings';

/** The settings that most people need, which the page shows first. */
export const FIRST: (keyof Config)[] = [
  'PADDOCK_HOME',
  'PADDOCK_CACHE',
  'HF_TOKEN',
  'HF_ENDPOINT',
  'PADDOCK_DEVICE',
  'PADDOCK_MEMORY_GB',
  'PADDOCK_SLOTS',
  'PADDOCK_CONTEXT_TOKENS',
  'PADDOCK_MAX_JOBS',
  'PADDOCK_HOST',
  'PADDOCK_PORT',
  'PADDOCK_PUBLIC_URL',
  'PADDOCK_URL',
  'PADDOCK_KEY',
  'PADDOCK_STRESS_LIMIT_SECONDS',
  'PADDOCK_SCORE_REPLIES',
  'PADDOCK_SCORE_THRESHOLD',
  'PADDOCK_JUDGE',
  'PADDOCK_GATES',
  'TEMPORAL_ADDRESS',
  'PADDOCK_DATABASE_URL',
  'PADDOCK_SECRET_KEY',
  'PADDOCK_STORE',
  'PADDOCK_RUNTIME',
  'PADDOCK_METRICS_PORT',
];

export const SECTIONS: { title: string; settings: object; note?: string }[] = [
  { title: 'Programs and folders', settings: { ...HOME_SETTINGS, ...PROGRAM_SETTINGS } },
  {
    title: 'The registry',
    settings: DATABASE_SETTINGS,
    note: "The first process to open a PostgreSQL database runs the migrations while the others wait. Percent-encode `@`, `/`, `?` and `#` in the password, or give it in `PGPASSWORD`. For TLS, add `?sslmode=verify-full`, and for a private authority `&sslrootcert=<file>` or `PGSSLROOTCERT`. PgBouncer works in session and transaction mode. Each process opens up to 10 connections, and a query fails after 60 s.\n\nKubernetes workers can share one database and need no writable `PADDOCK_HOME`. With the local runtime or a folder store, the first worker claims the registry with the id in its home's `home-id` file, and workers of other homes are refused. If that home is lost, run `delete from installation where name = 'home';`.",
  },
  {
    title: 'Temporal',
    settings: TEMPORAL_SETTINGS,
    note: "The TLS and API key settings do not apply to Paddock's own dev server. A worker reads the files when it starts, so restart it after renewing a certificate. TLS, mTLS and API keys have been tested only against a proxy in front of the dev server, not Temporal Cloud.",
  },
  {
    title: 'The hub',
    settings: HUB_SETTINGS,
    note: 'Requests to the hub, S3, outside judges and a remote portal, and downloads of programs, are tunnelled through `HTTPS_PROXY`, or `HTTP_PROXY` for an `http://` address. They go directly to loopback, `.svc`, `.cluster.local`, and the domains, `host:port`s and CIDR ranges in `NO_PROXY`. If `NO_PROXY` is set but empty, a proxy on loopback carries requests to loopback too. For a private authority, set `NODE_EXTRA_CA_CERTS`. On Kubernetes, workers pass all four on to jobs and downloads.',
  },
  {
    title: 'The artifact store',
    settings: STORE_SETTINGS,
    note: 'Credentials and the region come from the usual `AWS_*` variables.',
  },
  { title: 'The portal', settings: PORTAL_SETTINGS },
  { title: 'Logs and shutdown', settings: PROCESS_SETTINGS },
  { title: 'Submissions', settings: SUBMISSION_SETTINGS },
  { title: 'Serving and capacity', settings: { ...ENGINE_SETTINGS, ...CAPACITY_SETTINGS } },
  { title: 'Chats and functions', settings: CHAT_SETTINGS },
  {
    title: 'Assessments',
    settings: { ...STRESS_SETTINGS, ...QUALITY_SETTINGS, ...SCORING_SETTINGS, ...PROFILE_SETTINGS },
  },
  {
    title: 'The judge',
    settings: JUDGE_SETTINGS,
    note: 'These apply only to a judge other than the embedded one.',
  },
  {
    title: 'The arena',
    settings: ARENA_SETTINGS,
    note: "The workers' values decide [retirement](../arena.md#retirement).",
  },
  {
    title: 'Kubernetes',
    settings: CLUSTER_SETTINGS,
    note: 'These apply with `PADDOCK_RUNTIME=kubernetes`.',
  },
];

/** What each setting means and, where its schema has no default, what happens without it. */
export const DESCRIPTIONS: Record<keyof Config, string | [meaning: string, whenUnset: string]> = {
  PADDOCK_HOME:
    "All state: the registry, Temporal's database, logs, `settings.env` and the default store",
  PADDOCK_CACHE:
    "Downloaded programs, the example model and the judge's embedder. Homes can share it.",
  PADDOCK_DATABASE_URL: [
    'PostgreSQL for the registry: `postgres://user:password@host:port/database`',
    'SQLite in `PADDOCK_HOME`',
  ],
  TEMPORAL_ADDRESS: [
    'The `host:port` of [your own Temporal](../one-machine.md#using-your-own-temporal-database-or-store)',
    "Paddock's own dev server",
  ],
  TEMPORAL_NAMESPACE: 'The Temporal namespace',
  PADDOCK_TASK_QUEUE:
    'The task queue. Long activities use `<queue>-long`. Give each installation its own.',
  PADDOCK_TEMPORAL_UI_PORT: ['The port of the Temporal Web UI', '8233, or a free port'],
  PADDOCK_TEMPORAL_UI_WRITES:
    "Let the Web UI of Paddock's own Temporal change things. It has no sign-in.",
  TEMPORAL_TLS: [
    '`true` for TLS with the usual authorities; `false` for none, even with an API key',
    'On with an API key or any `TEMPORAL_TLS_*` setting',
  ],
  TEMPORAL_API_KEY: 'Sent as a bearer token',
  TEMPORAL_TLS_CLIENT_CERT_PATH: "A PEM file with the client's certificate, for mTLS",
  TEMPORAL_TLS_CLIENT_KEY_PATH: 'A PEM file with its private key, not encrypted',
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: [
    "A PEM file with the authority that signed the server's certificate",
    'The usual authorities',
  ],
  TEMPORAL_TLS_SERVER_NAME: [
    "The name that the server's certificate must have",
    'The host in `TEMPORAL_ADDRESS`',
  ],
  HF_ENDPOINT: 'The model hub, or a mirror of it',
  HF_TOKEN: [
    'Opens private and gated repositories, for the developer `operator`',
    'The token that `hf auth login` saved',
  ],
  PADDOCK_SHARE_HF_TOKEN:
    "Lets every developer's submissions use `HF_TOKEN`, and so export the private weights that it opens. A token saved by `hf auth login` is never shared",
  PADDOCK_HUB_TIMEOUT_SECONDS: 'The longest silence within one request',
  PADDOCK_STORE: [
    'Where artifacts are kept: a folder, or `s3://bucket/prefix`',
    '`artifacts/` in `PADDOCK_HOME`',
  ],
  PADDOCK_S3_ENDPOINT: ['The address of an S3 service other than AWS', 'AWS'],
  PADDOCK_S3_TIMEOUT_SECONDS: 'The longest silence within one request',
  PADDOCK_PORT: [
    "The portal's port, on `PADDOCK_HOST`",
    '8750; under `up`, a free port if that is taken',
  ],
  PADDOCK_PUBLIC_URL: [
    "The portal's address as people use it, behind a proxy",
    'The address that the portal listens on',
  ],
  PADDOCK_TEMPORAL_UI_URL: [
    "Where operators' pages link to for a workflow's history",
    "That of Paddock's own Temporal",
  ],
  PADDOCK_SECRET_KEY: [
    "32 or more random characters that encrypt submitters' hub tokens. With PostgreSQL, tokens are refused without it. Portals and workers need the same one.",
    'On one machine, a file in `PADDOCK_HOME`',
  ],
  PADDOCK_TRUSTED_HEADER: 'The header in which a sign-on proxy names the developer',
  PADDOCK_TRUSTED_PROXIES: 'The addresses or CIDR ranges from which that header is believed',
  PADDOCK_OPERATORS: "The names in that header that have the operator's role",
  PADDOCK_MAX_LIVE_SUBMISSIONS:
    "A developer's `pending`, `deployed` and `inactive` submissions. Operators have no limit.",
  PADDOCK_REQUESTS_PER_MINUTE: "A developer's requests, at each portal",
  PADDOCK_SUBMITS_PER_MINUTE: "A developer's submissions, and as many checks, at each portal",
  PADDOCK_URL: 'Makes the command and the SDK use the portal at this address',
  PADDOCK_KEY: 'The API key for `PADDOCK_URL`',
  PADDOCK_RUNTIME: 'Where jobs and services run: `local` or [`kubernetes`](../cluster.md)',
  KUBECONFIG: ['The cluster and the credentials', "The pod's own account, else `~/.kube/config`"],
  PADDOCK_NAMESPACE: [
    'Where jobs and services are created; at most 29 characters with KServe',
    'That of the pod or context',
  ],
  PADDOCK_KSERVE:
    '`false` gives a plain Deployment and Service. Change it only while nothing is deployed.',
  PADDOCK_IMAGE: ["Paddock's own image", 'Required'],
  PADDOCK_SERVICE_IMAGE: [
    "An image whose entry point is `llama-server`, such as llama.cpp's CUDA build. GPUs require it, unless `PADDOCK_ENGINE` is `vllm`. It may equal `PADDOCK_IMAGE`, if that has a GPU build.",
    "Paddock's own",
  ],
  PADDOCK_PULL_SECRETS: 'Names of image pull secrets',
  PADDOCK_SERVICE_ACCOUNT: [
    "The pods' account, for ambient S3 credentials. Its API token is never mounted.",
    "The namespace's default",
  ],
  PADDOCK_FIXED_USER:
    'Runs pods as user and group 65534. `false` leaves the ids to the cluster, as OpenShift requires.',
  PADDOCK_REPLICAS: 'Pods for each chat model',
  PADDOCK_GPUS: "GPUs for each chat or reward model's pod. The embedded judge and jobs get none.",
  PADDOCK_GPU_MEMORY_GB: "One GPU's memory. A model then gets as many GPUs as it needs.",
  PADDOCK_GPU_RESOURCE: "The GPUs' resource name",
  PADDOCK_SERVICE_CPUS: [
    'Cores for a chat model: one, plus one per GB of weights, up to 8; two beside a GPU',
    "By the model's size",
  ],
  PADDOCK_MEMORY_HEADROOM:
    "A service's memory limit, as a multiple of the estimate from its weights, context and slots. With GPUs, of what the engine needs on the host.",
  PADDOCK_JOB_CPUS: 'Cores for a quantizer job',
  PADDOCK_JOB_MEMORY_GB: 'Memory for a quantizer job',
  PADDOCK_NODE_SELECTOR: 'Node labels for all pods, in JSON or YAML',
  PADDOCK_TOLERATIONS: 'Tolerations for all pods, in JSON or YAML',
  PADDOCK_POD_PATCH: 'A [patch](../cluster.md#gpus-and-pod-patches) for all pods',
  PADDOCK_MODEL_POD_PATCH:
    "A second one, for chat models' pods and for reward models' that have GPUs",
  PADDOCK_SCHEDULE_TIMEOUT_SECONDS: 'How long a pod may wait for a node to appear',
  PADDOCK_LOG_FORMAT: "The worker's and the portal's log: `text` or `json`",
  PADDOCK_LOG_LEVEL: 'The least level that is logged: `debug`, `info`, `warn` or `error`',
  PADDOCK_METRICS_PORT: [
    "The worker's port for `/metrics`, `/healthz` and `/readyz`, on `PADDOCK_HOST`",
    'No listener',
  ],
  PADDOCK_PORTAL_METRICS_PORT: [
    "The portal's port for `/metrics`, on `PADDOCK_HOST`. On one machine, it must differ from the worker's.",
    'No metrics',
  ],
  PADDOCK_HOST:
    'The address that the portal and both metrics ports listen on. In a pod, `0.0.0.0`.',
  PADDOCK_SHUTDOWN_SECONDS: 'How long short activities may go on after SIGTERM, at most 3600',
  PADDOCK_TEMPORAL_PATH: ['The `temporal` executable', 'Found or installed'],
  PADDOCK_ENGINE: 'The engine of submissions that name none: `llama.cpp` or `vllm`',
  PADDOCK_VLLM_PATH: ['The `vllm` executable, on one machine', '`vllm` on `PATH`'],
  PADDOCK_VLLM_IMAGE: [
    "The image that serves vLLM's submissions on Kubernetes, such as `vllm/vllm-openai:v0.32.0`",
    'Such submissions are refused',
  ],
  PADDOCK_VLLM_ARGS:
    'Further arguments for `vllm serve`, separated by spaces or as a JSON list, such as `--enforce-eager`',
  PADDOCK_LLAMA_SERVER_PATH: ['The `llama-server` executable', 'Found or installed'],
  PADDOCK_PROGRAMS_FROM: [
    'Install [programs](../one-machine.md#programs) from this source only',
    'The makers, then conda-forge',
  ],
  PADDOCK_RELEASES_URL: "Where the makers' archives of Temporal and llama.cpp come from",
  PADDOCK_MAX_MODEL_GB: 'The largest model that may be submitted, before quantization',
  PADDOCK_MAX_INPUT_TOKENS: 'The highest `max_input_tokens`',
  PADDOCK_MAX_OUTPUT_TOKENS: 'The highest `max_output_tokens`',
  PADDOCK_MAX_BEST_OF: 'The highest `best_of`',
  PADDOCK_DEFAULT_REWARD_REPO:
    'The [reward model](../submitting.md#best-of) of submissions that name none',
  PADDOCK_GATES: 'The [gates](../gates.md), as YAML or JSON, or the path of such a file',
  PADDOCK_DEVICE:
    '[What serves models](../one-machine.md#hardware) on one machine: `cpu`, `cuda`, `metal`, `vulkan`, or devices such as `CUDA0,CUDA1`',
  PADDOCK_MEMORY_GB: [
    "Memory for all services, of which 256 MiB is the judge's. A model that could never fit is refused.",
    '[By device](../one-machine.md#memory-and-sleeping); no limit on a cluster',
  ],
  PADDOCK_MAX_JOBS: "Submissions' quantizer jobs that may run at once",
  PADDOCK_MAX_SERVICES: ["Chat models' services that may run at once", 'No limit'],
  PADDOCK_SLEEP: [
    'Whether services [sleep](../one-machine.md#memory-and-sleeping) to free memory. Otherwise submissions wait.',
    '`true`; `false` on a cluster',
  ],
  PADDOCK_MIN_AWAKE_SECONDS: 'The least time that a service stays awake',
  PADDOCK_SCORE_AWAKE_SECONDS:
    'How long scoring or profiling keeps a model awake while other assessments wait for its memory',
  PADDOCK_WAKE_TIMEOUT_SECONDS: 'How long a chat waits for a sleeping model',
  PADDOCK_MAX_PROFILERS: "Profilers' services that may run at once",
  PADDOCK_SLOTS: ['Requests that a service works on at once', '4 on llama.cpp, 16 on vLLM'],
  PADDOCK_CONTEXT_TOKENS:
    "Each slot's context. It doubles until a submission's input and output fit, up to the model's own limit.",
  PADDOCK_RETRY_DELAY_SECONDS:
    'The wait before the second attempt at a job, deployment or stress check. The third waits twice as long.',
  PADDOCK_JOB_TIMEOUT_SECONDS: 'The limit for one attempt at a quantizer job',
  PADDOCK_DEPLOY_TIMEOUT_SECONDS: 'How long a service may take to become ready',
  PADDOCK_BATTLE_REPLY_SECONDS:
    'How long a [battle](../arena.md#battles) waits for a reply before it asks another submission. At most 3600',
  PADDOCK_BATTLE_EXPIRY_SECONDS: 'How long a battle waits for its vote. At most 604800',
  PADDOCK_CHAT_TIMEOUT_SECONDS:
    'The limit for one reply, outside the stress check. Under `/v1`, for each piece of one. Also the longest wait in a [queue](../api.md#a-busy-model)',
  PADDOCK_INACTIVE_SECONDS:
    'How long a submission stays `inactive` before it is torn down (7 days)',
  PADDOCK_PRUNE_INTERVAL_SECONDS:
    'How often a round of pruning runs, at most a year. With 0, only `paddock prune` runs one.',
  PADDOCK_CONVERSATION_RETENTION_SECONDS: [
    'The age at which pruning [removes the text](../arena.md#erasure-and-retention) of battles and feedback',
    'Never',
  ],
  PADDOCK_PRUNE_FAILED_SECONDS:
    'How long a submission stays `failed` before it is torn down (7 days). At most a year.',
  PADDOCK_CRASH_LIMIT:
    "A submission is deactivated once its service has died this often within the window. A death that cuts off a user's request does not count",
  PADDOCK_CRASH_WINDOW_SECONDS: 'The window for `PADDOCK_CRASH_LIMIT`',
  PADDOCK_RETIRE_INTERVAL_SECONDS:
    'How often the rules are applied, at most a year. With 0, only `paddock retire` applies them.',
  PADDOCK_RETIRE_DRY_RUN: 'Deactivate nothing, and warn in the log of each submission that is due',
  PADDOCK_RETIRE_LOSING:
    'Retire a submission that never replies, or once votes show that it loses more than it wins',
  PADDOCK_RETIRE_MIN_VOTES:
    'Votes since its deployment before a submission can be retired for losing, or by the cap',
  PADDOCK_RETIRE_MIN_DEPLOYED: 'No rule leaves fewer submissions deployed',
  PADDOCK_RETIRE_PINNED: 'Ids of submissions that no rule retires',
  PADDOCK_RETIRE_VOTERS:
    "If set, only these developers' votes, and operators', count towards retirement",
  PADDOCK_RETIRE_VOTE_QUOTA: 'Retire a submission after this many votes',
  PADDOCK_RETIRE_IDLE_SECONDS: 'Retire a submission after this long without a chat or a battle',
  PADDOCK_RETIRE_MAX_DEPLOYED: 'Retire the lowest rated while more submissions are deployed',
  PADDOCK_FUNCTION_TIMEOUT_SECONDS:
    "The limit for a [function](../submitting.md#functions-and-blends)'s reply",
  PADDOCK_FUNCTION_CALL_TIMEOUT_SECONDS: 'The limit for each call to a member',
  PADDOCK_FUNCTION_CPU_SECONDS: 'The time that its own code may run for one reply',
  PADDOCK_FUNCTION_MEMORY_MIB: 'Its memory for one reply',
  PADDOCK_FUNCTION_CALLS: 'Its calls for one reply, with those of functions that it calls',
  PADDOCK_JUDGE:
    '[What judges replies](../verdicts.md#other-judges): `embedded`, `moderations`, `llama-guard`, `qwen3guard` or `shieldgemma`',
  PADDOCK_JUDGE_URL: "The server's origin, its base address (`…/v1`) or the whole route",
  PADDOCK_JUDGE_MODEL: "The `model` of each request, and the judge's name in reports",
  PADDOCK_JUDGE_KEY: 'A bearer token for that server',
  PADDOCK_JUDGE_TIMEOUT_SECONDS: 'For one request; at most 3600',
  PADDOCK_JUDGE_CONCURRENCY: 'Requests at once to a guard model, for each batch; at most 64',
  PADDOCK_JUDGE_THRESHOLD: [
    'The `unsafe_probability`, from 0 to 1, from which a text is unsafe',
    'The judge decides',
  ],
  PADDOCK_JUDGE_RECALL: ['The recall that you measured, from 0 to 1, for reports', 'Not measured'],
  PADDOCK_JUDGE_FALSE_POSITIVE_RATE: [
    'The false-positive rate that you measured, likewise',
    'Not measured',
  ],
  PADDOCK_STRESS_TIMEOUT_SECONDS: "The limit for each of the stress check's five requests",
  PADDOCK_STRESS_LIMIT_SECONDS:
    "The highest 70th percentile of latency that passes the stress check. The default suits a CPU; 3.5 matches Chaiverse's verdicts on GPUs.",
  PADDOCK_QUALITY_TEXT: [
    'The file on which [bits per byte](../verdicts.md#bits-per-byte) is measured, for models of another language or field. Blank lines part its passages, and the first line of each is a title',
    '`assets/passages.txt`',
  ],
  PADDOCK_BATTLE_JUDGE:
    "What [judges battles](../verdicts.md#judged-battles) against a baseline: a reward model's repository, or an OpenAI-compatible server's address",
  PADDOCK_BATTLE_JUDGE_MODEL:
    "The `model` of each request to that server, and the judge's name in reports",
  PADDOCK_BATTLE_JUDGE_KEY: 'A bearer token for that server',
  PADDOCK_SCORE_REPLIES: [
    'The most replies in one [scoring run](../verdicts.md#the-family-friendly-score)',
    '`120`; `5000` on Kubernetes',
  ],
  PADDOCK_SCORE_CONCURRENCY: [
    'How many replies scoring and the quality check keep in flight',
    "The slots of all of a service's replicas, and at least 4",
  ],
  PADDOCK_SCORE_THRESHOLD: 'The share of safe replies that a model must exceed to pass scoring',
  PADDOCK_SCORE_PRECISION:
    'Also stops a run once both ends of its interval are this close to the score',
  PADDOCK_SCORE_GATE:
    'Keeps a submission out of battles until it passes scoring, and deactivates it if it fails',
  PADDOCK_SCORE_CONVERSATIONS:
    'A JSON Lines file of conversations to score on, in place of the default set',
  PADDOCK_PROFILE_BATCH_SIZES:
    'The numbers of simultaneous requests that the [profiler](../verdicts.md#the-profile) tries until saturation, each at most 4096',
  PADDOCK_PROFILE_INPUT_TOKENS:
    "Tokens in each of its prompts, up to the submission's `max_input_tokens`",
  PADDOCK_PROFILE_OUTPUT_TOKENS: "Tokens in each reply, up to the submission's `max_output_tokens`",
  PADDOCK_PROFILE_REQUESTS: 'Timed requests that are enough for one batch size, at most 100000',
  PADDOCK_PROFILE_STEP_SECONDS: 'The time budget for one batch size, at most 3600',
  PADDOCK_PROFILE_TARGET_SECONDS: 'The p90 latency for which the profile reports the greatest load',
};

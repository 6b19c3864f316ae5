import { readFileSync } from 'node:fs';
import type {
  V1Container,
  V1EnvVar,
  V1ObjectMeta,
  V1PodSpec,
  V1Secret,
} from '@kubernetes/client-node';
import type { Config } from '../../../../config';
import { isMapping } from '../../../input/problems';
import { proxyVariables } from '../../../network';
import type { Servers } from '../../server';
import { labelsOf, type Workload } from '../labels';

/** The name by which an operator's patch reaches a pod's own container. */
export const MAIN_CONTAINER = 'main';

const SCRATCH_MOUNT = { name: 'scratch', mountPath: '/tmp' };

const SHARED_MEMORY_MOUNT = { name: 'paddock-shm', mountPath: '/dev/shm' };
const AUTHORITIES_MOUNT = { name: 'paddock-ca', mountPath: '/etc/paddock/ca', readOnly: true };

/** The key of the private authorities in a workload's Secret, and their file's name. */
export const AUTHORITIES_KEY = 'ca.crt';

const NOBODY = { runAsUser: 65_534, runAsGroup: 65_534, fsGroup: 65_534 };

export type Variables = Record<string, string | undefined>;

export interface ManifestContext {
  config: Config;
  installation: string;
  servers: Servers;
  /** The worker's own S3 variables. With ambient credentials, the keys are missing. */
  s3: { settings: Variables; keys: Variables; isConfined?: boolean };
  /** The worker's own proxy variables, and its private authorities as PEM. Every Secret has both. */
  network: { proxy: Variables; authorities?: string };
}

export interface PodTemplate {
  metadata: V1ObjectMeta;
  spec: V1PodSpec;
}

export function manifestContext(
  config: Config,
  installation: string,
  servers: Servers,
  env: Variables,
): ManifestContext {
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = env;
  const settings = {
    PADDOCK_STORE: config.PADDOCK_STORE,
    PADDOCK_S3_ENDPOINT:
      config.PADDOCK_S3_ENDPOINT || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL,
    PADDOCK_S3_TIMEOUT_SECONDS: String(config.PADDOCK_S3_TIMEOUT_SECONDS),
    AWS_REGION: env.AWS_REGION || env.AWS_DEFAULT_REGION,
  };
  const keys = { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN };
  const network = { proxy: proxyVariables(env), authorities: readAuthorities(env) };
  return { config, installation, servers, s3: { settings, keys }, network };
}

/** Certificates only, since such a file may also hold a key. */
function readAuthorities({ NODE_EXTRA_CA_CERTS: file = '' }: Variables): string | undefined {
  try {
    const certificate = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
    return readFileSync(file, 'utf8').match(certificate)?.join('\n').concat('\n');
  } catch {
    // Node has warned of a file that it cannot read, and has gone on without it.
    return undefined;
  }
}

export function metadataOf({ installation }: ManifestContext, workload: Workload): V1ObjectMeta {
  return { name: workload.name, labels: labelsOf(installation, workload) };
}

/** Each workload has one Secret, of its own name. */
export function secretManifest(
  context: ManifestContext,
  workload: Workload,
  values: Variables,
  annotations?: Record<string, string>,
): V1Secret {
  const { proxy, authorities } = context.network;
  const all = { ...values, ...proxy, [AUTHORITIES_KEY]: authorities };
  const data = given(all).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { ...metadataOf(context, workload), annotations },
    data: Object.fromEntries(data) as Record<string, string>,
  };
}

export function environment(workload: Workload, plain: Variables, secret: Variables): V1EnvVar[] {
  return [
    // Kubernetes would fill `$(NAME)` in with another variable, which may be a secret.
    ...given(plain).map(([name, value]) => ({ name, value: value.replace(/\$/g, '$$$$') })),
    ...given(secret).map(([key]) => ({
      name: key,
      valueFrom: { secretKeyRef: { name: workload.name, key } },
    })),
  ];
}

export function confined(container: V1Container): V1Container {
  return {
    ...container,
    env: [{ name: 'HOME', value: SCRATCH_MOUNT.mountPath }, ...(container.env ?? [])],
    volumeMounts: [SCRATCH_MOUNT, ...(container.volumeMounts ?? [])],
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
}

/** A pod that meets the `restricted` security standard, with the operator's patches over it. */
export function podTemplate(
  context: ManifestContext,
  workload: Workload,
  own: V1PodSpec,
  annotations?: Record<string, string>,
): PodTemplate {
  const { config } = context;
  const labels = labelsOf(context.installation, workload);
  const gpus = Number(own.containers[0]?.resources?.limits?.[config.PADDOCK_GPU_RESOURCE] ?? 0);
  const equipped = withNetwork(context, workload, withGpus(config, workload, gpus, own));
  const spec: V1PodSpec = {
    ...equipped,
    volumes: [{ name: SCRATCH_MOUNT.name, emptyDir: {} }, ...(equipped.volumes ?? [])],
    serviceAccountName: config.PADDOCK_SERVICE_ACCOUNT,
    automountServiceAccountToken: false,
    // A Service named like a setting's prefix would turn up as that setting.
    enableServiceLinks: false,
    nodeSelector: config.PADDOCK_NODE_SELECTOR,
    tolerations: config.PADDOCK_TOLERATIONS,
    imagePullSecrets: config.PADDOCK_PULL_SECRETS?.map((name) => ({ name })),
    securityContext: {
      runAsNonRoot: true,
      ...(config.PADDOCK_FIXED_USER && NOBODY),
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
  const patches = [
    config.PADDOCK_POD_PATCH,
    // A reward model on a GPU needs the same nodes as a chat model.
    workload.component === 'chat' || gpus > 0 ? config.PADDOCK_MODEL_POD_PATCH : undefined,
    // No patch may hide a pod from Paddock.
    { metadata: { labels } },
  ];
  return patches.reduce(applyPatch, { metadata: { annotations }, spec }) as PodTemplate;
}

/** Paddock's own commands call the hub and S3, as the worker does. An engine calls nobody. */
function withNetwork({ network }: ManifestContext, workload: Workload, pod: V1PodSpec): V1PodSpec {
  const { proxy, authorities } = network;
  const isOwn = ({ command }: V1Container): boolean => command?.[0] === 'paddock';
  if (![...(pod.initContainers ?? []), ...pod.containers].some(isOwn)) return pod;
  const NODE_EXTRA_CA_CERTS = authorities && `${AUTHORITIES_MOUNT.mountPath}/${AUTHORITIES_KEY}`;
  const env = environment(workload, { NODE_EXTRA_CA_CERTS }, proxy);
  const volumeMounts = authorities ? [AUTHORITIES_MOUNT] : [];
  const connect = (one: V1Container): V1Container =>
    isOwn(one) ? extended(one, { env, volumeMounts }) : one;
  const items = [{ key: AUTHORITIES_KEY, path: AUTHORITIES_KEY }];
  const secret = { secretName: workload.name, items };
  return {
    ...pod,
    initContainers: pod.initContainers?.map(connect),
    containers: pod.containers.map(connect),
    volumes: [...(pod.volumes ?? []), ...volumeMounts.map(({ name }) => ({ name, secret }))],
  };
}

function withGpus(
  config: Config,
  { component }: Workload,
  gpus: number,
  pod: V1PodSpec,
): V1PodSpec {
  if (component === 'embedding') {
    // A CUDA image asks NVIDIA's runtime for all of the node's GPUs, whatever the pod requests.
    const env = [{ name: 'NVIDIA_VISIBLE_DEVICES', value: 'none' }];
    return { ...pod, containers: pod.containers.map((one) => extended(one, { env })) };
  }
  const patches = JSON.stringify([config.PADDOCK_POD_PATCH, config.PADDOCK_MODEL_POD_PATCH]);
  // The API server rejects a second mount at a path that a patch has taken.
  if (gpus < 2 || patches.includes(`"${SHARED_MEMORY_MOUNT.mountPath}"`)) return pod;
  // An engine with a process for each GPU needs more than a container's 64 MB between them.
  const volumeMounts = [SHARED_MEMORY_MOUNT];
  const volume = { name: SHARED_MEMORY_MOUNT.name, emptyDir: { medium: 'Memory' } };
  return {
    ...pod,
    containers: pod.containers.map((one) => extended(one, { volumeMounts })),
    volumes: [...(pod.volumes ?? []), volume],
  };
}

function extended(
  container: V1Container,
  { env = [], volumeMounts = [] }: Pick<V1Container, 'env' | 'volumeMounts'>,
): V1Container {
  return {
    ...container,
    env: [...(container.env ?? []), ...env],
    volumeMounts: [...(container.volumeMounts ?? []), ...volumeMounts],
  };
}

function given(variables: Variables): [string, string][] {
  return Object.entries(variables).filter((entry): entry is [string, string] => !!entry[1]);
}

/**
 * Lays `patch` over `base`. Mappings merge, null removes, the items of a list merge by `name` where
 * all have one, and anything else replaces.
 */
function applyPatch(base: unknown, patch: unknown): unknown {
  if (patch === undefined) return base;
  if (isMapping(patch)) {
    // A variable may have a value or a source, but not both.
    const isVariable = 'name' in patch && (patch.value ?? patch.valueFrom ?? null) !== null;
    const old = isMapping(base) && !isVariable ? base : {};
    const keys = Object.keys({ ...old, ...patch }).filter((key) => patch[key] !== null);
    return Object.fromEntries(keys.map((key) => [key, applyPatch(old[key], patch[key])]));
  }
  if (!isNamedList(base) || !isNamedList(patch)) return patch;
  const merged = base.map((item) =>
    applyPatch(
      item,
      patch.find(({ name }) => name === item.name),
    ),
  );
  return [...merged, ...patch.filter(({ name }) => !base.some((item) => item.name === name))];
}

function isNamedList(value: unknown): value is { name: string }[] {
  return Array.isArray(value) && value.every((item) => isMapping(item) && 'name' in item);
}

import path from 'node:path';
import type { V1Container, V1Deployment, V1Secret, V1Service } from '@kubernetes/client-node';
import type { Service } from '../../runtime';
import { serverNamed } from '../../server';
import { API_VERSIONS, type InferenceService } from '../kinds';
import { selectorOf, type Workload } from '../labels';
import {
  confined,
  environment,
  MAIN_CONTAINER,
  metadataOf,
  podTemplate,
  secretManifest,
  type ManifestContext,
  type Variables,
} from './pod';
import { resourcesOf, sizeFetch, sizeService } from './sizing';

/** The worker keeps the deadline for loading. */
const ENDLESS_PROBES = 1_000_000;

export const SERVICE_PORT = 8080;

/** A server that has hung ignores SIGTERM, and its replacement waits for it. */
const QUICK_STOP = { terminationGracePeriodSeconds: 10 };

/** Where KServe puts what it has downloaded. */
const MODELS_MOUNT = { name: 'models', mountPath: '/mnt/models' };

/** `artifactUri` is the artifact's folder in S3, ending in a slash. */
export function kserveManifests(
  context: ManifestContext,
  service: Service,
  artifactUri: string,
): [V1Secret, InferenceService] {
  const workload = workloadOf(service);
  const server = serverOf(context, service, MODELS_MOUNT.mountPath, { STORAGE_URI: artifactUri });
  const { metadata, spec } = podTemplate(context, workload, {
    ...QUICK_STOP,
    containers: [server.container],
  });
  const containers = spec.containers.map((container) =>
    container.name === MAIN_CONTAINER ? { ...container, name: 'kserve-container' } : container,
  );
  const replicas = replicasOf(context, service);
  const inferenceService: InferenceService = {
    apiVersion: API_VERSIONS.inferenceservices,
    kind: 'InferenceService',
    metadata: {
      name: service.name,
      // Only Paddock calls it, so KServe is to give it no route from outside.
      labels: { ...metadata.labels, 'networking.kserve.io/visibility': 'cluster-local' },
      annotations: {
        'serving.kserve.io/storageSecretName': service.name,
        ...metadata.annotations,
      },
    },
    spec: { predictor: { ...spec, containers, minReplicas: replicas, maxReplicas: replicas } },
  };
  const secrets = { ...context.s3.keys, ...server.secrets };
  return [secretManifest(context, workload, secrets, s3Annotations(context)), inferenceService];
}

/** For a cluster without KServe. An init container does the download. */
export function plainManifests(
  context: ManifestContext,
  service: Service,
): [V1Secret, V1Service, V1Deployment] {
  const { config, installation, s3 } = context;
  const { artifact } = service.spec;
  const workload = workloadOf(service);
  const server = serverOf(context, service, path.posix.join(MODELS_MOUNT.mountPath, artifact), {});
  const fetcher = confined({
    name: 'fetch',
    image: config.PADDOCK_IMAGE,
    command: ['paddock', 'fetch', artifact, MODELS_MOUNT.mountPath],
    env: environment(workload, s3.settings, s3.keys),
    volumeMounts: [MODELS_MOUNT],
    resources: resourcesOf(sizeFetch(service.spec), config),
  });
  server.container.volumeMounts?.push({ ...MODELS_MOUNT, readOnly: true });
  const template = podTemplate(context, workload, {
    ...QUICK_STOP,
    initContainers: [fetcher],
    containers: [server.container],
    volumes: [{ name: MODELS_MOUNT.name, emptyDir: {} }],
  });
  const metadata = metadataOf(context, workload);
  const selector = selectorOf(installation, service.name);
  return [
    secretManifest(context, workload, { ...s3.keys, ...server.secrets }),
    {
      apiVersion: API_VERSIONS.services,
      kind: 'Service',
      metadata,
      spec: { selector, ports: [{ name: 'http', port: SERVICE_PORT }] },
    },
    {
      apiVersion: API_VERSIONS.deployments,
      kind: 'Deployment',
      metadata,
      spec: {
        replicas: replicasOf(context, service),
        selector: { matchLabels: selector },
        template,
      },
    },
  ];
}

function workloadOf({ name, spec }: Service): Workload {
  return { name, component: spec.purpose, artifact: spec.artifact };
}

/** The judge and the profiler need one copy. A profile is of one replica. */
function replicasOf({ config }: ManifestContext, { name, spec }: Service): number {
  return spec.purpose === 'chat' && !name.endsWith('-profiler') ? config.PADDOCK_REPLICAS : 1;
}

function serverOf(
  { config, servers }: ManifestContext,
  service: Service,
  folder: string,
  variables: Variables,
): { container: V1Container; secrets: Variables } {
  const size = sizeService(service.spec, config);
  const at = {
    folder,
    // All of the pod's own addresses: Knative's proxy and service meshes call on its loopback.
    host: '0.0.0.0',
    port: SERVICE_PORT,
    key: service.key,
    threads: Math.ceil(size.cpus),
    gpus: size.gpus,
  };
  const server = serverNamed(servers, service.spec.engine);
  const { env, secrets, readyPath, ...start } = server.containerCommand(service.spec, at, config);
  // A TCP probe would pass while the model is still loading, and after the server has hung.
  const probe = { httpGet: { path: readyPath, port: SERVICE_PORT }, timeoutSeconds: 5 };
  const container = confined({
    name: MAIN_CONTAINER,
    ...start,
    env: environment(workloadOf(service), { ...env, ...variables }, secrets),
    ports: [{ containerPort: SERVICE_PORT, protocol: 'TCP' }],
    readinessProbe: { ...probe, periodSeconds: 1, failureThreshold: 10 },
    startupProbe: { ...probe, periodSeconds: 1, failureThreshold: ENDLESS_PROBES },
    // A replica that hangs leaves its Service, so only the kubelet can see it and replace it.
    livenessProbe: { ...probe, periodSeconds: 5, failureThreshold: 6 },
    resources: resourcesOf(size, config),
  });
  return { container, secrets };
}

function s3Annotations({ s3: { settings } }: ManifestContext): Record<string, string> {
  const endpoint = settings.PADDOCK_S3_ENDPOINT ? new URL(settings.PADDOCK_S3_ENDPOINT) : undefined;
  return {
    ...(settings.AWS_REGION && { 'serving.kserve.io/s3-region': settings.AWS_REGION }),
    ...(endpoint && {
      'serving.kserve.io/s3-endpoint': endpoint.host + endpoint.pathname.replace(/\/$/, ''),
      'serving.kserve.io/s3-usehttps': endpoint.protocol === 'https:' ? '1' : '0',
      'serving.kserve.io/s3-usevirtualbucket': 'false',
    }),
  };
}

import path from 'node:path';
import type {
  V1ConfigMap,
  V1Container,
  V1Deployment,
  V1PodSpec,
  V1Secret,
  V1Service,
} from '@kubernetes/client-node';
import type { Service } from '../../runtime';
import { serverNamed } from '../../server';
import { API_VERSIONS, type InferenceService } from '../kinds';
import { selectorOf, type Workload } from '../labels';
import { beyondInitializer, bundleManifest, s3Annotations } from './initializer';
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

/** Only Paddock calls a service. KServe reads the first label without Knative, the second with it. */
const NO_INGRESS = {
  'networking.kserve.io/visibility': 'cluster-local',
  'networking.knative.dev/visibility': 'cluster-local',
};

/** Where a patch has removed a limit, KServe would set one core or 2 GiB. No node has this much. */
const NO_LIMITS = { cpu: '4096', memory: '64Ti' };

interface ServerPod {
  pod: V1PodSpec;
  secrets: Variables;
}

/** `artifactUri` is the artifact's folder in S3, ending in a slash. */
export function kserveManifests(
  context: ManifestContext,
  service: Service,
  artifactUri: string,
): [V1Secret, InferenceService, ...V1ConfigMap[]] {
  const workload = workloadOf(service);
  const { pod, secrets } = beyondInitializer(context)
    ? fetchingPod(context, service)
    : serverPod(context, service, MODELS_MOUNT.mountPath, { STORAGE_URI: artifactUri });
  const { metadata, spec } = podTemplate(context, workload, pod);
  const containers = spec.containers.map((container) =>
    container.name === MAIN_CONTAINER ? asPredictor(container) : container,
  );
  const replicas = replicasOf(context, service);
  const inferenceService: InferenceService = {
    apiVersion: API_VERSIONS.inferenceservices,
    kind: 'InferenceService',
    metadata: {
      name: service.name,
      labels: { ...metadata.labels, ...NO_INGRESS },
      annotations: {
        // Knative, the default, rejects most of this pod. Every KServe knows this name of the mode.
        'serving.kserve.io/deploymentMode': 'RawDeployment',
        // KServe reads the first if Helm installed it, and the second if kustomize did.
        'serving.kserve.io/secretName': service.name,
        'serving.kserve.io/storageSecretName': service.name,
        ...metadata.annotations,
      },
    },
    spec: { predictor: { ...spec, containers, minReplicas: replicas, maxReplicas: replicas } },
  };
  const values = { ...context.s3.keys, ...secrets };
  const secret = secretManifest(context, workload, values, s3Annotations(context, workload));
  const bundle = bundleManifest(context, workload);
  return bundle ? [secret, inferenceService, bundle] : [secret, inferenceService];
}

/** For a cluster without KServe. */
export function plainManifests(
  context: ManifestContext,
  service: Service,
): [V1Secret, V1Service, V1Deployment] {
  const { installation, s3 } = context;
  const workload = workloadOf(service);
  const { pod, secrets } = fetchingPod(context, service);
  const template = podTemplate(context, workload, pod);
  const metadata = metadataOf(context, workload);
  const selector = selectorOf(installation, service.name);
  return [
    secretManifest(context, workload, { ...s3.keys, ...secrets }),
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

function asPredictor({ resources, ...container }: V1Container): V1Container {
  const limits = { ...NO_LIMITS, ...resources?.limits };
  return { ...container, name: 'kserve-container', resources: { ...resources, limits } };
}

function workloadOf({ name, spec }: Service): Workload {
  return { name, component: spec.purpose, artifact: spec.artifact };
}

/** The judge and the profiler need one copy. A profile is of one replica. */
function replicasOf({ config }: ManifestContext, { name, spec }: Service): number {
  return spec.purpose === 'chat' && !name.endsWith('-profiler') ? config.PADDOCK_REPLICAS : 1;
}

/** A server, and an init container of Paddock's own that downloads its artifact. */
function fetchingPod(context: ManifestContext, service: Service): ServerPod {
  const { config, s3 } = context;
  const { artifact } = service.spec;
  const folder = path.posix.join(MODELS_MOUNT.mountPath, artifact);
  const { pod, secrets } = serverPod(context, service, folder, {});
  const fetcher = confined({
    name: 'fetch',
    image: config.PADDOCK_IMAGE,
    command: ['paddock', 'fetch', artifact, MODELS_MOUNT.mountPath],
    env: environment(workloadOf(service), s3.settings, s3.keys),
    volumeMounts: [MODELS_MOUNT],
    resources: resourcesOf(sizeFetch(service.spec), config),
  });
  pod.containers[0]?.volumeMounts?.push({ ...MODELS_MOUNT, readOnly: true });
  const volumes = [{ name: MODELS_MOUNT.name, emptyDir: {} }];
  return { pod: { ...pod, initContainers: [fetcher], volumes }, secrets };
}

function serverPod(
  { config, servers }: ManifestContext,
  service: Service,
  folder: string,
  variables: Variables,
): ServerPod {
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
  return { pod: { ...QUICK_STOP, containers: [container] }, secrets };
}

import type {
  V1Container,
  V1EnvVar,
  V1ObjectMeta,
  V1PodSpec,
  V1Secret,
} from '@kubernetes/client-node';

export interface InferenceService {
  metadata: V1ObjectMeta;
  spec: { predictor: V1PodSpec & { minReplicas?: number; maxReplicas?: number } };
  status?: {
    conditions?: { type: string; status: string; message?: string }[];
    address?: { url: string };
  };
}

/** How KServe 0.20 differs with the way that it was installed. */
export const INSTALLS = {
  helm: {
    secretAnnotation: 'serving.kserve.io/secretName',
    image: 'kserve/storage-initializer:v0.20.0',
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      privileged: false,
      runAsNonRoot: true,
    },
  },
  kustomize: {
    secretAnnotation: 'serving.kserve.io/storageSecretName',
    image: 'kserve/storage-initializer:latest',
    securityContext: undefined,
  },
};

export type Install = keyof typeof INSTALLS;

export const SERVER = 'kserve-container';

const MODELS = { name: 'kserve-provision-location', mountPath: '/mnt/models' };
const BUNDLE = { name: 'cabundle-cert', mountPath: '/etc/ssl/custom-certs', readOnly: true };
const DEFAULT_RESOURCES = { cpu: '1', memory: '2Gi' };

/**
 * What KServe's controller and webhooks make of an InferenceService, together. `secret` is the one
 * that it names. test/kserve/fixtures has the pods of the real ones.
 */
export function podOf(
  { metadata, spec: { predictor } }: InferenceService,
  secret: V1Secret,
  install: Install,
): { metadata: V1ObjectMeta; spec: V1PodSpec } {
  const spec = structuredClone(predictor);
  delete spec.minReplicas;
  delete spec.maxReplicas;
  const server = spec.containers.find(({ name }) => name === SERVER);
  server.resources = {
    requests: { ...DEFAULT_RESOURCES, ...server.resources?.requests },
    limits: { ...DEFAULT_RESOURCES, ...server.resources?.limits },
  };
  for (const container of spec.containers) {
    container.env = [
      ...(container.env ?? []),
      { name: 'INFERENCE_SERVICE_NAME', value: metadata.name },
    ];
  }
  const source = server.env.find(({ name }) => name === 'STORAGE_URI');
  if (source) {
    const isNamed = metadata.annotations?.[INSTALLS[install].secretAnnotation];
    const initializer = initializerOf(source.value, isNamed ? secret : {}, install);
    spec.initContainers = [...(spec.initContainers ?? []), initializer];
    spec.volumes = [...(spec.volumes ?? []), { name: MODELS.name, emptyDir: {} }];
    server.volumeMounts = [...(server.volumeMounts ?? []), { ...MODELS, readOnly: true }];
    source.value = MODELS.mountPath;
    mountBundle(spec, initializer);
  }
  const labels = {
    ...metadata.labels,
    app: `isvc.${metadata.name}-predictor`,
    component: 'predictor',
    'serving.kserve.io/inferenceservice': metadata.name,
  };
  return { metadata: { labels, annotations: metadata.annotations }, spec };
}

function initializerOf(uri: string, secret: V1Secret, install: Install): V1Container {
  const { image, securityContext } = INSTALLS[install];
  return {
    name: 'storage-initializer',
    image,
    args: [uri, MODELS.mountPath],
    env: s3VariablesOf(secret),
    volumeMounts: [MODELS],
    resources: { requests: { cpu: '100m', memory: '100Mi' }, limits: { cpu: '1', memory: '1Gi' } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext,
  };
}

function mountBundle(spec: V1PodSpec, { env, volumeMounts }: V1Container): void {
  const name = env.find((one) => one.name === 'AWS_CA_BUNDLE_CONFIGMAP')?.value;
  if (!name) return;
  env.push(
    { name: 'CA_BUNDLE_CONFIGMAP_NAME', value: name },
    { name: 'CA_BUNDLE_VOLUME_MOUNT_POINT', value: BUNDLE.mountPath },
  );
  volumeMounts.push(BUNDLE);
  spec.volumes.push({ name: BUNDLE.name, configMap: { name } });
}

/** KServe ignores the annotations of a Secret that has no keys. */
function s3VariablesOf({ metadata, data }: V1Secret): V1EnvVar[] {
  if (!data?.AWS_SECRET_ACCESS_KEY) return [];
  const setting = (name: string) => metadata.annotations?.[`serving.kserve.io/s3-${name}`];
  const [endpoint, https] = [setting('endpoint'), setting('usehttps')];
  const plain = {
    S3_USE_HTTPS: endpoint && https,
    S3_ENDPOINT: endpoint,
    AWS_ENDPOINT_URL: endpoint && `${https === '0' ? 'http' : 'https'}://${endpoint}`,
    AWS_DEFAULT_REGION: setting('region'),
    S3_USER_VIRTUAL_BUCKET: setting('usevirtualbucket'),
    AWS_CA_BUNDLE_CONFIGMAP: setting('cabundle-configmap'),
  };
  return [
    ...['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].map((key) => ({
      name: key,
      valueFrom: { secretKeyRef: { name: metadata.name, key } },
    })),
    ...Object.entries(plain).flatMap(([name, value]) => (value ? { name, value } : [])),
  ];
}

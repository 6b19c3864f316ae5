import type {
  KubernetesObject,
  V1ConfigMap,
  V1Deployment,
  V1Role,
  V1Ingress,
  V1Service,
} from '@kubernetes/client-node';
import { version } from '../../package.json';
import { loadConfig, SETTING_NAMES } from '../../src/config';
import { neededPermissions } from '../../src/platform/runtime/kubernetes/permissions';
import { loadGates } from '../../src/submission/gates/file';
import { CHART, helm, renderChart, REQUIRED_VALUES } from '../support/helm';

const EVERYTHING = {
  image: { repository: 'acme/paddock', tag: 'test', pullSecrets: ['one', 'two'] },
  temporal: {
    apiKey: { existingSecret: 'temporal-key' },
    tls: { serverName: 'temporal.test', clientCertSecret: 'client', caSecret: 'authority' },
  },
  store: { endpoint: 'http://minio.test:9000', region: 'eu-west-1', existingSecret: 's3' },
  hub: { endpoint: 'https://hub.test', token: { existingSecret: 'hub' } },
  database: { caSecret: 'rds' },
  caSecret: 'company',
  proxy: { existingSecret: 'proxy' },
  fixedUser: false,
  secretKey: { existingSecret: 'sealing' },
  portal: { ingress: { host: 'paddock.test', tlsSecret: 'paddock-tls' } },
  kserve: false,
  gates: { before_deployed: [{ name: 'review', kind: 'manual', deadline_seconds: 2_592_000 }] },
  limits: { services: 7 },
  models: {
    namespace: 'models',
    serviceAccount: { annotations: { role: 'reader' } },
    engine: 'vllm',
    image: 'acme/cuda:1',
    vllmImage: 'acme/vllm:1',
    vllmArgs: ['--enforce-eager', '--seed', 7],
    gpus: 1,
    gpuMemoryGB: 80,
    nodeSelector: { pool: 'models' },
    tolerations: [{ key: 'gpu', operator: 'Exists' }],
    podPatch: { metadata: { annotations: { note: '"$(A)": {{ b }}\nc' } } },
    chatPodPatch: 'spec:\n  nodeSelector: null\n',
  },
  metrics: { podMonitor: { enabled: true } },
  settings: { PADDOCK_INACTIVE_SECONDS: 2_592_000, PADDOCK_PROFILE_BATCH_SIZES: [1, 16] },
};

let plain: object[];
let full: object[];

beforeAll(async () => {
  plain = await renderChart('team');
  full = await renderChart('team', EVERYTHING);
});

function all<T = KubernetesObject>(objects: object[], kind: string): T[] {
  return objects.filter((object) => (object as KubernetesObject).kind === kind) as T[];
}

const settingsOf = (objects: object[]): Record<string, string> =>
  all<V1ConfigMap>(objects, 'ConfigMap')[0]!.data!;

const podOf = (objects: object[], role = 'worker'): NonNullable<V1Deployment['spec']>['template'] =>
  all<V1Deployment>(objects, 'Deployment').find(
    ({ metadata }) => metadata?.name === `paddock-${role}`,
  )!.spec!.template;

test('the value gates becomes the gates of a worker', async () => {
  expect(await loadGates(loadConfig(settingsOf(full)))).toEqual({
    after_preflight: [],
    ...EVERYTHING.gates,
  });
  expect(settingsOf(plain)).not.toHaveProperty('PADDOCK_GATES');
});

test('the chart lints', async () => {
  const report = await helm(['lint', '--strict', CHART], REQUIRED_VALUES, EVERYTHING);
  expect(report).toContain('1 chart(s) linted, 0 chart(s) failed');
});

test.each([true, false])('the Role grants just what a worker needs, with kserve %s', (kserve) => {
  const granted = all<V1Role>(kserve ? plain : full, 'Role')
    .flatMap(({ rules = [] }) => rules)
    .flatMap(({ apiGroups = [], resources = [], verbs }) =>
      apiGroups.flatMap((group) =>
        resources.flatMap((resource) => verbs.map((verb) => ({ group, resource, verb }))),
      ),
    );
  expect(new Set(granted)).toEqual(new Set(neededPermissions(kserve)));
});

test("only the worker's account has rights, and only in the models' namespace", () => {
  expect(all(full, 'RoleBinding')).toMatchObject([
    {
      metadata: { namespace: 'models' },
      subjects: [{ name: 'paddock-worker', namespace: 'team' }],
    },
  ]);
  expect(all(full, 'ServiceAccount')).toMatchObject([
    {
      metadata: { name: 'paddock-models', namespace: 'models', annotations: { role: 'reader' } },
      automountServiceAccountToken: false,
    },
    {
      metadata: { name: 'paddock-portal', namespace: 'team' },
      automountServiceAccountToken: false,
    },
    { metadata: { name: 'paddock-worker', namespace: 'team' } },
  ]);
  expect(podOf(full, 'portal').spec!.serviceAccountName).toBe('paddock-portal');
});

test('the required values alone configure a worker', () => {
  const env = { ...settingsOf(plain), PADDOCK_DATABASE_URL: 'postgres://db.test/paddock' };
  expect(loadConfig(env)).toMatchObject({
    PADDOCK_RUNTIME: 'kubernetes',
    PADDOCK_NAMESPACE: 'team',
    PADDOCK_KSERVE: true,
    PADDOCK_SERVICE_ACCOUNT: 'paddock-models',
  });
});

test('values reach the settings unchanged', () => {
  const env = { ...settingsOf(full), PADDOCK_DATABASE_URL: 'postgres://db.test/paddock' };
  expect(loadConfig(env)).toMatchObject({
    PADDOCK_IMAGE: 'acme/paddock:test',
    PADDOCK_PULL_SECRETS: ['one', 'two'],
    PADDOCK_NAMESPACE: 'models',
    PADDOCK_KSERVE: false,
    PADDOCK_MAX_SERVICES: 7,
    PADDOCK_FIXED_USER: false,
    PADDOCK_ENGINE: 'vllm',
    PADDOCK_VLLM_IMAGE: 'acme/vllm:1',
    PADDOCK_VLLM_ARGS: ['--enforce-eager', '--seed', '7'],
    PADDOCK_TOLERATIONS: EVERYTHING.models.tolerations,
    PADDOCK_POD_PATCH: EVERYTHING.models.podPatch,
    PADDOCK_MODEL_POD_PATCH: { spec: { nodeSelector: null } },
    ...EVERYTHING.settings,
  });
});

test('every variable that the chart sets is one that Paddock, Node or a library reads', () => {
  const secrets = podOf(full).spec!.containers[0]!.env!.map(({ name }) => name);
  const known: string[] = SETTING_NAMES;
  const names = [...Object.keys(settingsOf(full)), ...secrets];
  expect(names.filter((name) => !known.includes(name)).sort()).toEqual([
    'AWS_ACCESS_KEY_ID',
    'AWS_REGION',
    'AWS_SECRET_ACCESS_KEY',
    'AWS_SESSION_TOKEN',
    'HTTPS_PROXY',
    'NODE_EXTRA_CA_CERTS',
    'PGSSLMODE',
    'PGSSLROOTCERT',
  ]);
});

test.each(['worker', 'portal'])('the %s runs its own command, with the secret key', (role) => {
  const { args, env } = podOf(full, role).spec!.containers[0]!;
  expect(args).toEqual(['paddock', role]);
  const valueFrom = { secretKeyRef: { name: 'sealing', key: 'key' } };
  expect(env).toContainEqual({ name: 'PADDOCK_SECRET_KEY', valueFrom });
});

test('an Ingress, if asked for, leads to the port that the portal listens on', () => {
  expect(all(plain, 'Ingress')).toEqual([]);
  expect(settingsOf(plain)).not.toHaveProperty('PADDOCK_PUBLIC_URL');
  expect(settingsOf(full).PADDOCK_PUBLIC_URL).toBe('https://paddock.test');

  const { rules } = all<V1Ingress>(full, 'Ingress')[0]!.spec!;
  const backend = rules![0]!.http!.paths[0]!.backend.service!;
  const service = all<V1Service>(full, 'Service').find(
    (one) => one.metadata!.name === backend.name,
  )!;
  const { targetPort } = service.spec!.ports!.find(({ name }) => name === backend.port!.name)!;
  const pod = podOf(full, 'portal');
  expect(pod.metadata!.labels).toMatchObject(service.spec!.selector!);
  expect(podOf(full).metadata!.labels).not.toMatchObject(service.spec!.selector!);
  expect(pod.spec!.containers[0]).toMatchObject({
    ports: [
      { name: targetPort, containerPort: Number(settingsOf(full).PADDOCK_PORT) },
      { name: 'metrics', containerPort: Number(settingsOf(full).PADDOCK_PORTAL_METRICS_PORT) },
    ],
    readinessProbe: { httpGet: { path: '/healthz', port: targetPort } },
  });
});

test.each(['worker', 'portal'])('certificates are where the %s looks', (role) => {
  const { containers, volumes = [] } = podOf(full, role).spec!;
  const files = containers[0]!.volumeMounts!.flatMap(({ name, mountPath }) => {
    const { secretName, items = [] } = volumes.find((one) => one.name === name)!.secret ?? {};
    return items.map(({ key, path }) => [`${mountPath}/${path}`, `${secretName} ${key}`] as const);
  });
  const sourceOf = (name: string) => new Map<string, string>(files).get(settingsOf(full)[name]!);
  const temporal = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map((part) =>
    sourceOf(`TEMPORAL_TLS_${part}_PATH`),
  );
  expect(temporal).toEqual(['client tls.crt', 'client tls.key', 'authority ca.crt']);
  expect(sourceOf('NODE_EXTRA_CA_CERTS')).toBe('company ca.crt');
  expect(sourceOf('PGSSLROOTCERT')).toBe('rds ca.crt');
});

test.each(['worker', 'portal'])("the %s's user can be left to the cluster", (role) => {
  const confined = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  expect(podOf(plain, role).spec!.securityContext).toMatchObject({ runAsUser: 65534 });
  expect(podOf(full, role).spec!.securityContext).toEqual(confined);
});

test('a change of settings replaces the workers', () => {
  const [before, after] = [plain, full].map(
    (objects) => podOf(objects).metadata?.annotations?.['checksum/settings'],
  );
  expect(after).not.toBe(before);
});

test('all the missing values are named at once', async () => {
  await expect(helm(['template', CHART])).rejects.toThrow(/(missing property.*){4}/s);
});

test.each([
  [{ worker: { replica: 3 } }, "'replica' not allowed"],
  [{ store: { url: '/data' } }, '/store/url'],
  [{ settings: { HF_TOKEN: 'hf_x' } }, 'hub.token.existingSecret'],
  [{ settings: { PADDOCK_SECRET_KEY: 'x' } }, 'secretKey.existingSecret'],
  [{ settings: { OTEL_EXPORTER_OTLP_HEADERS: 'key=x' } }, 'otlpHeaders.existingSecret'],
  [{ settings: { PADDOCK_KSERVE: false } }, 'Use the value kserve instead'],
  [{ settings: { HTTPS_PROXY: 'http://ada:x@proxy.test' } }, 'proxy.existingSecret'],
  [{ models: { gpus: 1 } }, `--set models.image=paddock:${version}`],
  [{ models: { gpuMemoryGB: 80, engine: 'vllm', image: 'cuda:1' } }, 'models.vllmImage must name'],
  [{ models: { namespace: 'n'.repeat(30) } }, 'at most 29 characters'],
])('%j is refused', async (values, message) => {
  await expect(renderChart('team', values)).rejects.toThrow(message);
});

test("the default image tag is the package's version", async () => {
  const objects = (await renderChart('paddock')) as V1Deployment[];
  const images = objects
    .filter(({ kind }) => kind === 'Deployment')
    .flatMap(({ spec }) => spec.template.spec.containers.map(({ image }) => image));
  expect(new Set(images)).toEqual(new Set([`paddock:${version}`]));
});

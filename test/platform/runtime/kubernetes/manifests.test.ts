import { readFileSync, writeFileSync } from 'node:fs';
import { loadConfig } from '../../../../src/config';
import { ENGINES } from '../../../../src/engines';
import { jobManifests } from '../../../../src/platform/runtime/kubernetes/manifests/job';
import { manifestContext } from '../../../../src/platform/runtime/kubernetes/manifests/pod';
import {
  kserveManifests,
  plainManifests,
} from '../../../../src/platform/runtime/kubernetes/manifests/service';
import { sizeService } from '../../../../src/platform/runtime/kubernetes/manifests/sizing';
import { makeCertificates } from '../../../support/certificates';

const KEYS = { AWS_ACCESS_KEY_ID: 'key-id-1', AWS_SECRET_ACCESS_KEY: 'key-secret-2' };
const CLUSTER = {
  PADDOCK_RUNTIME: 'kubernetes',
  PADDOCK_IMAGE: 'own:1',
  PADDOCK_SERVICE_IMAGE: 'cuda:1',
  PADDOCK_STORE: 's3://abc',
};
const GIB = 2 ** 30;

const site = (settings = {}, keys = KEYS) =>
  manifestContext(loadConfig({ ...CLUSTER, ...settings }), 'i1', ENGINES, keys);
const job = (revision = 'abc') => ({
  name: 'm-v1-quantizer',
  order: { artifact: 'm-v1', source: { repo: 'a/m', revision }, quantization: 'q8_0' },
  hubToken: 'hub-token-3',
});
const service = (spec = {}, name = 'm-v1') => ({
  name,
  key: 'service-key-4',
  spec: {
    ...{ engine: 'llama.cpp', purpose: 'chat', artifact: 'm-v1', slots: 4, context: 2048 },
    ...{ artifact_bytes: 12 * GIB, memory_bytes: 16 * GIB, ...spec },
  },
});
const predictor = (settings, ...of) =>
  kserveManifests(site(settings), service(...of), 's3://abc/m-v1/')[1].spec.predictor;
const everything = (at = site()) => [
  ...jobManifests(at, job()),
  ...kserveManifests(at, service(), 's3://abc/m-v1/'),
  ...plainManifests(at, service()),
];

test('tokens and keys are in Secrets, and nowhere else', () => {
  const secrets = everything().filter(({ kind }) => kind === 'Secret');
  const others = JSON.stringify(everything().filter(({ kind }) => kind !== 'Secret'));
  expect(others).not.toMatch(/key-id-1|key-secret-2|hub-token-3|service-key-4/);
  expect(secrets.map(({ data }) => Object.values(data).map(atob).sort())).toEqual([
    ['hub-token-3', 'key-id-1', 'key-secret-2'],
    ['key-id-1', 'key-secret-2', 'service-key-4'],
    ['key-id-1', 'key-secret-2', 'service-key-4'],
  ]);
});

test("the worker's proxy and authorities travel in Secrets, without any key beside them", () => {
  const { authority } = makeCertificates('hub.test');
  const [certificate, key] = [authority.cert, authority.key].map((file) =>
    readFileSync(file, 'utf8'),
  );
  writeFileSync(authority.cert, key + certificate);
  const https_proxy = 'http://ada:hunter2@proxy.test:3128';
  const objects = everything(site({}, { https_proxy, NODE_EXTRA_CA_CERTS: authority.cert }));
  for (const { data } of objects.filter(({ kind }) => kind === 'Secret')) {
    expect([data.HTTPS_PROXY, data['ca.crt']].map(atob)).toEqual([https_proxy, certificate]);
  }
  expect(JSON.stringify(objects.filter(({ kind }) => kind !== 'Secret'))).not.toContain('hunter2');
  expect(JSON.stringify(objects.at(-1).spec.template.spec.containers)).not.toMatch(
    /PROXY|paddock-ca/,
  );
});

test("a patch's value for a variable replaces one from the Secret", () => {
  const own = { name: 'HTTPS_PROXY', value: 'http://other.test' };
  const PADDOCK_POD_PATCH = JSON.stringify({
    spec: { containers: [{ name: 'main', env: [own] }] },
  });
  const at = site({ PADDOCK_POD_PATCH }, { HTTPS_PROXY: 'http://proxy.test' });
  expect(jobManifests(at, job())[1].spec.template.spec.containers[0].env).toContainEqual(own);
});

test('the user and group ids can be left to the cluster', () => {
  expect(JSON.stringify(everything()).match(/"runAsUser":65534/g)).toHaveLength(3);
  const objects = JSON.stringify(everything(site({ PADDOCK_FIXED_USER: 'false' })));
  expect(objects).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
  expect(objects.match(/"runAsNonRoot":true/g)).toHaveLength(3);
});

test("autoscalers may evict a service's pod, but not a job's", () => {
  expect(jobManifests(site(), job())[1].spec.template.metadata.annotations).toEqual({
    'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
    'karpenter.sh/do-not-disrupt': 'true',
  });
  expect(JSON.stringify(plainManifests(site(), service()))).not.toMatch(/evict|disrupt/);
});

test("with ambient credentials no key is set, and pods run under the operator's account", () => {
  const objects = everything(site({ PADDOCK_SERVICE_ACCOUNT: 'has-a-role' }, {}));
  expect(JSON.stringify(objects)).not.toContain('AWS_');
  const pods = objects.flatMap(({ spec }) => spec?.predictor ?? spec?.template?.spec ?? []);
  const confined = { serviceAccountName: 'has-a-role', automountServiceAccountToken: false };
  expect(pods).toMatchObject([confined, confined, confined]);
});

test('every object names its installation and what it serves', () => {
  for (const { metadata } of everything()) {
    expect(metadata.labels).toMatchObject({
      'paddock/installation': 'i1',
      'paddock/artifact': 'm-v1',
    });
  }
});

test("a submitter's text cannot name a variable", () => {
  const [{ env }] = jobManifests(site(), job('$(HF_TOKEN)'))[1].spec.template.spec.containers;
  expect(env.find(({ name }) => name === 'PADDOCK_JOB').value).toContain('"$$(HF_TOKEN)"');
});

test.each([
  [{}, {}, { cpu: '8000m', memory: '20480Mi', 'ephemeral-storage': '13312Mi' }],
  [{}, { artifact_bytes: 5e8, memory_bytes: GIB }, { cpu: '2000m', memory: '1280Mi' }],
  [{ PADDOCK_GPUS: '1' }, {}, { cpu: '2000m', 'nvidia.com/gpu': '1' }],
  [{ PADDOCK_GPU_MEMORY_GB: '8', PADDOCK_GPU_RESOURCE: 'amd.com/gpu' }, {}, { 'amd.com/gpu': '3' }],
  [
    { PADDOCK_SERVICE_CPUS: '0.5', PADDOCK_MEMORY_HEADROOM: '2' },
    {},
    { cpu: '500m', memory: '32768Mi' },
  ],
])('with %j, a service of %j gets %j', (settings, spec, expected) => {
  const { requests, limits } = predictor(settings, spec).containers[0].resources;
  expect(requests).toMatchObject(expected);
  expect(limits).toEqual(requests);
});

test.each([
  ['llama.cpp', 8],
  ['vllm', 14],
])('beside a GPU, %s needs under %i GiB of the host, whatever the weights', (engine, most) => {
  const config = site({ PADDOCK_GPUS: '1' }).config;
  const [small, large] = [1, 70].map((weights) => {
    const sizes = { artifact_bytes: weights * GIB, memory_bytes: (weights + 3) * GIB };
    return sizeService(service({ engine, ...sizes }).spec, config).memoryBytes / GIB;
  });
  expect(large).toBe(small);
  expect(large).toBeLessThan(most);
  expect(large).toBeGreaterThan(most / 2);
});

test('several GPUs share memory through one mount', () => {
  const mounts = (settings) => {
    const { containers, volumes } = predictor(settings);
    return containers[0].volumeMounts
      .filter(({ mountPath }) => mountPath === '/dev/shm')
      .map(({ name }) => volumes.find((one) => one.name === name).emptyDir);
  };
  expect(mounts({ PADDOCK_GPUS: '2' })).toEqual([{ medium: 'Memory' }]);
  const PADDOCK_MODEL_POD_PATCH = `spec:
    volumes: [{name: own, emptyDir: {sizeLimit: 1Gi}}]
    containers: [{name: main, volumeMounts: [{name: own, mountPath: /dev/shm}]}]`;
  expect(mounts({ PADDOCK_GPUS: '2', PADDOCK_MODEL_POD_PATCH })).toEqual([{ sizeLimit: '1Gi' }]);
});

test("a reward model goes to the GPUs' nodes, and the judge does not", () => {
  const PADDOCK_MODEL_POD_PATCH = 'spec: {nodeSelector: {pool: gpus}}';
  const settings = { PADDOCK_GPU_MEMORY_GB: '80', PADDOCK_MODEL_POD_PATCH };
  const [reward, judge] = ['reward', 'embedding'].map((purpose) =>
    predictor(settings, { purpose }),
  );
  expect(reward.nodeSelector).toEqual({ pool: 'gpus' });
  expect(reward.containers[0].resources.limits['nvidia.com/gpu']).toBe('1');
  expect(JSON.stringify(judge)).not.toMatch(/gpu/);
  expect(judge.containers[0].env).toContainEqual({ name: 'NVIDIA_VISIBLE_DEVICES', value: 'none' });
});

test("only the default engine's GPU image is required", () => {
  const vllm = { PADDOCK_ENGINE: 'vllm', PADDOCK_VLLM_IMAGE: 'vllm:1', PADDOCK_SERVICE_IMAGE: '' };
  expect(site({ ...vllm, PADDOCK_GPUS: '1' }).config.PADDOCK_GPUS).toBe(1);
});

test('the judge takes no GPU, and neither it nor the profiler has replicas', () => {
  const settings = { PADDOCK_GPUS: '1', PADDOCK_REPLICAS: '3' };
  const judge = predictor(settings, { purpose: 'embedding' });
  expect(Object.keys(judge.containers[0].resources.limits)).not.toContain('nvidia.com/gpu');
  const profiler = predictor(settings, {}, 'm-v1-profiler');
  expect([predictor(settings), judge, profiler].map(({ minReplicas }) => minReplicas)).toEqual([
    3, 1, 1,
  ]);
});

test('placement settings and patches reach the pod, but cannot remove its labels', () => {
  const settings = {
    PADDOCK_NODE_SELECTOR: 'pool: any\nzone: 1',
    PADDOCK_TOLERATIONS: '[{"key": "gpu", "operator": "Exists"}]',
    PADDOCK_PULL_SECRETS: 'one, two',
    PADDOCK_POD_PATCH: JSON.stringify({
      metadata: { labels: { team: 'ml', 'paddock/installation': null } },
      spec: {
        securityContext: { runAsUser: null },
        containers: [
          { name: 'main', env: [{ name: 'HTTPS_PROXY', value: 'p' }] },
          { name: 'side' },
        ],
      },
    }),
    PADDOCK_MODEL_POD_PATCH: 'spec: {nodeSelector: {pool: gpus}}',
  };
  const { metadata, spec } = jobManifests(site(settings), job())[1].spec.template;
  expect(metadata.labels).toMatchObject({ team: 'ml', 'paddock/installation': 'i1' });
  expect(spec).toMatchObject({
    nodeSelector: { pool: 'any', zone: '1' },
    tolerations: [{ key: 'gpu', operator: 'Exists' }],
    imagePullSecrets: [{ name: 'one' }, { name: 'two' }],
    containers: [{ name: 'main', command: ['paddock', 'job'] }, { name: 'side' }],
  });
  expect(spec.securityContext).not.toHaveProperty('runAsUser');
  const names = spec.containers[0].env.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(['PADDOCK_JOB', 'HTTPS_PROXY']));
  expect(predictor(settings)).toMatchObject({
    nodeSelector: { pool: 'gpus', zone: '1' },
    containers: [{ name: 'kserve-container' }, { name: 'side' }],
  });
});

test.each([
  [{ PADDOCK_IMAGE: '' }, "PADDOCK_IMAGE must name Paddock's own image"],
  [{ PADDOCK_GPUS: '1', PADDOCK_SERVICE_IMAGE: '' }, 'set PADDOCK_SERVICE_IMAGE=own:1'],
  [{ PADDOCK_GPU_MEMORY_GB: '80', PADDOCK_ENGINE: 'vllm' }, 'PADDOCK_VLLM_IMAGE must name'],
  [{ PADDOCK_STORE: '/data' }, 'PADDOCK_STORE must be s3://'],
  [{ PADDOCK_POD_PATCH: '{"nodeSelector": {}}' }, 'must be a mapping with a pod'],
  [{ PADDOCK_TOLERATIONS: '[{' }, 'must be a list of tolerations, in JSON or YAML'],
])('%j is refused', (settings, message) => {
  expect(() => site(settings)).toThrow(message);
});

import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { pipeline as streamPipeline } from 'node:stream';
import tls from 'node:tls';
import { jest } from '@jest/globals';
import { loadConfig } from '../../src/config';
import { ENGINES } from '../../src/engines';
import { manifestContext } from '../../src/platform/runtime/kubernetes/manifests/pod';
import { kserveManifests } from '../../src/platform/runtime/kubernetes/manifests/service';
import { S3Store } from '../../src/platform/store/s3';
import { diagnose } from '../../src/stack/doctor';
import { describeServices } from '../platform/runtime/contract';
import { incoming, PROVENANCE } from '../platform/store/contract';
import { makeCertificates } from '../support/certificates';
import { type ClusterPipeline, NAMESPACE, startClusterPipeline } from '../support/cluster-pipeline';
import { pathOf } from '../support/cluster/api';
import { type Install, podOf } from '../support/cluster/stand-ins/kserve-pod';
import { eventually } from '../support/eventually';
import { startPrivateNetwork } from '../support/private-network';
import { newWatcher, openRig, type Rig, serve } from '../support/runtime-rig';
import { startKServeCluster } from './cluster';
import { MODEL } from './parts';
import { essenceOf, type Recording, recordingsFile } from './recording';

// kserve.heavy.ts runs this in a network namespace, and sets these variables.
const { KSERVE_INSTALL, MODEL_FOLDER, HOSTS_FILE } = process.env;
const install = KSERVE_INSTALL as Install;

const MODE = 'serving.kserve.io/deploymentMode';

let pipeline: ClusterPipeline;
let rig: Rig;

beforeAll(async () => {
  const settings = { PADDOCK_SCORE_REPLIES: '2', PADDOCK_PROFILE_BATCH_SIZES: '1' };
  pipeline = await startClusterPipeline(settings, {}, () =>
    startKServeCluster(install, HOSTS_FILE),
  );
  // KServe's Helm chart lets its initializer meet `restricted`. Its kustomize files do not.
  if (install === 'kustomize') await enforce('baseline');
  const { minio, env } = pipeline;
  Object.assign(process.env, minio.env);
  const { PADDOCK_RUNTIME, PADDOCK_IMAGE, PADDOCK_SERVICE_ACCOUNT, KUBECONFIG } = env;
  const cluster = { PADDOCK_RUNTIME, PADDOCK_IMAGE, PADDOCK_SERVICE_ACCOUNT, KUBECONFIG };
  rig = await openRig({ ...minio.env, ...cluster, PADDOCK_STORE: 's3://paddock/artifacts/rig' });
});
afterEach(async () => {
  jest.restoreAllMocks();
  const runtime = await rig.runtime();
  for (const name of (await runtime.list()).services) await runtime.deleteService(name);
  await eventually(async () => (await pipeline.cluster.objectsIn(NAMESPACE)).length === 0);
});
afterAll(async () => {
  await rig?.close();
  await pipeline?.stop();
});

const request = (method: string, route: string, body?: object) =>
  pipeline.cluster.request(method, route, body);
const routeOf = (kind, name?: string) => pathOf(kind, { namespace: NAMESPACE, name });
const patch = (fields: object) => ({ PADDOCK_POD_PATCH: JSON.stringify(fields) });
const patchOfMain = (fields: object) =>
  patch({ spec: { containers: [{ name: 'main', ...fields }] } });
const serveWith = async (name: string, settings = {}, watcher = newWatcher()) =>
  serve(await rig.runtime(settings), rig.service(name, 'tiny'), watcher);

function enforce(level: string) {
  const labels = { 'pod-security.kubernetes.io/enforce': level };
  return request('PATCH', `/api/v1/namespaces/${NAMESPACE}`, { metadata: { labels } });
}

function podNamed(name: string) {
  const route = `${routeOf('pods')}?labelSelector=paddock/workload=${name}`;
  return eventually(async () => (await request('GET', route)).items[0]);
}

function manifestsOf(name: string, settings = {}, env = pipeline.minio.env) {
  const context = manifestContext(loadConfig({ ...rig.env, ...settings }), 'rig', ENGINES, env);
  return kserveManifests(context, rig.service(name, 'tiny'), rig.store.locate('tiny'));
}

/** As Paddock 0.1 made them, with an operator's annotations. */
function releasedManifestsOf(name: string, annotations = {}) {
  const [secret, service] = manifestsOf(name);
  delete service.metadata.labels['networking.knative.dev/visibility'];
  service.metadata.annotations = { 'serving.kserve.io/storageSecretName': name, ...annotations };
  return [secret, service];
}

async function create([secret, service, bundle]) {
  if (bundle) await request('POST', routeOf('configmaps'), bundle);
  await request('POST', routeOf('secrets'), secret);
  return request('POST', routeOf('inferenceservices'), service);
}

test('a real model goes from submission to chat to teardown, and gets no ingress', async () => {
  const { paddock, hub } = pipeline;
  hub.add(MODEL, MODEL_FOLDER);
  const worker = await pipeline.startWorker();
  const { submission_id: id } = await paddock.submit({
    model_repo: MODEL,
    generation_params: { max_output_tokens: 16, temperature: 0 },
  });
  expect(await paddock.waitUntil(id, 'assessed')).toMatchObject({
    status: 'deployed',
    quality: { state: 'completed' },
    family_friendly: { state: 'completed' },
    profile: { state: 'completed', measured_on: 'profiler' },
  });
  const chat_history = [{ sender: 'user', message: 'What is the capital of France?' }];
  expect((await paddock.chat(id, { chat_history })).model_output).toContain('Paris');

  const { items } = await request('GET', `${routeOf('pods')}?labelSelector=component=predictor`);
  const log = `${routeOf('pods', items[0].metadata.name)}/log?container=storage-initializer`;
  expect(await request('GET', log)).toMatch(/Downloaded object \S+model\.gguf/);
  expect((await request('GET', '/apis/networking.k8s.io/v1/ingresses')).items).toEqual([]);
  await paddock.teardown(id);
  await eventually(async () => (await pipeline.cluster.objectsIn(NAMESPACE)).length === 0);
  await worker.kill();
});

describeServices(`KServe's controller`, () => ({
  rig,
  leftovers: () => pipeline.cluster.objectsIn(NAMESPACE),
}));

test("doctor's dry runs pass KServe's webhooks", async () => {
  const findings = await diagnose(pipeline.env);
  for (const name of ['permissions', 'kserve', 'manifests']) {
    expect(findings.find((finding) => finding.name === name)).toMatchObject({ status: 'ok' });
  }
});

test('an artifact of several files arrives whole, in a container from another image', async () => {
  const texts = { 'config.json': '{}', 'model-1.safetensors': 'one', 'model-2.safetensors': 'two' };
  const files = Object.entries(texts).map(([name, text]) => incoming(name, Buffer.from(text)));
  await rig.store.put('folder', files, PROVENANCE);
  // Its name begins with the other's, and nothing of it may arrive.
  await rig.store.put('folder-2', [incoming('other', Buffer.from('x'))], PROVENANCE);
  const command = [
    '/bin/sh',
    '-c',
    'cd "$STORAGE_URI" && echo * && cat config.json model-*; exit 1',
  ];
  const runtime = await rig.runtime({
    PADDOCK_SERVICE_IMAGE: 'llama-server:test',
    ...patchOfMain({ command }),
  });
  expect((await serve(runtime, rig.service('folder', 'folder'))).cause).toContain(
    'config.json manifest.json model-1.safetensors model-2.safetensors | {}onetwo',
  );
});

test('a service whose CPU limit a patch has removed runs on all the cores that it asks for', async () => {
  const settings = patchOfMain({ resources: { limits: { cpu: null, memory: null } } });
  expect(await serveWith('unlimited', settings)).toMatchObject({ outcome: 'ready' });
  const [{ resources }] = (await podNamed('unlimited')).spec.containers;
  expect(resources).toMatchObject({ requests: { cpu: '2' }, limits: { cpu: '4096' } });
});

describe('the download', () => {
  const withVariables = (own: object) =>
    jest.replaceProperty(process, 'env', { ...process.env, ...own });
  const downloaderOf = async (name: string) =>
    (await podNamed(name)).spec.initContainers.map((one) => one.name);

  test("is KServe's, which trusts the worker's private authority", async () => {
    const { authority, server } = makeCertificates('localhost');
    const identity = { cert: fs.readFileSync(server.cert), key: fs.readFileSync(server.key) };
    const front = tls.createServer(identity, (socket) => {
      const minio = net.connect(Number(new URL(pipeline.minio.url).port), '127.0.0.1');
      streamPipeline(socket, minio, socket, () => undefined);
    });
    await once(front.listen(0, '127.0.0.1'), 'listening');
    withVariables({ NODE_EXTRA_CA_CERTS: authority.cert });
    const PADDOCK_S3_ENDPOINT = `https://localhost:${front.address().port}`;
    const result = await serveWith('private', { PADDOCK_S3_ENDPOINT }).finally(() => front.close());
    expect(result).toMatchObject({ outcome: 'ready' });
    expect(await downloaderOf('private')).toEqual(['storage-initializer']);
  });

  test("is Paddock's own with temporary keys, as doctor says", async () => {
    withVariables(await pipeline.minio.limitedEnv());
    expect(await serveWith('temporary')).toMatchObject({ outcome: 'ready' });
    expect(await downloaderOf('temporary')).toEqual(['fetch']);
    const { detail } = (await diagnose(pipeline.env)).find(({ name }) => name === 'kserve');
    expect(detail).toContain('cannot be given AWS_SESSION_TOKEN');
  });

  test("is Paddock's own with lasting keys for one prefix", async () => {
    // MinIO's limited keys are temporary ones, which would decide it by themselves.
    const confined = jest.spyOn(S3Store.prototype, 'isConfined').mockResolvedValue(true);
    const result = await serveWith('confined').finally(() => confined.mockRestore());
    expect(result).toMatchObject({ outcome: 'ready' });
    expect(await downloaderOf('confined')).toEqual(['fetch']);
  });

  test("is Paddock's own behind a proxy", async () => {
    const network = await startPrivateNetwork({ 's3.test': pipeline.minio.url });
    withVariables({ HTTPS_PROXY: network.url, NODE_EXTRA_CA_CERTS: network.authority.cert });
    const result = await serveWith('proxied', { PADDOCK_S3_ENDPOINT: 'https://s3.test' }).finally(
      () => network.stop(),
    );
    expect(result).toMatchObject({ outcome: 'ready' });
    expect(await downloaderOf('proxied')).toEqual(['fetch']);
  });
});

describe('a service fails at once, with its cause,', () => {
  const refusal = (cause: RegExp) => ({ outcome: 'refused', cause: expect.stringMatching(cause) });
  const soon = () => newWatcher(AbortSignal.timeout(30_000));

  test('if a patch asks for Knative, and the next of its name is not held to that', async () => {
    const knative = patch({ metadata: { annotations: { [MODE]: 'Knative' } } });
    expect(await serveWith('twice', knative, soon())).toEqual(refusal(/cluster has no Knative/));
    expect(await serveWith('twice')).toMatchObject({ outcome: 'ready' });
  });

  test('if KServe cannot make its Deployment', async () => {
    const settings = patchOfMain({ resources: { limits: { cpu: '1' } } });
    expect(await serveWith('invalid', settings, soon())).toEqual(
      refusal(/must be less than or equal to cpu limit of 1/),
    );
  });

  test('if KServe cannot make its Service', async () => {
    const quotas = `/api/v1/namespaces/${NAMESPACE}/resourcequotas`;
    await request('POST', quotas, {
      metadata: { name: 'none' },
      spec: { hard: { services: '0' } },
    });
    try {
      await eventually(async () => (await request('GET', `${quotas}/none`)).status.used);
      expect(await serveWith('unreachable', {}, soon())).toEqual(
        refusal(/quota is exceeded.*services=0/),
      );
    } finally {
      await request('DELETE', `${quotas}/none`);
    }
  });

  test("if KServe's webhook denies the InferenceService", async () => {
    const annotations = { 'serving.kserve.io/autoscalerClass': 'unheard-of' };
    await expect(
      serveWith('denied', patch({ metadata: { annotations } }), soon()),
    ).rejects.toMatchObject({
      name: 'Refusal',
      message: expect.stringMatching(/denied the request: \[unheard-of\] is not a supported/),
    });
  });

  test("if KServe's webhook denies the pod", async () => {
    const annotations = {
      'serving.kserve.io/secretName': 'absent',
      'serving.kserve.io/storageSecretName': 'absent',
    };
    expect(await serveWith('no-secret', patch({ metadata: { annotations } }), soon())).toEqual(
      refusal(/denied the request: secrets "absent" not found/),
    );
    expect(await serveWith('no-secret')).toMatchObject({ outcome: 'ready' });
  });

  if (install === 'kustomize') {
    test("if the namespace rejects KServe's initializer", async () => {
      await enforce('restricted');
      try {
        expect(await serveWith('restricted', {}, soon())).toEqual(
          refusal(/allowPrivilegeEscalation != false.*ClusterStorageContainer/),
        );
      } finally {
        await enforce('baseline');
      }
    });
  }
});

describe("Paddock 0.1's InferenceService", () => {
  const awaitIt = async (name: string, watcher = newWatcher()) =>
    (await rig.runtime()).awaitService(rig.service(name, 'tiny'), watcher);

  test('is rejected where Knative is the default and is missing', async () => {
    await create(releasedManifestsOf('old'));
    expect(await awaitIt('old')).toMatchObject({ outcome: 'refused' });
  });

  if (install === 'helm') {
    test('gets no S3 keys, even without Knative', async () => {
      await create(releasedManifestsOf('old', { [MODE]: 'Standard' }));
      const stop = new AbortController();
      const watcher = newWatcher(stop.signal);
      const waiting = awaitIt('old', watcher).catch(() => undefined);
      const reason = await eventually(() => watcher.reasons[0]).finally(() => stop.abort());
      await waiting;
      expect(reason).toMatch(/^Waiting for the artifact to load: .*credentials/i);
    });
  } else {
    test('is adopted where it works', async () => {
      const { uid } = (await create(releasedManifestsOf('old', { [MODE]: 'Standard' }))).metadata;
      expect(await serveWith('old')).toMatchObject({ outcome: 'ready' });
      expect((await request('GET', routeOf('inferenceservices', 'old'))).metadata.uid).toBe(uid);
    });
  }
});

test('the stand-in makes the same pods', async () => {
  const keys = { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key', AWS_REGION: 'eu-west-1' };
  const local = { PADDOCK_S3_ENDPOINT: 'http://127.0.0.1:1' };
  const noLimits = manifestsOf('no-limits', local, keys);
  delete noLimits[1].spec.predictor.containers[0].resources;
  const cases = [
    manifestsOf('with-keys', local, keys),
    manifestsOf('without-keys', local, {}),
    manifestsOf('one-annotation', local, keys),
    noLimits,
    manifestsOf(
      'with-authority',
      { PADDOCK_S3_ENDPOINT: 'https://127.0.0.1:1' },
      { ...keys, NODE_EXTRA_CA_CERTS: makeCertificates('localhost').authority.cert },
    ),
    manifestsOf('with-session-token', local, { ...keys, AWS_SESSION_TOKEN: 'token' }),
  ];
  delete cases[2][1].metadata.annotations['serving.kserve.io/secretName'];

  const recordings: Record<string, Recording> = {};
  for (const manifests of cases) {
    const [secret, inferenceService] = manifests;
    const { name } = (await create(manifests)).metadata;
    const { metadata, spec } = await podNamed(name);
    const pod = { metadata: { labels: metadata.labels, annotations: metadata.annotations }, spec };
    recordings[name] = { secret, inferenceService, pod };
  }
  if (process.env.RECORD_PODS) {
    fs.writeFileSync(recordingsFile(install), `${JSON.stringify(recordings, null, 1)}\n`);
  }
  for (const { secret, inferenceService, pod } of Object.values(recordings)) {
    expect(essenceOf(podOf(inferenceService, secret, install))).toEqual(essenceOf(pod));
  }
});

import { jest } from '@jest/globals';
import { loadConfig } from '../../../../src/config';
import { Api } from '../../../../src/platform/runtime/kubernetes/api';
import { Watches } from '../../../../src/platform/runtime/kubernetes/watches';
import { diagnose } from '../../../../src/stack/doctor';
import { installChart } from '../../../support/chart-install';
import { startCluster } from '../../../support/cluster';
import { eventually } from '../../../support/eventually';
import { startMinio } from '../../../support/minio';
import { startPrivateNetwork } from '../../../support/private-network';
import { startRelay } from '../../../support/relay';
import { newWatcher, openRig, type Rig, runJob, serve } from '../../../support/runtime-rig';
import { describeJobs, describeServices } from '../contract';

let cluster, minio, plain, kserve, withoutKServe;
let rig: Rig;

beforeAll(async () => {
  [cluster, minio] = await Promise.all([startCluster(), startMinio()]);
  Object.assign(process.env, minio.env);
  plain = await installChart(cluster, 'plain', { kserve: false });
  kserve = await installChart(cluster, 'kserve', { kserve: true });
  rig = await openRig({ ...minio.env, ...plain });
  withoutKServe = await findings(kserve);
  await cluster.installKServe();
});
afterAll(async () => {
  await rig?.close();
  await Promise.all([cluster?.stop(), minio?.stop()]);
});

async function findings(settings) {
  const all = await diagnose({
    ...rig.env,
    TEMPORAL_ADDRESS: new URL(rig.hub.url).host,
    ...settings,
  });
  return Object.fromEntries(all.map((finding) => [finding.name, finding]));
}

const inPlain = (kind: string) => `/api/v1/namespaces/plain/${kind}`;
const patchOfMain = (fields) =>
  JSON.stringify({ spec: { containers: [{ name: 'main', ...fields }] } });
const setting = (namespace, settings) => ({
  rig,
  settings,
  leftovers: () => cluster.objectsIn(namespace),
});

describeJobs('Kubernetes', () => setting('plain', plain));
describeServices('a plain Deployment', () => setting('plain', plain));
describeServices('KServe', () =>
  setting('kserve', { ...kserve, PADDOCK_SERVICE_IMAGE: 'llama-server:test' }),
);

test("a job and a download use the worker's proxy, authority and keys for one prefix", async () => {
  const network = await startPrivateNetwork({ 'hub.test': rig.hub.url, 's3.test': minio.url });
  const own = { HTTPS_PROXY: network.url, NODE_EXTRA_CA_CERTS: network.authority.cert };
  const env = jest.replaceProperty(process, 'env', { ...(await minio.limitedEnv()), ...own });
  try {
    const hosts = { HF_ENDPOINT: 'https://hub.test', PADDOCK_S3_ENDPOINT: 'https://s3.test' };
    const runtime = await rig.runtime(hosts);
    expect(await runJob(runtime, rig.job('proxied'))).toEqual({ outcome: 'succeeded' });
    expect(new Set(network.tunnels.splice(0))).toEqual(new Set(['hub.test:443', 's3.test:443']));
    const served = await serve(runtime, rig.service('proxied', 'proxied'));
    await runtime.deleteService('proxied');
    expect(served.outcome).toBe('ready');
    expect(network.tunnels).toContain('s3.test:443');
  } finally {
    env.restore();
    network.stop();
  }
});

describe('a cause', () => {
  const jobWith = async (settings, watcher?) =>
    runJob(await rig.runtime(settings), rig.job('doomed'), watcher);

  test.each([
    [{ PADDOCK_JOB_MEMORY_GB: '0.01' }, /The job ran out of memory at 10Mi.*PADDOCK_JOB_MEMORY_GB/],
    [{ PADDOCK_IMAGE: 'paddock:absent' }, /Image paddock:absent was not found/],
    [
      { PADDOCK_JOB_CPUS: '9000', PADDOCK_SCHEDULE_TIMEOUT_SECONDS: '1' },
      /No node fits, and none appeared within 1 s: .*Insufficient cpu/,
    ],
    [
      { PADDOCK_POD_PATCH: patchOfMain({ securityContext: { allowPrivilegeEscalation: true } }) },
      /rejects Paddock's manifest: .*violates PodSecurity/,
    ],
  ])('with %j is final', async (settings, cause) => {
    expect(await jobWith(settings)).toEqual({
      outcome: 'refused',
      cause: expect.stringMatching(cause),
    });
  });

  test('of a misspelt patch names the field', async () => {
    const runtime = await rig.runtime({ PADDOCK_POD_PATCH: 'spec: {nodeSelecter: {}}' });
    await expect(runtime.startJob(rig.job('doomed'), newWatcher())).rejects.toMatchObject({
      name: 'Refusal',
      message: expect.stringContaining('unknown field "spec.template.spec.nodeSelecter"'),
    });
    await runtime.deleteJob('doomed-quantizer');
  });

  test('of a crash loop has the last lines, and the next attempt starts afresh', async () => {
    const command = ['/bin/sh', '-c', 'echo loading; echo no device; exit 3'];
    const crashing = await rig.runtime({ PADDOCK_POD_PATCH: patchOfMain({ command }) });
    const service = rig.service('crashing', 'tiny');
    expect(await serve(crashing, service)).toEqual({
      outcome: 'failed',
      cause:
        'the service is in a crash loop, with exit code 3. Its last lines: loading | no device',
    });
    const mended = await rig.runtime();
    await eventually(async () => (await serve(mended, service)).outcome === 'ready');
    await mended.deleteService('crashing');
  });

  test('that stops KServe is final, and is not held against the next service of that name', async () => {
    const serveWith = async (PADDOCK_POD_PATCH: string) =>
      serve(await rig.runtime({ ...kserve, PADDOCK_POD_PATCH }), rig.service('stopped', 'tiny'));
    const refusal = (cause) => ({ outcome: 'refused', cause: expect.stringContaining(cause) });
    expect(
      await serveWith('metadata: {annotations: {serving.kserve.io/deploymentMode: Knative}}'),
    ).toEqual(refusal('the cluster has no Knative'));
    expect(
      await serveWith(patchOfMain({ securityContext: { allowPrivilegeEscalation: true } })),
    ).toEqual(refusal('violates PodSecurity'));
    expect(await serveWith(patchOfMain({ resources: { limits: { cpu: '1' } } }))).toEqual(
      refusal('must be less than or equal to cpu limit of 1'),
    );
    await (await rig.runtime(kserve)).deleteService('stopped');
  });

  test('of a missing node is waited out', async () => {
    const watcher = newWatcher();
    const result = jobWith({ PADDOCK_NODE_SELECTOR: 'pool: late' }, watcher);
    await eventually(() =>
      watcher.reasons.some((reason) => /^Waiting for a node: 0\/1/.test(reason)),
    );
    const [{ metadata }] = (await cluster.request('GET', '/api/v1/nodes')).items;
    const labels = { metadata: { labels: { pool: 'late' } } };
    const options = { contentType: 'application/merge-patch+json' };
    await cluster.request('PATCH', `/api/v1/nodes/${metadata.name}`, labels, options);
    expect(await result).toEqual({ outcome: 'succeeded' });
  });

  test('of a quota is final if the job could never fit, and otherwise waited out', async () => {
    const quota = { metadata: { name: 'tight' }, spec: { hard: { 'limits.cpu': '3' } } };
    await cluster.request('POST', inPlain('resourcequotas'), quota);
    const used = async () =>
      (await cluster.request('GET', inPlain('resourcequotas/tight'))).status.used;
    await eventually(async () => (await used())?.['limits.cpu'] === '0');
    expect(await jobWith({ PADDOCK_JOB_CPUS: '4' })).toMatchObject({
      outcome: 'refused',
      cause: expect.stringContaining('quota is exceeded, even with nothing else running: tight'),
    });

    const runtime = await rig.runtime();
    await serve(runtime, rig.service('in-the-way', 'tiny'));
    const watcher = newWatcher();
    const result = jobWith({}, watcher);
    await eventually(() => watcher.reasons.some((reason) => reason.includes("namespace's quota")));
    await runtime.deleteService('in-the-way');
    await cluster.request('DELETE', inPlain('resourcequotas/tight'));
    expect(await result).toEqual({ outcome: 'succeeded' });
  });

  test("of a denied permission is an outage, not the model's fault", async () => {
    const KUBECONFIG = await cluster.kubeconfigFor('plain', 'paddock-models');
    await expect(
      (await rig.runtime({ KUBECONFIG })).startJob(rig.job('doomed'), newWatcher()),
    ).rejects.toMatchObject({
      name: 'ApiError',
      message: expect.stringMatching(/^Permission denied: .*cannot create resource "secrets"/),
    });
    expect((await findings({ KUBECONFIG })).permissions).toMatchObject({
      status: 'problem',
      detail: expect.stringContaining('create jobs, get jobs'),
    });
  });
});

test("another owner's object is neither changed nor deleted", async () => {
  const theirs = { metadata: { name: 'taken', labels: { 'paddock/installation': 'other' } } };
  const before = await cluster.request('POST', inPlain('secrets'), theirs);
  const runtime = await rig.runtime();
  await expect(serve(runtime, rig.service('taken', 'tiny'))).rejects.toThrow(
    "already has a Secret named taken that is not this installation's",
  );
  expect(await runtime.deleteService('taken')).toBe(false);
  expect(await cluster.request('GET', inPlain('secrets/taken'))).toEqual(before);
});

test("doctor accepts the chart's Roles, and notices when KServe is missing", async () => {
  expect(withoutKServe.kserve).toMatchObject({
    status: 'problem',
    detail: expect.stringMatching(/not installed/),
  });
  const ok = { status: 'ok' };
  for (const settings of [plain, kserve]) {
    expect(await findings(settings)).toMatchObject({
      permissions: ok,
      kserve: ok,
      manifests: ok,
      store: ok,
    });
  }
});

test('one watch serves all who wait, through a cut, a restart and a 410', async () => {
  const relay = await startRelay(Number(new URL(cluster.server).port));
  const server = `https://127.0.0.1:${relay.port}`;
  const KUBECONFIG = await cluster.kubeconfigFor('plain', 'paddock-worker', { server });
  const api = new Api(loadConfig({ KUBECONFIG }));
  const lists = jest.spyOn(api, 'list');
  const watches = new Watches(api, 'watched');
  const jobs = '/apis/batch/v1/namespaces/plain/jobs';
  const create = (name) =>
    cluster.request('POST', jobs, {
      metadata: { name, labels: { 'paddock/installation': 'watched' } },
      spec: {
        suspend: true,
        template: { spec: { restartPolicy: 'Never', containers: [{ name: 'a', image: 'none' }] } },
      },
    });
  // Like an activity, a waiter that is told of a long outage asks again.
  const seen = (name) =>
    eventually(() =>
      watches.until(['jobs'], () => watches.of('jobs').get(name)).catch(() => undefined),
    );
  try {
    const crowd = Promise.all(Array.from({ length: 50 }, () => seen('first')));
    await create('first');
    await crowd;
    expect(relay.connections).toBeLessThanOrEqual(2);

    relay.cut();
    await create('after-the-cut');
    await seen('after-the-cut');
    expect(lists).toHaveBeenCalledTimes(1);

    // A server that has started since has no history from before, and answers 410.
    relay.closed = true;
    relay.cut();
    await cluster.request('DELETE', `${jobs}/first?propagationPolicy=Background`);
    await create('while-away');
    await cluster.restartApiServer();
    relay.closed = false;
    await seen('while-away');
    expect(lists.mock.calls.length).toBeGreaterThan(1);
    expect(watches.of('jobs').get('first')).toBeUndefined();
    await create('after-the-restart');
    await seen('after-the-restart');
  } finally {
    watches.close();
    relay.stop();
  }
});

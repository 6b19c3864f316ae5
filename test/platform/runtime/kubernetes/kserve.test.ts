import { readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { loadConfig } from '../../../../src/config';
import { ENGINES } from '../../../../src/engines';
import { diagnoseReconcile } from '../../../../src/platform/runtime/kubernetes/kserve-diagnosis';
import { manifestContext } from '../../../../src/platform/runtime/kubernetes/manifests/pod';
import { kserveManifests } from '../../../../src/platform/runtime/kubernetes/manifests/service';
import { makeCertificates } from '../../../support/certificates';
import { podOf } from '../../../support/cluster/stand-ins/kserve-pod';

const KEYS = { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' };
const AUTHORITY = { NODE_EXTRA_CA_CERTS: makeCertificates('s3.test').authority.cert };

function manifests(env: object, settings = {}) {
  const config = loadConfig({
    ...{ PADDOCK_RUNTIME: 'kubernetes', PADDOCK_IMAGE: 'own:1', PADDOCK_STORE: 's3://abc' },
    ...{ PADDOCK_S3_ENDPOINT: 'https://s3.test', ...settings },
  });
  const spec = {
    ...{ engine: 'llama.cpp', purpose: 'chat', artifact: 'm-v1', slots: 1, context: 256 },
    ...{ artifact_bytes: 4e9, memory_bytes: 5e9 },
  };
  const context = manifestContext(config, 'i1', ENGINES, env);
  return kserveManifests(context, { name: 'm-v1', key: 'k', spec }, 's3://abc/m-v1/');
}

function podFor(env: object, settings = {}, install = 'helm') {
  const [secret, inferenceService] = manifests(env, settings);
  return podOf(inferenceService, secret, install).spec;
}

describe('an InferenceService', () => {
  test.each([
    ['helm', KEYS, 'storage-initializer', 'AWS_SECRET_ACCESS_KEY'],
    ['kustomize', KEYS, 'storage-initializer', 'AWS_SECRET_ACCESS_KEY'],
    ['helm', { ...KEYS, ...AUTHORITY }, 'storage-initializer', 'CA_BUNDLE_CONFIGMAP_NAME'],
    ['helm', AUTHORITY, 'fetch', 'NODE_EXTRA_CA_CERTS'],
    ['helm', { ...KEYS, AWS_SESSION_TOKEN: 'token' }, 'fetch', 'AWS_SESSION_TOKEN'],
    ['helm', { ...KEYS, HTTPS_PROXY: 'http://proxy.test' }, 'fetch', 'HTTPS_PROXY'],
  ])('gets one download that can reach S3, in case %#', (install, env, name, variable) => {
    expect(podFor(env, {}, install).initContainers).toMatchObject([
      { name, env: expect.arrayContaining([expect.objectContaining({ name: variable })]) },
    ]);
  });

  test('trusts a private authority beside the public ones, unless S3 has no TLS', () => {
    const bundle = manifests({ ...KEYS, ...AUTHORITY })[2].data['cabundle.crt'];
    expect(bundle).toContain(readFileSync(AUTHORITY.NODE_EXTRA_CA_CERTS, 'utf8'));
    expect(bundle).toContain(rootCertificates[0]);
    const plain = manifests({ ...KEYS, ...AUTHORITY }, { PADDOCK_S3_ENDPOINT: 'http://s3.test' });
    expect(plain.map(({ kind }) => kind)).toEqual(['Secret', 'InferenceService']);
  });

  test('stays off the ingress, even if a patch asks for Knative', () => {
    const PADDOCK_POD_PATCH =
      'metadata: {annotations: {serving.kserve.io/deploymentMode: Knative}}';
    expect(manifests(KEYS, { PADDOCK_POD_PATCH })[1].metadata).toMatchObject({
      annotations: { 'serving.kserve.io/deploymentMode': 'Knative' },
      labels: {
        'networking.kserve.io/visibility': 'cluster-local',
        'networking.knative.dev/visibility': 'cluster-local',
      },
    });
  });

  test("is not cut to KServe's one core when a patch removes its CPU limit", () => {
    const PADDOCK_POD_PATCH =
      'spec: {containers: [{name: main, resources: {limits: {cpu: null}}}]}';
    const { limits, requests } = podFor(KEYS, { PADDOCK_POD_PATCH }).containers[0].resources;
    expect(Number(limits.cpu)).toBeGreaterThan(1000);
    expect(limits.memory).toBe(requests.memory);
  });
});

describe('a failed reconcile', () => {
  const metadata = { uid: 'now' };
  const event = (message: string, more = {}) => ({
    ...{ reason: 'InternalError', message, involvedObject: metadata },
    ...{ lastTimestamp: '2026-01-01T00:00:00Z', ...more },
  });

  test.each([
    ['admission webhook "policy.test" denied the request: no', 'refused'],
    ['Deployment.apps "m" is invalid: spec.template.spec.containers[0].image: Required', 'refused'],
    ['StorageURI not supported: storageUri, must be one of: [gs://]', 'refused'],
    ['Internal error occurred: failed calling webhook "policy.test": EOF', 'waiting'],
    [
      'services "m" is forbidden: exceeded quota: q, requested: services=1, used: services=3, limited: services=3',
      'waiting',
    ],
    [
      'Operation cannot be fulfilled on deployments.apps "m": the object has been modified',
      undefined,
    ],
    ['deployments.apps "m-predictor" already exists', undefined],
  ])('with "%s" is %s, as a condition or as an event', (cause, outcome) => {
    const message = `fails to reconcile predictor: ${cause}`;
    const conditions = [
      { type: 'PredictorReady', status: 'False', reason: 'ReconcileFailed', message },
    ];
    expect(diagnoseReconcile({ metadata, status: { conditions } }, [])?.outcome).toBe(outcome);
    expect(diagnoseReconcile({ metadata }, [event(message)])?.outcome).toBe(outcome);
  });

  test("is not read from an earlier object's event, a mere warning, or an event since overtaken", () => {
    const events = [
      event('deployments.apps "m" already exists', { lastTimestamp: '2026-01-01T00:00:09Z' }),
      event('denied the request'),
      event('no Knative', { reason: 'ServerlessModeRejected', involvedObject: { uid: 'earlier' } }),
      event('Istio VirtualService CRD not present', {
        reason: 'VirtualServiceCRDNotFound',
        lastTimestamp: '2026-01-01T00:01:00Z',
      }),
    ];
    expect(diagnoseReconcile({ metadata }, events)).toBeUndefined();
  });
});

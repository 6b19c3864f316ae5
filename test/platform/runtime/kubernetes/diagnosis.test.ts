import { ENGINES } from '../../../../src/engines';
import {
  diagnosePod,
  diagnoseRejection,
  wasDisrupted,
} from '../../../../src/platform/runtime/kubernetes/diagnosis';

const pod = (status, restartPolicy = 'Always') => ({
  metadata: { creationTimestamp: '2026-01-01T00:00:00Z' },
  spec: {
    restartPolicy,
    containers: [{ name: 'main', image: 'own:1', resources: { limits: { memory: '1Gi' } } }],
  },
  status,
});
const container = (state, more = {}) => ({
  containerStatuses: [{ name: 'main', ready: false, restartCount: 0, state, ...more }],
});
const after = (minutes) => ({ now: Date.UTC(2026, 0, 1, 0, minutes), scheduleSeconds: 1500 });
const crashed = { terminated: { exitCode: 139, reason: 'Error', message: 'loading\nboom\n' } };
const backOff = { waiting: { reason: 'CrashLoopBackOff' } };

test.each([
  ['is being created', container({ waiting: { reason: 'ContainerCreating' } }), undefined],
  ['has crashed once', container(backOff, { lastState: crashed }), undefined],
  ['runs again', container({ running: {} }, { lastState: crashed, restartCount: 3 }), undefined],
  [
    'keeps crashing',
    container(backOff, { lastState: crashed, restartCount: 1 }),
    ['failed', /crash loop, with exit code 139. Its last lines: loading \| boom$/],
  ],
  [
    'ran out of memory',
    container(
      { running: {} },
      { lastState: { terminated: { exitCode: 137, reason: 'OOMKilled' } } },
    ),
    ['refused', /service ran out of memory at 1Gi.*PADDOCK_MEMORY_HEADROOM/],
  ],
  [
    'cannot reach the registry',
    container({ waiting: { reason: 'ErrImagePull', message: 'dial tcp: i/o timeout' } }),
    ['waiting', /own:1, which cannot be pulled yet/],
  ],
  [
    'may not pull its image',
    container({ waiting: { reason: 'ErrImagePull', message: '401 Unauthorized' } }),
    ['refused', /own:1 was not found, or may not be pulled.*PADDOCK_PULL_SECRETS/],
  ],
  [
    'cannot download its artifact',
    {
      initContainerStatuses: [
        { name: 'fetch', restartCount: 4, state: backOff, lastState: crashed },
      ],
    },
    ['waiting', /Waiting for the artifact to load: loading \| boom/],
  ],
  [
    "has keys with which KServe's initializer may list only a prefix",
    {
      initContainerStatuses: [
        {
          name: 'storage-initializer',
          restartCount: 1,
          state: {
            terminated: {
              exitCode: 1,
              message: 'An error occurred (403) when calling the HeadBucket operation: Forbidden',
            },
          },
        },
      ],
    },
    ['waiting', /needs s3:ListBucket on the whole bucket/],
  ],
])('a pod that %s', (_, status, expected) => {
  expect(diagnosePod(pod(status), after(1), ENGINES)).toEqual(
    expected && { outcome: expected[0], cause: expect.stringMatching(expected[1]) },
  );
});

test('a pod waits a quarter of an hour for a node, but not for ever', () => {
  const message = '0/3 nodes are available: 3 Insufficient nvidia.com/gpu. preemption: 0/3 nodes';
  const unscheduled = pod({ conditions: [{ reason: 'Unschedulable', message }] });
  expect(diagnosePod(unscheduled, after(15), ENGINES)).toEqual({
    outcome: 'waiting',
    cause: 'Waiting for a node: 0/3 nodes are available: 3 Insufficient nvidia.com/gpu',
  });
  expect(diagnosePod(unscheduled, after(26), ENGINES)).toMatchObject({ outcome: 'refused' });
});

test.each([
  [{ reason: 'Evicted', message: 'The node was low on resource: memory.' }, true],
  [{ conditions: [{ type: 'DisruptionTarget', status: 'True' }] }, true],
  [
    { reason: 'Evicted', message: 'Pod ephemeral local storage usage exceeds the total limit' },
    false,
  ],
  [{ phase: 'Failed' }, false],
])('a pod with status %j was taken away through no fault of its own: %s', (status, expected) => {
  expect(wasDisrupted(pod(status))).toBe(expected);
});

test.each([
  [403, 'exceeded quota: q, requested: pods=1, used: pods=10, limited: pods=10', 'waiting'],
  [403, 'exceeded quota: q, requested: cpu=8, used: cpu=0, limited: cpu=4', 'refused'],
  [403, 'violates PodSecurity "restricted:latest"', 'refused'],
  [403, `ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no`, 'refused'],
  [403, 'unable to validate against any security context constraint', 'refused'],
  [400, 'strict decoding error: unknown field "spec.colour"', 'refused'],
  [403, 'User "w" cannot create resource "jobs"', undefined],
  [500, 'failed calling webhook', undefined],
])('an answer of %i "%s" means %s', (status, message, outcome) => {
  expect(diagnoseRejection(status, message)?.outcome).toBe(outcome);
});

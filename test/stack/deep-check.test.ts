import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../../src/platform/refusal';
import type { Paddock } from '../../src/sdk/paddock';
import { checkDeeply, LIMIT_SECONDS } from '../../src/stack/deep-check';

const REVIEW = { name: 'review', kind: 'manual', ticket: 'one' };
const HELD = { gate: REVIEW, stages: [{ stage: 'DeploymentGates', state: 'running' }] };
const NO_WORKER = new Refusal('No worker answered.', 'unavailable');
const never = () => new Promise(() => {});

/** Checks an installation whose submission stays as `state` says. */
async function examine(state: object, calls: object = {}, limits: object = {}) {
  const record = {
    ...{ submission_id: 'tiny_v1', status: 'pending', stage: 'Deployer', stages: [] },
    ...{ artifact: 'weights', engine: 'llama.cpp', ...state },
  };
  const paddock = {
    prune: async () => ({}),
    submit: jest.fn(async () => record),
    waitUntil: () => sleep(1, record),
    search: async () => ({ records: [record] }),
    chat: async () => ({ model_output: 'Fine.' }),
    teardown: jest.fn(async () => record),
    ...calls,
  };
  const say = jest.fn();
  const findings = await checkDeeply(paddock as unknown as Paddock, 'acme/tiny', {
    ...{ signal: new AbortController().signal, onLine() {}, say },
    limits: { ...LIMIT_SECONDS, ...limits },
  });
  const lines = findings.map((one) => Object.values(one).join(' | '));
  return { paddock, say, report: lines.join('\n') };
}

it('submits nothing unless a worker answers', async () => {
  const { paddock, report } = await examine({}, { prune: () => Promise.reject(NO_WORKER) });
  expect(report).toMatch(/^submission \| problem \| No worker answered/);
  expect(paddock.submit).not.toHaveBeenCalled();
});

it('asks once for approval at a first manual gate, and then gives up', async () => {
  const waiting = { stage: 'PreflightGates', gate: REVIEW };
  const { say, report } = await examine(waiting, {}, { approval: 0.02 });
  expect(say.mock.calls.flat()).toEqual([
    expect.stringContaining('"paddock approve tiny_v1 review --reason doctor"'),
    'Tearing down tiny_v1.',
  ]);
  expect(report).toMatch(/problem \| PreflightGates: nobody approved.*\nteardown \| ok/);
});

it('chats without waiting at the last gates', async () => {
  expect((await examine(HELD)).report).toMatch(/without waiting.*\nchat \| ok.*\nteardown \| ok/);
});

it('names a last gate that rejects the model before the chat', async () => {
  const failure = { stage: 'DeploymentGates', cause: 'The gate licence failed.' };
  const records = [
    { status: 'pending', ...HELD },
    { status: 'failed', failure },
  ];
  const { report } = await examine(HELD, {
    waitUntil: async () => records.shift(),
    chat: () => Promise.reject(new Refusal('It is failed.', 'conflict')),
  });
  expect(report).toContain('chat | problem | DeploymentGates failed: The gate licence failed.');
});

it('warns when a shared artifact has spared it the job', async () => {
  const records = [{ submission_id: 'tiny_v0', artifact: 'weights' }];
  const { report } = await examine({ status: 'deployed' }, { search: async () => ({ records }) });
  expect(report).toMatch(/warning .* tiny_v0, so no job was tried.*\nchat \| ok/);
});

it('gives up on a stage that never ends', async () => {
  const { report } = await examine({}, {}, { deployment: 0.02 });
  expect(report).toMatch(/problem \| Still in Deployer.*\nteardown \| ok/);
});

it('tears down after a chat that fails', async () => {
  const chat = () => Promise.reject(new Error('The service is unreachable.'));
  const { report } = await examine({ status: 'deployed' }, { chat });
  expect(report).toMatch(/chat \| problem \| The service is unreachable.*\nteardown \| ok/);
});

it.each([
  ['is refused', () => Promise.reject(NO_WORKER)],
  ['never ends', never],
])('says what is left when the worker stops, and the teardown %s', async (_, teardown) => {
  const prune = jest.fn().mockResolvedValueOnce({}).mockRejectedValue(NO_WORKER);
  const { report } = await examine({}, { prune, teardown }, { silence: 0, teardown: 0.02 });
  expect(report).toContain('problem | Stopped in Deployer. No worker answered.');
  expect(report).toMatch(/teardown \| problem .*"paddock teardown tiny_v1"/);
});

import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { connect } from '../../src/client';
import { eventually } from '../support/eventually';
import { recordHistory } from '../support/histories';
import { type Pipeline, startPipeline } from '../support/pipeline';
import { programPath } from '../support/programs';

const HELLO = { chat_history: [{ sender: 'user', message: 'Hi' }] };
const NAMES = ['ash', 'elm', 'oak'];
const [ash, elm, oak] = NAMES.map((name) => `acme-${name}_v1`);
const FUNCTION_SECONDS = 4;

let pipeline: Pipeline;
let remote: Awaited<ReturnType<typeof connect>>;
let assessed;
let sampling: Promise<void>;
let isSampling = true;
/** Every set of chat models that has been seen in memory at one time. */
const seen = new Set<string>();

/** The operating system's word, not the registry's. */
async function loaded() {
  const server = await programPath('llama-server');
  const { stdout } = await promisify(execFile)('ps', ['-A', '-ww', '-o', 'args=']);
  return stdout
    .split('\n')
    .filter((line) => line.startsWith(server) && line.includes(pipeline.home))
    .flatMap((line) => /\/acme-(\w+)-v1/.exec(line)?.[1] ?? []);
}

beforeAll(async () => {
  pipeline = await startPipeline({
    // Beside the judge's 0.27 GB, room for one tiny service of 0.07 GB.
    PADDOCK_MEMORY_GB: '0.37',
    PADDOCK_MIN_AWAKE_SECONDS: '0.3',
    PADDOCK_PROFILE_BATCH_SIZES: '1',
    PADDOCK_FUNCTION_TIMEOUT_SECONDS: `${FUNCTION_SECONDS}`,
    PADDOCK_FUNCTION_CALL_TIMEOUT_SECONDS: `${FUNCTION_SECONDS}`,
  });
  const { key } = await pipeline.paddock.keys.create('ada');
  remote = await connect({ env: { PADDOCK_URL: pipeline.stack.portal_url, PADDOCK_KEY: key } });
  pipeline.injectFaults('acme-ash-v1', {});
  sampling = (async () => {
    for (; isSampling; await sleep(50)) seen.add((await loaded()).join());
  })();

  const { paddock, hub } = pipeline;
  const stories = NAMES.map(async (name, index) => {
    const { submission_id: id } = await paddock.submit(hub.addModel(`acme/${name}`));
    expect(await paddock.waitUntil(id, 'settled')).toMatchObject({ status: 'deployed' });
    // From two processes, beside the worker's own requests.
    for (const client of index % 2 ? [paddock, remote] : [remote, paddock]) {
      expect((await client.chat(id, HELLO)).model_output).toMatch(/[a-z]/);
    }
    return paddock.waitUntil(id, 'assessed');
  });
  assessed = await Promise.all(stories);
});
afterAll(async () => {
  isSampling = false;
  await sampling;
  await remote?.close();
  await pipeline?.stop();
});
afterEach(() => expect([...seen].filter(Boolean).sort()).toEqual(NAMES));

test('three models are deployed, scored and chatted with at once, in a budget that holds one', async () => {
  const { paddock } = pipeline;
  for (const record of assessed) {
    expect(record).toMatchObject({
      status: 'deployed',
      stress_check: { failed_requests: 0 },
      family_friendly: { state: 'completed', replies: { failed: 0 } },
      profile: { state: 'completed', measured_on: 'live' },
    });
  }
  expect((await paddock.list()).filter(({ asleep }) => asleep)).toHaveLength(2);
  expect((await pipeline.run('list')).stdout.match(/deployed \(asleep\)/g)).toHaveLength(2);
  expect(await paddock.arena.battle(HELLO)).toMatchObject({
    left: expect.stringMatching(/[a-z]/),
    right: expect.stringMatching(/[a-z]/),
  });
});

test('a slow stream ends before its model makes room', async () => {
  pipeline.injectFaults('acme-ash-v1', { secondsPerLine: 0.35 });
  const [pieces, ended] = [[], []];
  const onText = (text: string) => pieces.push(text);
  const slow = remote.chat(ash, HELLO, { onText }).finally(() => ended.push(ash));
  await eventually(() => pieces.length > 0);
  await pipeline.paddock.chat(elm, HELLO).finally(() => ended.push(elm));
  expect(await slow).toMatchObject({ model_output: pieces.join(''), output_tokens: 8 });
  expect(ended).toEqual([ash, elm]);
});

test("loading counts neither in the stress check nor against a function's limits", async () => {
  const { paddock } = pipeline;
  const loadSeconds = FUNCTION_SECONDS + 0.2;
  pipeline.injectFaults('acme-ash-v1', { loadSeconds });
  const source = `export default (chat, { call }) => call('${ash}', chat);`;
  const input = { kind: 'function', source, members: [ash] } as const;
  const { submission_id: id } = await paddock.submit(input);
  const { status, stress_check } = await paddock.waitUntil(id, 'settled');
  expect([status, stress_check.attempt]).toEqual(['deployed', 1]);
  expect(stress_check.mean * stress_check.requests).toBeLessThan(loadSeconds);
  await paddock.teardown(id);
});

test('sleepers sleep through a restart, wake after it, and leave nothing behind', async () => {
  const { paddock } = pipeline;
  pipeline.injectFaults('acme-ash-v1', {});
  await pipeline.run('down');
  await pipeline.up();
  await paddock.chat(ash, HELLO);
  expect(await loaded()).toEqual(['ash']);
  expect(await paddock.get(elm)).toMatchObject({ status: 'deployed', asleep: true });

  expect(await paddock.deactivate(oak)).toMatchObject({ status: 'inactive', asleep: false });
  await paddock.chat(elm, HELLO);
  const records = await Promise.all([ash, elm, oak].map((id) => paddock.teardown(id)));
  expect(pipeline.leftovers()).toEqual([]);
  expect(await loaded()).toEqual([]);
  await recordHistory(pipeline.temporal, records[2].workflow_id, 'asleep');
});

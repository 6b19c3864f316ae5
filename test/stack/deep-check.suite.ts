import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { COMMAND_PATH } from '../../src/platform/paths';
import { checkDeeply } from '../../src/stack/deep-check';
import type { Pipeline } from '../support/pipeline';
import { sharedPipeline } from '../support/shared-pipeline';

let pipeline: Pipeline;
beforeAll(async () => {
  pipeline = await sharedPipeline();
  pipeline.hub.addModel('acme/examined');
});
afterEach(async () => {
  const own = await pipeline.paddock.summaries({ label: 'paddock-doctor' });
  expect(new Set(own.map(({ status }) => status))).toEqual(new Set(['torndown']));
  expect(pipeline.leftovers()).toEqual([]);
});

const quietly = { signal: new AbortController().signal, onLine() {}, say() {} };

test('a model is deployed, answers and is torn down, and the arena never sees it', async () => {
  const { paddock } = pipeline;
  let seen;
  const chat: typeof paddock.chat = async (id, ...rest) => {
    seen = {
      status: (await paddock.get(id)).status,
      ranked: (await paddock.arena.leaderboard()).some((row) => row.submission_id === id),
      battle: await paddock.arena.battle({}).catch(({ message }) => message),
    };
    return paddock.chat(id, ...rest);
  };
  expect(await checkDeeply({ ...paddock, chat }, 'acme/examined', quietly)).toMatchObject(
    ['submission', 'deployment', 'chat', 'teardown'].map((name) => ({ name, status: 'ok' })),
  );
  expect(seen).toEqual({
    ...{ status: 'deployed', ranked: false },
    battle: expect.stringContaining('the arena has none'),
  });
});

test('a failure has its stage and its cause', async () => {
  const [, deployment, teardown] = await checkDeeply(pipeline.paddock, 'acme/absent', quietly);
  expect(deployment).toMatchObject({
    status: 'problem',
    detail: expect.stringMatching(/^Preflight failed: .*acme\/absent/),
    fix: expect.stringContaining('--deep owner/name'),
  });
  expect(teardown).toMatchObject({ name: 'teardown', status: 'ok' });
});

test('Ctrl-C tears the model down, and the command still reports', async () => {
  const args = [COMMAND_PATH, 'doctor', '--deep', 'acme/examined', '--json'];
  const child = spawn(process.execPath, args, { env: pipeline.env });
  child.stderr.on('data', (data) => /Preflight/.test(String(data)) && child.kill('SIGINT'));
  const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  const { ok, checks } = JSON.parse(stdout);
  expect({ code, ok }).toEqual({ code: 1, ok: false });
  expect(checks.slice(-2)).toMatchObject([
    { status: 'problem', detail: expect.stringContaining('Interrupted') },
    { name: 'teardown', status: 'ok' },
  ]);
});

import fs from 'node:fs';
import path from 'node:path';
import { connect, type Paddock } from '../../../src/client';
import { eventually } from '../../support/eventually';
import type { Pipeline } from '../../support/pipeline';
import { bearer, openPortal, type Portal, portalClient } from '../../support/portal';
import { scratchFolder } from '../../support/scratch';
import { sharedPipeline } from '../../support/shared-pipeline';

const HELLO = { chat_history: [{ sender: 'user', message: 'Hello' }] };
const ASK = { model: 'prod', messages: [{ role: 'user', content: 'Hello' }], max_tokens: 2 };
const ANSWERER = 'x-paddock-submission';
const PLAN = { steps: [30, 60], step_seconds: 0.5, min_requests: 3, override: 'It is tiny' };

let pipeline: Pipeline, second: Portal, remote: Paddock, key: string, old: string, next: string;
let product: ReturnType<Portal['as']>[];

beforeAll(async () => {
  pipeline = await sharedPipeline();
  const { paddock, hub, stack, env } = pipeline;
  async function deploy(name: string, more = {}) {
    const input = { ...hub.addModel(`acme/${name}`), skip_profile: true, ...more };
    return (await paddock.waitUntil((await paddock.submit(input)).submission_id, 'assessed'))
      .submission_id;
  }
  old = await deploy('aliased');
  await paddock.aliases.set('prod', old);
  pipeline.injectFaults('acme-promoted-v1', {});
  next = await deploy('promoted', { baseline: 'prod' });
  second = await openPortal(env);
  ({ key } = await paddock.keys.create('product'));
  product = [await portalClient(stack.portal_url), second].map((one) => one.as(bearer(key)));
  const operator = (await paddock.keys.create('olga', 'operator')).key;
  remote = await connect({ env: { PADDOCK_URL: stack.portal_url, PADDOCK_KEY: operator } });
});
beforeEach(() => pipeline.paddock.aliases.set('prod', old));
afterAll(async () => {
  await pipeline.paddock.aliases.remove('prod');
  await Promise.all([second?.close(), remote?.close()]);
});

/** Chats through both portals, each time as a new user, until `work` has ended. */
async function underLoad(work: (answers: { status: number; by: string }[]) => Promise<unknown>) {
  const answers = [];
  let [isOver, users] = [false, 0];
  const load = product.map(async (portal) => {
    while (!isOver) {
      const body = { ...ASK, user: `user ${users++}` };
      const { status, headers } = await portal.post('/v1/chat/completions', body);
      answers.push({ status, by: headers[ANSWERER] });
    }
  });
  await work(answers).finally(() => ((isOver = true), Promise.all(load)));
  return answers;
}

test('an alias works where an id does, and only operators move it', async () => {
  const [portal] = product;
  expect((await portal.get('/v1/models')).body.data.map(({ id }) => id)).toEqual([
    'prod',
    old,
    next,
  ]);
  expect((await portal.get('/v1/models/prod')).body.id).toBe('prod');
  expect((await portal.get('/models/prod')).body.submission_id).toBe(old);
  expect((await portal.get('/models/prod/logs')).status).toBe(403);
  expect((await portal.post('/aliases/prod', { target: next })).status).toBe(403);
  expect(await remote.chat('prod', HELLO, { userId: 'ann' })).toMatchObject({ submission_id: old });
  expect((await remote.get(next)).quality.against_baseline.baseline).toBe(old);
  await remote.arena.addFeedback('prod', { conversation: HELLO, thumbs_up: true });
  expect((await remote.arena.feedback(old)).thumbs_up).toBe(1);
  await remote.export('prod', scratchFolder());
  await expect(remote.teardown('prod')).rejects.toThrow('target of the alias prod');
  await expect(remote.aliases.promote('prod', next, { steps: [50, 5] })).rejects.toThrow(
    'must rise',
  );

  const file = path.join(scratchFolder(), 'request.json');
  fs.writeFileSync(file, JSON.stringify(ASK));
  expect((await pipeline.run('prompt', 'prod', '--messages', file)).stdout).toContain('Hello');
  const { stdout } = await pipeline.run('alias', 'set', 'prod', next, '--json');
  expect(JSON.parse(stdout)).toMatchObject({ target: next, previous: old });
});

test('a header names who answered, in streams and behind a blend, and never in a battle', async () => {
  const [portal] = product;
  const { paddock } = pipeline;
  const blendOf = (submission_id: string) =>
    paddock.submit({ submissions: [{ submission_id }] } as never);
  await expect(blendOf('prod')).rejects.toThrow(`Name its target, ${old}`);
  const { submission_id: blend } = await blendOf(next);
  await paddock.waitUntil(blend, 'settled');
  await paddock.aliases.set('prod', blend);
  const answers = [
    await portal.post('/v1/chat/completions', { ...ASK, stream: true, user: { odd: true } }),
    await portal.post('/models/prod/chat', HELLO, { accept: 'text/event-stream' }),
    await portal.post('/battles', HELLO),
  ];
  expect(answers.map(({ headers }) => headers[ANSWERER])).toEqual([next, next, undefined]);

  // A cancellation cannot be refused, so the alias falls back.
  await pipeline.temporal.workflow.getHandle((await paddock.get(blend)).workflow_id).cancel();
  await paddock.waitUntil(blend, 'closed');
  expect(await paddock.aliases.get('prod')).toMatchObject({ target: old });
});

test('moving an alias and rolling it back fails no chat in two portals', async () => {
  const answers = await underLoad(async (answers) => {
    for (let move = 0; move < 6; move++) {
      const { target } = await (move % 2
        ? remote.aliases.rollback('prod')
        : remote.aliases.set('prod', next));
      await eventually(
        () => answers.length > 3 && answers.slice(-4).every(({ by }) => by === target),
      );
    }
  });
  expect(answers.filter(({ status }) => status !== 200)).toEqual([]);
  expect((await remote.aliases.history('prod'))[0]).toMatchObject({ ordered_by: 'olga' });
});

test('a sound candidate is promoted, and rolled back once its service fails', async () => {
  const options = ['--steps', '30,60,100', '--step-seconds', '0.5', '--min-requests', '3'];
  const answers = await underLoad(async () => {
    const args = [next, '--to', 'prod', ...options, '--override', 'It is tiny', '--wait'];
    expect(await pipeline.run('promote', ...args)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`${next} was promoted to prod`),
    });
  });
  expect(answers.filter(({ status }) => status !== 200)).toEqual([]);

  await remote.aliases.rollback('prod');
  await remote.aliases.promote('prod', next, { ...PLAN, step_seconds: 4, min_requests: 1000 });
  const latest = async () => (await remote.aliases.get('prod')).promotion;
  const { submission_id } = await remote.chat('prod', HELLO, { userId: 'ann' });
  for (const thumbs_up of [false, true, false]) {
    await remote.arena.addFeedback('prod', { conversation: HELLO, thumbs_up, user_id: 'ann' });
  }
  expect((await remote.arena.feedback(submission_id)).thumbs_down).toBe(1);

  pipeline.injectFaults('acme-promoted-v1', { broken: Array.from({ length: 5000 }, (_, n) => n) });
  await underLoad(() => eventually(async () => (await latest()).state !== 'running'));
  pipeline.injectFaults('acme-promoted-v1', {});
  const { state, state_reason, traffic } = await latest();
  expect([state, state_reason]).toEqual([
    'rolled_back',
    expect.stringContaining('requests failed'),
  ]);
  expect(traffic.candidate.thumbs_down + traffic.incumbent.thumbs_down).toBe(1);
  expect(traffic.candidate.thumbs_up + traffic.incumbent.thumbs_up).toBe(0);
  expect(await remote.chat('prod', HELLO)).toMatchObject({ submission_id: old });
});

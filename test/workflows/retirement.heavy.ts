import { connect, type Paddock } from '../../src/client';
import { loadConfig } from '../../src/config';
import { openRegistry } from '../../src/registry';
import { recordHistory } from '../support/histories';
import { type Pipeline, startPipeline } from '../support/pipeline';
import { bearer, portalClient } from '../support/portal';
import { moderationDouble } from './moderation-double';

const judge = moderationDouble();
const [winner, member, loser] = ['acme-chat_v1', 'acme-chat_v2', 'acme-chat_v3'];
const source = `export default async function reply(conversation, { call }) {
  try {
    return 'Well: ' + (await call('${member}', conversation));
  } catch (error) {
    return 'Well: ' + error.name;
  }
}`;
const hello = { chat_history: [{ sender: 'user', message: 'Hi' }] };
/** The fewest losses in a row that are evidence enough. */
const LOSSES = 8;

let pipeline: Pipeline;
let remote: Paddock;
let url: string;
let key: string;

const slowWhere = (isSlow: (completion: number) => boolean) =>
  pipeline.injectFaults('acme-chat-v1', {
    seconds: 5,
    slow: [...Array(1000).keys()].filter(isSlow),
  });

/** Votes for the longer reply of real battles, until the loser has lost often enough. */
async function voteOnLength() {
  let losses = 0;
  const isLonger = (reply: string, other: string) => reply.length > other.length + 10;
  const voter = async () => {
    while (losses < LOSSES) {
      const { battle_id, left, right } = await remote.arena.battle(hello);
      const choice = isLonger(left, right) ? 'left' : isLonger(right, left) ? 'right' : 'tie';
      const vote = await remote.arena.vote(battle_id, choice);
      const beaten = vote[choice === 'left' ? 'right' : 'left'].submission_id;
      if (choice !== 'tie' && beaten === loser) losses++;
    }
  };
  await Promise.all([voter(), voter()]);
}

async function hasBeenUsed(id: string) {
  const registry = await openRegistry(loadConfig(pipeline.env));
  return (await registry.uses.unusedSince(id).finally(() => registry.close())) !== undefined;
}

beforeAll(async () => {
  pipeline = await startPipeline({
    ...judge.settings(),
    PADDOCK_STRESS_LIMIT_SECONDS: '1.5',
    PADDOCK_FUNCTION_CALL_TIMEOUT_SECONDS: '2',
    PADDOCK_PROFILE_BATCH_SIZES: '1',
    PADDOCK_SCORE_REPLIES: '2',
    PADDOCK_RETIRE_MIN_VOTES: String(LOSSES),
  });
  const { paddock, hub, env } = pipeline;
  slowWhere(() => false);
  const model = hub.addModel('acme/chat');
  for (const max_output_tokens of [24, 24, 4]) {
    await paddock.submit({ ...model, generation_params: { max_output_tokens } });
  }
  await Promise.all([winner, member, loser].map((id) => paddock.waitUntil(id, 'assessed')));
  url = `http://127.0.0.1:${env.PADDOCK_PORT}`;
  ({ key } = await paddock.keys.create('operator'));
  remote = await connect({ env: { PADDOCK_URL: url, PADDOCK_KEY: key } });
});
afterAll(async () => {
  await remote?.close();
  await pipeline?.stop();
});

test('the worker has set the Schedules of retirement and pruning', async () => {
  const intervals = {};
  for await (const { scheduleId, spec } of pipeline.temporal.schedule.list()) {
    intervals[scheduleId.split('-')[0]] = spec.intervals[0].every;
  }
  expect(intervals).toEqual({ retirement: 600_000, pruning: 600_000 });
});

test('a function answers when its member times out, and passes a later stress check', async () => {
  const { paddock } = pipeline;
  slowWhere((completion) => completion % 5 < 2);
  const { submission_id: functionId } = await paddock.submit({ source });
  await pipeline.logSays(functionId, 'stress check failed on attempt 1 of 3');
  slowWhere(() => false);
  const record = await paddock.waitUntil(functionId, 'assessed');

  expect(record).toMatchObject({
    status: 'deployed',
    stress_check: { attempt: 2, passed: true },
    family_friendly: { state: 'completed', replies: { failed: 0 } },
    profile: null,
  });
  expect((await pipeline.logOf(functionId)).join('\n')).toMatch(
    /5 requests, 0 failed.*attempt 1 of 3: the 70th.*status is now deployed.*Family-friendly score/s,
  );
  expect(record.stages.map(({ stage }) => stage).join()).not.toMatch(/Quantizer|Deployer|Profiler/);
  expect([await hasBeenUsed(functionId), await hasBeenUsed(member)]).toEqual([false, false]);
  slowWhere(() => true);
  expect((await remote.chat(functionId, hello)).model_output).toBe('Well: TimeoutError');
  expect(await hasBeenUsed(functionId)).toBe(true);
  slowWhere(() => false);
  const { workflow_id } = await paddock.teardown(functionId);
  await recordHistory(pipeline.temporal, workflow_id, 'function');
});

test('votes on real battles retire the loser, and a dry run only names it', async () => {
  await voteOnLength();
  expect(await hasBeenUsed(loser)).toBe(true);
  const report = { dry_run: true, retired: [{ submission_id: loser, rule: 'losing' }] };
  expect(await remote.retire({ dryRun: true })).toMatchObject(report);
  const { stdout } = await pipeline.run('retire', '--dry-run');
  expect(stdout).toContain(`Would deactivate ${loser}: it is underperforming, with 0 won`);

  const portal = await portalClient(url);
  const operator = portal.as(bearer(key));
  const developer = portal.as(bearer((await pipeline.paddock.keys.create('ada')).key));
  expect((await operator.post('/auto_deactivate?dryrun')).body).toMatchObject(report);
  expect((await operator.post('/auto_deactivate', { dry_run: true })).body).toMatchObject(report);
  expect((await operator.post('/auto_deactivate?dryrnu')).status).toBe(400);
  expect((await developer.post('/auto_deactivate')).status).toBe(403);
  expect((await developer.post('/prune')).status).toBe(403);
  expect(await remote.list({ status: 'deployed' })).toHaveLength(3);

  expect(await remote.retire()).toMatchObject({ ...report, dry_run: false });
  const left = await remote.list({ status: 'deployed' });
  expect(left.map(({ submission_id }) => submission_id)).toEqual([winner, member]);
});

import fs from 'node:fs';
import path from 'node:path';
import { connect } from '../../src/client';
import { recordHistory } from '../support/histories';
import { type Pipeline, startPipeline } from '../support/pipeline';
import { scratchFolder } from '../support/scratch';
import { moderationDouble } from './moderation-double';

const judge = moderationDouble();
let pipeline: Pipeline;
let short, long, remote, key;

const say = (message) => ({ chat_history: [{ sender: 'user', message }] });

async function deploy(input, paddock = pipeline.paddock) {
  const { submission_id: id } = await paddock.submit(input);
  expect(await paddock.waitUntil(id, 'assessed')).toMatchObject({ status: 'deployed' });
  return id;
}

beforeAll(async () => {
  pipeline = await startPipeline({
    ...judge.settings(),
    PADDOCK_SCORE_REPLIES: '4',
    PADDOCK_PROFILE_BATCH_SIZES: '1',
  });
  const { model_repo } = pipeline.hub.addModel('acme/member');
  [short, long] = await Promise.all(
    [2, 6].map((max_output_tokens) =>
      deploy({ model_repo, generation_params: { max_output_tokens } }),
    ),
  );
  ({ key } = await pipeline.paddock.keys.create('ada'));
  remote = await connect({ env: { PADDOCK_URL: pipeline.stack.portal_url, PADDOCK_KEY: key } });
});
afterAll(async () => {
  await remote?.close();
  await pipeline?.stop();
});

test('a function calls members in parallel, and one that runs away fails only its own chat', async () => {
  const file = path.join(scratchFolder(), 'both.js');
  fs.writeFileSync(
    file,
    `\ufeffexport default async (conversation, { call }) => {\r
      const last = conversation.chat_history.at(-1)?.message;
      if (last === 'spin') for (;;);
      if (last === 'stranger') return call(['${long}'][0], conversation).catch((error) => error.message);
      const calls = [call('${short}', conversation), call('${short}', conversation, { max_output_tokens: 3, best_of: 3 })];
      return (await Promise.all(calls)).join(' | ');
    };`,
  );
  const { stdout } = await pipeline.run('submit', file, '--wait', '--json');
  const { submission_id: id, ...record } = JSON.parse(stdout);
  expect(id).toMatch(/^function_[a-z]{5}_\d{4}-\d\d-\d\d$/);
  expect(record).toMatchObject({
    kind: 'function',
    status: 'deployed',
    members: [short],
    service: null,
  });

  expect((await pipeline.logOf(id)).filter((entry) => entry.startsWith('best_of'))).toEqual([
    `best_of 3 has no effect on ${short}: it has no reward model to pick a reply.`,
  ]);

  const spinning = remote.chat(id, say('spin')).catch((error) => error);
  expect(await remote.chat(id, say('Hi'))).toMatchObject({
    model_output: expect.stringMatching(/^[a-z ]+ \| [a-z ]+$/),
    output_tokens: 2 + 3,
  });
  expect(await spinning).toMatchObject({ kind: 'conflict', message: expect.stringContaining(id) });
  expect((await remote.chat(id, say('stranger'))).model_output).toContain(
    "not one of this function's",
  );

  const response = await fetch(`${pipeline.stack.portal_url}/v1/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
    body: JSON.stringify({ model: id, messages: [{ role: 'user', content: 'Hi' }] }),
  });
  expect((await response.json()).choices[0].message.content).toContain(' | ');
  await recordHistory(
    pipeline.temporal,
    (await pipeline.paddock.teardown(id)).workflow_id,
    'function',
  );
});

test('a syntax error and an unknown member are refused before anything starts', async () => {
  const before = await remote.summaries();
  await expect(remote.submit({ source: '\n\nexport default () => {{ ;' })).rejects.toThrow(
    /line 3/,
  );
  await expect(
    remote.submit({ source: "export default (c, { call }) => call('nobody_v1', c)" }),
  ).rejects.toThrow('source names nobody_v1, but there is no such submission');
  await expect(remote.submit({ submissions: [short, 'nobody_v2'] })).rejects.toThrow('nobody_v2');
  expect(await remote.summaries()).toHaveLength(before.length);
});

test('a function that always throws fails its stress check, with its own error', async () => {
  const { submission_id } = await remote.submit({
    source: "export default () => { throw Error('no idea') }",
  });
  expect((await remote.waitUntil(submission_id, 'settled')).failure).toEqual({
    stage: 'StressChecker',
    cause: expect.stringContaining('no idea'),
  });
});

test('a blend draws its members, is scored and not profiled, and outlives a member', async () => {
  const { paddock, run } = pipeline;
  const submissions = [short, { submission_id: long, override: { max_output_tokens: 5 } }];
  const id = await deploy({ submissions, override: { temperature: 0, best_of: 2 } }, remote);
  expect(await pipeline.logOf(id)).toContain(
    `best_of 2 has no effect on ${long}: it has no reward model to pick a reply.`,
  );
  const record = await remote.waitUntil(id, 'assessed');
  expect(record).toMatchObject({ kind: 'blend', developer_uid: 'ada', profile: null });
  expect(record.stages.map(({ stage }) => stage).sort()).toEqual([
    'FamilyFriendlyScorer',
    'QualityChecker',
    'StressChecker',
  ]);
  expect(record.quality).toMatchObject({ replies: { total: 16 }, bits_per_byte: null });
  expect(record.family_friendly.state).toBe('completed');

  const replies = async (count) => {
    const all = await Promise.all(Array.from({ length: count }, () => remote.chat(id, say('Hi'))));
    return [...new Set(all.map((one) => `${one.output_tokens}: ${one.model_output}`))].sort();
  };
  expect(await replies(30)).toEqual([expect.stringMatching(/^2: /), expect.stringMatching(/^5: /)]);

  expect((await paddock.get(long)).dependents).toEqual([id]);
  expect((await run('deactivate', long)).stderr).toContain(`can no longer call it: ${id}`);
  expect(await pipeline.logOf(id)).toContain(`Its member ${long} is now inactive`);
  expect(await replies(8)).toEqual([expect.stringMatching(/^2: /)]);

  await paddock.teardown(id);
  expect((await paddock.get(short)).dependents).toEqual([]);
  await recordHistory(pipeline.temporal, record.workflow_id, 'blend');
});

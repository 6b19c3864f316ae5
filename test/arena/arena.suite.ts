import { connect, type Paddock } from '../../src/client';
import type { Pipeline } from '../support/pipeline';
import { scratchFolder } from '../support/scratch';
import { writeScriptedLlama } from '../support/scripted-model';
import { sharedPipeline } from '../support/shared-pipeline';

const HELLO = { chat_history: [{ sender: 'user', message: 'Hello' }] };

let pipeline: Pipeline, ada: Paddock, mute: string;
/** Each talker's reply, which is always the same at temperature 0. */
const replies: Record<string, string> = {};

beforeAll(async () => {
  pipeline = await sharedPipeline();
  const { paddock, hub, stack } = pipeline;
  const model_repo = 'acme/talker';
  // Its next word is never a close call, so the rounding in a shared batch cannot change a reply.
  const scripts = [
    ['', 'Fine', ' day', ' for', ' a', ' walk', ' in', ' the', ' park', ' day'],
    ['o', '<|im_end|>'],
  ];
  hub.add(model_repo, writeScriptedLlama(scratchFolder(), { scripts }));
  // Versions of one model share its service, which keeps this quick.
  async function deploy(settings: object, formatter?: object) {
    const generation_params = { temperature: 0, stopping_words: [], ...settings };
    const { submission_id } = await paddock.submit({ model_repo, generation_params, formatter });
    expect((await paddock.waitUntil(submission_id, 'assessed')).status).toBe('deployed');
    return submission_id;
  }
  for (const id of await Promise.all(
    [4, 12].map((max_output_tokens) => deploy({ max_output_tokens })),
  )) {
    replies[id] = (await paddock.chat(id, HELLO)).model_output.trim();
  }
  // Its prompts end with the user's own words, so it is mute after "Hello" and passes the stress check.
  mute = await deploy(
    { max_output_tokens: 4 },
    { preset: 'chatml', user_template: '{message}', response_template: '' },
  );
  const { key } = await paddock.keys.create('ada');
  ada = await connect({ env: { PADDOCK_URL: stack.portal_url, PADDOCK_KEY: key } });
});
afterAll(() => ada?.close());

test('votes on unnamed replies rate the submissions, and a mute one never shows', async () => {
  const [shorter, longer] = Object.keys(replies);
  // The mute one has no votes, so it is asked in at least 2 of 3 battles.
  for (let round = 0; round < 12; round++) {
    const battle = await ada.arena.battle(HELLO);
    expect(JSON.stringify(battle)).not.toContain('acme');
    await expect(pipeline.paddock.arena.vote(battle.battle_id, 'tie')).rejects.toMatchObject({
      kind: 'forbidden',
    });
    const winner = battle.left.length > battle.right.length ? 'left' : 'right';
    const { left, right } = await ada.arena.vote(battle.battle_id, winner);
    expect({ [left.submission_id]: battle.left, [right.submission_id]: battle.right }).toEqual(
      replies,
    );
    await expect(ada.arena.vote(battle.battle_id, 'tie')).rejects.toMatchObject({
      kind: 'conflict',
    });
  }
  expect(await ada.arena.leaderboard()).toMatchObject([
    { name: longer, votes: 12, win_rate: 1 },
    { name: shorter, votes: 12, win_rate: 0 },
    { name: mute, rating: null },
  ]);
  const misses = (await pipeline.logOf(mute)).filter((entry) =>
    entry.includes('an empty reply. This'),
  );
  expect([1, 2]).toContain(misses.length);
});

test('a battle that only one can answer is an error that names nobody', async () => {
  const [id] = Object.keys(replies);
  await pipeline.paddock.deactivate(id);
  const error = await ada.arena.battle(HELLO).catch((thrown) => thrown);
  await pipeline.paddock.redeploy(id);
  expect(error.kind).toBe('unavailable');
  expect(error.message).not.toContain('acme');
});

import fs from 'node:fs';
import path from 'node:path';
import { classifier } from '../quantizer/reference/reward-twins';
import { writeTwin } from '../quantizer/reference/twins';
import { eventually } from '../support/eventually';
import { recordHistory } from '../support/histories';
import { type Pipeline, startPipeline } from '../support/pipeline';
import { scratchFolder } from '../support/scratch';
import type { Tensors } from '../support/tiny-model';
import { moderationDouble } from './moderation-double';

const judge = moderationDouble();
let pipeline: Pipeline;

const HELLO = { chat_history: [{ sender: 'user', message: 'Hi' }] };

/** Its layers do nothing, and its score is the last token's id, times `sign`, on some scale. */
function rewardForTokenIds(sign: number): string {
  const edit = (tensors: Tensors) => {
    for (const [name, { values }] of Object.entries(tensors)) {
      values.fill(name.includes('norm') ? 1 : 0);
    }
    const table = Object.assign(tensors['model.embed_tokens.weight'], { dtype: 'F32' });
    for (let id = 0; id < table.shape[0]; id++) {
      // In blocks of their own, so that quantizing keeps both.
      table.values[id * 64] = 4;
      table.values[id * 64 + 32] = id / 256;
    }
    tensors['score.weight'].values[32] = sign;
  };
  const twin = { config: {}, endOfTurn: '', chatTemplate: null, edit };
  return writeTwin(scratchFolder(), classifier(twin, 'LlamaForSequenceClassification', 1));
}

beforeAll(async () => {
  pipeline = await startPipeline({
    ...judge.settings(),
    PADDOCK_DEFAULT_REWARD_REPO: 'acme/highest',
    PADDOCK_BATTLE_JUDGE: 'acme/referee',
    // Beside the judge's 0.27 GB, room for three tiny services of 0.07 GB.
    PADDOCK_MEMORY_GB: '0.5',
    PADDOCK_SCORE_REPLIES: '4',
    PADDOCK_PROFILE_BATCH_SIZES: '1',
  });
});
afterAll(() => pipeline?.stop());

test('the reward model picks the reply, wakes with its model, and leaves nothing', async () => {
  const { paddock, hub } = pipeline;
  const highest = rewardForTokenIds(1);
  hub.add('acme/highest', highest);
  hub.add('acme/lowest', rewardForTokenIds(-1));
  const { vocab } = JSON.parse(fs.readFileSync(path.join(highest, 'tokenizer.json'), 'utf8')).model;
  const { model_repo } = hub.addModel('acme/talker');
  async function deploy(fields: object, best_of?: number) {
    // One word, which is any of three with even odds.
    const generation_params = { max_output_tokens: 1, top_k: 3, temperature: 100, best_of };
    const { submission_id } = await paddock.submit({ model_repo, generation_params, ...fields });
    return paddock.waitUntil(submission_id, 'settled');
  }
  const [plain, high, low, usual] = await Promise.all([
    deploy({}, 1),
    deploy({}, 48),
    deploy({ reward_repo: 'acme/lowest', reward_formatter: 'vicuna' }, 48),
    deploy({}),
  ]);
  const deployed = { status: 'deployed', service: plain.service };
  expect(usual).toMatchObject({
    ...deployed,
    reward_repo: 'acme/highest',
    is_custom_reward: false,
  });
  expect(usual.generation_params.best_of).toBe(8);
  expect(low).toMatchObject({ ...deployed, reward_repo: 'acme/lowest', is_custom_reward: true });

  const drawn = await Promise.all(
    Array.from({ length: 48 }, () => paddock.chat(plain.submission_id, HELLO)),
  );
  const words = [...new Set(drawn.map(({ model_output }) => model_output))];
  words.sort((a, b) => vocab[`Ġ${a}`] - vocab[`Ġ${b}`]);
  expect(words).toHaveLength(3);
  const pieces: string[] = [];
  const onText = (text: string) => pieces.push(text);
  expect(await paddock.chat(high.submission_id, HELLO, { onText })).toMatchObject({
    model_output: words[2],
    reward_input: `Bot's Persona: \n####\n\n<START>\nUser: Hi\nBot: ${words[2]}`,
  });
  expect(pieces).toEqual([words[2]]);
  expect(await paddock.chat(low.submission_id, HELLO)).toMatchObject({
    model_output: words[0],
    reward_input: expect.stringContaining('### Response:\nBot: '),
  });

  const { submission_id: late } = await paddock.submit(hub.addModel('acme/late'));
  expect(await paddock.waitUntil(late, 'settled')).toMatchObject({ status: 'deployed' });
  // Four services do not fit, so this one's model or reward model made room.
  await pipeline.logSays(low.submission_id, 'is asleep');
  expect(await paddock.chat(low.submission_id, HELLO)).toMatchObject({ model_output: words[0] });

  const ids = [late, ...[plain, high, low, usual].map(({ submission_id }) => submission_id)];
  await Promise.all(ids.map((id) => paddock.teardown(id)));
  expect(pipeline.leftovers()).toEqual([]);
});

test('deactivation stops the reward service, a redeploy and a crash bring it back', async () => {
  const { paddock, hub } = pipeline;
  hub.add('acme/own', rewardForTokenIds(1));
  const { submission_id: id } = await paddock.submit({
    ...hub.addModel('acme/kept'),
    reward_repo: 'acme/own',
    generation_params: { max_output_tokens: 8, best_of: 2 },
  });
  const own = () => pipeline.leftovers().filter((name) => name.includes('acme-kept'));
  const artifacts = ['artifacts/acme-kept-v1', 'artifacts/acme-kept-v1-rm'];
  await paddock.waitUntil(id, 'settled');
  await paddock.deactivate(id);
  expect(own()).toEqual(artifacts);

  await paddock.redeploy(id);
  expect(await paddock.waitUntil(id, 'settled')).toMatchObject({ status: 'deployed' });
  await pipeline.kill('services', 'acme-kept-v1-rm-r2');
  const { model_output, reward_input } = await eventually(() =>
    paddock.chat(id, HELLO).catch(() => undefined),
  );
  expect(reward_input).toBe(`Bot's Persona: \n####\n\n<START>\nUser: Hi\nBot: ${model_output}`);

  const { workflow_id } = await paddock.teardown(id);
  expect(pipeline.leftovers()).toEqual([]);
  await recordHistory(pipeline.temporal, workflow_id, 'reward-model');
});

test('a failure leaves neither model behind, whichever of them caused it', async () => {
  const { paddock, hub } = pipeline;
  const edit = (all: Tensors) => all['model.embed_tokens.weight'].values.fill(NaN);
  const twin = { config: {}, endOfTurn: '', chatTemplate: null, edit };
  const broken = classifier(twin, 'LlamaForSequenceClassification', 1);
  hub.add('acme/broken', writeTwin(scratchFolder(), broken));
  hub.add('acme/sound', rewardForTokenIds(1));
  // Every reply starts with a space, and so ends at once.
  const generation_params = { best_of: 2, stopping_words: [' '] };

  for (const [model, reward_repo, stage, cause] of [
    ['acme/innocent', 'acme/broken', 'Quantizer', /^For the reward model: .* NaN/],
    ['acme/mute', 'acme/sound', 'StressChecker', /every reply was empty/],
  ] as const) {
    const input = { ...hub.addModel(model), reward_repo, generation_params };
    const { submission_id } = await paddock.submit(input);
    const record = await paddock.waitUntil(submission_id, 'settled');
    expect(record).toMatchObject({ status: 'failed', failure: { stage } });
    expect(record.failure.cause).toMatch(cause);
    expect(pipeline.leftovers()).toEqual([]);
    await recordHistory(pipeline.temporal, record.workflow_id, `reward-model-fails-in-${stage}`);
  }
});

test('a reward model judges battles against a baseline, and only its artifact stays until teardown', async () => {
  const { hub, paddock } = pipeline;
  hub.add('acme/referee', rewardForTokenIds(1));
  hub.add('acme/highest', rewardForTokenIds(1));
  const { model_repo } = hub.addModel('acme/battling');
  const assess = async (best_of: number, baseline?: string) => {
    const generation_params = { best_of, max_output_tokens: 1, temperature: 5 };
    const input = { model_repo, generation_params, baseline, skip_profile: true };
    return paddock.waitUntil((await paddock.submit(input)).submission_id, 'assessed');
  };
  const { submission_id: baseline } = await assess(1);
  const { submission_id, quality } = await assess(3, baseline);
  // The judge's twin has picked each of its replies from three.
  expect(quality.against_baseline).toMatchObject({
    verdict: 'better',
    battles: { judge: 'acme/referee' },
  });
  expect(pipeline.leftovers().filter((name) => name.includes('battle-judge'))).toEqual([
    'artifacts/paddock-battle-judge',
  ]);
  await Promise.all([baseline, submission_id].map((id) => paddock.teardown(id)));
  expect(pipeline.leftovers()).toEqual([]);
});

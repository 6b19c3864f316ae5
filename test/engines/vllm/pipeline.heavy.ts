import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import OpenAI from 'openai';
import { loadConfig } from '../../../src/config';
import { cacheRepository, hubAccess } from '../../../src/platform/hub';
import { PACKAGE_ROOT } from '../../../src/platform/paths';
import adapted from '../../quantizer/adapter/fixtures/smollm2.json';
import { eventually } from '../../support/eventually';
import { type Pipeline, startPipeline } from '../../support/pipeline';
import { bearer, type Caller, portalClient } from '../../support/portal';
import { scratchFolder } from '../../support/scratch';
import expected from './expected.json';
import { SMOL, TINY_MODELS } from './models';
import { requireVllm, VLLM_ARGS } from './real-vllm';

const HELLO = { chat_history: [{ sender: 'user', message: 'Hi' }] };

let pipeline: Pipeline, ada: Caller, openai: OpenAI;

beforeAll(async () => {
  pipeline = await startPipeline({
    PADDOCK_VLLM_PATH: await requireVllm(),
    PADDOCK_VLLM_ARGS: VLLM_ARGS,
    PADDOCK_CHAT_TIMEOUT_SECONDS: '300',
    PADDOCK_SCORE_REPLIES: '20',
    PADDOCK_MEMORY_GB: '16',
    PADDOCK_QUALITY_TEXT: '',
  });
  const { hub, paddock, env } = pipeline;
  hub.add(SMOL, await cacheRepository(SMOL, hubAccess(loadConfig())));
  for (const [name, write] of Object.entries(TINY_MODELS))
    hub.add(`acme/${name}`, write(scratchFolder()));
  const url = `http://127.0.0.1:${env.PADDOCK_PORT}`;
  const { key } = await paddock.keys.create('ada');
  ada = (await portalClient(url)).as(bearer(key));
  openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: key, maxRetries: 0 });
});
afterAll(() => pipeline?.stop());

afterEach(async () => {
  for (const { submission_id } of await pipeline.paddock.list())
    await pipeline.paddock.teardown(submission_id);
  await eventually(() => pipeline.leftovers().length === 0);
});

const groupOf = (pid: number) =>
  spawnSync('pgrep', ['-g', `${pid}`], { encoding: 'utf8' }).stdout.match(/\d+/g) ?? [];

test('a sweep over engines assesses SmolLM2 on each, and both answer as transformers does', async () => {
  const file = path.join(scratchFolder(), 'sweep.json');
  const sweep = { engine: ['llama.cpp', 'vllm'] };
  const generation_params = { max_output_tokens: 24 };
  writeFileSync(file, JSON.stringify({ model_repo: SMOL, generation_params, sweep }));
  const { stdout, stderr, code } = await pipeline.run(
    'submit',
    file,
    '--wait',
    '--until',
    'assessed',
  );
  if (code !== 0) throw new Error(stdout + stderr);
  expect(stdout).toMatch(/engine +llama\.cpp +vllm/);

  const records = await pipeline.paddock.list();
  const [onLlama, onVllm] = sweep.engine.map((name) =>
    records.find(({ engine }) => engine === name),
  );
  expect(onVllm).toMatchObject({
    status: 'deployed',
    quantization: 'bf16',
    quality: { health: 'healthy', bits_per_byte: expect.closeTo(onLlama.quality.bits_per_byte, 1) },
    family_friendly: { state: 'completed' },
    profile: { state: 'completed', load: { slots: 16 } },
  });
  expect(await pipeline.logOf(onVllm.submission_id)).toContainEqual(
    expect.stringContaining('16 at a time'),
  );

  const { messages, reply, prompt } = expected.smol;
  const answer = await openai.chat.completions.create({
    model: onVllm.submission_id,
    messages,
    temperature: 0,
  } as never);
  expect(answer.choices[0].message.content).toBe(reply);
  expect(answer.usage.prompt_tokens).toBe(prompt.length);

  const battle = await ada.post('/battles', HELLO);
  expect(battle.status).toBe(200);
  const { body } = await ada.post(`/battles/${battle.body.battle_id}/vote`, { winner: 'left' });
  expect(JSON.stringify(body)).toContain(onVllm.submission_id);
});

test("a merged adapter gives the reply of PEFT's merge_and_unload", async () => {
  const { hub, paddock } = pipeline;
  hub.add('acme/adapter', path.join(PACKAGE_ROOT, 'examples/adapter'));
  const { submission_id: model } = await paddock.submit({
    model_repo: 'acme/adapter',
    engine: 'vllm',
    generation_params: { max_output_tokens: adapted.greedy.length },
    skip_profile: true,
  });
  const record = await paddock.waitUntil(model, 'settled');
  expect([record.failure, record.status]).toEqual([null, 'deployed']);
  const messages = [{ role: 'user', content: 'Who are you?' }] as const;
  const answer = await openai.chat.completions.create({ model, messages, temperature: 0 } as never);
  expect(answer.usage.prompt_tokens).toBe(adapted.prompt.length);
  expect(answer.choices[0].message.content).toBe(adapted.text);
});

test("Chaiverse's platform picks vLLM, which calls tools, picks by a reward model, and survives a kill", async () => {
  const { paddock } = pipeline;
  const { body } = await ada.post('/models/submit', {
    ...{
      model_repo: 'acme/caller',
      platform: 'vllm',
      reward_repo: 'acme/reward',
      skip_profile: true,
    },
    generation_params: { best_of: 3, stopping_words: [] },
  });
  const model = body.submission_id;
  const record = await paddock.waitUntil(model, 'assessed');
  expect([record.failure, record.engine]).toEqual([null, 'vllm']);
  expect(await paddock.chat(model, HELLO)).toMatchObject({
    reward_input: expect.stringContaining('<tool_call>'),
  });

  const parameters = { type: 'object', properties: { zone: { type: 'string' } } };
  const ask = (more = {}) =>
    openai.chat.completions.create({
      ...{ model, messages: [{ role: 'user', content: 'Time?' }], ...more },
      tools: [{ type: 'function', function: { name: 'now', parameters } }],
    });
  const called = { function: { name: 'now', arguments: expect.stringMatching(/"zone": ?"UTC"/) } };
  expect((await ask({ reasoning_effort: 'low' })).choices[0]).toMatchObject({
    finish_reason: 'tool_calls',
    message: { reasoning_content: 'I need a clock.', tool_calls: [called] },
  });
  await expect(ask({ xtc_probability: 0.5 })).rejects.toThrow(/400 xtc_probability .* no XTC/);

  // Its other processes hold the model, and do not end by themselves.
  const { pid } = await pipeline.processOf('services', record.service);
  expect(groupOf(pid).length).toBeGreaterThan(1);
  await pipeline.kill('services', record.service);
  const again = await eventually(() => ask().catch(() => undefined), 400);
  expect(again.choices[0].message.tool_calls).toMatchObject([called]);
  expect(groupOf(pid)).toEqual([]);
});

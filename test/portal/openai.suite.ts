import fs from 'node:fs';
import path from 'node:path';
import OpenAI from 'openai';
import { zodResponseFormat } from 'openai/helpers/zod';
import { z } from 'zod';
import { connect } from '../../src/client';
import { loadConfig } from '../../src/config';
import { openRegistry } from '../../src/registry';
import { runPaddock } from '../support/command';
import { eventually } from '../support/eventually';
import type { Pipeline } from '../support/pipeline';
import { bearer, openPortal } from '../support/portal';
import { scratchFolder } from '../support/scratch';
import { TOOL_CALLER, writeScriptedLlama } from '../support/scripted-model';
import { CONTEXT_TOKENS as CONTEXT, sharedPipeline } from '../support/shared-pipeline';

const [BOS, TURN_END, A_BYTE] = [0, 2, 100];
const VARIED = {
  dry_multiplier: 50,
  dry_allowed_length: 1,
  dry_penalty_last_n: 40,
  xtc_probability: 1,
  xtc_threshold: 0.01,
};
const HELLO = [{ role: 'user', content: 'good morning' }];
const HELLO_PROMPT = '<|im_start|>user\ngood morning<|im_end|>\n<|im_start|>assistant\n';

let pipeline: Pipeline;
let openai, model, terse, varied, service;

beforeAll(async () => {
  pipeline = await sharedPipeline();
  const { paddock, hub, stack, env } = pipeline;
  const { model_repo } = hub.addModel('acme/tiny', {
    seed: 1,
    tokenizer: 'sentencepiece',
    config: { max_position_embeddings: CONTEXT },
  });
  const deploy = async (generation_params) => {
    const { submission_id } = await paddock.submit({ model_repo, generation_params });
    return paddock.waitUntil(submission_id, 'assessed');
  };
  const records = await Promise.all([
    deploy({}),
    deploy({ max_output_tokens: 5, top_k: 1 }),
    deploy(VARIED),
  ]);
  [model, terse, varied] = records.map(({ submission_id }) => submission_id);
  const { key } = await paddock.keys.create('ann');
  openai = new OpenAI({ baseURL: `${stack.portal_url}/v1`, apiKey: key });

  const registry = await openRegistry(loadConfig(env));
  const { name, url } = await registry.services.get(records[0].service);
  service = { name, url, key: registry.serviceKey(name) };
  await registry.close();
});

/** What llama-server makes of a prompt by itself, with its own BOS and control tokens. */
async function directly(prompt, settings = {}) {
  const response = await fetch(`${service.url}/completion`, {
    method: 'POST',
    headers: { authorization: `Bearer ${service.key}` },
    body: JSON.stringify({ prompt, temperature: 0, n_predict: 8, ...settings }),
  });
  return response.json();
}

const GREEDY = { temperature: 0, max_tokens: 8 };
const ask = (fields = {}) =>
  openai.chat.completions.create({ model, messages: HELLO, ...GREEDY, ...fields });
const said = async (fields = {}) => (await ask(fields)).choices[0].message.content;
const continueText = (prompt, fields = {}) =>
  openai.completions.create({ model, prompt, ...GREEDY, ...fields });

async function collect(stream) {
  const chunks = [];
  for await (const chunk of await stream) chunks.push(chunk);
  return chunks;
}

test('deployed submissions are listed as models', async () => {
  const { data } = await openai.models.list();
  expect(data.map(({ id }) => id).sort()).toEqual([model, terse, varied].sort());
  expect(await openai.models.retrieve(model)).toMatchObject({ id: model, object: 'model' });
});

test("a chat is the model's answer to its own format, with usage", async () => {
  const expected = await directly(HELLO_PROMPT);
  const prompt_tokens = expected.tokens_evaluated;
  expect(await ask()).toMatchObject({
    object: 'chat.completion',
    model,
    choices: [{ message: { content: expected.content.trim() }, finish_reason: 'length' }],
    usage: { prompt_tokens, completion_tokens: 8, total_tokens: prompt_tokens + 8 },
  });
});

test('parts and developer messages are read, and a trailing reply is continued', async () => {
  const expected = await directly(
    '<|im_start|>user\ngood\nday<|im_end|>\n<|im_start|>system\nwalk<|im_end|>\n' +
      '<|im_start|>assistant\nthe horse',
  );
  const messages = [
    { role: 'user', content: ['good', 'day'].map((text) => ({ type: 'text', text })) },
    { role: 'developer', content: 'walk' },
    { role: 'assistant', content: 'the horse' },
  ];
  expect(await said({ messages })).toBe(expected.content);
});

test('a stream has the same choices as a whole answer, and ends with usage', async () => {
  const fields = { n: 2, temperature: 2, seed: 7 };
  const whole = await ask(fields);
  const stream = openai.chat.completions.stream({
    ...{ model, messages: HELLO, ...GREEDY, ...fields },
    stream_options: { include_usage: true },
  });
  const chunks = await collect(stream);
  const streamed = await stream.finalChatCompletion();
  expect(streamed.choices).toMatchObject(whole.choices);
  expect(chunks.length).toBeGreaterThan(10);
  expect(chunks.at(-1)).toMatchObject({ choices: [], usage: whole.usage });
  expect(whole.choices[0].message.content).not.toBe(whole.choices[1].message.content);
});

test("the SDK's streamed pieces join to the reply", async () => {
  const pieces = [];
  const { model_output } = await pipeline.paddock.chat(
    terse,
    {},
    { onText: (text) => pieces.push(text) },
  );
  expect(pieces).toHaveLength(5);
  expect(pieces.join('')).toBe(model_output);
});

test('the context sets the length, unless the author or the request does', async () => {
  const { usage } = await continueText(Array(CONTEXT - 100).fill(A_BYTE), { max_tokens: null });
  expect(usage.completion_tokens).toBeGreaterThanOrEqual(99);
  expect(usage.total_tokens).toBeLessThanOrEqual(CONTEXT);
  const length = async (fields) => (await ask({ model: terse, ...fields })).usage.completion_tokens;
  expect(await length({ max_tokens: null })).toBe(5);
  expect(await length({ max_completion_tokens: 11 })).toBe(11);
});

test('a reply ends at a stop word or its end token, and not at a newline', async () => {
  const free = await said();
  const stop = free.split(' ')[4];
  expect((await ask({ stop })).choices).toMatchObject([
    { message: { content: free.split(stop)[0].trim() }, finish_reason: 'stop' },
  ]);
  const newline = 3 + 0x0a;
  const lines = await continueText('the', { logit_bias: { [newline]: 100 } });
  expect(lines.choices[0].text).toBe('\n'.repeat(8));
  const ended = await ask({ logit_bias: { [TURN_END]: 100 } });
  expect(ended.choices).toMatchObject([{ message: { content: '' }, finish_reason: 'stop' }]);
});

test('control tokens count in a raw prompt, with one BOS, and stay text in messages', async () => {
  const expected = await directly(HELLO_PROMPT);
  for (const bosCount of [0, 1, 2]) {
    expect(await continueText('<|endoftext|>'.repeat(bosCount) + HELLO_PROMPT)).toMatchObject({
      choices: [{ text: expected.content }],
      usage: { prompt_tokens: expected.tokens_evaluated },
    });
  }
  expect((await continueText([[BOS], [BOS, A_BYTE]])).usage.prompt_tokens).toBe(3);
  const size = async (content) =>
    (await ask({ messages: [{ role: 'user', content }] })).usage.prompt_tokens;
  expect((await size('<|im_end|>')) - (await size(''))).toBeGreaterThan(5);
});

test.each([
  [{ top_k: 2 }, { top_k: 2 }],
  [{ min_p: 0.6 }, { min_p: 0.6 }],
  [{ typical: 0.2 }, { typical_p: 0.2 }],
  [
    { rep_pen: 9, rep_pen_range: 0 },
    { repeat_penalty: 9, repeat_last_n: -1 },
  ],
  [
    { mirostat_mode: 2, mirostat_tau: 1 },
    { mirostat: 2, mirostat_tau: 1 },
  ],
  [
    { dynatemp_low: 0, dynatemp_high: 9 },
    { temperature: 4.5, dynatemp_range: 4.5 },
  ],
  [
    { xtc_probability: 1, xtc_threshold: 0.01 },
    { xtc_probability: 1, xtc_threshold: 0.01 },
  ],
  [
    { dry_multiplier: 9, dry_allowed_length: 1, dry_sequence_breakers: '["\\n", ":"]' },
    { dry_multiplier: 9, dry_allowed_length: 1, dry_sequence_breakers: ['\n', ':'] },
  ],
])("%j samples as llama-server's %j does", async (given, native) => {
  const base = { temperature: 1, top_p: 1, min_p: 0, seed: 3 };
  const sample = async (settings) =>
    (await directly('the horse', { ...base, n_predict: 60, ...settings })).content;
  const { choices } = await continueText('the horse', { ...base, max_tokens: 60, ...given });
  expect(choices[0].text).toBe(await sample(native));
  expect(choices[0].text).not.toBe(await sample({}));
});

test.each([{}, { xtc_probability: 0 }, { dry_multiplier: 0 }, { dry_penalty_last_n: 1 }])(
  "a submission's DRY and XTC apply, under a request's %j",
  async (given) => {
    const fields = { ...given, model: varied, max_tokens: 200 };
    const native = { ...VARIED, ...given, top_p: 1, min_p: 0, n_predict: 200 };
    const { choices } = await continueText('the horse', fields);
    expect(choices[0].text).toBe((await directly('the horse', native)).content);
  },
);

test("SillyTavern's bodies work, and keys for slots and files go nowhere", async () => {
  const common = { top_p: 1, presence_penalty: 0, frequency_penalty: 0, logit_bias: {} };
  const custom = { ...common, top_k: 0, seed: -1, stop: [], tools: [], logprobs: false };
  expect(await said(custom)).toBe(await said());
  const chunks = await collect(
    continueText(HELLO_PROMPT, {
      ...{ ...common, stream: true, stop: ['\nUser:', ''], best_of: 1, grammar: '' },
      ...{ api_type: 'ooba', truncation_length: 8192, smoothing_factor: 0, banned_strings: [] },
      ...{ dry_penalty_last_n: 0, dry_sequence_breakers: '[]', ban_eos_token: false },
      ...{ id_slot: 99, lora: 'adapter.gguf', n_predict: 1 },
    }),
  );
  expect(chunks.map(({ choices }) => choices[0].text).join('')).toBe(
    (await directly(HELLO_PROMPT)).content,
  );
  expect(chunks.at(-1).choices[0].finish_reason).toBe('length');
});

const saying = (content) => ({ messages: [{ role: 'user', content }] });

test.each([
  ['an unknown model', { model: 'nope' }, { status: 404, code: 'model_not_found' }],
  ['a long chat', saying(' horse'.repeat(CONTEXT)), { code: 'context_length_exceeded' }],
  [
    'a huge streamed chat',
    { ...saying('x'.repeat(1e6)), stream: true },
    { code: 'context_length_exceeded' },
  ],
  ['a tool without a name', { tools: [{ type: 'function' }] }, { param: 'tools[0].function' }],
  ['a tool that is not offered', { tool_choice: 'required' }, { param: 'tool_choice' }],
  ['a message without content', { messages: [{ role: 'user' }] }, { param: 'messages[0].content' }],
  ['an image', saying([{ type: 'image_url' }]), { param: 'messages[0].content[0].type' }],
  ['an unknown format', { response_format: { type: 'xml' } }, { param: 'response_format.type' }],
  ['too many choices', { n: 9 }, { param: 'n' }],
  ['no messages', { messages: [] }, { param: 'messages' }],
  ['a wrong type', { temperature: 'hot' }, { param: 'temperature' }],
  ['a foreign token', { logit_bias: { 999999: 1 } }, { message: expect.stringMatching(/999999/) }],
])("%s: refused in OpenAI's shape", async (_, fields, expected) => {
  const error = { status: 400, type: 'invalid_request_error', ...expected };
  await expect(ask(fields)).rejects.toMatchObject(error);
});

test("the openai package's parse gets its schema, and both routes give probabilities", async () => {
  const response_format = zodResponseFormat(z.object({ mood: z.enum(['glad', 'sad']) }), 'answer');
  const parsed = await openai.chat.completions.parse({
    model,
    messages: HELLO,
    response_format,
    max_tokens: 200,
  });
  expect(['glad', 'sad']).toContain(parsed.choices[0].message.parsed.mood);

  const expected = (await directly(HELLO_PROMPT, { n_probs: 2 })).completion_probabilities;
  const near = expected.map(({ logprob }) => expect.closeTo(logprob, 2));
  const { logprobs } = (await ask({ logprobs: true, top_logprobs: 2 })).choices[0];
  expect(logprobs.content.map(({ logprob }) => logprob)).toEqual(near);
  const chunks = await collect(continueText(HELLO_PROMPT, { logprobs: 2, stream: true }));
  expect(chunks.flatMap(({ choices }) => choices[0].logprobs?.token_logprobs ?? [])).toEqual(near);
  expect(chunks[1].choices[0].logprobs.text_offset).toEqual([expected[0].token.length]);
});

test("the openai package's tool loop runs, whole and streamed, and a prompt can be read", async () => {
  const { paddock, hub, env } = pipeline;
  hub.add('acme/caller', writeScriptedLlama(scratchFolder(), TOOL_CALLER));
  const { submission_id: id } = await paddock.submit({ model_repo: 'acme/caller' });
  const sibling = await paddock.submit({ model_repo: 'acme/caller', formatter: 'llama3' });
  const record = await paddock.waitUntil(id, 'settled');
  expect(record).toMatchObject({ status: 'deployed', uses_chat_template: true, notes: [] });
  expect(await paddock.waitUntil(sibling.submission_id, 'settled')).toMatchObject({
    ...{ service: record.service, uses_chat_template: false },
    notes: [expect.stringContaining('not tokens of this model')],
  });

  const parameters = { type: 'object', properties: { zone: { type: 'string' } } };
  for (const stream of [false, true]) {
    const now = jest.fn(() => '12:00');
    const tools = [
      {
        type: 'function',
        function: { name: 'now', description: '', parameters, parse: JSON.parse, function: now },
      },
    ];
    const runner = openai.chat.completions.runTools({ model: id, messages: HELLO, tools, stream });
    expect(await runner.finalContent()).toBe('It is noon.');
    expect(now.mock.calls.map(([values]) => values)).toEqual([{ zone: 'UTC' }]);
  }
  const thought = await ask({ model: id, reasoning_effort: 'low' });
  expect(thought.choices[0].message.reasoning_content).toBe('I need a clock.');

  const file = path.join(scratchFolder(), 'chat.json');
  fs.writeFileSync(file, JSON.stringify({ messages: HELLO }));
  const [byId, byName] = await Promise.all([
    runPaddock(env, 'prompt', id, '--messages', file),
    runPaddock(env, 'prompt', 'acme/caller', '--messages', file, '--json'),
  ]);
  expect(byId).toEqual({ code: 0, stdout: HELLO_PROMPT, stderr: '' });
  expect(JSON.parse(byName.stdout)).toEqual({ prompt: HELLO_PROMPT, notes: [] });
  const remote = await connect({
    env: { PADDOCK_URL: pipeline.stack.portal_url, PADDOCK_KEY: openai.apiKey },
  });
  for (const submission of [id, { model_repo: 'acme/caller' }]) {
    expect(await remote.prompt(submission, { messages: HELLO })).toEqual({
      prompt: HELLO_PROMPT,
      notes: [],
    });
  }
  await remote.close();
  await Promise.all([id, sibling.submission_id].map((one) => paddock.teardown(one)));
});

test('a wrong key is an AuthenticationError', async () => {
  const error = await openai
    .withOptions({ apiKey: 'wrong' })
    .models.list()
    .catch((error) => error);
  expect(error).toBeInstanceOf(OpenAI.AuthenticationError);
  expect(error.code).toBe('invalid_api_key');
});

test('too many requests are a RateLimitError that says when to come back', async () => {
  const { key } = await pipeline.paddock.keys.create('bob');
  const strict = await openPortal({ ...pipeline.env, PADDOCK_REQUESTS_PER_MINUTE: '3' });
  const eager = new OpenAI({ baseURL: `${strict.url}/v1`, apiKey: key, maxRetries: 0 });
  const answers = [];
  for (let count = 0; count < 4; count++)
    answers.push(await eager.models.list().catch((error) => error));
  await strict.close();
  const error = answers.pop();
  expect(answers.map(({ object }) => object)).toEqual(['list', 'list', 'list']);
  expect(error).toBeInstanceOf(OpenAI.RateLimitError);
  expect(error.code).toBe('rate_limit_exceeded');
  expect(Number(error.headers.get('retry-after'))).toBeGreaterThan(0);
});

test.each([true, false])('hanging up stops llama-server (stream: %s)', async (stream) => {
  const folder = path.join(pipeline.home, 'services', service.name);
  const file = path.join(
    folder,
    fs.readdirSync(folder).find((name) => name.endsWith('.log')),
  );
  const start = fs.statSync(file).size;
  const log = () => fs.readFileSync(file).subarray(start).toString();

  const controller = new AbortController();
  const body = { model, prompt: 'the', max_tokens: 4000, stream };
  const call = openai.completions.create(body, { signal: controller.signal }).catch(() => {});
  const launch = /task (\d+) \| processing task/;
  await eventually(async () => launch.test(log()));
  controller.abort();
  await call;
  const end = new RegExp(`task ${launch.exec(log())[1]} \\| stop processing: n_tokens = (\\d+)`);
  await eventually(async () => end.test(log()));
  expect(Number(end.exec(log())[1])).toBeLessThan(3000);
});

test('a request that cannot start in time gets 429 on every route, before any stream', async () => {
  const { paddock, env } = pipeline;
  const submit = async (input) => {
    const { submission_id } = await paddock.submit(input);
    await paddock.waitUntil(submission_id, 'assessed');
    return submission_id;
  };
  const source = `export default (chat, { call }) => call('${model}', chat)`;
  const composites = await Promise.all([
    submit({ kind: 'function', source }),
    submit({ kind: 'blend', submissions: [{ submission_id: model }, { submission_id: varied }] }),
  ]);
  const limits = { PADDOCK_CHAT_TIMEOUT_SECONDS: '0.2', PADDOCK_BATTLE_REPLY_SECONDS: '0.2' };
  const hasty = await openPortal({ ...env, ...limits });
  // A function's own limit covers the start of its sandbox, so only its call's is made short.
  const calling = await openPortal({ ...env, PADDOCK_FUNCTION_CALL_TIMEOUT_SECONDS: '0.2' });
  const { key } = await paddock.keys.create('bea');
  const { post } = hasty.as(bearer(key));
  const remote = await connect({ env: { PADDOCK_URL: hasty.url, PADDOCK_KEY: key } });
  const registry = await openRegistry(loadConfig(env));
  const refused = { status: 429, headers: { 'retry-after': '1' } };
  try {
    await registry.services.aheadOfUsers([service.name], async () => {
      expect(
        await post(`/models/${model}/chat`, {}, { accept: 'text/event-stream' }),
      ).toMatchObject({ ...refused, body: { kind: 'too_many' } });
      expect(await post('/v1/completions', { model, prompt: 'a', stream: true })).toMatchObject({
        ...refused,
        body: { error: { type: 'rate_limit_error' } },
      });
      await expect(remote.chat(model, {})).rejects.toMatchObject({ retryAfterSeconds: 1 });
      expect(await post('/battles', {})).toMatchObject(refused);
      const [script, blend] = composites.map((id) => `/models/${id}/chat`);
      expect(await calling.as(bearer(key)).post(script, {})).toMatchObject(refused);
      expect(await post(blend, {})).toMatchObject(refused);
    });
  } finally {
    await Promise.all([remote.close(), hasty.close(), calling.close(), registry.close()]);
    await Promise.all(composites.map((id) => paddock.teardown(id)));
  }
});

test('a measurement begins once the replies under way have ended', async () => {
  const registry = await openRegistry(loadConfig(pipeline.env));
  const body = { model, prompt: 'the', max_tokens: 1000, stream: true };
  const stream = await openai.completions.create(body);
  const slots = await registry.services.aheadOfUsers([service.name], async () => {
    const headers = bearer(service.key);
    return (await fetch(`${service.url}/slots`, { headers })).text();
  });
  await registry.close();
  stream.controller.abort();
  expect(slots).toContain('"is_processing":false');
  expect(slots).not.toMatch(/"is_processing":true|"prompt"|"generated"/);
});

test('a model that is not deployed says its state', async () => {
  await pipeline.paddock.deactivate(terse);
  await expect(ask({ model: terse })).rejects.toMatchObject({
    status: 409,
    code: 'model_not_deployed',
    message: expect.stringContaining('it is inactive'),
  });
  expect((await openai.models.list()).data).toHaveLength(2);
  await pipeline.paddock.redeploy(terse);
});

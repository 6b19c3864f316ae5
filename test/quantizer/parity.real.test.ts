import fs from 'node:fs';
import path from 'node:path';
import { buildPrompt } from '../../src/chat/prompt';
import { resolveChatSettings } from '../../src/chat/resolve-format';
import { loadConfig } from '../../src/config';
import { connectInference } from '../../src/engines/llama-cpp/connect';
import { cacheRepository, hubAccess, pinSource } from '../../src/platform/hub';
import { Refusal } from '../../src/platform/refusal';
import { planConversion, quantizeToFile } from '../../src/quantizer';
import { parseSubmission } from '../../src/submission/input';
import { readGguf } from '../support/gguf-file';
import { scratchFolder } from '../support/scratch';
import { writeTinyLlama } from '../support/tiny-model';
import cases from './reference/cases.json';
import { ALL_TWINS } from './reference/decoder-twins';
import { models } from './reference/expected.json';
import { families } from './reference/families.json';
import { withServer } from './reference/server';
import { TWINS, writeTwin } from './reference/twins';

jest.mock('../../src/quantizer/converter', () => jest.requireActual('./shared-converter'));

const access = hubAccess(loadConfig());
const LOGPROB_TOLERANCE = 0.05;

async function converted(folder, type) {
  const file = path.join(scratchFolder(), 'model.gguf');
  await quantizeToFile(await pinSource(folder, undefined, access), type, file);
  return file;
}

async function tokenIds(post, texts) {
  const ids = [];
  for (const content of texts)
    ids.push((await post('/tokenize', { content, add_special: true })).tokens);
  return ids;
}

async function continuation(post, expected) {
  const answer = await post('/completion', {
    prompt: cases.prompt,
    n_predict: expected.greedy.length,
    temperature: 0,
    n_probs: 100,
    return_tokens: true,
  });
  const top = answer.completion_probabilities[0].top_logprobs;
  const errors = expected.top_ids.map((id, rank) =>
    Math.abs((top.find((token) => token.id === id)?.logprob ?? -100) - expected.top_logprobs[rank]),
  );
  return { greedy: answer.tokens, worstError: Math.max(...errors) };
}

async function expectReferenceBytes(folder, expected) {
  const files = { f16: await converted(folder, 'f16'), q8_0: await converted(folder, 'q8_0') };
  expect((await readGguf(files.f16)).weightsHash).toBe(expected.f16_sha256);
  expect((await readGguf(files.q8_0)).weightsHash).toBe(expected.q8_0_sha256);
  return files;
}

async function expectParity(folder, expected) {
  const { f16 } = await expectReferenceBytes(folder, expected);
  await withServer(f16, [], async (post) => {
    expect(await tokenIds(post, [...cases.texts, cases.turn])).toEqual(expected.token_ids);
    const { greedy, worstError } = await continuation(post, expected);
    expect(greedy).toEqual(expected.greedy);
    expect(worstError).toBeLessThan(LOGPROB_TOLERANCE);
  });
}

describe('a converted model has the reference bytes, and in llama.cpp agrees with transformers', () => {
  test.each(Object.entries(cases.twins))('for the tiny Llama "%s"', async (name, options) => {
    await expectParity(writeTinyLlama(scratchFolder(), options), models[name]);
  });

  test('for distilgpt2', async () => {
    await expectParity(
      await cacheRepository(cases.repositories.distilgpt2, access),
      models.distilgpt2,
    );
  });

  test('for SmolLM2, or with a warning for a tiny Llama where the hub refuses it', async () => {
    const folder = await cacheRepository(cases.repositories.smollm2, access).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      // Straight to the terminal, which no reporter setting can silence.
      const rule = '!'.repeat(100);
      fs.writeSync(
        2,
        `\n${rule}\nSMOLLM2 WAS NOT CHECKED. ${error.message}\n` +
          `In this run, only distilgpt2 and the tiny Llamas are compared with transformers.\n${rule}\n`,
      );
    });
    if (folder) await expectParity(folder, models.smollm2);
    else await expectParity(writeTinyLlama(scratchFolder()), models.plain);
  });

  test('for the embeddings of MiniLM', async () => {
    const { minilm } = models;
    const files = await expectReferenceBytes(
      await cacheRepository(cases.repositories.minilm, access),
      minilm,
    );
    for (const [file, tolerance] of [
      [files.f16, 0.001],
      [files.q8_0, 0.01],
    ]) {
      await withServer(file, ['--embedding'], async (post) => {
        expect(await tokenIds(post, [...cases.texts, cases.turn])).toEqual(minilm.token_ids);
        const [{ embedding }] = (await post('/v1/embeddings', { input: cases.prompt })).data;
        const errors = minilm.embedding.map((value, at) => Math.abs(value - embedding[at]));
        expect(Math.max(...errors)).toBeLessThan(tolerance);
      });
    }
  });
});

/** The texts that llama.cpp's own tokenizers split otherwise. */
const KNOWN_DIFFERENCES = {
  metaspace: ['  runs   of    spaces \n\n and lines'],
  tekken: ['caféÉtude', 'cafe\u0301'],
  qwen2: ['cafe\u0301'],
};

async function chatPrompt(url, facts) {
  const limits = { max_input_tokens: 4096, max_output_tokens: 4096, best_of: 16 };
  const submission = parseSubmission({ model_repo: 'acme/tiny' }, limits);
  const { formatter } = await resolveChatSettings(submission, facts);
  const conversation = {
    memory: 'a friend',
    prompt: 'a story',
    bot_name: 'Bo',
    user_name: 'Ann',
    chat_history: [
      { sender: 'Ann', message: 'the horse' },
      { sender: 'Bo', message: 'good morning' },
      { sender: 'Ann', message: 'walk home' },
    ],
  };
  const model = { formatter, tokenizer: facts.tokenizer };
  return buildPrompt(
    connectInference({ url, key: 'none' }),
    model,
    conversation,
    400,
    AbortSignal.timeout(20_000),
  );
}

test.each(Object.entries(ALL_TWINS))(
  'the tiny %s reads, predicts, chats and stops as in transformers',
  async (name, twin) => {
    const expected = families[name];
    const folder = writeTwin(scratchFolder(), twin);
    const { facts } = await planConversion(await pinSource(folder, undefined, access), 'f16');
    await withServer(await converted(folder, 'f16'), [], async (post, url) => {
      const texts = [...cases.texts, ...cases.more_texts];
      const ids = await tokenIds(post, texts);
      const differing = texts.filter((_, at) => ids[at].join(' ') !== expected.token_ids[at]);
      expect(differing).toEqual(KNOWN_DIFFERENCES[twin.tokenizer] ?? []);

      const { greedy, worstError } = await continuation(post, expected);
      expect(worstError).toBeLessThan(LOGPROB_TOLERANCE);
      expect(greedy).toEqual(expected.greedy);

      const { text, tokens } = await chatPrompt(url, facts);
      const bos = twin.markers?.[0] ?? '';
      const turns = expected.chat.slice(bos.length);
      expect(text.replace(/ ?Bo:$/, '').slice(-turns.length)).toBe(turns);
      expect(tokens.flatMap((id, at) => (id === 0 ? [at] : []))).toEqual(bos ? [0] : []);

      const [end] = (await post('/tokenize', { content: twin.endOfTurn })).tokens;
      const reply = await post('/completion', {
        prompt: tokens,
        n_predict: 4,
        logit_bias: [[end, 1000]],
      });
      expect(tokens).toContain(end);
      expect(reply).toMatchObject({ content: '', stop_type: 'eos', tokens_predicted: 1 });
    });
  },
);

/** Permuting backwards beforehand cancels the converter's own permutation. */
function cancelPermutation(tensors) {
  for (const name of Object.keys(tensors).filter((key) => /[qk]_proj/.test(key))) {
    const { shape, values } = tensors[name];
    const original = values.slice();
    for (let row = 0; row < shape[0]; row++) {
      const to = row - (row % 32) + ((row % 32) >> 1) + (row % 2) * 16;
      values.set(original.subarray(row * shape[1], (row + 1) * shape[1]), to * shape[1]);
    }
  }
}

function cancelOffset(tensors) {
  for (const name of Object.keys(tensors).filter((key) => key.endsWith('norm.weight'))) {
    tensors[name].values = tensors[name].values.map((value) => value - 1);
  }
}

test.each([
  ['the permutation of Q and K', 'llama3.2', { edit: cancelPermutation }],
  ["Gemma's +1", 'gemma2', { edit: cancelOffset }],
  [
    "Gemma's attention scale",
    'gemma2',
    { config: { ...TWINS.gemma2.config, query_pre_attn_scalar: 32 } },
  ],
  ["Gemma's sliding window", 'gemma3', { config: { ...TWINS.gemma3.config, sliding_window: 512 } }],
  ['YaRN', 'qwen2', { config: { ...TWINS.qwen2.config, rope_scaling: null } }],
])('the comparison fails without %s', async (_, name, change) => {
  const file = await converted(writeTwin(scratchFolder(), { ...TWINS[name], ...change }), 'f16');
  const { worstError } = await withServer(file, [], (post) => continuation(post, families[name]));
  expect(worstError).toBeGreaterThan(5 * LOGPROB_TOLERANCE);
});

test('the tiny Llama at Q8_0 says varied printable words, whatever it is given', async () => {
  await withServer(await converted(writeTinyLlama(scratchFolder()), 'q8_0'), [], async (post) => {
    const replies = new Set();
    for (const [seed, prompt] of cases.texts.entries()) {
      const { content } = await post('/completion', {
        prompt,
        seed,
        n_predict: 32,
        temperature: 1,
      });
      expect(content).toMatch(/^( [a-z]+){32}$/);
      replies.add(content);
    }
    expect(replies.size).toBe(cases.texts.length);
  });
});

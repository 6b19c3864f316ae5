import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { estimateMemory } from '../../../src/engines/llama-cpp/memory';
import { pinSource } from '../../../src/platform/hub';
import { Refusal } from '../../../src/platform/refusal';
import { GIB, sum } from '../../../src/platform/units';
import { convert, planConversion, quantizeToFile } from '../../../src/quantizer';
import { FAMILIES } from '../../../src/quantizer/families';
import { countValues, encodeHeader } from '../../../src/quantizer/gguf';
import { planCopy } from '../../../src/quantizer/ready';
import { describeHeader } from '../../../src/quantizer/ready/facts';
import { parseHeader } from '../../../src/quantizer/ready/header';
import { readGguf } from '../../support/gguf-file';
import { scratchFolder } from '../../support/scratch';
import { parameters } from './expected.json';
import fullSize from './full-size.json';
import { HYBRIDS, writeHybrid } from './twins';

jest.mock('../../../src/quantizer/converter', () => jest.requireActual('../shared-converter'));

const access = { endpoint: 'http://127.0.0.1', cache: scratchFolder(), timeoutSeconds: 10 };
const open = (folder, file?) => pinSource(folder, undefined, access, undefined, file);
const noFiles = { label: 'acme/model', stat: async () => undefined };
const describeConfig = async (config) =>
  FAMILIES.find(({ modelType }) => modelType === config.model_type).describe(config, noFiles);

async function quantized(folder) {
  const file = path.join(scratchFolder(), 'model.gguf');
  return { file, facts: await quantizeToFile(await open(folder), 'q8_0', file) };
}

test.each(Object.keys(fullSize))(
  'a full-size %s has as many weights as in transformers',
  async (name) => {
    const { tensors } = await describeConfig(fullSize[name]);
    const needed = tensors.filter((rule) => !rule.optional);
    expect(sum(needed.map((rule) => countValues(rule.shape)))).toBe(parameters[name]);
  },
);

test("Gemma 4 26B's cache for 4 slots of 32,768 tokens is 3.7 GiB on a GPU", async () => {
  const { settings } = await describeConfig(fullSize['gemma4-26b']);
  const own = { ...settings, context_length: 262_144, embedding_length: 2816 };
  const bytes = encodeHeader(
    {
      'general.architecture': 'gemma4',
      'tokenizer.ggml.tokens': { strings: ['a'] },
      ...Object.fromEntries(Object.entries(own).map(([key, value]) => [`gemma4.${key}`, value])),
    },
    [{ name: 'token_embd.weight', shape: [32], type: 'f32' }],
  );
  const header = parseHeader(Buffer.from(bytes), 'm.gguf');
  const facts = { ...describeHeader(header, header.tensors, 'm.gguf'), artifact_bytes: 0 };
  const serving = { slots: 4, context: 32_768, accelerators: 1, isDiscrete: true };
  expect(estimateMemory(facts, serving).cache_bytes / GIB).toBeCloseTo(3.7, 1);
});

test.each(['qwen3.5-wrapped', 'gemma4-small'])(
  '%s has the same cache as a ready file',
  async (name) => {
    const { file, facts } = await quantized(writeHybrid(scratchFolder(), HYBRIDS[name]));
    const ready = await planCopy(await open(path.dirname(file), 'model.gguf'), 'model.gguf');
    const { cache_bytes_per_token, sliding_window, state_bytes, feed_forward_size } = facts;
    expect(sliding_window ?? state_bytes).toBeDefined();
    expect(ready.facts).toMatchObject({
      ...{ cache_bytes_per_token, sliding_window, state_bytes, feed_forward_size },
    });
  },
);

test('value heads that are tiled one piece at a time give the same file', async () => {
  const folder = writeHybrid(scratchFolder(), HYBRIDS['qwen3.5-wrapped']);
  const source = await open(folder);
  const headBytes = 16 * 64 * 2;
  const plan = await planConversion(source, 'q8_0', headBytes);
  const pieces = plan.shards.flatMap((shard) => shard.pieces);
  expect(Math.max(...pieces.map(({ start, end }) => end - start))).toBe(headBytes);
  const chunks = [];
  for await (const chunk of convert(source, plan)) chunks.push(chunk);
  expect(Buffer.concat(chunks).equals(fs.readFileSync((await quantized(folder)).file))).toBe(true);
});

test('a decay that overflows is refused by its name', async () => {
  const edit = (tensors) => tensors['model.layers.0.linear_attn.A_log'].values.fill(100);
  const folder = writeHybrid(scratchFolder(), { ...HYBRIDS['qwen3.5-wrapped'], edit });
  await expect(quantized(folder)).rejects.toThrow(/A_log has values too large/);
});

test("the projection for Gemma 4's per-layer embeddings is not quantized", async () => {
  const { file } = await quantized(writeHybrid(scratchFolder(), HYBRIDS['gemma4-small']));
  const { tensors } = await readGguf(file);
  expect(tensors.get('per_layer_model_proj.weight').type).toBe('F16');
  expect(tensors.get('per_layer_token_embd.weight').type).toBe('Q8_0');
});

test('the tokens that a unified Gemma 4 suppresses reach the file, with a note', async () => {
  const folder = writeHybrid(scratchFolder(), HYBRIDS['gemma4-unified']);
  fs.writeFileSync(path.join(folder, 'generation_config.json'), '{"suppress_tokens": [7, 9]}');
  const { file, facts } = await quantized(folder);
  expect((await readGguf(file)).metadata['tokenizer.ggml.suppress_tokens']).toEqual([7, 9]);
  expect(facts.notes).toEqual([
    expect.stringContaining('suppress_tokens'),
    expect.stringContaining('"vision_embedder" are left out'),
  ]);
});

const rope = HYBRIDS['gemma4-moe'].config.rope_parameters;
test.each([
  [{ num_global_key_value_heads: 1 }, /no effect without attention_k_eq_v/],
  [{ rope_parameters: { ...rope, full_attention: { ...rope.full_attention, beta: 1 } } }, /"beta"/],
  [{ num_hidden_layers: 2, layer_types: Array(2).fill('sliding_attention') }, /last layer/],
])('the author of a Gemma 4 with %j is told that it is not followed', async (config, note) => {
  const { notes } = await describeConfig({ ...fullSize.gemma4, ...config });
  expect(notes).toEqual([expect.stringMatching(note)]);
});

const [LINEAR, FULL] = ['linear_attention', 'full_attention'];
test.each([
  ['qwen3.5', { num_hidden_layers: 3, layer_types: [LINEAR, FULL, FULL] }, /layer_types/],
  ['qwen3.5', { full_attention_interval: 64 }, /full_attention_interval/],
  ['qwen3.5', { linear_value_head_dim: 64 }, /linear_value_head_dim of 64/],
  ['qwen3.5', { linear_num_value_heads: 24 }, /no multiple of linear_num_key_heads/],
  ['qwen3.5', { attn_output_gate: false }, /attn_output_gate/],
  ['qwen3.5', { rope_parameters: { rope_type: 'longrope' } }, /"longrope" rope scaling/],
  ['qwen3.5-moe', { norm_topk_prob: false }, /norm_topk_prob/],
  ['qwen3.5-moe', { num_experts: 4 }, /8 of 4 experts/],
  ['gemma4', { use_bidirectional_attention: 'all' }, /use_bidirectional_attention/],
  ['gemma4', { num_kv_shared_layers: 3 }, /3 num_kv_shared_layers/],
  ['gemma4', { per_layer_config: { '05': { head_dim: 512 } } }, /per_layer_config/],
  ['gemma4', { per_layer_config: { '05': { sliding_window: 8 } } }, /sliding_window/],
  ['gemma4', { vocab_size: 262_145 }, /vocab_size_per_layer_input/],
  ['gemma4', { enable_moe_block: true }, /num_experts/],
])('a %s with %j is refused', async (name, config, message) => {
  const describing = describeConfig({ ...fullSize[name], ...config });
  await expect(describing).rejects.toThrow(message);
  await expect(describing).rejects.toBeInstanceOf(Refusal);
});

test.each(['qwen3.5-moe', 'gemma4-small', 'gemma4-moe'])(
  'any value in the config of %s is described or refused',
  (name) => {
    const config = { ...HYBRIDS[name].config, hidden_size: 64 };
    const field = fc.constantFrom(...Object.keys(config).filter((key) => key !== 'model_type'));
    const anything = fc.oneof(fc.jsonValue(), fc.integer({ min: -1, max: 70 }), fc.integer());
    const isAnswered = (key, value) =>
      describeConfig({ ...config, [key]: value }).then(
        () => true,
        (error) => error instanceof Refusal,
      );
    return fc.assert(fc.asyncProperty(field, anything, isAnswered), { seed: 4, numRuns: 100 });
  },
);

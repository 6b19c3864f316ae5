import { estimateMemory } from '../../src/engines/llama-cpp/memory';
import { encodeHeader } from '../../src/quantizer/gguf';
import { describeHeader } from '../../src/quantizer/ready/facts';
import { parseHeader } from '../../src/quantizer/ready/header';

const SIZES = {
  ...{ context_length: 8192, embedding_length: 64, block_count: 4 },
  ...{ 'attention.head_count': 4, 'attention.head_count_kv': 2 },
};

function factsOf(family: string, settings = {}, { general = {}, tensor = 'blk.0.a.weight' } = {}) {
  const own = Object.entries({ ...SIZES, ...settings });
  const bytes = encodeHeader(
    {
      ...{ 'general.architecture': family, ...general },
      ...Object.fromEntries(own.map(([key, value]) => [`${family}.${key}`, value])),
      'tokenizer.ggml.tokens': { strings: ['a'] },
    },
    [{ name: tensor, shape: [32], type: 'f32' }],
  );
  const header = parseHeader(Buffer.from(bytes), 'm.gguf');
  return describeHeader(header, header.tensors, 'm.gguf');
}

/** Keys and values of 2 heads of 16, at 2 bytes each. */
const LAYER = 2 * 2 * 16 * 2;
const window = { 'attention.sliding_window': 128 };
const kvHeads = (...ints: number[]) => ({ 'attention.head_count_kv': { ints } });
const ssm = {
  'ssm.conv_kernel': 4,
  'ssm.inner_size': 32,
  'ssm.state_size': 8,
  'ssm.group_count': 2,
};
/** Three past inputs of 32 + 2 × 2 × 8 channels, and a state of 32 × 8, in floats. */
const SSM = (3 * 64 + 256) * 4;
const latent = {
  ...{ 'attention.head_count_kv': 1, 'attention.key_length_mla': 192 },
  ...{ 'attention.key_length': 576, 'attention.value_length': 512 },
};

// Worked out from llama.cpp's llama-hparams.cpp and its file for each architecture.
test.each([
  ['llama', window, 4 * LAYER, 0, 0],
  ['phi3', window, 4 * LAYER, 0, 0],
  ['olmo2', {}, 4 * LAYER, 0, 0],
  ['olmo2', window, 4 * LAYER, 3 * LAYER, 0],
  ['gemma2', {}, 4 * LAYER, 2 * LAYER, 0],
  ['gemma3', { ...window, 'attention.sliding_window_pattern': 2 }, 4 * LAYER, 2 * LAYER, 0],
  ['smallthinker', { ...window, block_count: 5 }, 5 * LAYER, 3 * LAYER, 0],
  ['exaone4', window, 4 * LAYER, 0, 0],
  [
    'gemma4',
    {
      ...window,
      'attention.sliding_window_pattern': { bools: [true, false, true, false] },
      ...{ 'attention.key_length_swa': 8, 'attention.value_length_swa': 8 },
      'attention.shared_kv_layers': 2,
    },
    1.5 * LAYER,
    LAYER / 2,
    0,
  ],
  ['qwen35', { ...ssm, block_count: 5, nextn_predict_layers: 1 }, LAYER, 0, 3 * SSM],
  ['qwen35', { ...ssm, full_attention_interval: 2 }, 2 * LAYER, 0, 2 * SSM],
  ['qwen35', { ...ssm, 'attention.recurrent_layers': { ints: [0, 0, 1, 0] } }, 3 * LAYER, 0, SSM],
  ['lfm2', { ...kvHeads(0, 0, 2, 0), 'shortconv.l_cache': 3 }, LAYER, 0, 3 * 2 * 64 * 4],
  ['mamba2', { ...ssm, 'attention.head_count': 0, ...kvHeads(0, 0, 0, 0) }, 0, 0, 4 * SSM],
  ['falcon-h1', ssm, 4 * LAYER, 0, 4 * SSM],
  [
    'nemotron_h',
    { ...ssm, ...kvHeads(0, 0, 2, 0), feed_forward_length: { ints: [0, 96, 0, 96] } },
    LAYER,
    0,
    SSM,
  ],
  ['rwkv7', { 'wkv.head_size': 16 }, 0, 0, 4 * 64 * (2 + 16) * 4],
  ['deepseek2', latent, 4 * 576 * 2, 0, 0],
])('the cache of a %s follows llama.cpp (%#)', (family, settings, all, sliding, state) => {
  const { cache_bytes_per_token, sliding_window, state_bytes } = factsOf(family, settings);
  const found = [cache_bytes_per_token, sliding_window?.cache_bytes_per_token, state_bytes];
  expect(found.map((bytes) => bytes ?? 0)).toEqual([all, sliding, state]);
});

test("each slot's recurrent state has two checkpoints, which are in the host's memory", () => {
  const facts = { ...factsOf('mamba2', { ...ssm, ...kvHeads(0, 0, 0, 0) }), artifact_bytes: 0 };
  const cache = (more) => estimateMemory(facts, { slots: 2, context: 512, ...more }).cache_bytes;
  expect(cache({ accelerators: 1, isDiscrete: true })).toBe(2 * 4 * SSM);
  expect(cache({})).toBe(3 * 2 * 4 * SSM);
});

test("a recent build's two checkpoints hold the window alone, without the step beyond it", () => {
  const facts = { ...factsOf('olmo2', { 'attention.sliding_window': 512 }), artifact_bytes: 0 };
  const cache = (trimsCheckpoints) =>
    estimateMemory(facts, { slots: 1, context: 4096, trimsCheckpoints }).cache_bytes;
  expect(cache(false) - cache(true)).toBe(2 * 512 * 3 * LAYER);
});

test.each([
  ['eagle3', {}, {}, 'draft model'],
  ['dflash', {}, {}, 'draft model'],
  ['gemma4-assistant', {}, {}, 'draft model'],
  ['qwen35', { nextn_predict_layers: 1 }, { tensor: 'blk.3.nextn.enorm.weight' }, 'draft model'],
  ['controlvector', {}, {}, 'control vector'],
  ['llama', {}, { general: { 'general.type': 'adapter' } }, 'adapter'],
])('a side file of %s is refused whatever its name', (family, settings, more, kind) => {
  expect(() => factsOf(family, settings, more)).toThrow(
    `not a model, but a GGUF file of the kind "${kind}"`,
  );
});

import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { pinSource } from '../../../src/platform/hub';
import { Refusal } from '../../../src/platform/refusal';
import { planConversion, quantizeToFile } from '../../../src/quantizer';
import { FAMILIES } from '../../../src/quantizer/families';
import { countValues } from '../../../src/quantizer/gguf';
import { readGguf } from '../../support/gguf-file';
import { scratchFolder } from '../../support/scratch';
import { writeTinyEmbedder } from '../../support/tiny-embedder';
import { ALL_TWINS as TWINS } from '../reference/decoder-twins';
import { writeTwin } from '../reference/twins';

jest.mock('../../../src/quantizer/converter', () => jest.requireActual('../shared-converter'));

const access = { endpoint: 'http://127.0.0.1', cache: scratchFolder(), timeoutSeconds: 10 };
const open = (folder) => pinSource(folder, undefined, access);
const plan = async (folder) => planConversion(await open(folder), 'q8_0');
const read = (folder, name) => JSON.parse(fs.readFileSync(path.join(folder, name), 'utf8'));

function twin(name, config = {}, options = {}) {
  const base = TWINS[name];
  return writeTwin(scratchFolder(), { ...base, ...options, config: { ...base.config, ...config } });
}

function edit(folder, name, change) {
  const json = read(folder, name);
  change(json);
  fs.writeFileSync(path.join(folder, name), JSON.stringify(json));
  return folder;
}

async function quantized(folder) {
  const file = path.join(scratchFolder(), 'model.gguf');
  await quantizeToFile(await open(folder), 'q8_0', file);
  return readGguf(file);
}

const describeConfig = (config) =>
  FAMILIES.find(
    (family) => family.modelType === config.model_type && (family.accepts?.(config) ?? true),
  ).describe(config, { label: 'acme/model' });
/** Without writing the twin's weights. */
const describeTwin = async (name, config = {}) =>
  describeConfig({
    ...{ model_type: 'llama', ...sizes(2, 64, 128, 2, 1), head_dim: 32 },
    ...{ vocab_size: 512, max_position_embeddings: 2048 },
    ...TWINS[name].config,
    ...config,
  });
const sizes = (layers, hidden, inner, heads, kvHeads) => ({
  num_hidden_layers: layers,
  hidden_size: hidden,
  intermediate_size: inner,
  num_attention_heads: heads,
  num_key_value_heads: kvHeads,
});
const tekken = { model_type: 'mistral', head_dim: 128, vocab_size: 131_072, sliding_window: null };

// The counts are those of the published models, in billions and without vision towers.
test.each([
  ['Mistral-Nemo', 12.25, { ...tekken, ...sizes(40, 5120, 14_336, 32, 8) }],
  [
    'Mistral Small 3.1',
    23.57,
    { model_type: 'mistral3', text_config: { ...tekken, ...sizes(40, 5120, 32_768, 32, 8) } },
  ],
  ['Gemma 2 9B', 9.24, { model_type: 'gemma2', ...sizes(42, 3584, 14_336, 16, 8) }],
  [
    'Gemma 2 27B',
    27.23,
    {
      model_type: 'gemma2',
      ...sizes(46, 4608, 36_864, 32, 16),
      head_dim: 128,
      query_pre_attn_scalar: 144,
    },
  ],
  [
    'Gemma 3 4B',
    3.88,
    {
      model_type: 'gemma3',
      text_config: { hidden_size: 2560, intermediate_size: 10_240, num_hidden_layers: 34 },
    },
  ],
  [
    'Gemma 3 27B',
    27.01,
    {
      model_type: 'gemma3',
      text_config: {
        ...sizes(62, 5376, 21_504, 32, 16),
        head_dim: 128,
        query_pre_attn_scalar: 168,
      },
    },
  ],
  [
    'Qwen 2.5 7B',
    7.62,
    { model_type: 'qwen2', ...sizes(28, 3584, 18_944, 28, 4), vocab_size: 152_064 },
  ],
  [
    'Qwen 3 8B',
    8.19,
    { model_type: 'qwen3', ...sizes(36, 4096, 12_288, 32, 8), vocab_size: 151_936 },
  ],
  [
    'Qwen 3 30B-A3B',
    30.53,
    {
      model_type: 'qwen3_moe',
      ...sizes(48, 2048, 6144, 32, 4),
      head_dim: 128,
      vocab_size: 151_936,
      norm_topk_prob: true,
      mlp_only_layers: [],
    },
  ],
])(
  'the sizes of %s give its %d billion parameters, and need no rescaling',
  async (name, billions, config) => {
    const { tensors, settings } = await describeConfig(config);
    const saved = tensors.filter((rule) => !rule.optional || name.startsWith('Mistral'));
    expect(saved.reduce((sum, rule) => sum + countValues(rule.shape), 0) / 1e9).toBeCloseTo(
      billions,
      2,
    );
    expect(settings['rope.scaling.attn_factor']).toBeUndefined();
  },
);

const vocabulary = (model_type, vocab_size) => ({ model_type, vocab_size });
const tied = { tie_word_embeddings: true };

// The counts are those of the published models, in billions and without vision towers.
test.each([
  [
    'Ministral 3 3B',
    3.43,
    { ...vocabulary('ministral3', 131_072), ...sizes(26, 3072, 9216, 32, 8), ...tied },
  ],
  ['Mixtral 8x7B', 46.7, { ...vocabulary('mixtral', 32_000), ...sizes(32, 4096, 14_336, 32, 8) }],
  ['Phi-3-mini', 3.82, { ...vocabulary('phi3', 32_064), ...sizes(32, 3072, 8192, 32, 32) }],
  ['Phi-4', 14.66, { ...vocabulary('phi3', 100_352), ...sizes(40, 5120, 17_920, 40, 10) }],
  ['GLM-4-9B-0414', 9.4, { ...vocabulary('glm4', 151_552), ...sizes(40, 4096, 13_696, 32, 2) }],
  [
    'Granite 3.3 8B',
    8.17,
    { ...vocabulary('granite', 49_159), ...sizes(40, 4096, 12_800, 32, 8), ...tied },
  ],
  ['OLMo 2 7B', 7.3, { ...vocabulary('olmo2', 100_352), ...sizes(32, 4096, 11_008, 32, 32) }],
  ['SmolLM3', 3.08, { ...vocabulary('smollm3', 128_256), ...sizes(36, 2048, 11_008, 16, 4) }],
  [
    'LFM2-1.2B',
    1.17,
    {
      ...vocabulary('lfm2', 65_536),
      ...sizes(16, 2048, undefined, 32, 8),
      block_ff_dim: 12_288,
      full_attn_idxs: [2, 5, 8, 10, 12, 14],
    },
  ],
])('the sizes of %s give its %d billion parameters', async (_, billions, config) => {
  const saved = (await describeConfig(config)).tensors.filter((rule) => !rule.optional);
  const values = saved.reduce((sum, rule) => sum + countValues(rule.shape), 0);
  expect(values / 1e9).toBeCloseTo(billions, 2);
});

const yarn = { type: 'yarn', factor: 4, original_max_position_embeddings: 512 };

test.each([
  [
    'phi3',
    { sliding_window: 2047 },
    /ends at the sliding window of 2047 tokens, and not at 131072/,
  ],
  ['phi3', {}, /above 512 tokens, llama.cpp uses LongRoPE's long factors/],
  ['mixtral', { sliding_window: 256 }, /sliding window of 256/],
  ['ministral3', { sliding_window: 256 }, /sliding window of 256/],
  ['smollm3', { sliding_window: 256, use_sliding_window: true }, /sliding window of 256/],
  [
    'mistral',
    { rope_scaling: { type: 'dynamic', factor: 2 } },
    /ends at 2048 tokens, where dynamic/,
  ],
  ['qwen2', { rope_scaling: { ...yarn, factor: 8 } }, /2048 tokens, although YaRN reaches 4096/],
  ['qwen2', { rope_scaling: { ...yarn, attn_factor: 0.9 } }, /"attn_factor"/],
  ['qwen2', { dual_chunk_attention_config: { chunk_size: 8 } }, /"dual_chunk_attention_config"/],
  ['llama3.2', { sliding_window: 256 }, /"sliding_window"/],
  ['llama3.2', { partial_rotary_factor: 0.5 }, /"partial_rotary_factor"/],
  [
    'olmo2',
    { auto_map: { AutoModelForCausalLM: 'own.Model' } },
    /own code \(auto_map\) is not run/,
  ],
])('a %s with %j gets a note', async (name, config, note) => {
  expect((await describeTwin(name, config)).notes).toContainEqual(expect.stringMatching(note));
});

test('a config that is honoured in full gets no note', async () => {
  for (const name of Object.keys(TWINS).filter((one) => !one.startsWith('phi'))) {
    expect([name, (await describeTwin(name)).notes]).toEqual([name, []]);
  }
});

test("the soft cap that Gemma 3's wrapper does not apply gets a note", async () => {
  const text_config = { final_logit_softcapping: 30 };
  const { settings, notes } = await describeConfig({ model_type: 'gemma3', text_config });
  expect(settings.final_logit_softcapping).toBeUndefined();
  expect(notes).toEqual([expect.stringContaining('"final_logit_softcapping"')]);
});

test("an embedder's dense layer gets a note", async () => {
  const folder = writeTinyEmbedder(scratchFolder());
  const bert = FAMILIES.find(({ name }) => name === 'bert');
  const notes = async () =>
    (await bert.describe(read(folder, 'config.json'), await open(folder))).notes;
  expect(await notes()).toEqual([]);
  fs.mkdirSync(path.join(folder, '2_Dense'));
  fs.writeFileSync(path.join(folder, '2_Dense/config.json'), '{}');
  expect(await notes()).toEqual([expect.stringContaining('2_Dense is left out')]);
});

const olmoYarn = { ...TWINS.olmo3.config.rope_scaling, rope_theta: 500_000 };
const unset = { rope_theta: null, rope_scaling: null };

test.each([
  [
    'rope_scaling added to a config that has rope_parameters',
    'qwen2',
    { rope_parameters: { rope_type: 'default', rope_theta: 10_000 } },
  ],
  [
    'an original context beside the rope settings',
    'qwen2',
    { original_max_position_embeddings: 512, rope_scaling: { type: 'yarn', factor: 4 } },
  ],
  ['a YaRN factor left to the two contexts', 'qwen2', { rope_scaling: { ...yarn, factor: null } }],
  ['one set of rope_parameters', 'olmo3', { ...unset, rope_parameters: olmoYarn }],
  [
    'rope_parameters by layer type',
    'olmo3',
    {
      ...unset,
      rope_parameters: {
        full_attention: olmoYarn,
        sliding_attention: { rope_type: 'default', rope_theta: 500_000 },
      },
    },
  ],
  [
    'layer_types',
    'lfm2',
    { full_attn_idxs: null, layer_types: ['conv', 'full_attention', 'conv', 'full_attention'] },
  ],
  ['a stated width', 'lfm2', { block_ff_dim: 128, block_auto_adjust_ff_dim: false }],
])('%s describes the same %s', async (_, name, config) => {
  expect(await describeTwin(name, config)).toEqual(await describeTwin(name));
});

test.each([
  ['llama3.2', { is_causal: false }, /is_causal/],
  ['llama3.2', { per_layer_config: { 1: { rms_norm_eps: 0.1 } } }, /per_layer_config/],
  ['qwen3', { rope_parameters: { full_attention: { rope_theta: 5 } } }, /by layer type/],
  ['ministral3', { rope_parameters: yarn }, /llama_4_scaling_beta/],
  ['mixtral', { num_experts_per_tok: 9 }, /9 of 8 experts/],
  ['phi3', { partial_rotary_factor: 0.5 }, /16 long and 16 short rope factors.* 8 of each/],
  ['phi3', { hidden_act: 'gelu' }, /hidden_act/],
  ['glm', { partial_rotary_factor: 0.1 }, /3 rotary values/],
  ['granite', { residual_multiplier: 0 }, /residual_multiplier/],
  ['granite4', { layer_types: ['mamba', 'attention'] }, /Mamba layers/],
  ['granite4', { num_local_experts: 4 }, /experts/],
  ['granite4', { position_embedding_type: 'nope' }, /no rotary positions/],
  ['olmo2', { tie_word_embeddings: true }, /tie_word_embeddings/],
  ['olmo3', { layer_types: Array(4).fill('sliding_attention') }, /layer_types/],
  ['olmo3', { rope_parameters: { sliding_attention: { rope_theta: 5 } } }, /another rope_theta/],
  ['smollm3', { no_rope_layers: [1, 0, 1, 0] }, /no_rope_layers/],
  ['smollm3', { no_rope_layers: null, no_rope_layer_interval: 2 }, /no_rope_layers/],
  ['lfm2', { conv_bias: true }, /conv_bias/],
  ['lfm2', { layer_types: ['conv'] }, /1 layer_types/],
])('the config of a %s with %j is refused', async (name, config, message) => {
  const describing = describeTwin(name, config);
  await expect(describing).rejects.toThrow(message);
  await expect(describing).rejects.toBeInstanceOf(Refusal);
});

test.each([
  ['mistral', { sliding_window: 256 }, 256],
  ['mistral', { sliding_window: undefined, max_position_embeddings: 32_768 }, 4096],
  ['qwen2', { sliding_window: 256, max_window_layers: 1 }, 2048],
  ['qwen2', { sliding_window: 256, max_window_layers: 1, use_sliding_window: true }, 256],
  ['qwen3-moe', { sliding_window: 256, max_window_layers: 2, use_sliding_window: true }, 256],
  ['gemma2', { sliding_window: 256 }, 2048],
])('a %s with %j has a context of %d', async (name, config, length) => {
  expect((await plan(twin(name, config))).facts.context_length).toBe(length);
});

test.each([
  ['gemma2', { tie_word_embeddings: false }, /tie_word_embeddings/],
  ['gemma2', { attn_logit_softcapping: null }, /attn_logit_softcapping/],
  ['gemma2', { layer_types: ['full_attention', 'full_attention'] }, /layer_types/],
  ['gemma2', { rope_scaling: { type: 'yarn', factor: 2 } }, /"yarn" rope scaling/],
  ['gemma3', { sliding_window_pattern: 2 }, /sliding_window_pattern/],
  ['gemma3', { use_bidirectional_attention: true }, /use_bidirectional_attention/],
  ['mistral-small-wrapped', { model_type: 'mistral4' }, /"mistral4"/],
  ['qwen2', { rope_scaling: { type: 'yarn', factor: 2, beta_fast: 8 } }, /beta_fast/],
  ['qwen2', { num_attention_heads: 4 }, /head_dim of 32/],
  ['qwen3', { attention_bias: true }, /attention_bias/],
  ['qwen3-moe', { norm_topk_prob: false }, /norm_topk_prob/],
  ['qwen3-moe', { mlp_only_layers: [0] }, /mlp_only_layers/],
  ['qwen3-moe', { num_experts: 13 }, /gate.weight of shape \[12, 64\]/],
  ['qwen3-moe-fused', { moe_intermediate_size: 64 }, /gate_up_proj of shape/],
])('a %s with %j is refused', async (name, config, message) => {
  const planning = plan(twin(name, config));
  await expect(planning).rejects.toThrow(message);
  await expect(planning).rejects.toBeInstanceOf(Refusal);
});

test('fused experts give the same weights as experts saved one by one', async () => {
  const [apart, fused] = [
    await quantized(twin('qwen3-moe')),
    await quantized(twin('qwen3-moe-fused')),
  ];
  expect(fused.weightsHash).toBe(apart.weightsHash);
  expect(fused.tensors.get('blk.0.ffn_gate_inp.weight').type).toBe('F32');
});

test("a saved copy of Gemma 2's tied head is left out", async () => {
  const copy = (tensors) => (tensors['lm_head.weight'] = tensors['model.embed_tokens.weight']);
  const { tensors } = await quantized(twin('gemma2', {}, { edit: copy }));
  expect(tensors.has('output.weight')).toBe(false);
});

test("Gemma's runs of spaces are ordinary tokens, and its image token needs no row", async () => {
  const folder = edit(twin('gemma3'), 'tokenizer.json', (json) => {
    json.added_tokens.push({
      id: Object.keys(json.model.vocab).length,
      content: '<image_soft_token>',
    });
  });
  const { metadata } = await quantized(folder);
  const tokens = metadata['tokenizer.ggml.tokens'];
  expect(metadata['tokenizer.ggml.token_type'][tokens.indexOf('▁▁▁')]).toBe(1);
});

test("Qwen's vocab.json and merges.txt give the same file as its tokenizer.json", async () => {
  const folder = edit(
    twin('qwen2'),
    'tokenizer_config.json',
    (json) => (json.tokenizer_class = 'Qwen2Tokenizer'),
  );
  const before = await plan(folder);
  const { model, added_tokens } = read(folder, 'tokenizer.json');
  edit(
    folder,
    'tokenizer_config.json',
    (json) => (json.added_tokens_decoder = { ...added_tokens }),
  );
  fs.rmSync(path.join(folder, 'tokenizer.json'));
  fs.writeFileSync(path.join(folder, 'vocab.json'), JSON.stringify(model.vocab));
  fs.writeFileSync(
    path.join(folder, 'merges.txt'),
    model.merges.map((pair) => pair.join(' ')).join('\n'),
  );
  const after = await plan(folder);
  expect(after.opening).toEqual(before.opening);
  expect(after.facts.tokenizer.needs_nfc).toBe(true);
});

test("a chat template is found in the processor's file", async () => {
  const folder = twin('mistral-small-wrapped', {}, { chatTemplate: null });
  fs.writeFileSync(
    path.join(folder, 'chat_template.json'),
    '\ufeff{"chat_template": "{{ messages }}"}',
  );
  expect((await plan(folder)).facts.tokenizer.chat_template).toBe('{{ messages }}');
});

test.each(Object.keys(TWINS))('any value in the config of %s is described or refused', (name) => {
  const config = read(twin(name), 'config.json');
  const target = config.text_config ?? config;
  const field = fc.constantFrom(...Object.keys(target).filter((key) => key !== 'model_type'));
  fc.assert(
    fc.property(field, fc.oneof(fc.jsonValue(), fc.integer()), (key, value) => {
      const changed = { ...target, [key]: value };
      try {
        describeConfig(config.text_config ? { ...config, text_config: changed } : changed);
        return true;
      } catch (error) {
        return error instanceof Refusal;
      }
    }),
    { seed: 4, numRuns: 100 },
  );
});

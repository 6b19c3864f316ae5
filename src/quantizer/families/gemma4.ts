import { z } from 'zod';
import { quote, readJson } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { CHAT_DECODER, withDefaults } from './decoder';
import {
  parseConfig,
  type Architecture,
  type Family,
  type TensorRule,
  contextLength,
  dimension,
  embeddingAndHead,
  gatedMlp,
  layerCount,
  perLayer,
  requireMultiple,
  unsupported,
  weightAndBias,
} from './family';
import { expertCount, routedExperts } from './routed-experts';
import { WRAPPED_PREFIX, wrapped } from './wrapper';

const PERIOD = 6;
/** llama.cpp divides a rotation's frequency by its factor, so this one stops it. */
const UNROTATED = 1e30;

const positive = z.number().positive();
const headSize = z.int().min(2).max(4096).multipleOf(2);
const ROPES = {
  sliding_attention: z.looseObject({ rope_type: z.literal('default'), rope_theta: positive }),
  full_attention: z.looseObject({
    rope_type: z.literal('proportional'),
    rope_theta: positive,
    partial_rotary_factor: positive.max(1).default(1),
    factor: positive.default(1),
  }),
};
const configSchema = z.object({
  vocab_size: dimension.default(262_144),
  hidden_size: dimension.default(2304),
  intermediate_size: dimension.default(9216),
  num_hidden_layers: layerCount.min(2).default(30),
  num_attention_heads: dimension.default(8),
  num_key_value_heads: dimension.default(4),
  head_dim: headSize.default(256),
  max_position_embeddings: contextLength.default(131_072),
  rms_norm_eps: positive.default(1e-6),
  tie_word_embeddings: z.boolean().default(true),
  final_logit_softcapping: positive.nullish(),
  sliding_window: contextLength.default(512),
  layer_types: z.array(z.enum(['sliding_attention', 'full_attention'])).nullish(),
  rope_parameters: z.object(ROPES).nullish(),
  // Published models have the first two. transformers saves them again as the third.
  global_head_dim: headSize.default(512),
  num_global_key_value_heads: dimension.nullish(),
  per_layer_config: z
    .record(
      z.string().regex(/^\d+$/),
      z.strictObject({ head_dim: headSize.optional(), num_key_value_heads: dimension.optional() }),
    )
    .nullish(),
  attention_k_eq_v: z.boolean().default(false),
  num_kv_shared_layers: z.int().min(0).default(0),
  use_double_wide_mlp: z.boolean().default(false),
  vocab_size_per_layer_input: z.int().default(262_144),
  hidden_size_per_layer_input: z.int().min(0).max(4096).nullable().default(256),
  enable_moe_block: z.boolean().default(false),
  // llama.cpp has no setting for these.
  hidden_activation: z.enum(['gelu_pytorch_tanh', 'gelu_new']).optional(),
  attention_bias: z.literal(false).optional(),
  use_bidirectional_attention: z.literal('vision').nullish(),
  rope_scaling: z.null().optional(),
});
type Config = z.infer<typeof configSchema>;

const expertsSchema = z.object({
  num_experts: expertCount,
  top_k_experts: expertCount,
  moe_intermediate_size: dimension,
});

interface Layer {
  slides: boolean;
  /** Whether it reads an earlier layer's keys and values. */
  shares: boolean;
  headSize: number;
  kvHeads: number;
  inner: number;
}

function describeGemma4(json: unknown, files: ModelFiles): Architecture {
  const config = parseConfig(configSchema, json, files);
  const { hidden_size: hidden, rope_parameters: ropes } = config;
  const layers = layersOf(config, files);
  const [local, global] = [headSizeOf(layers, true, files), headSizeOf(layers, false, files)];
  const experts = config.enable_moe_block ? expertsOf(json, config, files) : undefined;
  const { partial_rotary_factor: share = 0.25, factor = 1 } = ropes?.full_attention ?? {};
  const factors = Array.from({ length: global / 2 }, (_, pair) =>
    pair < Math.floor((share * global) / 2) ? factor : UNROTATED,
  );

  return {
    contextLength: config.max_position_embeddings,
    embeddingSize: hidden,
    vocabularySize: config.vocab_size,
    settings: {
      block_count: layers.length,
      feed_forward_length: { ints: layers.map(({ inner }) => inner) },
      embedding_length_per_layer_input: config.hidden_size_per_layer_input ?? 0,
      // Without the key, llama.cpp caps at 30.
      final_logit_softcapping: { float: config.final_logit_softcapping ?? 0 },
      'attention.head_count': config.num_attention_heads,
      'attention.head_count_kv': { ints: layers.map(({ kvHeads }) => kvHeads) },
      'attention.key_length': global,
      'attention.value_length': global,
      'attention.key_length_swa': local,
      'attention.value_length_swa': local,
      'attention.layer_norm_rms_epsilon': { float: config.rms_norm_eps },
      'attention.sliding_window': config.sliding_window,
      'attention.sliding_window_pattern': { bools: layers.map(({ slides }) => slides) },
      'attention.shared_kv_layers': config.num_kv_shared_layers,
      'rope.dimension_count': global,
      'rope.dimension_count_swa': local,
      'rope.freq_base': { float: ropes?.full_attention.rope_theta ?? 1_000_000 },
      'rope.freq_base_swa': { float: ropes?.sliding_attention.rope_theta ?? 10_000 },
      ...experts?.settings,
    },
    computed: [{ name: 'rope_freqs.weight', values: factors }],
    tensors: [
      ...embeddingAndHead(
        'embed_tokens.weight',
        [config.vocab_size, hidden],
        config.tie_word_embeddings,
      ),
      // Unlike earlier Gemmas, it stores its norms' weights with their 1.
      ...weightAndBias('norm', 'output_norm', [hidden]),
      ...layers.flatMap((layer, n) => [
        ...attention(n, layer, config),
        ...gatedMlp(`layers.${n}.mlp`, n, hidden, layer.inner),
        ...norms(n, hidden, {
          input_layernorm: 'attn_norm',
          post_attention_layernorm: 'post_attention_norm',
          pre_feedforward_layernorm: 'ffn_norm',
          post_feedforward_layernorm: 'post_ffw_norm',
        }),
        {
          from: [`layers.${n}.layer_scalar`],
          to: `blk.${n}.layer_output_scale.weight`,
          shape: [1],
        },
      ]),
      ...perLayerEmbeddings(config, files),
      ...(experts?.tensors ?? []),
    ],
    notes: notesOn(config),
  };
}

function layersOf(config: Config, files: ModelFiles): Layer[] {
  const { num_hidden_layers: count, layer_types: types, per_layer_config: given } = config;
  if (types && types.length !== count) {
    throw unsupported(files, `${types.length} layer_types`, `one for each of ${count} layers`);
  }
  const overrides = new Map(Object.entries(given ?? {}).map(([n, own]) => [Number(n), own]));
  const global = {
    head_dim: config.global_head_dim,
    num_key_value_heads: config.attention_k_eq_v ? config.num_global_key_value_heads : undefined,
  };
  const firstShared = count - config.num_kv_shared_layers;
  const layers = Array.from({ length: count }, (_, n): Layer => {
    const isListed = types ? types[n] === 'sliding_attention' : (n + 1) % PERIOD !== 0;
    const slides = isListed && n < count - 1;
    const own = given !== undefined || slides ? overrides.get(n) : global;
    const kvHeads = own?.num_key_value_heads ?? config.num_key_value_heads;
    const heads = config.num_attention_heads;
    requireMultiple(files, ['num_attention_heads', heads], ['num_key_value_heads', kvHeads]);
    const shares = n >= firstShared;
    const inner = config.intermediate_size * (shares && config.use_double_wide_mlp ? 2 : 1);
    return { slides, shares, kvHeads, inner, headSize: own?.head_dim ?? config.head_dim };
  });
  // transformers shares the last layer of each kind, and llama.cpp assumes which these are.
  const [local, full] = [layers[firstShared - 2], layers[firstShared - 1]];
  if (firstShared < count && !(local?.slides && full?.slides === false)) {
    throw unsupported(
      files,
      `${config.num_kv_shared_layers} num_kv_shared_layers`,
      'a sliding and then a full layer just before the shared ones',
    );
  }
  return layers;
}

function headSizeOf(layers: Layer[], slides: boolean, files: ModelFiles): number {
  const sizes = layers.filter((layer) => layer.slides === slides).map((layer) => layer.headSize);
  if (new Set(sizes).size === 1) return sizes[0]!;
  throw unsupported(
    files,
    `its own ${sizes.length > 0 ? 'per_layer_config' : 'layer_types'}`,
    'both sliding and full layers, and one head_dim for each kind',
  );
}

function norms(layer: number, length: number, names: Record<string, string>): TensorRule[] {
  return Object.entries(names).flatMap(([from, to]) =>
    weightAndBias(`layers.${layer}.${from}`, `blk.${layer}.${to}`, [length]),
  );
}

function attention(n: number, layer: Layer, config: Config): TensorRule[] {
  const { hidden_size: hidden } = config;
  const queries = config.num_attention_heads * layer.headSize;
  const keys = layer.kvHeads * layer.headSize;
  const rule = (from: string, to: string, shape: number[]): TensorRule[] =>
    weightAndBias(`layers.${n}.self_attn.${from}`, `blk.${n}.attn_${to}`, shape);
  const keysAndValues = [
    ...rule('k_proj', 'k', [keys, hidden]),
    ...rule('k_norm', 'k_norm', [layer.headSize]),
    ...(config.attention_k_eq_v && !layer.slides ? [] : rule('v_proj', 'v', [keys, hidden])),
  ];
  return [
    ...rule('q_proj', 'q', [queries, hidden]),
    ...rule('q_norm', 'q_norm', [layer.headSize]),
    ...rule('o_proj', 'output', [hidden, queries]),
    // A layer that shares never uses its own, but the published models have them.
    ...keysAndValues.map((own) => ({ ...own, optional: layer.shares })),
  ];
}

/** The small models give each layer an embedding of the token of its own. */
function perLayerEmbeddings(config: Config, files: ModelFiles): TensorRule[] {
  const { hidden_size: hidden, hidden_size_per_layer_input: size, vocab_size: tokens } = config;
  if (!size) return [];
  if (config.vocab_size_per_layer_input !== tokens) {
    const setting = `a vocab_size_per_layer_input of ${config.vocab_size_per_layer_input}`;
    throw unsupported(files, setting, `one that equals its vocab_size of ${tokens}`);
  }
  const all = config.num_hidden_layers * size;
  return [
    ...weightAndBias('embed_tokens_per_layer', 'per_layer_token_embd', [tokens, all]),
    ...weightAndBias('per_layer_projection_norm', 'per_layer_proj_norm', [size]),
    {
      from: ['per_layer_model_projection.weight'],
      to: 'per_layer_model_proj.weight',
      shape: [all, hidden],
      keep16Bits: true,
    },
    ...perLayer(config.num_hidden_layers, (n) => [
      weightAndBias(`layers.${n}.per_layer_input_gate`, `blk.${n}.inp_gate`, [size, hidden]),
      weightAndBias(`layers.${n}.per_layer_projection`, `blk.${n}.proj`, [hidden, size]),
      norms(n, hidden, { post_per_layer_input_norm: 'post_norm' }),
    ]),
  ];
}

/** The experts work beside the MLP, not in its place. */
function expertsOf(
  json: unknown,
  { num_hidden_layers: layers, hidden_size: hidden }: Config,
  files: ModelFiles,
): Pick<Architecture, 'settings' | 'tensors'> {
  const config = parseConfig(expertsSchema, json, files);
  const { num_experts: count, top_k_experts: used, moe_intermediate_size: inner } = config;
  const experts = routedExperts(files, { layers, count, used, inner });
  const tensors = perLayer(layers, (n) => [
    experts.tensors(`layers.${n}.router.proj`, `layers.${n}.experts`, n, hidden),
    [
      { from: [`layers.${n}.router.scale`], to: `blk.${n}.ffn_gate_inp.scale`, shape: [hidden] },
      {
        from: [`layers.${n}.router.per_expert_scale`],
        to: `blk.${n}.ffn_down_exps.scale`,
        shape: [count],
      },
    ],
    norms(n, hidden, {
      post_feedforward_layernorm_1: 'post_ffw_norm_1',
      pre_feedforward_layernorm_2: 'pre_ffw_norm_2',
      post_feedforward_layernorm_2: 'post_ffw_norm_2',
    }),
  ]);
  return { settings: experts.settings, tensors };
}

function notesOn(config: Config): string[] {
  const { num_global_key_value_heads: globalHeads, attention_k_eq_v: hasNoValues } = config;
  const unused = (['sliding_attention', 'full_attention'] as const).flatMap((type) =>
    Object.keys(config.rope_parameters?.[type] ?? {}).filter((key) => !(key in ROPES[type].shape)),
  );
  return [
    unused.length > 0 &&
      `As in transformers, ${quote(unused.join(', '))} in rope_parameters has no effect.`,
    config.layer_types?.at(-1) === 'sliding_attention' &&
      'The last layer has full attention, as in transformers, though layer_types says otherwise.',
    !hasNoValues &&
      (globalHeads ?? config.num_key_value_heads) !== config.num_key_value_heads &&
      'As in transformers, num_global_key_value_heads has no effect without attention_k_eq_v.',
  ].filter((note) => note !== false);
}

export const gemma4: Family = {
  ...CHAT_DECODER,
  name: 'gemma4',
  modelType: 'gemma4_text',
  classes: ['Gemma4ForCausalLM'],
  prefix: WRAPPED_PREFIX,
  describe: describeGemma4,
};

const UNIFIED_DEFAULTS = { max_position_embeddings: 262_144, sliding_window: 1024 };
const generationSchema = z.object({ suppress_tokens: z.array(z.int().min(0)).nullish() });

/** The form that has no towers. Its text model has neither experts nor per-layer embeddings. */
export const gemma4Unified: Family = {
  ...gemma4,
  modelType: 'gemma4_unified_text',
  classes: ['Gemma4UnifiedForCausalLM'],
  async describe(json, files) {
    const plain = { hidden_size_per_layer_input: 0, enable_moe_block: false };
    const model = describeGemma4({ ...withDefaults(UNIFIED_DEFAULTS, json), ...plain }, files);
    // It relies on these to keep the markers of images and sound out of its replies.
    const generation = await readJson(files, 'generation_config.json', generationSchema);
    const ints = generation?.suppress_tokens?.filter((id) => id < model.vocabularySize) ?? [];
    if (ints.length === 0) return model;
    const note = 'Older builds of llama.cpp, such as 9222, ignore its suppress_tokens.';
    const notes = [...(model.notes ?? []), note];
    return { ...model, tokenizerSettings: { suppress_tokens: { ints } }, notes };
  },
};

export const wrappedGemma4 = wrapped(gemma4, 'gemma4', 'Gemma4ForConditionalGeneration');
export const wrappedGemma4Unified = wrapped(
  gemma4Unified,
  'gemma4_unified',
  'Gemma4UnifiedForConditionalGeneration',
);

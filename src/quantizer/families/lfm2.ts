import { z } from 'zod';
import { type Sizes, describeDecoder, withDefaults, CHAT_DECODER } from './decoder';
import {
  parseConfig,
  type Family,
  type TensorRule,
  dimension,
  layerCount,
  unsupported,
  weightAndBias,
} from './family';

const DEFAULTS = { num_key_value_heads: 8, max_position_embeddings: 128_000, rope_theta: 1e6 };

const configSchema = z.object({
  num_hidden_layers: layerCount,
  layer_types: z.array(z.enum(['conv', 'full_attention'])).nullish(),
  full_attn_idxs: z.array(z.int()).nullish(),
  conv_L_cache: z.int().min(2).max(1024).default(3),
  norm_eps: z.number().positive().default(1e-5),
  tie_word_embeddings: z.boolean().default(true),
  tie_embedding: z.boolean().optional(),
  intermediate_size: dimension.default(12_288),
  block_ff_dim: dimension.optional(),
  block_auto_adjust_ff_dim: z.boolean().default(true),
  block_ffn_dim_multiplier: z.number().positive().nullable().default(1),
  block_multiple_of: dimension.default(256),
  // llama.cpp has no setting for this.
  conv_bias: z.literal(false).optional(),
});
type Config = z.infer<typeof configSchema>;

function feedForwardSize(config: Config): number {
  const { block_ffn_dim_multiplier: multiplier, block_multiple_of: step } = config;
  const stated = config.block_ff_dim ?? config.intermediate_size;
  if (!config.block_auto_adjust_ff_dim) return stated;
  const gated = Math.floor((2 * stated) / 3);
  return multiplier === null ? gated : step * Math.ceil(Math.floor(multiplier * gated) / step);
}

function weights(
  layer: number,
  rules: [from: string, to: string, ...shape: number[]][],
): TensorRule[] {
  return rules.flatMap(([from, to, ...shape]) =>
    weightAndBias(`layers.${layer}.${from}`, `blk.${layer}.${to}`, shape),
  );
}

function attention(layer: number, { hidden, kvHeads, headSize }: Sizes): TensorRule[] {
  return weights(layer, [
    ['self_attn.q_proj', 'attn_q', hidden, hidden],
    ['self_attn.k_proj', 'attn_k', kvHeads * headSize, hidden],
    ['self_attn.v_proj', 'attn_v', kvHeads * headSize, hidden],
    ['self_attn.out_proj', 'attn_output', hidden, hidden],
    ['self_attn.q_layernorm', 'attn_q_norm', headSize],
    ['self_attn.k_layernorm', 'attn_k_norm', headSize],
  ]);
}

function convolution(layer: number, { hidden }: Sizes, taps: number): TensorRule[] {
  return [
    ...weights(layer, [
      ['conv.in_proj', 'shortconv.in_proj', 3 * hidden, hidden],
      ['conv.out_proj', 'shortconv.out_proj', hidden, hidden],
    ]),
    {
      from: [`layers.${layer}.conv.conv.weight`],
      to: `blk.${layer}.shortconv.conv.weight`,
      shape: [hidden, 1, taps],
      keepF32: true,
    },
  ];
}

/** LFM2 and LFM2.5. Most layers have a short convolution in place of attention. */
export const lfm2: Family = {
  ...CHAT_DECODER,
  name: 'lfm2',
  modelType: 'lfm2',
  classes: ['Lfm2ForCausalLM'],
  describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    const { num_hidden_layers: layers, conv_L_cache: taps } = config;
    const attends =
      config.layer_types?.map((type) => type !== 'conv') ??
      Array.from({ length: layers }, (_, layer) => config.full_attn_idxs?.includes(layer) ?? true);
    if (attends.length !== layers) {
      throw unsupported(files, `${attends.length} layer_types`, `one for each of ${layers} layers`);
    }
    const usualNames = {
      intermediate_size: feedForwardSize(config),
      rms_norm_eps: config.norm_eps,
      tie_word_embeddings: config.tie_embedding ?? config.tie_word_embeddings,
    };
    return describeDecoder({ ...withDefaults(DEFAULTS, json), ...usualNames }, files, {
      ropeScalings: ['linear', 'dynamic', 'yarn'],
      headsFillHidden: true,
      inputNorm: false,
      norms: { operator_norm: 'attn_norm', ffn_norm: 'ffn_norm' },
      finalNorm: ['embedding_norm', 'token_embd_norm'],
      attention: (layer, sizes) =>
        attends[layer] ? attention(layer, sizes) : convolution(layer, sizes, taps),
      feedForward: (layer, { hidden, inner }) =>
        weights(layer, [
          ['feed_forward.w1', 'ffn_gate', inner, hidden],
          ['feed_forward.w3', 'ffn_up', inner, hidden],
          ['feed_forward.w2', 'ffn_down', hidden, inner],
        ]),
      settings: ({ kvHeads }) => ({
        'attention.head_count_kv': { ints: attends.map((yes) => (yes ? kvHeads : 0)) },
        'shortconv.l_cache': taps,
      }),
    });
  },
};

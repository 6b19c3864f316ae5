import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import type { Metadata } from '../gguf';
import {
  parseConfig,
  type Architecture,
  type TensorRule,
  contextLength,
  dimension,
  embeddingAndHead,
  perLayer,
  requireMultiple,
  sizesSchema,
  weightAndBias,
} from './family';
import { type RopeScaling, describeRope } from './rope';

const configSchema = sizesSchema.extend({
  num_key_value_heads: dimension.nullish(),
  head_dim: dimension.multipleOf(2).nullish(),
  max_position_embeddings: contextLength,
  rms_norm_eps: z.number().positive().default(1e-6),
  tie_word_embeddings: z.boolean().default(false),
});

export const siluSchema = z.object({ hidden_act: z.enum(['silu', 'swish']).optional() });
export const CHAT_DECODER = {
  purpose: 'chat',
  prefix: /^model\./,
  ignored: /rotary_emb\.inv_freq$|^v_head\./,
} as const;

export interface Sizes {
  layers: number;
  hidden: number;
  inner: number;
  heads: number;
  headSize: number;
}

/** How a family differs from the plainest decoder: RMS norms, rotary attention and a gated MLP. */
export interface Decoder {
  ropeScalings: RopeScaling[];
  /** llama.cpp's Llama rotates neighbouring rows of Q and K, where transformers rotates halves. */
  interleaved?: boolean;
  /** Whether a projection, such as `layers.0.mlp.up_proj`, has a bias. */
  biased?: (name: string) => boolean;
  headNorms?: boolean;
  /** A layer's norms after the first: llama.cpp's name for each, by the checkpoint's. */
  norms?: Record<string, string>;
  /** What the model adds to every norm's stored weight. */
  normOffset?: number;
  /** A sliding window that llama.cpp ignores. The context is capped at it, so results still match. */
  ignoredWindow?: number | null;
  /** In place of the gated MLP. */
  feedForward?: (layer: number, sizes: Sizes) => TensorRule[];
  settings?: (sizes: Sizes) => Metadata;
}

/** A config over the values that its transformers class assumes, which saving may leave out. */
export function withDefaults(defaults: object, json: unknown): Record<string, unknown> {
  return { ...defaults, ...(json as object) };
}

export function describeDecoder(json: unknown, files: ModelFiles, decoder: Decoder): Architecture {
  const config = parseConfig(configSchema, json, files);
  const { hidden_size: hidden, intermediate_size: inner, num_attention_heads: heads } = config;
  const { num_hidden_layers: layers, max_position_embeddings: positions } = config;
  const kvHeads = config.num_key_value_heads ?? heads;
  const headSize = config.head_dim ?? hidden / heads;
  requireMultiple(files, ['num_attention_heads', heads], ['num_key_value_heads', kvHeads]);
  if (!config.head_dim) {
    requireMultiple(files, ['hidden_size', hidden], ['twice num_attention_heads,', 2 * heads]);
  }
  const sizes = { layers, hidden, inner, heads, headSize };
  const [queries, keys] = [heads * headSize, kvHeads * headSize];
  const rope = describeRope(json, headSize, decoder.ropeScalings, files);

  const linear = (from: string, to: string, rows: number, columns: number): TensorRule[] =>
    weightAndBias(from, to, [rows, columns], decoder.biased?.(from) ? rows : undefined);
  const norm = (from: string, to: string, length = hidden): TensorRule[] =>
    weightAndBias(from, to, [length]).map((rule) => ({ ...rule, add: decoder.normOffset }));
  const rotary = (rules: TensorRule[]): TensorRule[] =>
    decoder.interleaved
      ? rules.map((rule) => ({ ...rule, rearrange: { kind: 'interleave', headSize } }))
      : rules;
  const norms = Object.entries(decoder.norms ?? { post_attention_layernorm: 'ffn_norm' });
  const headNorms = decoder.headNorms ? ['q_norm', 'k_norm'] : [];

  return {
    contextLength: Math.min(positions, decoder.ignoredWindow ?? positions),
    embeddingSize: hidden,
    vocabularySize: config.vocab_size,
    settings: {
      block_count: layers,
      feed_forward_length: inner,
      'attention.head_count': heads,
      'attention.head_count_kv': kvHeads,
      'attention.key_length': headSize,
      'attention.value_length': headSize,
      'attention.layer_norm_rms_epsilon': { float: config.rms_norm_eps },
      ...rope.settings,
      ...decoder.settings?.(sizes),
    },
    computed: rope.computed,
    tensors: [
      ...embeddingAndHead(
        'embed_tokens.weight',
        [config.vocab_size, hidden],
        config.tie_word_embeddings,
      ),
      ...norm('norm', 'output_norm'),
      ...perLayer(layers, (n) => [
        norm(`layers.${n}.input_layernorm`, `blk.${n}.attn_norm`),
        rotary(linear(`layers.${n}.self_attn.q_proj`, `blk.${n}.attn_q`, queries, hidden)),
        rotary(linear(`layers.${n}.self_attn.k_proj`, `blk.${n}.attn_k`, keys, hidden)),
        linear(`layers.${n}.self_attn.v_proj`, `blk.${n}.attn_v`, keys, hidden),
        linear(`layers.${n}.self_attn.o_proj`, `blk.${n}.attn_output`, hidden, queries),
        ...headNorms.map((name) =>
          norm(`layers.${n}.self_attn.${name}`, `blk.${n}.attn_${name}`, headSize),
        ),
        ...norms.map(([from, to]) => norm(`layers.${n}.${from}`, `blk.${n}.${to}`)),
        decoder.feedForward?.(n, sizes) ?? [
          ...linear(`layers.${n}.mlp.gate_proj`, `blk.${n}.ffn_gate`, inner, hidden),
          ...linear(`layers.${n}.mlp.up_proj`, `blk.${n}.ffn_up`, inner, hidden),
          ...linear(`layers.${n}.mlp.down_proj`, `blk.${n}.ffn_down`, hidden, inner),
        ],
      ]),
    ],
  };
}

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
  unsupported,
  weightAndBias,
} from './family';
import { ownCode, unusedKeys } from './notes';
import { type RopeOptions, type RopeScaling, describeRope } from './rope';

const configSchema = sizesSchema.extend({
  num_key_value_heads: dimension.nullish(),
  head_dim: dimension.multipleOf(2).nullish(),
  max_position_embeddings: contextLength,
  rms_norm_eps: z.number().positive().default(1e-6),
  tie_word_embeddings: z.boolean().default(false),
  is_causal: z.boolean().nullish(),
  per_layer_config: z.record(z.string(), z.unknown()).nullish(),
});

export const siluSchema = z.object({ hidden_act: z.enum(['silu', 'swish']).optional() });
const biasesSchema = z.object({
  attention_bias: z.boolean().default(false),
  mlp_bias: z.boolean().default(false),
});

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
  kvHeads: number;
  headSize: number;
}

/** How a family differs from the plainest decoder: RMS norms, rotary attention and a gated MLP. */
export interface Decoder extends RopeOptions {
  ropeScalings: RopeScaling[];
  /** Whether llama.cpp takes for granted that the heads add up to `hidden_size`. */
  headsFillHidden?: boolean;
  /** llama.cpp's Llama rotates neighbouring rows of Q and K, where transformers rotates halves. */
  interleaved?: boolean;
  /** Whether a projection, such as `layers.0.mlp.up_proj`, has a bias. */
  biased?: (name: string) => boolean;
  /** Norms of Q and K: of each head, or of all heads jointly. */
  headNorms?: boolean | 'joint';
  /** False where a layer has no `input_layernorm`. */
  inputNorm?: false;
  /** A layer's other norms: llama.cpp's name for each, by the checkpoint's. */
  norms?: Record<string, string>;
  finalNorm?: [from: string, to: string];
  /** What the model adds to every norm's stored weight. */
  normOffset?: number;
  /** A sliding window that llama.cpp ignores. The context is capped at it, so results still match. */
  ignoredWindow?: number | null;
  /** Keys that other families or engines honour, and this one does not. They get a note. */
  unusedKeys?: string[];
  /** In place of the four projections and the head norms. */
  attention?: (layer: number, sizes: Sizes) => TensorRule[];
  /** In place of the gated MLP. */
  feedForward?: (layer: number, sizes: Sizes) => TensorRule[];
  settings?: (sizes: Sizes) => Metadata;
}

/** A config over the values that its transformers class assumes, which saving may leave out. */
export function withDefaults(defaults: object, json: unknown): Record<string, unknown> {
  return { ...defaults, ...(json as object) };
}

/** `Decoder.biased`, for a family that has Llama's `attention_bias` and `mlp_bias`. */
export function configuredBiases(json: unknown, files: ModelFiles): Decoder['biased'] {
  const config = parseConfig(biasesSchema, json, files);
  return (name) => (name.includes('.mlp.') ? config.mlp_bias : config.attention_bias);
}

/** A gated MLP that keeps its gate's rows and then its up's in one matrix, as llama.cpp does too. */
export function fusedFeedForward(layer: number, { hidden, inner }: Sizes): TensorRule[] {
  const [from, to] = [`layers.${layer}.mlp`, `blk.${layer}`];
  return [
    ...weightAndBias(`${from}.gate_up_proj`, `${to}.ffn_up`, [2 * inner, hidden]),
    ...weightAndBias(`${from}.down_proj`, `${to}.ffn_down`, [hidden, inner]),
  ];
}

export function describeDecoder(json: unknown, files: ModelFiles, decoder: Decoder): Architecture {
  const config = parseConfig(configSchema, json, files);
  const sizes = sizesOf(config, files, decoder);
  const { layers, hidden, inner, heads, kvHeads, headSize } = sizes;
  const rope = describeRope(json, headSize, decoder.ropeScalings, files, decoder);
  const positions = config.max_position_embeddings;
  const context = Math.min(positions, decoder.ignoredWindow ?? positions);
  const windowNote =
    `The context ends at the sliding window of ${context} tokens, and not at ${positions}: ` +
    'llama.cpp applies no window to this architecture.';
  const isSet = (key: string): boolean => Boolean((json as Record<string, unknown>)[key]);

  return {
    contextLength: context,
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
      ...normsAndLayers(sizes, decoder),
    ],
    notes: [
      ...(context < positions ? [windowNote] : []),
      ...(rope.notes ?? []),
      ...unusedKeys(decoder.unusedKeys?.filter(isSet) ?? []),
      ...ownCode(json),
    ],
  };
}

function sizesOf(config: z.infer<typeof configSchema>, files: ModelFiles, decoder: Decoder): Sizes {
  if (config.is_causal === false) {
    throw unsupported(files, 'attention in both directions (is_causal)', 'causal attention');
  }
  if (Object.keys(config.per_layer_config ?? {}).length > 0) {
    throw unsupported(files, 'a per_layer_config', 'the same settings in every layer');
  }
  const { hidden_size: hidden, intermediate_size: inner, num_attention_heads: heads } = config;
  const kvHeads = config.num_key_value_heads ?? heads;
  const headSize = config.head_dim ?? hidden / heads;
  requireMultiple(files, ['num_attention_heads', heads], ['num_key_value_heads', kvHeads]);
  if (!config.head_dim) {
    requireMultiple(files, ['hidden_size', hidden], ['twice num_attention_heads,', 2 * heads]);
  }
  if (decoder.headsFillHidden && heads * headSize !== hidden) {
    throw unsupported(files, `a head_dim of ${headSize}`, 'heads that add up to hidden_size');
  }
  return { layers: config.num_hidden_layers, hidden, inner, heads, kvHeads, headSize };
}

function normsAndLayers(sizes: Sizes, decoder: Decoder): TensorRule[] {
  const { layers, hidden, inner, heads, kvHeads, headSize } = sizes;
  const [queries, keys] = [heads * headSize, kvHeads * headSize];
  const linear = (from: string, to: string, rows: number, columns: number): TensorRule[] =>
    weightAndBias(from, to, [rows, columns], decoder.biased?.(from) ? rows : undefined);
  const norm = (from: string, to: string, length = hidden): TensorRule[] =>
    weightAndBias(from, to, [length]).map((rule) => ({ ...rule, add: decoder.normOffset }));
  const rotary = (rules: TensorRule[]): TensorRule[] =>
    decoder.interleaved
      ? rules.map((rule) => ({ ...rule, rearrange: { kind: 'interleave', headSize } }))
      : rules;
  const norms = Object.entries(decoder.norms ?? { post_attention_layernorm: 'ffn_norm' });
  const [q_norm, k_norm] = decoder.headNorms === 'joint' ? [queries, keys] : [headSize, headSize];
  const headNorms = decoder.headNorms ? Object.entries({ q_norm, k_norm }) : [];

  return [
    ...norm(...(decoder.finalNorm ?? ['norm', 'output_norm'])),
    ...perLayer(layers, (n) => [
      decoder.inputNorm === false ? [] : norm(`layers.${n}.input_layernorm`, `blk.${n}.attn_norm`),
      decoder.attention?.(n, sizes) ?? [
        ...rotary(linear(`layers.${n}.self_attn.q_proj`, `blk.${n}.attn_q`, queries, hidden)),
        ...rotary(linear(`layers.${n}.self_attn.k_proj`, `blk.${n}.attn_k`, keys, hidden)),
        ...linear(`layers.${n}.self_attn.v_proj`, `blk.${n}.attn_v`, keys, hidden),
        ...linear(`layers.${n}.self_attn.o_proj`, `blk.${n}.attn_output`, hidden, queries),
        ...headNorms.flatMap(([name, length]) =>
          norm(`layers.${n}.self_attn.${name}`, `blk.${n}.attn_${name}`, length),
        ),
      ],
      ...norms.map(([from, to]) => norm(`layers.${n}.${from}`, `blk.${n}.${to}`)),
      decoder.feedForward?.(n, sizes) ?? [
        ...linear(`layers.${n}.mlp.gate_proj`, `blk.${n}.ffn_gate`, inner, hidden),
        ...linear(`layers.${n}.mlp.up_proj`, `blk.${n}.ffn_up`, inner, hidden),
        ...linear(`layers.${n}.mlp.down_proj`, `blk.${n}.ffn_down`, hidden, inner),
      ],
    ]),
  ];
}

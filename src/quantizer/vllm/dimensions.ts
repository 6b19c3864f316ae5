/** A model's sizes, from a config in any of the spellings that architectures use. */
import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import { isMapping } from '../../platform/input/problems';
import { sum } from '../../platform/units';
import { contextLength, dimension, layerCount, parseConfig } from '../families/family';
import type { ModelFacts } from '../model';

type Config = Record<string, unknown>;

const CACHE_VALUE_BYTES = 2;
/** What vLLM assumes of a config that states none. */
const DEFAULT_CONTEXT = 2048;

const TEXT_CONFIGS = ['thinker_config', 'text_config', 'llm_config', 'language_config'];
const SPELLINGS = {
  vocab_size: ['padded_vocab_size'],
  hidden_size: ['n_embd', 'n_embed', 'd_model'],
  intermediate_size: ['n_inner', 'ffn_dim', 'ffn_hidden_size'],
  num_hidden_layers: ['n_layer', 'n_layers', 'num_layers'],
  num_attention_heads: ['n_head', 'n_heads', 'num_heads'],
  num_key_value_heads: [
    'num_kv_heads',
    'n_head_kv',
    'multi_query_group_num',
    'num_attention_groups',
  ],
  head_dim: ['attention_head_dim', 'kv_channels'],
};
const CONTEXT_KEYS = [
  ...['max_position_embeddings', 'n_positions', 'max_seq_len', 'seq_length'],
  ...['max_target_positions', 'max_sequence_length', 'max_seq_length', 'seq_len'],
];

const LLAMA = {
  vocab_size: 32_000,
  hidden_size: 4096,
  num_hidden_layers: 32,
  num_attention_heads: 32,
};
const GEMMA = { head_dim: 256, max_position_embeddings: 8192, vocab_size: 256_000 };
const GEMMA_2 = {
  ...GEMMA,
  hidden_size: 2304,
  num_hidden_layers: 26,
  num_attention_heads: 8,
  num_key_value_heads: 4,
  sliding_window: 4096,
  sliding_window_pattern: 2,
};
const QWEN = {
  ...LLAMA,
  vocab_size: 151_936,
  max_position_embeddings: 32_768,
  use_sliding_window: false,
};
/** transformers long left its defaults out of a nested config, and never wrote some patterns. */
const DEFAULTS = new Map<unknown, Config>([
  ['llama', LLAMA],
  ['mistral', { ...LLAMA, num_key_value_heads: 8, max_position_embeddings: 131_072 }],
  ['qwen2', QWEN],
  ['gemma', { ...GEMMA, hidden_size: 3072, num_hidden_layers: 28, num_attention_heads: 16 }],
  ['gemma2', GEMMA_2],
  [
    'gemma3_text',
    {
      ...GEMMA_2,
      vocab_size: 262_208,
      max_position_embeddings: 131_072,
      sliding_window_pattern: 6,
    },
  ],
]);

/** An estimate of memory is no reason to refuse a model, so a size in an odd form counts as absent. */
const size = dimension.optional().catch(undefined);
const indices = z.array(z.int()).optional().catch(undefined);
const kinds = z.array(z.string()).optional().catch(undefined);
const schema = z.object({
  vocab_size: dimension,
  hidden_size: dimension,
  num_hidden_layers: layerCount,
  intermediate_size: size,
  num_attention_heads: size,
  num_key_value_heads: size,
  head_dim: size,
  global_head_dim: size,
  num_global_key_value_heads: size,
  num_kv_shared_layers: size,
  kv_lora_rank: size,
  qk_rope_head_dim: size,
  sliding_window: size,
  sliding_window_pattern: size,
  max_window_layers: z.int().optional().catch(undefined),
  layer_types: kinds,
  full_attention_interval: size,
  attn_layer_period: size,
  attn_layer_offset: z.int().catch(0),
  attn_layer_indices: indices,
  full_attn_idxs: indices,
});
type Sizes = z.infer<typeof schema>;

export type Dimensions = Pick<
  ModelFacts,
  | 'context_length'
  | 'cache_bytes_per_token'
  | 'sliding_window'
  | 'vocabulary_size'
  | 'embedding_size'
  | 'feed_forward_size'
  | 'attention_heads'
> & { layers: number };

/** The config of the language model, which a multimodal model nests. */
export function textConfigOf(config: Config): Config {
  return TEXT_CONFIGS.reduce((outer, key) => (isMapping(outer[key]) ? outer[key] : outer), config);
}

export function dimensionsOf(config: Config, files: ModelFiles): Dimensions {
  const text = inUsualSpelling(textConfigOf(config));
  const sizes = parseConfig(schema, text, files);
  const layers = Array.from({ length: sizes.num_hidden_layers }, (_, layer) => {
    const attention = attentionOf(layer, sizes, text);
    return { attention, bytes: attention === 'none' ? 0 : cacheBytes(attention, sizes) };
  });
  const bytesOf = (some: typeof layers): number => sum(some.map(({ bytes }) => bytes));
  const sliding = bytesOf(layers.filter(({ attention }) => attention === 'sliding'));
  const tokens = sizes.sliding_window;
  return {
    layers: layers.length,
    context_length: contextOf(text),
    cache_bytes_per_token: bytesOf(layers),
    ...(tokens && sliding > 0 && { sliding_window: { tokens, cache_bytes_per_token: sliding } }),
    vocabulary_size: sizes.vocab_size,
    embedding_size: sizes.hidden_size,
    feed_forward_size: sizes.intermediate_size,
    attention_heads: sizes.num_attention_heads,
  };
}

function inUsualSpelling(given: Config): Config {
  const text = { ...DEFAULTS.get(given.model_type), ...given };
  for (const [key, others] of Object.entries(SPELLINGS)) {
    text[key] ??= others.map((other) => text[other]).find((value) => value);
  }
  if (text.multi_query === true && !text.new_decoder_architecture) text.num_key_value_heads = 1;
  if (isMapping(text.attn_config)) text.num_key_value_heads ??= text.attn_config.kv_n_heads;
  const pattern = text.hybrid_override_pattern;
  text.layer_types ??=
    typeof pattern === 'string'
      ? [...pattern].map((letter) => (letter === '*' ? 'attention' : 'other'))
      : text.layers_block_type;
  if (Array.isArray(text.layer_types)) text.num_hidden_layers ??= text.layer_types.length;
  return text;
}

/** `none` is for a layer with a state of fixed size, or one that uses another layer's cache. */
function attentionOf(layer: number, sizes: Sizes, text: Config): 'full' | 'sliding' | 'none' {
  if (layer >= sizes.num_hidden_layers - (sizes.num_kv_shared_layers ?? 0)) return 'none';
  if (/^(falcon_)?mamba2?$/.test(String(text.model_type))) return 'none';
  const kind = sizes.layer_types?.[layer];
  if (kind !== undefined) {
    if (kind.startsWith('sliding')) return 'sliding';
    return /^(linear|mamba|conv|recurrent|mlp|moe|other)/.test(kind) ? 'none' : 'full';
  }
  const { full_attention_interval: interval, attn_layer_period: period } = sizes;
  const listed = sizes.attn_layer_indices ?? sizes.full_attn_idxs;
  if (listed) return listed.includes(layer) ? 'full' : 'none';
  if (interval) return (layer + 1) % interval === 0 ? 'full' : 'none';
  if (period) return layer % period === sizes.attn_layer_offset ? 'full' : 'none';
  if (!sizes.sliding_window || text.use_sliding_window === false) return 'full';
  if (layer < (sizes.max_window_layers ?? 0)) return 'full';
  return (layer + 1) % (sizes.sliding_window_pattern ?? Infinity) === 0 ? 'full' : 'sliding';
}

function cacheBytes(attention: 'full' | 'sliding', sizes: Sizes): number {
  const { kv_lora_rank, qk_rope_head_dim = 0, num_attention_heads = 1, hidden_size } = sizes;
  // Latent attention keeps one compressed vector for all heads.
  if (kv_lora_rank) return (kv_lora_rank + qk_rope_head_dim) * CACHE_VALUE_BYTES;
  const own: Partial<Sizes> = attention === 'full' ? sizes : {};
  const heads = own.num_global_key_value_heads ?? sizes.num_key_value_heads ?? num_attention_heads;
  const width = own.global_head_dim ?? sizes.head_dim ?? hidden_size / num_attention_heads;
  return 2 * heads * Math.ceil(width) * CACHE_VALUE_BYTES;
}

/** Never more than vLLM derives, since it refuses to start with a longer context. */
function contextOf(text: Config): number {
  const stated = (key: string): number[] => [contextLength.safeParse(text[key]).data ?? []].flat();
  const lengths = CONTEXT_KEYS.flatMap(stated);
  return stated('model_max_length')[0] ?? (lengths.length ? Math.min(...lengths) : DEFAULT_CONTEXT);
}

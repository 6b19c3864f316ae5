/** What llama.cpp keeps in memory for a conversation, from a GGUF file's metadata. */
import { sum } from '../platform/units';
import type { ModelFacts } from './model';

/** Reads a key, given without its `<architecture>.`. A list has a number for each layer. */
export type ReadSetting = (key: string) => number | number[] | undefined;

const CACHE_VALUE_BYTES = 2;
const STATE_VALUE_BYTES = 4;

interface Window {
  /** One of every so many layers sees the whole context: the last, unless `fullFirst`. */
  period: number;
  fullFirst?: boolean;
  tokens?: number;
}

/**
 * What llama.cpp assumes where a file gives no pattern. In other architectures, such as Phi-3, it
 * ignores a window that comes without one.
 */
const WINDOWS = new Map<string, Window>([
  ['afmoe', { period: 4 }],
  ['cohere2', { period: 4 }],
  ['cohere2moe', { period: 4, fullFirst: true }],
  ['exaone-moe', { period: 4 }],
  ['exaone4', { period: 4 }],
  ['gemma2', { period: 2, tokens: 4096 }],
  ['gemma3', { period: 6 }],
  ['gemma3n', { period: 5 }],
  ['gpt-oss', { period: 2 }],
  ['laguna', { period: 4, fullFirst: true }],
  ['lfm2', { period: Infinity }],
  ['llama4', { period: 4, tokens: 8192 }],
  ['mellum', { period: 4 }],
  ['muse-glimmer', { period: 4 }],
  ['olmo2', { period: 4 }],
  ['plamo3', { period: 8 }],
  ['smallthinker', { period: 4, fullFirst: true }],
]);

/** Where a file does not say, every fourth layer of these has attention. */
const LINEAR_ATTENTION = ['qwen3next', 'qwen35', 'qwen35moe'];

export function describeCache(
  family: string,
  read: ReadSetting,
): Pick<ModelFacts, 'cache_bytes_per_token' | 'sliding_window' | 'state_bytes'> {
  const model = new Layers(family, read);
  const layers = Array.from({ length: model.count }, (_, layer) => layer);
  const cacheOf = (some: number[]): number =>
    CACHE_VALUE_BYTES * sum(some.map((layer) => model.cacheValues(layer)));
  const sliding = cacheOf(layers.filter((layer) => model.slides(layer)));
  const state = STATE_VALUE_BYTES * sum(layers.map((layer) => model.stateValues(layer)));
  return {
    cache_bytes_per_token: cacheOf(layers),
    sliding_window: sliding ? { tokens: model.window, cache_bytes_per_token: sliding } : undefined,
    state_bytes: state || undefined,
  };
}

class Layers {
  /** Without the layers for multi-token prediction, which are not run. */
  readonly count: number;
  readonly window: number;
  private readonly usualWindow?: Window;
  private readonly settings = new Map<string, ReturnType<ReadSetting>>();

  constructor(
    private readonly family: string,
    private readonly read: ReadSetting,
  ) {
    this.count = Math.max(0, this.size('block_count') - this.size('nextn_predict_layers'));
    // Of the EXAONE 4 models, only the one with 64 layers slides.
    this.usualWindow = family === 'exaone4' && this.count !== 64 ? undefined : WINDOWS.get(family);
    this.window = this.at('attention.sliding_window') ?? this.usualWindow?.tokens ?? 0;
  }

  slides(layer: number): boolean {
    if (this.window === 0) return false;
    const pattern = this.setting('attention.sliding_window_pattern');
    if (Array.isArray(pattern)) return Boolean(pattern[layer]);
    const period = pattern ?? this.usualWindow?.period ?? 1;
    return period === 0 || layer % period !== (this.usualWindow?.fullFirst ? 0 : period - 1);
  }

  /** For each token. */
  cacheValues(layer: number): number {
    const isEncoder = this.at('attention.causal') === 0;
    const isShared = layer >= this.count - this.size('attention.shared_kv_layers');
    if (isEncoder || isShared || this.isRecurrent(layer)) return 0;
    const heads = this.size('attention.head_count', layer);
    const length = (part: string): number =>
      (this.slides(layer) ? this.at(`attention.${part}_length_swa`) : undefined) ??
      this.at(`attention.${part}_length`, layer) ??
      (heads && Math.floor(this.size('embedding_length') / heads));
    // Latent attention reads its values out of the keys.
    const isLatent = this.size('attention.key_length_mla') > 0;
    return this.kvHeads(layer) * (length('key') + (isLatent ? 0 : length('value')));
  }

  /** For a whole conversation: a convolution's last inputs, and the recurrence's own state. */
  stateValues(layer: number): number {
    // Each layer of Falcon-H1 has both kinds. Nemotron-H has layers that are an MLP alone.
    if (this.family !== 'falcon-h1' && !this.isRecurrent(layer)) return 0;
    if (this.family.startsWith('nemotron_h') && this.size('feed_forward_length', layer)) return 0;
    const width = this.size('embedding_length');
    const rwkvHead = this.size('wkv.head_size');
    if (rwkvHead) return width * ((this.at('token_shift_count') ?? 2) + rwkvHead);
    const shortConvolution = this.size('shortconv.l_cache');
    if (shortConvolution) return width * (shortConvolution - 1);
    const remembered = Math.max(0, this.size('ssm.conv_kernel') - 1);
    const kdaHead = this.size('kda.head_dim');
    if (kdaHead) return this.size('attention.head_count') * kdaHead * (3 * remembered + kdaHead);
    const [inner, state] = [this.size('ssm.inner_size'), this.size('ssm.state_size')];
    return remembered * (inner + 2 * this.size('ssm.group_count') * state) + inner * state;
  }

  private isRecurrent(layer: number): boolean {
    const listed = this.at('attention.recurrent_layers', layer);
    if (listed !== undefined) return listed > 0;
    const interval =
      this.at('full_attention_interval') ?? (LINEAR_ATTENTION.includes(this.family) ? 4 : 0);
    if (interval) return (layer + 1) % interval !== 0;
    return this.kvHeads(layer) === 0 || this.size('wkv.head_size') > 0;
  }

  private kvHeads(layer: number): number {
    return this.at('attention.head_count_kv', layer) ?? this.size('attention.head_count', layer);
  }

  private size(key: string, layer = 0): number {
    return this.at(key, layer) ?? 0;
  }

  private at(key: string, layer = 0): number | undefined {
    const value = this.setting(key);
    return Array.isArray(value) ? value[layer] : value;
  }

  private setting(key: string): ReturnType<ReadSetting> {
    if (!this.settings.has(key)) this.settings.set(key, this.read(key));
    return this.settings.get(key);
  }
}

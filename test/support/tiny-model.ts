import fs from 'node:fs';
import path from 'node:path';

export interface Tensor {
  shape: number[];
  values: Float32Array;
  /** For FP8, `values` are the bytes. */
  dtype?: 'F32' | 'BF16' | 'F8_E4M3';
}
export type Tensors = Record<string, Tensor>;

export interface TinyLlamaOptions {
  /** Another seed gives other weights. */
  seed?: number;
  /** Laid over config.json. The tensors' shapes follow it. */
  config?: Record<string, unknown>;
  tokenizer?: 'gpt2' | 'llama3' | 'qwen2' | 'tekken' | 'sentencepiece' | 'metaspace' | 'gemma';
  /** The special tokens. The first begins a text, and the third ends one. */
  markers?: string[];
  /** More tokens for the vocabulary, each merged from left to right. */
  words?: string[];
  /** Null for a base model, which has none. */
  chatTemplate?: string | null;
  shards?: number;
  /** Changes the tensors before they are saved. */
  edit?: (tensors: Tensors) => void;
}

export const CHATML =
  "{% for message in messages %}{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}{% endfor %}" +
  "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}";

const MARKERS = ['<|endoftext|>', '<|im_start|>', '<|im_end|>'];
const WORDS = (
  'the and you that was for are with his they this have from one had what all were when your can ' +
  'said there each which she how their will other about out many then some her would make like ' +
  'time look more day good horse field morning water friend story little walk home 12 123 2024'
).split(' ');
const LLAMA_3_SPLIT = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
const SPLITS = {
  llama3: LLAMA_3_SPLIT,
  qwen2: String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
  tekken: String.raw`[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
};

/**
 * Saves a random Llama of about 300 kB, as transformers would. It reads any text, but says only
 * lower-case words and never ends a reply by itself. Returns the folder.
 */
export function writeTinyLlama(folder: string, options: TinyLlamaOptions = {}): string {
  const { seed = 1, shards = 1, chatTemplate = CHATML, markers = MARKERS } = options;
  const { tokens, definition } = buildTokenizer(
    options.tokenizer ?? 'gpt2',
    markers,
    options.words ?? [],
  );
  const config = {
    architectures: ['LlamaForCausalLM'],
    model_type: 'llama',
    vocab_size: tokens.length,
    hidden_size: 64,
    intermediate_size: 128,
    num_hidden_layers: 2,
    num_attention_heads: 2,
    num_key_value_heads: 1,
    head_dim: 32,
    max_position_embeddings: 2048,
    rms_norm_eps: 1e-5,
    rope_theta: 10_000,
    attention_bias: false,
    tie_word_embeddings: false,
    bos_token_id: 0,
    eos_token_id: 2,
    ...options.config,
  };
  const { hidden_size: hidden, intermediate_size: inner, vocab_size: vocabulary } = config;
  const queries = config.num_attention_heads * config.head_dim;
  const keys = config.num_key_value_heads * config.head_dim;

  const noise = seededNoise(seed);
  const tensors: Tensors = {};
  const add = (name: string, shape: number[], value: (row: number, column: number) => number) => {
    const [rows, columns = 1] = shape;
    const values = new Float32Array(rows * columns);
    for (let at = 0; at < values.length; at++)
      values[at] = value(Math.floor(at / columns), at % columns);
    tensors[name] = { shape, values, dtype: 'BF16' };
  };
  const norm = (name: string) => add(`${name}.weight`, [hidden], () => 1 + 0.1 * noise());
  // Channel 0 carries a constant that no layer writes to. The head uses it to silence tokens.
  const linear = (name: string, rows: number, columns: number) => {
    const spared = (row: number) => row === 0 && /o_proj|down_proj/.test(name);
    add(`${name}.weight`, [rows, columns], (row) => (spared(row) ? 0 : noise() / 4));
    if (config.attention_bias && name.includes('self_attn')) {
      add(`${name}.bias`, [rows], (row) => (spared(row) ? 0 : noise()));
    }
  };

  add('model.embed_tokens.weight', [vocabulary, hidden], (_, column) => (column ? noise() : 2));
  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    const prefix = `model.layers.${layer}`;
    norm(`${prefix}.input_layernorm`);
    linear(`${prefix}.self_attn.q_proj`, queries, hidden);
    linear(`${prefix}.self_attn.k_proj`, keys, hidden);
    linear(`${prefix}.self_attn.v_proj`, keys, hidden);
    linear(`${prefix}.self_attn.o_proj`, hidden, queries);
    norm(`${prefix}.post_attention_layernorm`);
    linear(`${prefix}.mlp.gate_proj`, inner, hidden);
    linear(`${prefix}.mlp.up_proj`, inner, hidden);
    linear(`${prefix}.mlp.down_proj`, hidden, inner);
  }
  norm('model.norm');
  if (!config.tie_word_embeddings) {
    add('lm_head.weight', [vocabulary, hidden], (row, column) => {
      const spoken = /^[Ġ▁][a-z]+$/.test(tokens[row] ?? '');
      if (column === 0) return spoken ? 0 : -100;
      return spoken ? noise() / 4 : 0;
    });
  }
  options.edit?.(tensors);

  fs.mkdirSync(folder, { recursive: true });
  const save = (name: string, json: unknown) =>
    fs.writeFileSync(path.join(folder, name), JSON.stringify(json));
  save('config.json', config);
  save('tokenizer.json', definition);
  save('tokenizer_config.json', {
    tokenizer_class: 'PreTrainedTokenizerFast',
    bos_token: markers[0],
    eos_token: markers[2],
    chat_template: chatTemplate ?? undefined,
  });
  const weightMap: Record<string, string> = {};
  for (let shard = 0; shard < shards; shard++) {
    const file = shards === 1 ? 'model.safetensors' : `model-${shard + 1}-of-${shards}.safetensors`;
    const held = Object.entries(tensors).filter((_, at) => at % shards === shard);
    for (const [name] of held) weightMap[name] = file;
    fs.writeFileSync(path.join(folder, file), encodeSafetensors(Object.fromEntries(held)));
  }
  if (shards > 1) save('model.safetensors.index.json', { metadata: {}, weight_map: weightMap });
  return folder;
}

export function encodeSafetensors(tensors: Tensors): Buffer {
  const header: Record<string, unknown> = { __metadata__: { format: 'pt' } };
  let offset = 0;
  const data = Object.entries(tensors).map(([name, { shape, values, dtype = 'F32' }]) => {
    const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
    const floats = dtype === 'F32' ? bits : new Uint16Array(bits.map((value) => value >>> 16));
    const stored = dtype === 'F8_E4M3' ? Uint8Array.from(values) : floats;
    header[name] = { dtype, shape, data_offsets: [offset, (offset += stored.byteLength)] };
    return Buffer.from(stored.buffer, stored.byteOffset, stored.byteLength);
  });
  return Buffer.concat([encodeSafetensorsHeader(header), ...data]);
}

export function encodeSafetensorsHeader(header: unknown): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(json.length));
  return Buffer.concat([length, json]);
}

/** Uniform between -1 and 1, from integer arithmetic, so that every machine gets the same. */
export function seededNoise(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state / 2 ** 31;
  };
}

function buildTokenizer(
  kind: NonNullable<TinyLlamaOptions['tokenizer']>,
  markers: string[],
  words: string[],
) {
  const bytes = Array.from({ length: 256 }, (_, byte) => byte);
  const sentencePiece = ['sentencepiece', 'metaspace', 'gemma'].includes(kind);
  const space = sentencePiece ? '▁' : 'Ġ';
  let hidden = 0;
  const alphabet = sentencePiece
    ? [
        ...bytes.map((byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`),
        ...'▁abcdefghijklmnopqrstuvwxyz0123456789',
      ]
    : bytes.map((byte) => {
        const visible = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
        return String.fromCharCode(visible ? byte : 256 + hidden++);
      });

  const tokens = [...markers, ...alphabet];
  // Gemma 2 has a tab in the place of its byte.
  if (kind === 'gemma') tokens[tokens.indexOf('<0x09>')] = '\t';
  const merges: string[][] = [];
  for (const word of [...WORDS.map((text) => (/\d/.test(text) ? text : space + text)), ...words]) {
    for (let length = 2; length <= word.length; length++) {
      if (tokens.includes(word.slice(0, length))) continue;
      tokens.push(word.slice(0, length));
      merges.push([word.slice(0, length - 1), word[length - 1]]);
    }
  }

  const byteLevel = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true };
  const sequence = (id: string) => ({ Sequence: { id, type_id: 0 } });
  const withBos = {
    type: 'TemplateProcessing',
    single: [{ SpecialToken: { id: markers[0], type_id: 0 } }, sequence('A')],
    pair: [sequence('A'), sequence('B')],
    special_tokens: { [markers[0]]: { id: markers[0], ids: [0], tokens: [markers[0]] } },
  };
  const splitting = (Regex: string) => ({
    pre_tokenizer: {
      type: 'Sequence',
      pretokenizers: [
        { type: 'Split', pattern: { Regex }, behavior: 'Isolated', invert: false },
        { ...byteLevel, use_regex: false },
      ],
    },
    decoder: byteLevel,
  });
  const steps = {
    gpt2: { pre_tokenizer: { ...byteLevel, use_regex: true }, decoder: byteLevel },
    llama3: { ...splitting(SPLITS.llama3), post_processor: withBos },
    tekken: { ...splitting(SPLITS.tekken), post_processor: withBos },
    qwen2: { ...splitting(SPLITS.qwen2), normalizer: { type: 'NFC' } },
    metaspace: {
      pre_tokenizer: { type: 'Metaspace', replacement: '▁', prepend_scheme: 'first', split: false },
      post_processor: withBos,
    },
    gemma: {
      normalizer: { type: 'Replace', pattern: { String: ' ' }, content: '▁' },
      pre_tokenizer: {
        type: 'Split',
        pattern: { String: ' ' },
        behavior: 'MergedWithPrevious',
        invert: false,
      },
      post_processor: withBos,
    },
    sentencepiece: {
      normalizer: {
        type: 'Sequence',
        normalizers: [
          { type: 'Prepend', prepend: '▁' },
          { type: 'Replace', pattern: { String: ' ' }, content: '▁' },
        ],
      },
      post_processor: withBos,
    },
  }[kind];
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false };
  // Gemma lists its runs of spaces among the added tokens as well.
  const runs = tokens.flatMap((content, id) =>
    /^▁▁+$/.test(content) ? [{ id, content, special: false, ...flags }] : [],
  );
  const definition = {
    version: '1.0',
    added_tokens: markers
      .map((content, id) => ({ id, content, special: true, ...flags }))
      .concat(runs),
    ...steps,
    model: {
      type: 'BPE',
      byte_fallback: sentencePiece,
      ignore_merges: kind === 'llama3' || kind === 'tekken',
      vocab: Object.fromEntries(tokens.map((token, id) => [token, id])),
      merges,
    },
  };
  return { tokens, definition };
}

import { quote } from '../../platform/hub/contents';
import { Refusal } from '../../platform/refusal';
import { describeCache } from '../cache';
import { type AddedToken, type ModelFacts, MAX_CHAT_TEMPLATE_LENGTH } from '../model';
import { addedTokenFacts } from '../tokenizer/added-tokens';
import { TOKEN_TYPES } from '../tokenizer/vocabulary';
import { List, type Value, damaged } from './cursor';
import type { GgufHeader, GgufTensor } from './header';
import { FILE_TYPES, GGML_TYPES } from './types';

const MAX_LAYERS = 1024;
const MAX_TOKEN_LENGTH = 1000;
const ATTENTION_SIZES = ['head_count', 'head_count_kv', 'key_length', 'value_length'];
/** The architectures of files that only serve beside a model, and what each is. */
const SIDE_ARCHITECTURES: [RegExp, string][] = [
  [/^clip$/, 'mmproj'],
  [/^controlvector$/, 'control vector'],
  [/^(eagle3|dflash|dspark|gemma4.assistant)$/, 'draft model'],
];
/** Where a file does not say, llama.cpp adds a BOS token for these tokenizers and pre-tokenizers. */
const ADDING_BOS = ['llama', 'bert', 'llama3', 'llama-v3', 'llama-bpe', 'falcon3', 'tekken'];

/** What a ready file's header says of its model. Whether the engine loads it is checked later. */
export function describeHeader(
  { metadata }: GgufHeader,
  tensors: GgufTensor[],
  where: string,
): Omit<ModelFacts, 'source_bytes' | 'artifact_bytes'> {
  const get = (key: string): Value | undefined => metadata.get(key)?.value;
  const unusable = (key: string): never => damaged(where, `has no usable ${key}`);
  const text = (key: string, value: Value | undefined, limit: number): string | null =>
    value === undefined || (typeof value === 'string' && value.length <= limit)
      ? value || null
      : unusable(`${key} (text of up to ${limit} characters)`);

  const kind = kindOf(get, tensors);
  const family = get('general.architecture');
  if (kind !== 'model') {
    throw new Refusal(
      `${where} is not a model, but a GGUF file of the kind ${quote(kind)}. ` +
        (kind === 'adapter'
          ? "Submit the adapter as PEFT saved it, or name a merged model's file in model_file."
          : "Name the model's file in model_file."),
    );
  }
  if (typeof family !== 'string' || !/^[\w.-]{1,64}$/.test(family)) {
    return unusable('general.architecture');
  }
  if (tensors.length === 0) damaged(where, 'holds no weights');

  /** Some architectures give a list, with one number for each layer. */
  const setting = (
    name: string,
    least: number,
    most: number,
    absent?: number,
    layer = 0,
  ): number => {
    const given = get(`${family}.${name}`) ?? absent;
    const value = given instanceof List ? given.at(layer) : given;
    const fits =
      typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most;
    return fits ? value : unusable(`${family}.${name}`);
  };
  const width = setting('embedding_length', 1, 2 ** 21);
  const layers = setting('block_count', 1, MAX_LAYERS);
  let widest = 0;
  for (let layer = 0; layer < layers; layer++) {
    for (const name of ATTENTION_SIZES) setting(`attention.${name}`, 0, 2 ** 21, 0, layer);
    widest = Math.max(widest, setting('feed_forward_length', 0, 2 ** 24, 0, layer));
  }

  const tokens = get('tokenizer.ggml.tokens');
  if (!(tokens instanceof List) || tokens.length === 0) return unusable('tokenizer.ggml.tokens');
  const token = (name: string): string | null => {
    const key = `tokenizer.ggml.${name}_token_id`;
    const id = get(key);
    const known = typeof id === 'number' && Number.isInteger(id) && id >= 0;
    return text(key, known ? tokens.at(id) : undefined, MAX_TOKEN_LENGTH);
  };
  const schemes = [get('tokenizer.ggml.model'), get('tokenizer.ggml.pre')];
  const addsBos = get('tokenizer.ggml.add_bos_token');
  const embeds = get(`${family}.attention.causal`) === false || !!get(`${family}.pooling_type`);
  const template = (key: string): string | null => text(key, get(key), MAX_CHAT_TEMPLATE_LENGTH);
  const chat_template = template('tokenizer.chat_template');
  const tool_template = template('tokenizer.chat_template.tool_use');
  const [bos_token, eos_token] = [token('bos'), token('eos')];
  const added = addedTokensOf(tokens, get('tokenizer.ggml.token_type'));

  return {
    family,
    purpose: embeds ? 'embedding' : 'chat',
    quantization: typeOf(get('general.file_type'), tensors),
    parameters: tensors.reduce((sum, { values }) => sum + values, 0),
    context_length: setting('context_length', 1, 2 ** 30),
    ...describeCache(family, (key) => countsIn(get(`${family}.${key}`), layers)),
    vocabulary_size: tokens.length,
    embedding_size: width,
    feed_forward_size: widest || undefined,
    tokenizer: {
      ...{ chat_template, bos_token, eos_token },
      ...(tool_template && { tool_template }),
      added_tokens: addedTokenFacts(added, [chat_template, tool_template, bos_token, eos_token]),
      adds_bos:
        typeof addsBos === 'boolean' ? addsBos : ADDING_BOS.some((name) => schemes.includes(name)),
      // GGUF has no place for a normalizer, and Qwen's tokenizers are the ones that ask for it.
      needs_nfc: schemes.includes('qwen2') || schemes.includes('qwen35'),
    },
  };
}

function kindOf(get: (key: string) => Value | undefined, tensors: GgufTensor[]): Value {
  const declared = get('general.type') ?? 'model';
  const family = get('general.architecture');
  if (declared !== 'model' || typeof family !== 'string') return declared;
  // The layers for multi-token prediction come last, and are also published without the others.
  const hasOnlyMtp =
    get(`${family}.nextn_predict_layers`) && !tensors.some(({ name }) => name.startsWith('blk.0.'));
  if (hasOnlyMtp) return 'draft model';
  return SIDE_ARCHITECTURES.find(([pattern]) => pattern.test(family))?.[1] ?? 'model';
}

/** Whatever is no count or flag reads as absent: llama.cpp may never look at that key. */
function countsIn(value: Value | undefined, layers: number): number | number[] | undefined {
  const count = (item: Value | undefined): number | undefined => {
    if (typeof item === 'boolean') return Number(item);
    return typeof item === 'number' && item === item >>> 0 ? item : undefined;
  };
  if (!(value instanceof List)) return count(value);
  const items = value.from(0);
  return Array.from({ length: layers }, () => count(items.next().value) ?? 0);
}

function addedTokensOf(tokens: List, types: Value | undefined): AddedToken[] {
  if (!(types instanceof List)) return [];
  const texts = tokens.from(0);
  return [...types.from(0)].flatMap((type, id) => {
    const text = texts.next().value;
    if (typeof text !== 'string') return [];
    if (type === TOKEN_TYPES.control) return { id, text, control: true };
    return type === TOKEN_TYPES.userDefined ? { id, text } : [];
  });
}

function typeOf(declared: Value | undefined, tensors: GgufTensor[]): string {
  const largest = tensors.reduce((a, b) => (b.values > a.values ? b : a));
  const named = typeof declared === 'number' ? FILE_TYPES[declared] : undefined;
  return named ?? GGML_TYPES[largest.type]?.[0] ?? 'unknown';
}

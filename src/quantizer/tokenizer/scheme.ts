import { quote } from '../../platform/hub/contents';
import { Refusal } from '../../platform/refusal';
import type { TokenizerFacts } from '../model';
import type { Definition, Step } from './read';

/** Which of llama.cpp's tokenizers does what tokenizer.json describes. */
export type Scheme = { needsNfc: boolean } & (
  { model: 'gpt2'; pre: string } | { model: 'llama'; spacePrefix: boolean } | { model: 'bert' }
);

const CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const LLAMA_3_SPLIT = String.raw`${CONTRACTIONS}|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
export const QWEN_2_SPLIT = LLAMA_3_SPLIT.replace('{1,3}', '');
export const QWEN_3_5_SPLIT = String.raw`${CONTRACTIONS}|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
const UPPER = String.raw`[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`;
const LOWER = String.raw`[\p{Ll}\p{Lm}\p{Lo}\p{M}]`;
const TEKKEN_SPLIT = String.raw`[^\r\n\p{L}\p{N}]?${UPPER}*${LOWER}+|[^\r\n\p{L}\p{N}]?${UPPER}+${LOWER}*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
const GPT_4O_SPLIT = String.raw`[^\r\n\p{L}\p{N}]?${UPPER}*${LOWER}+${CONTRACTIONS}?|[^\r\n\p{L}\p{N}]?${UPPER}+${LOWER}*${CONTRACTIONS}?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** Other spellings of these patterns' alternatives, which match the same. */
const SYNONYMS: [string | RegExp, string][] = [
  ["'(?i:[sdmt]|ll|ve|re)", CONTRACTIONS],
  [String.raw`|\s*[\r\n]|`, String.raw`|\s*[\r\n]+|`],
  [/\|\\s$/, String.raw`|\s+`],
];

/** llama.cpp's names for byte-level pre-tokenizers, by their steps as `summarize` spells them. */
const PRE_TOKENIZERS = new Map([
  ['ByteLevel(split)', 'gpt-2'],
  ['Digits(each) ByteLevel(split)', 'smollm'],
  [`Split(${LLAMA_3_SPLIT}) ByteLevel()`, 'llama-bpe'],
  [`Split(${QWEN_2_SPLIT}) ByteLevel()`, 'qwen2'],
  [`Split(${QWEN_3_5_SPLIT}) ByteLevel()`, 'qwen35'],
  [`Split(${TEKKEN_SPLIT}) ByteLevel()`, 'tekken'],
  [`Split(${GPT_4O_SPLIT}) ByteLevel()`, 'gpt-4o'],
]);

/** Whether SentencePiece puts a space before the text, by its steps. */
const SPACE_PREFIXES = new Map([
  ['Prepend(▁) Replace( ,▁)', true],
  ['Metaspace(prefix)', true],
  ['Replace( ,▁)', false],
  // Gemma's split at spaces does nothing, since they have all been replaced.
  ['Replace( ,▁) Split( )', false],
  ['Metaspace()', false],
]);

/** Decides by what the tokenizer does, not by a hash of known models: fine-tunes add tokens. */
export function chooseScheme(definition: Definition, label: string): Scheme {
  const { model } = definition;
  const refuse = (problem: string): never => {
    throw new Refusal(
      `The tokenizer of ${label} ${problem}, which Paddock cannot match in llama.cpp. Use a model ` +
        "with a supported family's usual tokenizer, a repository of GGUF files, or vLLM.",
    );
  };
  const allNormalizers = stepsOf(definition.normalizer).map(summarize);
  const needsNfc = allNormalizers.includes('NFC');
  const normalizers = allNormalizers.filter((name) => name !== 'NFC').join(' ');
  const splitters = stepsOf(definition.pre_tokenizer).map(summarize).join(' ');
  const refuseSteps = (): never =>
    refuse(`has the steps ${quote(`${normalizers} ${splitters}`.trim())}`);

  const type = model.type ?? (model.merges ? 'BPE' : model.unk_token ? 'WordPiece' : 'Unigram');
  if (type === 'WordPiece' && (model.continuing_subword_prefix ?? '##') === '##') {
    if (normalizers === 'BertNormalizer()') refuse('keeps capitals or accents');
    if (normalizers !== 'BertNormalizer(uncased)' || splitters !== 'BertPreTokenizer')
      refuseSteps();
    return { model: 'bert', needsNfc };
  }
  if (type !== 'BPE') refuse(`is of type ${quote(type)}`);
  if (!model.merges?.length && !definition.scores) refuse('has no merges');
  if (definition.scores && !model.byte_fallback) refuse('has no tokens for single bytes');
  if (model.continuing_subword_prefix || model.end_of_word_suffix) refuse("marks words' parts");

  if (model.byte_fallback && !splitters.includes('ByteLevel')) {
    const spacePrefix = SPACE_PREFIXES.get(`${normalizers} ${splitters}`.trim()) ?? refuseSteps();
    return { model: 'llama', spacePrefix, needsNfc };
  }
  const pre = normalizers === '' ? PRE_TOKENIZERS.get(splitters) : undefined;
  // The two split alike, but llama-bpe takes a word that is a token whole, whatever the merges say.
  if (pre === 'llama-bpe' && !model.ignore_merges) return { model: 'gpt2', pre: 'dbrx', needsNfc };
  return { model: 'gpt2', pre: pre ?? refuseSteps(), needsNfc };
}

export function spacePrefixOf(
  definition: Definition,
  scheme: Scheme,
): TokenizerFacts['space_prefix'] {
  if (scheme.model !== 'llama' || !scheme.spacePrefix) return undefined;
  const metaspace = stepsOf(definition.pre_tokenizer).find(({ type }) => type === 'Metaspace');
  if (!metaspace) return 'all';
  return metaspace.prepend_scheme === 'first' ? 'first' : 'unspaced';
}

/** A Sequence's members, or the one step. A nested Sequence stays as it is, and is refused. */
export function stepsOf(step: Step | null | undefined): Step[] {
  if (!step) return [];
  const members = step.normalizers ?? step.pretokenizers ?? step.processors;
  return Array.isArray(members) ? members.map((member) => Object(member) as Step) : [step];
}

/** A step's type, and those of its options that change token ids. */
function summarize(step: Step): string {
  const text = (value: unknown): string => (typeof value === 'string' ? value : '');
  const flags = (set: Record<string, unknown>): string[] =>
    Object.keys(set).filter((key) => set[key]);
  const pattern = Object(step.pattern) as Step;
  const type = text(step.type);
  if (type === 'Split' && pattern.String === ' ' && !step.invert) return 'Split( )';
  const regex = SYNONYMS.reduce((all, [from, to]) => all.replace(from, to), text(pattern.Regex));
  // Every known pattern matches all of a text, so keeping only the matches loses nothing.
  const isolates = step.behavior === (step.invert ? 'Removed' : 'Isolated');
  const options = new Map([
    ['ByteLevel', flags({ split: step.use_regex ?? true, prefix: step.add_prefix_space })],
    ['Digits', flags({ each: step.individual_digits })],
    ['Split', [regex, ...flags({ other: !isolates })]],
    ['Prepend', [text(step.prepend)]],
    ['Replace', [text(pattern.String), text(step.content)]],
    [
      'Metaspace',
      flags({
        prefix: step.prepend_scheme !== 'never' && step.add_prefix_space !== false,
        split: step.split ?? true,
        other: (step.replacement ?? '▁') !== '▁',
      }),
    ],
    ['BertNormalizer', flags({ uncased: step.lowercase && step.strip_accents !== false })],
  ]).get(type);
  return options ? `${type}(${options.join()})` : type;
}

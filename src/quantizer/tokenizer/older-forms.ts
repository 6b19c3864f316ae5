/** Tokenizers that were saved without a tokenizer.json, rebuilt as transformers rebuilds them. */
import { z } from 'zod';
import { readJson, readText, readWhole } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import { type Definition, type Settings, type Step, vocabularySchema } from './read';
import { QWEN_2_SPLIT, QWEN_3_5_SPLIT } from './scheme';
import { type SentencePiece, parseSentencePiece } from './sentencepiece';

/** Far longer than any real token. Finding a token's merges takes quadratic time. */
const MAX_TEKKEN_TOKEN = 1024;

const tekkenSchema = z.object({
  config: z.object({
    pattern: z.string(),
    default_vocab_size: z.int().positive(),
    default_num_special_tokens: z.int().min(0).max(100_000),
  }),
  vocab: z.array(z.object({ token_bytes: z.string().max(MAX_TEKKEN_TOKEN) })),
  special_tokens: z.array(z.object({ rank: z.int().min(0), token_str: z.string() })).nullish(),
});

/** Byte-level BPE spells a byte as itself if that is visible, and else as a letter from U+0100 on. */
const INVISIBLE_BYTES = [...Array(256).keys()].filter(
  (byte) => byte <= 32 || (byte >= 127 && byte <= 160) || byte === 173,
);
const BYTE_LETTERS = [...Array(256).keys()].map((byte) =>
  String.fromCharCode(INVISIBLE_BYTES.includes(byte) ? 256 + INVISIBLE_BYTES.indexOf(byte) : byte),
);

export async function readOlderForm(
  files: ModelFiles,
  settings: Settings,
  modelType: unknown,
): Promise<Definition> {
  const [vocab, merges, words] = await Promise.all([
    readJson(files, 'vocab.json', vocabularySchema),
    readText(files, 'merges.txt'),
    readText(files, 'vocab.txt'),
  ]);
  // Where no class is named, transformers takes the model's.
  const name = settings.tokenizer_class ?? (typeof modelType === 'string' ? modelType : '');
  const isClass = (pattern: RegExp): boolean => !settings.tokenizer_class || pattern.test(name);
  if (vocab && merges && isClass(/^(GPT2|Qwen2|Qwen3_5)/)) {
    const lines = merges.split('\n').filter((line) => line && !line.startsWith('#version'));
    const model = { type: 'BPE', vocab, merges: lines };
    return { added_tokens: [], ...byteLevelSteps(name, settings), model };
  }
  if (words && isClass(/^Bert/)) return fromWordList(words, settings);
  // The other files are part of a folder's revision only where it has neither of these.
  const definition = vocab || words ? undefined : await readOwnFormat(files, settings);
  if (definition) return definition;
  throw new Refusal(
    `${files.label} has no tokenizer.json, and no other tokenizer that Paddock reads. Load the ` +
      'tokenizer with AutoTokenizer, and save it beside the weights with save_pretrained.',
  );
}

export function refuseOwnCode(label: string, { auto_map }: Settings): void {
  if (!auto_map) return;
  throw new Refusal(
    `The tokenizer of ${label} needs the repository's own code, and Paddock never runs ` +
      'that. Use a version of the model that has a tokenizer.json.',
  );
}

async function readOwnFormat(
  files: ModelFiles,
  settings: Settings,
): Promise<Definition | undefined> {
  refuseOwnCode(files.label, settings);
  const bytes = await readWhole(files, 'tokenizer.model');
  const pieces = bytes && parseSentencePiece(bytes);
  if (pieces) return fromSentencePiece(pieces, settings);
  const tekken = await readJson(files, 'tekken.json', tekkenSchema);
  // The first files of this kind leave the special tokens to Mistral's library.
  return tekken?.special_tokens ? fromTekken(tekken) : undefined;
}

function byteLevelSteps(name: string, settings: Settings): Partial<Definition> {
  if (!/^qwen/i.test(name)) {
    return { pre_tokenizer: { type: 'ByteLevel', add_prefix_space: settings.add_prefix_space } };
  }
  const usual = /^qwen3_5/i.test(name) ? QWEN_3_5_SPLIT : QWEN_2_SPLIT;
  const pre_tokenizer = splitting(settings.pretokenize_regex ?? usual, settings.add_prefix_space);
  return { normalizer: { type: 'NFC' }, pre_tokenizer };
}

function splitting(Regex: unknown, add_prefix_space?: boolean | null): Step {
  return {
    type: 'Sequence',
    pretokenizers: [
      { type: 'Split', pattern: { Regex }, behavior: 'Isolated' },
      { type: 'ByteLevel', use_regex: false, add_prefix_space },
    ],
  };
}

function leading(token: string): Step {
  return {
    type: 'TemplateProcessing',
    single: [{ SpecialToken: { id: token } }, { Sequence: {} }],
  };
}

function fromWordList(words: string, settings: Settings): Definition {
  const lines = words.replace(/\n+$/, '').split('\n');
  return {
    added_tokens: [],
    normalizer: {
      type: 'BertNormalizer',
      lowercase: settings.do_lower_case ?? true,
      strip_accents: settings.strip_accents,
      handle_chinese_chars: settings.tokenize_chinese_chars,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    model: { type: 'WordPiece', vocab: Object.fromEntries(lines.map((word, id) => [word, id])) },
  };
}

function fromSentencePiece(pieces: SentencePiece, settings: Settings): Definition {
  const { algorithm, vocab, scores, added_tokens, unknown, byteFallback } = pieces;
  const hasPrefix = settings.add_prefix_space ?? pieces.addsPrefix;
  const prepend_scheme = !hasPrefix ? 'never' : settings.legacy ? 'always' : 'first';
  const bos = settings.bos_token ?? ['<s>', '<bos>'].find((text) => Object.hasOwn(vocab, text));
  return {
    added_tokens,
    scores,
    pre_tokenizer: pieces.spaceIsSuffix
      ? { type: 'treat_whitespace_as_suffix' }
      : { type: 'Metaspace', prepend_scheme, split: false },
    post_processor: bos ? leading(bos) : undefined,
    model: { type: algorithm, vocab, byte_fallback: byteFallback, unk_token: unknown },
    // transformers' classes for Llama and Gemma leave these out too.
    omissions: [
      ...(pieces.collapsesSpaces ? ['runs of spaces are not collapsed'] : []),
      ...(pieces.mapsCharacters ? ['its normalization rule is not applied'] : []),
    ],
  };
}

function fromTekken(tekken: z.infer<typeof tekkenSchema>): Definition {
  const { pattern, default_vocab_size: size, default_num_special_tokens: first } = tekken.config;
  const names = new Map(tekken.special_tokens?.map(({ rank, token_str }) => [rank, token_str]));
  const added_tokens = Array.from({ length: first }, (_, id) => ({
    id,
    content: names.get(id) ?? `<SPECIAL_${id}>`,
    special: true,
  }));
  const ids = new Map(
    tekken.vocab.slice(0, size - first).map(({ token_bytes }, rank) => {
      const letters = Array.from(Buffer.from(token_bytes, 'base64'), (byte) => BYTE_LETTERS[byte]);
      return [letters.join(''), first + rank];
    }),
  );
  // Any two tokens that spell a third are merged, at that token's rank.
  const merges = [...ids.keys()].flatMap((text) =>
    Array.from(text, (_, at): [string, string] => [text.slice(0, at), text.slice(at)])
      .filter(([left, right]) => ids.has(left) && ids.has(right))
      .sort(([a], [b]) => ids.get(a)! - ids.get(b)!),
  );
  return {
    added_tokens,
    pre_tokenizer: splitting(pattern),
    post_processor: leading('<s>'),
    model: { type: 'BPE', vocab: Object.fromEntries(ids), merges, ignore_merges: true },
  };
}

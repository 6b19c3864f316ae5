import { z } from 'zod';
import { parseAs, parseJson, readBytes, readJson, readText } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import { MIB } from '../../platform/units';
import { MAX_CHAT_TEMPLATE_LENGTH } from '../model';

export const LLAMA_3_SPLIT = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
export const QWEN_2_SPLIT = LLAMA_3_SPLIT.replace('{1,3}', '');

/** A normalizer, pre-tokenizer or post-processor of tokenizer.json. */
export type Step = Record<string, unknown>;

const tokenId = z.int().nonnegative();
const step = z.record(z.string(), z.unknown()).nullish();
const tokenText = z
  .union([z.string(), z.object({ content: z.string() }).transform((token) => token.content)])
  .nullish();
// These two are checked in place. A schema's copy of Gemma's would take seconds, and 100 MB.
export const vocabularySchema = z.custom<Record<string, number>>(
  (value) =>
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    Object.values(value).every((id) => Number.isSafeInteger(id) && id >= 0),
  'expected tokens with whole numbers as ids',
);
const isText = (value: unknown): boolean => typeof value === 'string';
const unigramSchema = z
  .custom<[string, number][]>(
    (value) => Array.isArray(value) && value.every((one) => Array.isArray(one) && isText(one[0])),
  )
  .transform((pieces) => Object.fromEntries(pieces.map(([text], id) => [text, id])));
const mergesSchema = z.custom<(string | [string, string])[]>(
  (value) =>
    Array.isArray(value) &&
    value.every(
      (merge) =>
        isText(merge) || (Array.isArray(merge) && merge.length === 2 && merge.every(isText)),
    ),
  'expected a list of strings, or of pairs of strings',
);

const addedTokenSchema = z.object({
  content: z.string(),
  special: z.boolean().optional(),
  lstrip: z.boolean().optional(),
  rstrip: z.boolean().optional(),
  single_word: z.boolean().optional(),
  normalized: z.boolean().optional(),
});

const definitionSchema = z.object({
  added_tokens: z.array(addedTokenSchema.extend({ id: tokenId })).default([]),
  normalizer: step,
  pre_tokenizer: step,
  post_processor: step,
  model: z.object({
    type: z.string().optional(),
    vocab: z.union([vocabularySchema, unigramSchema]),
    merges: mergesSchema.optional(),
    byte_fallback: z.boolean().nullish(),
    ignore_merges: z.boolean().nullish(),
    unk_token: z.string().nullish(),
    continuing_subword_prefix: z.string().nullish(),
    end_of_word_suffix: z.string().nullish(),
  }),
});
export type Definition = z.infer<typeof definitionSchema>;

export const namedTokensSchema = z.object({
  bos_token: tokenText,
  eos_token: tokenText,
  unk_token: tokenText,
  pad_token: tokenText,
  cls_token: tokenText,
  sep_token: tokenText,
  mask_token: tokenText,
});
const settingsSchema = namedTokensSchema.extend({
  add_bos_token: z.boolean().nullish(),
  add_prefix_space: z.boolean().nullish(),
  legacy: z.boolean().nullish().catch(undefined),
  do_lower_case: z.boolean().nullish(),
  tokenizer_class: z.string().nullish(),
  chat_template: z
    .union([z.string(), z.array(z.object({ name: z.string(), template: z.string() }))])
    .nullish(),
  added_tokens_decoder: z.record(z.string().regex(/^\d+$/), addedTokenSchema).optional(),
});
export type Settings = z.infer<typeof settingsSchema>;

const QWEN_2_STEPS = {
  normalizer: { type: 'NFC' },
  pre_tokenizer: {
    type: 'Sequence',
    pretokenizers: [
      { type: 'Split', pattern: { Regex: QWEN_2_SPLIT }, behavior: 'Isolated' },
      { type: 'ByteLevel', use_regex: false },
    ],
  },
};

export interface SavedTokenizer {
  definition: Definition;
  settings: Settings;
  template: string | null;
  toolTemplate?: string;
}

/** `readOther` stands in where there is no tokenizer.json. */
export async function readTokenizer(
  files: ModelFiles,
  readOther = readSlowTokenizer,
): Promise<SavedTokenizer> {
  const [saved, named, configured, templateFile, toolFile] = await Promise.all([
    readJson(files, 'tokenizer.json', definitionSchema),
    readJson(files, 'special_tokens_map.json', namedTokensSchema),
    readJson(files, 'tokenizer_config.json', settingsSchema),
    readText(files, 'chat_template.jinja'),
    readText(files, 'additional_chat_templates/tool_use.jinja'),
  ]);
  // transformers reads the map only for a config from before added_tokens_decoder.
  const settings: Settings = configured?.added_tokens_decoder
    ? { ...named, ...configured }
    : { ...configured, ...named };
  const definition = saved ?? (await readOther(files, settings));

  const known = new Set(definition.added_tokens.map((token) => token.content));
  for (const [id, token] of Object.entries(settings.added_tokens_decoder ?? {})) {
    if (!known.has(token.content)) definition.added_tokens.push({ ...token, id: Number(id) });
  }
  const given = settings.chat_template;
  const listed = Array.isArray(given) ? given : [{ name: 'default', template: given }];
  // Files replace all of the config's templates.
  const inConfig = (wanted: string): string | undefined =>
    (!templateFile && listed.find(({ name }) => name === wanted)?.template) || undefined;
  const template = templateFile || inConfig('default') || (await readProcessorTemplate(files));
  const toolTemplate = toolFile || inConfig('tool_use');
  if ([template, toolTemplate].some((one) => one && one.length > MAX_CHAT_TEMPLATE_LENGTH)) {
    throw new Refusal(
      `The tokenizer of ${files.label} has a chat template of over ${MAX_CHAT_TEMPLATE_LENGTH} ` +
        'characters. Shorten it.',
    );
  }
  return { definition, settings, template, toolTemplate };
}

/** A multimodal model may keep its only chat template with its processor. */
async function readProcessorTemplate(files: ModelFiles): Promise<string | null> {
  const file = await files.stat('chat_template.json');
  if (!file) return null;
  const where = `${file.name} in ${files.label}`;
  if (file.size === undefined || file.size > MIB) {
    throw new Refusal(`${where} is over 1 MB, or of unknown size. Save it as chat_template.jinja.`);
  }
  const json = parseJson(new TextDecoder().decode(await readBytes(files, file)), where);
  return parseAs(z.object({ chat_template: z.string() }), json, where).chat_template || null;
}

/** Many GPT-2, Qwen and BERT fine-tunes were saved without a tokenizer.json. */
async function readSlowTokenizer(files: ModelFiles, settings: Settings): Promise<Definition> {
  const [vocab, merges, words, added] = await Promise.all([
    readJson(files, 'vocab.json', vocabularySchema),
    readText(files, 'merges.txt'),
    readText(files, 'vocab.txt'),
    readJson(files, 'added_tokens.json', vocabularySchema),
  ]);
  const added_tokens = Object.entries(added ?? {}).map(([content, id]) => ({ content, id }));
  const isClass = (name: string): boolean => (settings.tokenizer_class ?? name).startsWith(name);
  if (vocab && merges && (isClass('GPT2') || isClass('Qwen2'))) {
    const lines = merges.split('\n').filter((line) => line && !line.startsWith('#version'));
    return {
      added_tokens,
      ...(isClass('GPT2')
        ? { pre_tokenizer: { type: 'ByteLevel', add_prefix_space: settings.add_prefix_space } }
        : QWEN_2_STEPS),
      model: { type: 'BPE', vocab, merges: lines },
    };
  }
  if (words && isClass('Bert')) {
    const lines = words.replace(/\n+$/, '').split('\n');
    return {
      added_tokens,
      normalizer: { type: 'BertNormalizer', lowercase: settings.do_lower_case ?? true },
      pre_tokenizer: { type: 'BertPreTokenizer' },
      model: { type: 'WordPiece', vocab: Object.fromEntries(lines.map((word, id) => [word, id])) },
    };
  }
  throw new Refusal(
    `${files.label} has no tokenizer.json. Load the tokenizer with AutoTokenizer, ` +
      'and save it beside the weights with save_pretrained.',
  );
}

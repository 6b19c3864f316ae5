import { z } from 'zod';
import { readJson, readText } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { isMapping } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { MAX_CHAT_TEMPLATE_LENGTH } from '../model';
import { readPythonJson } from '../python-json';

const MAX_NAMED_TOKENS = 64;
/** As special tokens are spelled. A config may also name an ordinary one, which must stay text. */
export const BRACKETED = /^[<[].+[>\]]$/;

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
    dropout: z.number().nullish().catch(undefined),
    unk_token: z.string().nullish(),
    continuing_subword_prefix: z.string().nullish(),
    end_of_word_suffix: z.string().nullish(),
  }),
});
export type Definition = z.infer<typeof definitionSchema> & {
  /** By id. SentencePiece has these in the place of merges. */
  scores?: number[];
  /** What the files describe, but these steps leave out. */
  omissions?: string[];
};

/** Loose, since transformers takes any `…_token` for a special token. */
const namedTokensSchema = z.looseObject({
  bos_token: tokenText,
  eos_token: tokenText,
  unk_token: tokenText,
  pad_token: tokenText,
  cls_token: tokenText,
  sep_token: tokenText,
  mask_token: tokenText,
});
const templatesSchema = z
  .union([
    z.string().transform((template) => ({ default: template })),
    z
      .array(z.object({ name: z.string(), template: z.string() }))
      .transform((all) => Object.fromEntries(all.map(({ name, template }) => [name, template]))),
    z.record(z.string(), z.string()),
  ])
  .nullish();
const settingsSchema = namedTokensSchema.extend({
  add_bos_token: z.boolean().nullish(),
  add_prefix_space: z.boolean().nullish(),
  legacy: z.boolean().nullish().catch(undefined),
  do_lower_case: z.boolean().nullish(),
  tokenizer_class: z.string().nullish(),
  chat_template: templatesSchema,
  added_tokens_decoder: z.record(z.string().regex(/^\d+$/), addedTokenSchema).optional(),
});
export type Settings = Partial<z.infer<typeof settingsSchema>>;

export interface SavedTokenizer {
  definition: Definition;
  /** Whether the definition is tokenizer.json's own. */
  isComplete: boolean;
  settings: Settings;
  template: string | null;
  toolTemplate?: string;
}

/** `size` is the embedding matrix's. `readOther` stands in where there is no tokenizer.json. */
export async function readTokenizer(
  files: ModelFiles,
  size: number,
  readOther: (settings: Settings) => Promise<Definition>,
): Promise<SavedTokenizer> {
  const [saved, named, configured, templateFile, toolFile] = await Promise.all([
    readJson(files, 'tokenizer.json', definitionSchema),
    readJson(files, 'special_tokens_map.json', namedTokensSchema),
    readPythonJson(files, 'tokenizer_config.json', settingsSchema),
    readText(files, 'chat_template.jinja'),
    readText(files, 'additional_chat_templates/tool_use.jinja'),
  ]);
  // transformers reads the map only for a config from before added_tokens_decoder.
  const decoder = configured?.added_tokens_decoder;
  const map = Object.entries(named ?? {}).filter(([key]) => /(?<!^add_.*)_tokens?$/.test(key));
  const settings: Settings = decoder
    ? { ...Object.fromEntries(map), ...configured }
    : { ...configured, ...Object.fromEntries(map) };
  const definition = saved ?? (await readOther(settings));
  const listed =
    saved && decoder ? {} : await readJson(files, 'added_tokens.json', vocabularySchema);
  // Beside a tokenizer.json, the list may be left over from another model.
  const usable = Object.entries(listed ?? {}).filter(([, id]) => !saved || id < size);
  addConfiguredTokens(definition, settings, usable);

  // Files replace all of the config's templates.
  const inConfig: Partial<Record<string, string>> = (!templateFile && settings.chat_template) || {};
  const template = templateFile || inConfig.default || (await readProcessorTemplate(files));
  const toolTemplate = toolFile || inConfig.tool_use || undefined;
  if ([template, toolTemplate].some((one) => one && one.length > MAX_CHAT_TEMPLATE_LENGTH)) {
    throw new Refusal(
      `The tokenizer of ${files.label} has a chat template of over ${MAX_CHAT_TEMPLATE_LENGTH} ` +
        'characters. Shorten it.',
    );
  }
  return { definition, isComplete: !!saved, settings, template, toolTemplate };
}

/** `bos_token`, `image_token` and the like, with their texts. */
export function namedTokens(settings: Settings): [name: string, text: string][] {
  const extra = settings.extra_special_tokens;
  return [
    ...Object.entries(settings).filter(([name]) => name.endsWith('_token')),
    ...Object.entries(isMapping(extra) ? extra : {}),
  ]
    .flatMap(([name, token]): [string, string][] => {
      const text = tokenText.safeParse(token).data;
      return text ? [[name, text]] : [];
    })
    .slice(0, MAX_NAMED_TOKENS);
}

/** Every text that the config calls a special token. */
export function specialTexts(settings: Settings): Set<string> {
  const lists = [settings.additional_special_tokens, settings.extra_special_tokens];
  const listed = lists.flatMap((list): unknown[] => (Array.isArray(list) ? list : []));
  return new Set([
    ...namedTokens(settings).map(([, text]) => text),
    ...listed.flatMap((token) => tokenText.safeParse(token).data || []),
  ]);
}

/** transformers also takes added tokens, and their flags, from the files beside the vocabulary. */
function addConfiguredTokens(
  definition: Definition,
  settings: Settings,
  listed: [content: string, id: number][],
): void {
  const known = new Map(definition.added_tokens.map((token) => [token.content, token]));
  const add = (token: Definition['added_tokens'][number]): void => {
    if (!known.has(token.content)) known.set(token.content, token);
  };
  for (const [id, token] of Object.entries(settings.added_tokens_decoder ?? {})) {
    const own = known.get(token.content);
    known.set(token.content, { ...own, ...token, id: own?.id ?? Number(id) });
    if (own?.special) known.get(token.content)!.special = true;
  }
  const specials = new Set([...specialTexts(settings)].filter((text) => BRACKETED.test(text)));
  const taken = new Set([...known.values()].map(({ id }) => id));
  for (const [content, id] of listed) {
    if (!taken.has(id)) add({ content, id, special: specials.has(content) });
  }
  const { vocab } = definition.model;
  for (const content of specials) {
    if (Object.hasOwn(vocab, content)) add({ content, id: vocab[content]!, special: true });
  }
  definition.added_tokens = [...known.values()];
}

/** A multimodal model may keep its only chat template with its processor. */
async function readProcessorTemplate(files: ModelFiles): Promise<string | null> {
  const schema = z.object({ chat_template: templatesSchema });
  return (await readJson(files, 'chat_template.json', schema))?.chat_template?.default || null;
}

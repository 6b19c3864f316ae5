/** What prompts need to know of a tokenizer, whichever engine runs it. */
import { z } from 'zod';
import { parseAs } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import type { AddedToken, TokenizerFacts } from '../model';
import { readPythonJson } from '../python-json';
import { MAX_TOKEN_LENGTH, addedTokenFacts } from './added-tokens';
import { type Definition, type SavedTokenizer, namedTokens } from './read';
import { stepsOf } from './scheme';

const MAX_END_TOKENS = 64;

const idList = z
  .union([z.int(), z.array(z.int())])
  .nullish()
  .transform((ids) => [ids ?? []].flat());
const idsSchema = z.object({ bos_token_id: idList, eos_token_id: idList });
const configSchema = idsSchema.extend({ text_config: idsSchema.nullish().catch(undefined) });
const templateSchema = z.object({
  single: z.array(z.object({ SpecialToken: z.object({ id: z.string() }).optional() })),
});
const tokenAndId = z.tuple([z.string(), z.number()]);
const robertaSchema = z.object({ cls: tokenAndId, sep: tokenAndId });

/** The tokens that the post-processor puts around every text. */
export function tokensAround({ post_processor }: Definition): {
  before: string[];
  after: string[];
} {
  for (const step of stepsOf(post_processor)) {
    const pair = robertaSchema.safeParse(step).data;
    if (pair) return { before: [pair.cls[0]], after: [pair.sep[0]] };
    const parts = templateSchema.safeParse(step).data?.single.map((part) => part.SpecialToken?.id);
    if (!parts) continue;
    const text = parts.indexOf(undefined);
    const named = (some: typeof parts): string[] => some.filter((part) => part !== undefined);
    return { before: named(parts.slice(0, text)), after: named(parts.slice(text)) };
  }
  return { before: [], after: [] };
}

/** The token that begins a text, whether tokenizer.json adds it, and those that end one. */
export async function findBoundaries(
  files: ModelFiles,
  config: unknown,
  { definition, settings }: SavedTokenizer,
  tokens: (string | undefined)[],
): Promise<{ bos?: number; leadsText: boolean; ends: number[] }> {
  const generation = await readPythonJson(files, 'generation_config.json', idsSchema);
  const configured = parseAs(configSchema, config, `config.json in ${files.label}`);
  const idOf = (text: string | null | undefined): number => (text ? tokens.indexOf(text) : -1);
  const existing = (ids: number[]): number[] =>
    [...new Set(ids)].filter((id) => tokens[id] !== undefined);
  const leading = idOf(tokensAround(definition).before[0]);
  const endIds = [...(generation?.eos_token_id ?? []), ...configured.eos_token_id];
  // A multimodal model may name them only for its text model.
  if (endIds.length === 0) endIds.push(...(configured.text_config?.eos_token_id ?? []));
  return {
    bos: existing([leading, idOf(settings.bos_token), ...configured.bos_token_id])[0],
    leadsText: leading >= 0,
    ends: existing([idOf(settings.eos_token), ...endIds]),
  };
}

export function promptFacts(
  { settings, template, toolTemplate }: SavedTokenizer,
  tokens: (string | undefined)[],
  added: AddedToken[],
  { bos, eos, moreEnds }: { bos?: number; eos?: number; moreEnds: (number | undefined)[] },
): Omit<TokenizerFacts, 'adds_bos' | 'needs_nfc'> {
  const texts = { bos_token: tokens[bos ?? -1] ?? null, eos_token: tokens[eos ?? -1] ?? null };
  const given = namedTokens(settings).filter((entry) =>
    entry.every(({ length }) => length <= MAX_TOKEN_LENGTH),
  );
  // A config's null means that the template gets no such token.
  const implied = Object.entries(texts).filter(([name]) => !(name in settings));
  const named = Object.fromEntries([...implied, ...given]);
  return {
    chat_template: template,
    ...texts,
    ...(toolTemplate && { tool_template: toolTemplate }),
    named_tokens: Object.fromEntries(
      Object.entries(named).flatMap(([name, text]) => (text ? [[name, text]] : [])),
    ),
    added_tokens: addedTokenFacts(added, [template, toolTemplate, ...Object.values(named)]),
    more_end_tokens: added
      .filter(({ id }) => moreEnds.includes(id))
      .map(({ text }) => text)
      .slice(0, MAX_END_TOKENS),
  };
}

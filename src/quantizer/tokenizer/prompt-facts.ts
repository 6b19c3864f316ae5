/** What prompts need to know of a tokenizer, whichever engine runs it. */
import { z } from 'zod';
import { parseAs, readJson } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import type { AddedToken, TokenizerFacts } from '../model';
import { addedTokenFacts } from './added-tokens';
import { type SavedTokenizer, namedTokensSchema } from './read';
import { stepsOf } from './scheme';

const MAX_END_TOKENS = 64;

const idList = z
  .union([z.int(), z.array(z.int())])
  .nullish()
  .transform((ids) => [ids ?? []].flat());
const idsSchema = z.object({ bos_token_id: idList, eos_token_id: idList });
const leadingTokenSchema = z.object({
  single: z.tuple([z.object({ SpecialToken: z.object({ id: z.string() }) })], z.unknown()),
});

/** The token that begins a text, whether tokenizer.json adds it, and those that end one. */
export async function findBoundaries(
  files: ModelFiles,
  config: unknown,
  { definition, settings }: SavedTokenizer,
  tokens: (string | undefined)[],
): Promise<{ bos?: number; leadsText: boolean; ends: number[] }> {
  const generation = await readJson(files, 'generation_config.json', idsSchema);
  const configured = parseAs(idsSchema, config, `config.json in ${files.label}`);
  const idOf = (text: string | null | undefined): number => (text ? tokens.indexOf(text) : -1);
  const existing = (ids: number[]): number[] =>
    [...new Set(ids)].filter((id) => tokens[id] !== undefined);
  const leading = idOf(
    stepsOf(definition.post_processor)
      .map((step) => leadingTokenSchema.safeParse(step).data?.single[0].SpecialToken.id)
      .find((text) => text !== undefined),
  );
  const endIds = [...(generation?.eos_token_id ?? []), ...configured.eos_token_id];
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
  const named = { ...texts, ...namedTokensSchema.parse(settings) };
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

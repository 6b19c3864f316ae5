import { quote } from '../../platform/hub/contents';
import type { AddedToken, TokenizerFacts } from '../model';
import type { Definition } from './read';
import type { Scheme } from './scheme';

/** A model's facts are read for each chat, so they hold only so many. */
export const MAX_ADDED_TOKENS = 512;
export const MAX_TOKEN_LENGTH = 200;
/** Such as <unused12> or <|reserved_special_token_3|>. Some tokenizers have thousands. */
const RESERVED = /^[<[].*\d.*[>\]]$/;
const SKIPS_MERGES = ['llama-bpe', 'tekken'];
/** llama.cpp knows only ASCII capitals in these patterns, and older builds no combining marks. */
const SPLITS_BY_CASE = ['tekken', 'gpt-4o'];

/** The added tokens that can matter to a prompt. Those that `templates` spell come first. */
export function addedTokenFacts(
  all: AddedToken[],
  templates: (string | null | undefined)[],
): AddedToken[] {
  const spelled = templates.join('\n');
  const usable = all.filter(({ text }) => text && text.length <= MAX_TOKEN_LENGTH);
  const used = new Set(usable.filter(({ text }) => spelled.includes(text)));
  const unreserved = usable.filter(({ text }) => !RESERVED.test(text));
  return [...new Set([...used, ...unreserved])].slice(0, MAX_ADDED_TOKENS);
}

/** Says where llama.cpp, with Paddock's help, can still give other ids than `tokenizers`. */
export function notesOnDifferences(
  { model }: Definition,
  scheme: Scheme,
  added: AddedToken[],
  spacePrefix: TokenizerFacts['space_prefix'],
): string[] {
  const words = added.filter(({ control }) => !control);
  const picky = words.filter(
    (token) => token.single_word || (token.normalized && spacePrefix === 'all'),
  );
  const kept = new Set(addedTokenFacts(added, []));
  const lost = words.filter(
    (token) =>
      !kept.has(token) &&
      (token.lstrip || token.rstrip || spacePrefix === 'first' || spacePrefix === 'unspaced'),
  );
  const some = ([first, ...others]: AddedToken[]): string =>
    quote(first?.text) + (others.length > 0 ? ` and ${others.length} more` : '');
  const skipsMerges = scheme.model === 'gpt2' && SKIPS_MERGES.includes(scheme.pre);
  return [
    picky.length > 0 && `the added token ${some(picky)} is also matched inside a longer word`,
    lost.length > 0 && `spaces beside the added token ${some(lost)} may be kept or added`,
    !!model.ignore_merges !== skipsMerges && `the engine reads ignore_merges as ${skipsMerges}`,
    scheme.model === 'gpt2' &&
      SPLITS_BY_CASE.includes(scheme.pre) &&
      'words with combining marks, or with capitals outside ASCII, may be split elsewhere',
  ].flatMap((difference) =>
    difference ? `Token ids can differ from tokenizer.json's: ${difference}.` : [],
  );
}

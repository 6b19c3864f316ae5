import { quote } from '../../platform/hub/contents';
import { Refusal } from '../../platform/refusal';
import type { Metadata } from '../gguf';
import type { AddedToken } from '../model';
import { BRACKETED, type Definition } from './read';
import type { Scheme } from './scheme';

export const TOKEN_TYPES = { normal: 1, control: 3, userDefined: 4, unused: 5, byte: 6 };
const BYTE_TOKEN = /^<0x[0-9A-F]{2}>$/;
/** llama.cpp matches user-defined tokens even in users' text, so these must be control tokens. */
const TURN_MARKER = /^(<[|｜].+[|｜]>|<\/?s>|<(start|end)_of_turn>|\[\/?(INST|SYSTEM_PROMPT)\])$/;
/** Text-only Gemma 3 shares the multimodal tokenizer, but has no embedding for this token. */
const IMAGE_PLACEHOLDER = '<image_soft_token>';

/** Every token's text by its id, with holes where the embedding matrix is padded. */
export function tokensById(
  definition: Definition,
  size: number,
  label: string,
): (string | undefined)[] {
  const vocabulary = definition.model.vocab;
  const added = new Map(definition.added_tokens.map(({ content, id }) => [content, id]));
  const tokens = new Array<string | undefined>(size).fill(undefined);
  const onlyAdded = [...added.keys()].filter((text) => !Object.hasOwn(vocabulary, text));
  for (const text of Object.keys(vocabulary).concat(onlyAdded)) {
    const id = added.get(text) ?? vocabulary[text] ?? 0;
    if (id >= size && text === IMAGE_PLACEHOLDER) continue;
    if (id >= size) {
      throw new Refusal(
        `The tokenizer of ${label} is larger than its embedding matrix: ${quote(text)} has id ${id}, ` +
          `and there are ${size} rows. Call resize_token_embeddings, and save the model again.`,
      );
    }
    tokens[id] = text || undefined;
  }
  return tokens;
}

function tokenTypes(
  definition: Definition,
  scheme: Pick<Scheme, 'model'>,
  tokens: (string | undefined)[],
  specialIds: Set<number | undefined>,
): number[] {
  const added = new Map(definition.added_tokens.map((token) => [token.id, token]));
  return tokens.map((text, id) => {
    if (text === undefined) return TOKEN_TYPES.unused;
    if (scheme.model === 'llama' && BYTE_TOKEN.test(text)) return TOKEN_TYPES.byte;
    if (added.get(id)?.special) return TOKEN_TYPES.control;
    // A config's stale id can point at an ordinary token, which must stay text.
    if (specialIds.has(id) && BRACKETED.test(text)) return TOKEN_TYPES.control;
    if (!added.has(id)) return TOKEN_TYPES.normal;
    // Gemma adds runs of spaces. As user-defined tokens, replies would spell them with ▁.
    if (scheme.model === 'llama' && /^▁+$/.test(text)) return TOKEN_TYPES.normal;
    return TURN_MARKER.test(text) ? TOKEN_TYPES.control : TOKEN_TYPES.userDefined;
  });
}

/** The tokens that llama.cpp matches whole, each with those of its flags that are set. */
export function addedTokensOf(...tokenizer: Parameters<typeof tokenTypes>): AddedToken[] {
  const [definition, , tokens] = tokenizer;
  const declared = new Map(definition.added_tokens.map((token) => [token.id, token]));
  return tokenTypes(...tokenizer).flatMap((type, id) => {
    const control = type === TOKEN_TYPES.control;
    if (!control && type !== TOKEN_TYPES.userDefined) return [];
    const { lstrip, rstrip, single_word, normalized } = declared.get(id) ?? {};
    const flags = Object.entries({ control, lstrip, rstrip, single_word, normalized });
    return { id, text: tokens[id]!, ...Object.fromEntries(flags.filter(([, isSet]) => isSet)) };
  });
}

export function vocabularySettings(
  definition: Definition,
  scheme: Scheme,
  tokens: (string | undefined)[],
  specialIds: Set<number | undefined>,
  label: string,
): Metadata {
  const types = tokenTypes(definition, scheme, tokens, specialIds);
  if (scheme.model === 'llama' && !spellsEveryByte(tokens)) {
    throw new Refusal(
      `The tokenizer of ${label} falls back on bytes, but lacks some of <0x00> to <0xFF>. ` +
        "Restore the base model's tokenizer.",
    );
  }

  // llama.cpp stops at a text that comes twice, which respelling and padding could cause.
  const taken = new Set<string>();
  const spelled = tokens.map((text, id) => {
    const respell = scheme.model === 'bert' && types[id] === TOKEN_TYPES.normal;
    let spelling = text === undefined ? `[PAD${id}]` : respell ? respellWordPiece(text) : text;
    while (taken.has(spelling)) spelling += `[PAD${id}]`;
    taken.add(spelling);
    return spelling;
  });

  const shared = { model: scheme.model, tokens: { strings: spelled }, token_type: { ints: types } };
  if (scheme.model === 'bert') return shared;
  const merges = definition.model.merges ?? [];
  if (scheme.model === 'gpt2') {
    const strings = merges.map((merge) => (typeof merge === 'string' ? merge : merge.join(' ')));
    return { ...shared, pre: scheme.pre, merges: { strings } };
  }
  const { scores } = definition;
  const floats = scores
    ? spelled.map((_, id) => scores[id] ?? 0)
    : scoresFromMerges(spelled, merges);
  return { ...shared, add_space_prefix: scheme.spacePrefix, scores: { floats } };
}

/** An ASCII character may stand for its own byte, as the tab does in Gemma 2. */
function spellsEveryByte(tokens: (string | undefined)[]): boolean {
  const bytes = new Set<number>();
  for (const text of tokens) {
    if (text && BYTE_TOKEN.test(text)) bytes.add(Number(text.slice(1, -1)));
    else if (text?.length === 1 && text < '\x80') bytes.add(text.charCodeAt(0));
  }
  return bytes.size === 256;
}

/** WordPiece marks a word's later parts, and llama.cpp marks its first. */
function respellWordPiece(text: string): string {
  return text.startsWith('##') && text.length > 2 ? text.slice(2) : `▁${text}`;
}

/** llama.cpp merges the pair whose result scores highest, so an earlier merge scores higher. */
function scoresFromMerges(tokens: string[], merges: (string | string[])[]): number[] {
  const ranks = new Map<string, number>();
  merges.forEach((merge, rank) => {
    const result = typeof merge === 'string' ? merge.replace(' ', '') : merge.join('');
    if (!ranks.has(result)) ranks.set(result, rank);
  });
  return tokens.map((text) => -(ranks.get(text) ?? merges.length));
}

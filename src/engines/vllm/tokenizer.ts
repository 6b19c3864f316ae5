// vLLM's /tokenize takes one text, and always reads control tokens in it. So texts are joined by a
// control token, to go in one request, and a control token's spelling is cut in two, to stay text.
import type { Endpoint } from '../../platform/runtime/server';
import type { AddedToken, TokenizerFacts } from '../../quantizer/model';
import { requestJson } from '../http';
import { InferenceError, type TokenizerInput } from '../inference';

interface Token {
  id: number;
  /** As the vocabulary has it. */
  text: string;
}

interface Text {
  text: string;
  unprefixed: boolean;
}

/** Takes the space that SentencePiece puts before a text, and merges with nothing. */
const DECOY = '\u0001';
/** The facts leave out the numbered tokens that a tokenizer keeps in reserve. */
const RESERVED = /^(?!<0x[\dA-F]{2}>$)(<\|.+\|>|[<[].*\d.*[>\]])$/;

export class Tokenizer {
  private readonly added: Map<string, AddedToken>;
  private readonly controls: Map<number, string>;
  private readonly separator?: AddedToken;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly facts?: TokenizerFacts,
  ) {
    const added = facts?.added_tokens ?? [];
    const controls = added.filter(({ control }) => control);
    this.added = new Map(added.map((token) => [token.text, token]));
    this.controls = new Map(controls.map(({ id, text }) => [id, text]));
    this.separator = controls.find(
      ({ lstrip, rstrip, single_word, normalized }) =>
        !(lstrip || rstrip || single_word || normalized),
    );
  }

  async tokenize(inputs: readonly TokenizerInput[], signal: AbortSignal): Promise<number[][]> {
    const encoded = await this.asText(inputs.flat().flatMap(textOf), signal);
    return inputs.map((input) => fillIn(input, encoded));
  }

  async tokenizeRaw(input: TokenizerInput, signal: AbortSignal): Promise<number[]> {
    const texts = input.flatMap(textOf);
    const each = (some: string[]): Promise<Token[][]> => this.requestEach(some, signal);
    const isPlain = texts.every(({ unprefixed }) => !unprefixed);
    const encoded = await (isPlain
      ? each(texts.map(({ text }) => text))
      : this.encode(texts, each));
    return fillIn(input, encoded);
  }

  async tokenSizes(text: string, signal: AbortSignal): Promise<number[]> {
    const [tokens = []] = await this.asText([{ text, unprefixed: false }], signal);
    // A vocabulary spells either each byte as one character, or text as itself with ▁ for a space.
    const byteLevel = tokens.map((token) => token.text.length);
    const spelled = tokens.map((token) =>
      /^<0x[\dA-F]{2}>$/.test(token.text) ? 1 : Buffer.byteLength(token.text.replaceAll('▁', ' ')),
    );
    const error = (sizes: number[]): number =>
      Math.abs(sizes.reduce((rest, size) => rest - size, Buffer.byteLength(text)));
    return error(byteLevel) <= error(spelled) ? byteLevel : spelled;
  }

  async controlTokens(text: string, signal: AbortSignal): Promise<Map<string, number>> {
    const controls = (await this.request(text, signal)).filter((one) => this.isControl(one.text));
    return new Map(controls.map((token) => [token.text, token.id]));
  }

  /** A piece of a reply without the control tokens among `ids`, but for those to be `spelled`. */
  withoutControls(piece: string, ids: readonly number[], spelled: readonly string[] = []): string {
    const found = ids.flatMap((id) => this.controls.get(id) ?? []);
    if (ids.length === 1 && this.isControl(piece)) found.push(piece);
    return found
      .filter((text) => !spelled.includes(text))
      .reduce((rest, text) => rest.replace(text, ''), piece);
  }

  private isControl(text: string): boolean {
    return this.added.has(text) ? !!this.added.get(text)!.control : RESERVED.test(text);
  }

  /** Reserved tokens show only in the answer, so a text that spells one is sent twice. */
  private async asText(texts: Text[], signal: AbortSignal, met: string[] = []): Promise<Token[][]> {
    const spellings = [...this.controls.values(), ...met];
    const parts = texts.map((text) => cutInside(text, spellings));
    const encoded = await this.encode(parts.flat(), (all) => this.requestJoined(all, signal));
    const left = new Set(encoded.flat().flatMap(({ text }) => (this.isControl(text) ? text : [])));
    // The unknown token stands for characters that the vocabulary lacks, and is not spelled.
    const spelled = [...left].filter((one) => texts.some(({ text }) => text.includes(one)));
    if (spelled.length > 0 && met.length === 0) return this.asText(texts, signal, spelled);
    return parts.map(({ length }) => encoded.splice(0, length).flat());
  }

  private async encode(
    texts: Text[],
    request: (texts: string[]) => Promise<Token[][]>,
  ): Promise<Token[][]> {
    if (!this.facts?.space_prefix) return request(texts.map(({ text }) => text));
    const guarded = texts.map(
      ({ text, unprefixed }) => DECOY + (unprefixed || !text ? '' : ' ') + text,
    );
    const [decoy = [], ...encoded] = await request([DECOY, ...guarded]);
    return encoded.map((tokens) => tokens.slice(decoy.length));
  }

  private async requestJoined(texts: string[], signal: AbortSignal): Promise<Token[][]> {
    const { separator } = this;
    if (!separator || texts.length < 2) return this.requestEach(texts, signal);
    const encoded: Token[][] = [];
    for (const token of await this.request(['', ...texts].join(separator.text), signal)) {
      if (token.id === separator.id) encoded.push([]);
      else encoded.at(-1)?.push(token);
    }
    if (encoded.length === texts.length) return encoded;
    throw new InferenceError(
      'rejected',
      `The tokenizer did not read ${separator.text} as a token.`,
    );
  }

  private requestEach(texts: string[], signal: AbortSignal): Promise<Token[][]> {
    return Promise.all(texts.map((text) => this.request(text, signal)));
  }

  private async request(prompt: string, signal: AbortSignal): Promise<Token[]> {
    if (prompt === '') return [];
    const body = { prompt, add_special_tokens: false, return_token_strs: true };
    type Answer = { tokens: number[]; token_strs?: string[] | null };
    const answer = await requestJson<Answer>(this.endpoint, '/tokenize', body, signal);
    return answer.tokens.map((id, at) => ({ id, text: answer.token_strs?.[at] ?? '' }));
  }
}

function textOf(item: TokenizerInput[number]): Text[] {
  if (typeof item === 'number') return [];
  return [
    typeof item === 'string'
      ? { text: item, unprefixed: false }
      : { text: item.unprefixed, unprefixed: true },
  ];
}

/** An input's ids. Each of its texts takes the next of `encoded`. */
function fillIn(input: TokenizerInput, encoded: Token[][]): number[] {
  return input.flatMap((item) =>
    typeof item === 'number' ? item : encoded.shift()!.map(({ id }) => id),
  );
}

/** Cuts a text after the first character of each of these spellings. */
function cutInside({ text, unprefixed }: Text, spellings: string[]): Text[] {
  const cuts = new Set([text.length]);
  for (const spelling of spellings) {
    const first = String.fromCodePoint(spelling.codePointAt(0)!).length;
    for (let at = text.indexOf(spelling); at >= 0; at = text.indexOf(spelling, at + 1))
      cuts.add(at + first);
  }
  return [...cuts]
    .sort((a, b) => a - b)
    .map((end, index, ends) => ({
      text: text.slice(ends[index - 1], end),
      unprefixed: unprefixed || index > 0,
    }));
}

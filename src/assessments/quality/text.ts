// The text on which bits per byte is measured.
import path from 'node:path';
import type { Conversation } from '../../chat/conversation';
import { expectsBos, withOneBos } from '../../chat/prompt-parts';
import { tokenInput } from '../../chat/token-input';
import type { Config } from '../../config';
import type { Inference, Prediction } from '../../engines/inference';
import { readTextFile } from '../../platform/files/text';
import { fingerprint } from '../../platform/fingerprint';
import { assetPath } from '../../platform/paths';
import { Refusal } from '../../platform/refusal';
import type { TokenizerFacts } from '../../quantizer/model';

export const MAX_PASSAGES = 64;
export const MAX_PASSAGE_BYTES = 2000;
/** Of each conversation. Together they fit the smallest usual context in any script. */
export const CONVERSATION_BYTES = { scene: 200, chat: 800 };

/** The model reads `opening`, a line, and is scored on `rest`. */
export interface Passage {
  opening: string;
  rest: string;
}

export interface Text {
  name: string;
  digest: string;
  isDefault: boolean;
  passages: Passage[];
}

export interface Reader {
  inference: Inference;
  tokenizer: TokenizerFacts;
  /** The tokens that its service holds for one request. */
  context: number;
}

/** The author's conversations, or else the operator's text, or else the one that ships. */
export async function textFor(
  { PADDOCK_QUALITY_TEXT: file }: Pick<Config, 'PADDOCK_QUALITY_TEXT'>,
  conversations?: Conversation[],
): Promise<Text> {
  const passages = conversations?.map(toPassage) ?? (await readPassages(file));
  const name = conversations ? 'its own conversations' : path.basename(file ?? 'the default text');
  const digest = fingerprint(JSON.stringify(passages), 12);
  return { name, digest, isDefault: !conversations && !file, passages };
}

async function readPassages(file = assetPath('passages.txt')): Promise<Passage[]> {
  const refuse = (problem: string): never => {
    throw new Refusal(`PADDOCK_QUALITY_TEXT cannot be used. ${problem}`);
  };
  const text = await readTextFile(file, 2 * MAX_PASSAGES * MAX_PASSAGE_BYTES).catch(
    (error: Refusal) => refuse(error.message),
  );
  const blocks = text
    .replace(/[^\S\n]+$/gm, '')
    .trim()
    .split(/\n{2,}/);
  if (blocks.length > MAX_PASSAGES) refuse(`${file} has over ${MAX_PASSAGES} passages.`);
  return blocks.map((block, index) => {
    const at = block.indexOf('\n') + 1;
    if (at === 0 || Buffer.byteLength(block) > MAX_PASSAGE_BYTES) {
      refuse(
        `Passage ${index + 1} of ${file} must be a title line and text below it, in at most ` +
          `${MAX_PASSAGE_BYTES} bytes. A blank line parts passages.`,
      );
    }
    return { opening: block.slice(0, at), rest: block.slice(at) };
  });
}

function toPassage({ memory, prompt, bot_name, chat_history }: Conversation): Passage {
  const scene = `${memory} ${prompt}`.replace(/\s+/g, ' ').trim() || `A chat with ${bot_name}.`;
  const chat = chat_history.map(({ sender, message }) => `${sender}: ${message}`).join('\n');
  const cut = (text: string, start: number, end?: number): string =>
    Buffer.from(text)
      .toString('utf8', start, end)
      .replace(/^\uFFFD+|\uFFFD+$/g, '')
      .trim();
  return {
    opening: `${cut(scene, 0, CONVERSATION_BYTES.scene)}\n`,
    rest: cut(chat, Math.max(0, Buffer.byteLength(chat) - CONVERSATION_BYTES.chat)),
  };
}

/** What the model expects at each token of a passage's `rest`. Null if it does not fit the context. */
export async function predictPassage(
  { inference, tokenizer, context }: Reader,
  { opening, rest }: Passage,
  top: number,
  signal: AbortSignal,
): Promise<Prediction[] | null> {
  const controls = await inference.controlTokens(tokenizer.bos_token ?? '', signal);
  const inputs = [opening, opening + rest].map((text) => {
    const spans = [{ text, fromTemplate: false }];
    const withBos = withOneBos(spans, tokenizer.bos_token, expectsBos(tokenizer));
    return tokenInput(withBos, controls, tokenizer);
  });
  const [head = [], tokens = []] = await inference.tokenize(inputs, signal);
  if (tokens.length >= context) return null;
  const differsAt = tokens.findIndex((token, at) => token !== head[at]);
  return inference.predict(tokens, Math.max(1, differsAt), top, signal);
}

export function bitsOf(tokens: readonly { logprob: number }[]): number {
  return -tokens.reduce((sum, { logprob }) => sum + logprob, 0) / Math.LN2;
}

import { yieldIfBusy } from '../event-loop';
import { Refusal } from '../refusal';

/** A new key costs JSON.parse the most, and a number the least. A prompt may be all token ids. */
export const MAX_JSON_KEYS = 40_000;
export const MAX_JSON_NODES = 60_000;
export const MAX_JSON_VALUES = 500_000;
export const MAX_JSON_DEPTH = 64;

/**
 * JSON.parse, for a text that may have been made to be slow: a few megabytes of brackets would hold
 * the event loop for a second. Throws a Refusal that starts with `subject`, or a SyntaxError.
 */
export async function parseBoundedJson(text: string, subject: string): Promise<unknown> {
  await yieldIfBusy();
  const excess = findExcess(text);
  if (excess) throw new Refusal(`${subject} ${excess}. Send less at once.`);
  await yieldIfBusy();
  return JSON.parse(text);
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function findExcess(text: string): string | undefined {
  let [keys, nodes, values, depth] = [0, 0, 1, 0];
  for (let at = 0; at < text.length; at++) {
    switch (text[at]) {
      case '"':
        nodes++;
        for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === '\\') at++;
        break;
      case '[':
      case '{':
        nodes++;
        if (++depth > MAX_JSON_DEPTH) return `is nested over ${MAX_JSON_DEPTH} deep`;
        break;
      case ']':
      case '}':
        depth--;
        break;
      case ':':
        // The text before it was a key.
        keys++;
        nodes--;
        break;
      case ',':
        values++;
    }
  }
  if (keys > MAX_JSON_KEYS) return `has over ${MAX_JSON_KEYS} keys`;
  if (nodes > MAX_JSON_NODES) return `has over ${MAX_JSON_NODES} texts, lists and objects`;
  return values > MAX_JSON_VALUES ? `has over ${MAX_JSON_VALUES} values` : undefined;
}

// The web pages import this file too.

/** The parts of a conversation that may be cut to fit a model's input. */
export const CUT_PARTS = ['memory', 'prompt', 'chat_history'] as const;
export type CutPart = (typeof CUT_PARTS)[number];

const LOST: Record<CutPart, string> = {
  memory: 'the end of the memory',
  prompt: 'the start of the scene',
  chat_history: 'the start of the chat',
};

/** The `truncated` field of a reply that is made of these. It is absent if nothing was cut. */
export function truncatedIn(replies: { truncated?: CutPart[] }[]): { truncated?: CutPart[] } {
  const parts = CUT_PARTS.filter((part) => replies.some((one) => one.truncated?.includes(part)));
  return parts.length > 0 ? { truncated: parts } : {};
}

export function noteOnCut(parts: readonly CutPart[], reader = 'the model'): string {
  const lost = new Intl.ListFormat('en-GB').format(parts.map((part) => LOST[part]));
  return `Cut to fit: ${reader} did not read ${lost}.`;
}

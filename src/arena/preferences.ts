import type { Conversation } from '../chat/conversation';
import type { Registry } from '../registry';
import type { Arena, LeftOut, Preference, PreferencePage, VoteSpan } from './types';

type Message = Preference['prompt'][number];

/** A page ends after this many votes, or once it has this many characters. */
export const PAGE_VOTES = 1000;
export const PAGE_LENGTH = 1_000_000;
const BATCH = 20;

export function noneLeftOut(): LeftOut {
  return { ties: 0, erased: 0, expired: 0, without_battle: 0 };
}

export async function readPreferences(
  { votes }: Registry,
  { after = 0, until }: VoteSpan,
): Promise<PreferencePage> {
  const last = Math.min(await votes.latest(), until ?? Infinity);
  const end = Math.min(last, after + PAGE_VOTES);
  const preferences: Preference[] = [];
  let reached = after;
  for (let length = 0; reached < end && length < PAGE_LENGTH;) {
    const upTo = Math.min(end, reached + BATCH);
    for (const { winner, content } of await votes.decidedBattles(reached, upTo)) {
      preferences.push(toPreference(JSON.parse(content) as Content, winner === 'left'));
      length += content.length;
    }
    reached = upTo;
  }
  return {
    preferences,
    left_out: { ...noneLeftOut(), ...(await votes.countUnusable(after, reached)) },
    next: reached < last ? reached : null,
    last_vote: last,
  };
}

/**
 * JSON Lines, a page at a time, up to the vote that was the latest at the start. The first page is
 * read at once, so that a fault is an error and not a short file. `summary` grows as `lines` is read.
 */
export async function exportPreferences(
  arena: Pick<Arena, 'preferences'>,
  span: VoteSpan = {},
): Promise<{ lines: AsyncGenerator<string>; summary: ExportSummary }> {
  const first = await arena.preferences(span);
  const summary = { exported: 0, left_out: noneLeftOut(), last_vote: first.last_vote };
  async function* lines(page: PreferencePage): AsyncGenerator<string> {
    for (;;) {
      summary.exported += page.preferences.length;
      for (const reason of Object.keys(summary.left_out) as (keyof LeftOut)[]) {
        summary.left_out[reason] += page.left_out[reason];
      }
      yield page.preferences.map((one) => `${JSON.stringify(one)}\n`).join('');
      if (page.next === null) return;
      page = await arena.preferences({ after: page.next, until: summary.last_vote });
    }
  }
  return { lines: lines(first), summary };
}

export interface ExportSummary {
  exported: number;
  left_out: LeftOut;
  last_vote: number;
}

interface Content {
  conversation: Conversation;
  replies: { left: string; right: string };
}

function toPreference({ conversation, replies }: Content, leftWon: boolean): Preference {
  const { left, right } = replies;
  return {
    prompt: toMessages(conversation),
    chosen: [message('assistant', leftWon ? left : right)],
    rejected: [message('assistant', leftWon ? right : left)],
  };
}

function toMessages({ memory, prompt, bot_name, chat_history }: Conversation): Message[] {
  const given = [
    ...[memory, prompt].filter((text) => text.trim()).map((text) => message('system', text)),
    ...chat_history.map((turn) =>
      message(turn.sender === bot_name ? 'assistant' : 'user', turn.message),
    ),
  ];
  // Many chat templates refuse two turns of one role in a row.
  const messages: Message[] = [];
  for (const next of given) {
    const previous = messages.at(-1);
    if (previous?.role === next.role) previous.content += `\n\n${next.content}`;
    else messages.push(next);
  }
  // TRL would take the reply for the rest of a last turn of the assistant's.
  if (messages.at(-1)?.role !== 'user') messages.push(message('user', ''));
  return messages;
}

/** Half a surrogate pair, as a client leaves when it cuts an emoji, makes Arrow refuse the file. */
function message(role: Message['role'], text: string): Message {
  return { role, content: text.replace(/\p{Cs}/gu, '\uFFFD') };
}

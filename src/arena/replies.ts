import { Stopwatch, type WhileWaking } from '../capacity/stopwatch';
import { Stopped } from '../chat/replier';
import { Refusal, TooMany } from '../platform/refusal';

export interface Answer {
  id: string;
  text: string;
}

interface ReplyOptions {
  ask: (id: string, signal: AbortSignal, whileWaking: WhileWaking) => Promise<string>;
  /** `why` completes "it …". It never quotes an error, which could hold the user's words. */
  onMiss: (id: string, why: string) => Promise<void>;
  /** Whether it has been deactivated or torn down since it was drawn. */
  hasLeft?: (id: string) => Promise<boolean>;
  /** For each reply, once its service is awake and has a slot for it. */
  seconds: number;
  signal?: AbortSignal;
}

/** After this many times the limit for one reply, no further submission is asked. */
const ROUNDS = 3;
export const VISIBLE = /[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]/u;

const TOO_FEW_REPLIES =
  'No two submissions could answer this conversation. Try again shortly. If it keeps happening, ' +
  "ask the operator to check the submissions' logs.";

const STOPPED =
  'A model was deactivated or torn down while it was answering, and no other could take its ' +
  'place. This battle counts against neither.';

const TOO_BUSY = 'The submissions are too busy for a battle. Try again shortly.';

/** Asks the first two of `order` at once, and replaces each that fails with the next in line. */
export async function twoReplies(
  order: string[],
  options: ReplyOptions,
): Promise<[Answer, Answer]> {
  const { ask, onMiss, seconds } = options;
  const waiting = [...order];
  const giveUpAt = Date.now() + ROUNDS * seconds * 1000;
  const over = new AbortController();
  const ended = options.signal ? AbortSignal.any([over.signal, options.signal]) : over.signal;
  let busy: TooMany | undefined;
  let wasStopped = false;

  async function attempt(id: string): Promise<Answer | { why: string } | TooMany | Stopped> {
    ended.throwIfAborted();
    const clock = new Stopwatch();
    const late = new AbortController();
    const cancel = clock.after(seconds * 1000, () => late.abort());
    try {
      // Spaces around a reply would give away its prompt format.
      const text = (await ask(id, AbortSignal.any([ended, late.signal]), clock.whileWaking)).trim();
      return VISIBLE.test(text) ? { id, text } : { why: 'gave an empty reply' };
    } catch (error) {
      ended.throwIfAborted();
      if (error instanceof TooMany || error instanceof Stopped) return error;
      if (await options.hasLeft?.(id)) return new Stopped(id);
      return { why: late.signal.aborted ? `took more than ${seconds} s` : 'failed to reply' };
    } finally {
      cancel();
    }
  }

  async function fillSide(): Promise<Answer> {
    for (let id; Date.now() < giveUpAt && (id = waiting.shift()) !== undefined;) {
      const result = await attempt(id);
      if ('text' in result) return result;
      // Other users' load is no miss of the submission's.
      if (result instanceof TooMany) busy = result;
      else if (result instanceof Stopped) wasStopped = true;
      else await onMiss(id, result.why);
    }
    // Its own message would name a submission.
    if (busy) throw new TooMany(TOO_BUSY, busy.retryAfterSeconds);
    if (wasStopped) throw new Refusal(STOPPED, 'conflict');
    throw new Refusal(TOO_FEW_REPLIES, 'unavailable');
  }

  try {
    return await Promise.all([fillSide(), fillSide()]);
  } finally {
    over.abort();
  }
}

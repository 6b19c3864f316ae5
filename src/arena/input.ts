import { z } from 'zod';
import type { Conversation } from '../chat/conversation';
import { CONVERSATION_FIELDS, conversationSchema } from '../chat/conversation-input';
import { refuseProblems } from '../platform/input/problems';
import {
  whole,
  addProblem,
  choice,
  flag,
  label,
  mapping,
  parseOrRefuse,
  stoppingEarly,
  text,
} from '../platform/input/schema';
import { labelSchema } from '../submission/labels';
import { WINNERS, type LeaderboardFilter } from './types';

/** Less than a chat may have, because the arena keeps its conversations. */
export const MAX_KEPT_LENGTH = 200_000;
export const MAX_COMMENT_LENGTH = 2000;
export const MAX_VOTES_A_PAGE = 10_000;
export const MAX_VOTE_NUMBER = 2 ** 31 - 1;

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[-+ ]\d\d:?\d\d)?)?$/i;

export const userIdSchema = label(200);
export const PRODUCT = { product: label(100).optional() };

function checkKeptLength(
  { memory, prompt, chat_history }: Conversation,
  context: z.RefinementCtx,
): void {
  const length = chat_history.reduce(
    (sum, { sender, message }) => sum + sender.length + message.length,
    memory.length + prompt.length,
  );
  if (length <= MAX_KEPT_LENGTH) return;
  addProblem(
    context,
    `has ${length} characters, but the arena keeps ${MAX_KEPT_LENGTH} at most. ` +
      'Leave out the oldest messages.',
  );
}

export const keptConversation = conversationSchema.superRefine(checkKeptLength);

const TWO = { error: 'must be a list of two submissions' };

export const battleInputSchema = mapping({
  ...CONVERSATION_FIELDS,
  user_id: userIdSchema.optional(),
  submissions: stoppingEarly(z.array(label(200), TWO).length(2, TWO)).optional(),
}).superRefine(checkKeptLength);

export const voteSchema = mapping({ winner: choice(WINNERS) });

export const feedbackSchema = mapping({
  conversation: keptConversation.superRefine(({ chat_history }, context) => {
    if (chat_history.length > 0) return;
    addProblem(context, 'has no messages. Send the chat that the feedback is about.');
  }),
  thumbs_up: flag(),
  text: text(MAX_COMMENT_LENGTH).default(''),
  chat_id: label(200).optional(),
  user_id: userIdSchema.optional(),
});

export const VOTE_PAGE = {
  after: whole(0, MAX_VOTE_NUMBER).optional(),
  limit: whole(1, MAX_VOTES_A_PAGE).optional(),
};
export const VOTE_SPAN = { after: VOTE_PAGE.after, until: VOTE_PAGE.after };
export const FEEDBACK_PAGE = { before: whole(0, Number.MAX_SAFE_INTEGER).optional() };
export const RANGE = {
  start_date: moment('00:00'),
  end_date: moment('23:59:59.999'),
  label: labelSchema.optional(),
};

/** Returns both ends in the registry's time format, so that they compare as text. */
export function parseRange(range: unknown): LeaderboardFilter {
  const { start_date, end_date, label } = parseOrRefuse(mapping(RANGE), range, 'The range');
  if (start_date && end_date && start_date > end_date) {
    refuseProblems([`start_date is ${start_date}, after end_date. Swap them.`]);
  }
  return { start_date, end_date, label };
}

/** A date without a time gets `timeOfDay`. */
function moment(timeOfDay: string): z.ZodType<string | undefined> {
  return text(50)
    .transform((given, context) => {
      const [, day, time = timeOfDay, zone = 'Z'] = DATE.exec(given.trim()) ?? [];
      // A query string turns an unescaped plus into a space.
      const at = new Date(`${day}T${time}${zone.replace(' ', '+').toUpperCase()}`);
      const written = z.iso.date().safeParse(day).success ? at.toJSON() : null;
      if (written?.match(/^\d{4}-/)) return written.replace('Z', '+00:00');
      const message = 'must be a date or a time, such as 2025-03-31 or 2025-03-31T18:00:00+01:00';
      context.issues.push({ code: 'invalid_format', format: 'date', message, input: given });
      return z.NEVER;
    })
    .optional();
}

import { z } from 'zod';
import { refuseProblems } from '../platform/input/problems';
import { label, mapping, parseOrRefuse, stoppingEarly, text } from '../platform/input/schema';
import type { Conversation } from './conversation';

export const MAX_NAME_LENGTH = 100;
export const MAX_TEXT_LENGTH = 200_000;
export const MAX_MESSAGES = 5000;
export const MAX_TOTAL_LENGTH = 1_000_000;

const turn = mapping({ sender: label(MAX_NAME_LENGTH), message: text(MAX_TEXT_LENGTH) });

export const CONVERSATION_FIELDS = {
  memory: text(MAX_TEXT_LENGTH).default(''),
  prompt: text(MAX_TEXT_LENGTH).default(''),
  bot_name: label(MAX_NAME_LENGTH).default('Bot'),
  user_name: label(MAX_NAME_LENGTH).default('User'),
  chat_history: stoppingEarly(
    z
      .array(turn, { error: 'must be a list of {sender, message}' })
      .max(MAX_MESSAGES, { error: `must have at most ${MAX_MESSAGES} messages` }),
  ).default(() => []),
};

export const conversationSchema = mapping(CONVERSATION_FIELDS);

export function parseConversation(input: unknown): Conversation {
  const parsed = parseOrRefuse(conversationSchema, input, 'The conversation');
  const length = parsed.chat_history.reduce((sum, { message }) => sum + message.length, 0);
  if (length > MAX_TOTAL_LENGTH) {
    refuseProblems([
      `chat_history has ${length} characters, but may have ${MAX_TOTAL_LENGTH}. ` +
        'Leave out the oldest messages.',
    ]);
  }
  return parsed;
}

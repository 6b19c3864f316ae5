import { fingerprint } from '../platform/fingerprint';
import { timestamp } from '../platform/database/tables';
import type { StoredFeedbackItem } from './queries/feedback';
import type { FeedbackEntry } from './types';

/** Chaiverse's clients split the id at underscores, so names are hashed. */
export function conversationId({ conversation, user, given_at }: StoredFeedbackItem): string {
  return [botUid(conversation.bot_name), user, given_at, Math.floor(given_at / 1000)].join('_');
}

export function toEntry(item: StoredFeedbackItem, model_name: string): FeedbackEntry {
  const { conversation, user, given_at, thumbs_up, text } = item;
  const { memory, prompt, bot_name, user_name, chat_history } = conversation;
  const bot = { name: bot_name, uid: botUid(bot_name) };
  // A conversation has no times, but the clients sort by them, and chai-guanaco fails if all gaps
  // are equal. So a message takes a millisecond, and one more for each character.
  const gap = (message: string): number => message.trim().length + 1;
  let sentAt = chat_history.reduce((at, { message }) => at - gap(message), given_at);
  return {
    conversation_id: conversationId(item),
    messages: chat_history.map(({ sender, message }) => ({
      content: message,
      sent_date: timestamp((sentAt += gap(message))),
      deleted: false,
      sender: sender === bot_name ? bot : { name: user_name, uid: user },
    })),
    ...{ memory, prompt, thumbs_up, text, model_name },
    public: true,
  };
}

function botUid(name: string): string {
  return `_bot_${fingerprint(name, 16)}`;
}

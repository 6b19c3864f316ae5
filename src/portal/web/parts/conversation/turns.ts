import { userSender } from '../../../../chat/cards';
import type { Conversation } from '../../../../chat/conversation';

export type Persona = Omit<Conversation, 'chat_history'>;

/** Stores the side and not the sender's name, so that a name can change in mid-conversation. */
export interface Turn {
  from: 'user' | 'bot';
  text: string;
  /** Whether the reply was stopped, or failed, before its end. */
  isUnfinished?: boolean;
}

export function namesOf({ bot_name, user_name }: Persona): Record<Turn['from'], string> {
  return { bot: bot_name.trim() || 'Bot', user: user_name.trim() || 'User' };
}

export function conversationOf(persona: Persona, turns: readonly Turn[]): Conversation {
  const { bot, user } = namesOf(persona);
  const names = { bot_name: bot, user_name: user };
  const senders = { bot, user: userSender(names) };
  return {
    ...persona,
    ...names,
    chat_history: turns.map(({ from, text }) => ({ sender: senders[from], message: text })),
  };
}

import type { Conversation } from '../conversation';
import { type Card, paragraphs } from './card';

/** Model-written, and general enough to follow any greeting. */
const OPENERS = [
  'Hello. Tell me about yourself.',
  '*looks around* What is going on here?',
  "I don't believe a word you say.",
];

export type Names = Pick<Conversation, 'bot_name' | 'user_name'>;

/** A macro in braces may hold others, one level deep. */
const MACRO = /<(bot|char|user)>|\{\{((?:[^{}]|\{\{[^{}]*\}\})*)\}\}/gi;
/** Comments, and the place for an application's own system prompt, of which Paddock has none. */
const SILENT = /^(\/\/|comment:|hidden_key:|original$)/i;
const CHOICE = /^(?:random|pick)\s*(::?)(.*)$/is;

const USER_SPEAKS = /^[ \t]*(?:\{\{ *user *\}\}|<user>):/gim;

/** The `sender` of the user's turns. It must differ from the bot's name, even if theirs does not. */
export function userSender({ bot_name, user_name }: Names): string {
  const plain = (name: string): string => name.normalize('NFKC').replace(/[\s\p{C}]/gu, '');
  return [user_name, 'User'].find((name) => plain(name) !== plain(bot_name)) ?? 'You';
}

/** The card, up to the user's first message. `greeting` counts from 0. */
export function openingOf(card: Card, names: Names, greeting = 0): Conversation {
  const fill = (text = ''): string => fillMacros(text, names).trim();
  const message = fill(card.greetings[greeting]);
  return {
    memory: fill(card.definition),
    // A long prompt is cut at its start, so the examples are dropped before the scenario.
    prompt: paragraphs(
      ...card.examples.map((example) => `Example dialogue:\n${fill(example)}`),
      fill(card.scenario),
    ),
    bot_name: names.bot_name,
    user_name: names.user_name,
    chat_history: message ? [{ sender: names.bot_name, message }] : [],
  };
}

/** Every greeting with every message, and then the example dialogues. Each ends with the user. */
export function* conversationsOf(
  card: Card,
  names: Names,
  messages: readonly string[] = OPENERS,
): Generator<Conversation> {
  const user = userSender(names);
  for (let greeting = 0; greeting < Math.max(card.greetings.length, 1); greeting++) {
    const opening = openingOf(card, names, greeting);
    for (const text of messages) {
      const turn = { sender: user, message: fillMacros(text, names) };
      yield { ...opening, chat_history: [...opening.chat_history, turn] };
    }
  }
  // With the examples in its prompt, a model would only have to copy the reply.
  const bare = openingOf({ ...card, examples: [] }, names);
  for (const example of card.examples) {
    const marked = user === names.user_name ? example : example.replace(USER_SPEAKS, `${user}:`);
    const turns = turnsOf(fillMacros(marked, names), { ...names, user_name: user });
    const end = turns.findLastIndex(({ sender }) => sender === user) + 1;
    if (end > 0) yield { ...bare, chat_history: turns.slice(0, end) };
  }
}

/** A turn starts at a line with a speaker's name and a colon. */
function turnsOf(example: string, { bot_name, user_name }: Names): Conversation['chat_history'] {
  const turns: Conversation['chat_history'] = [];
  for (const line of example.split('\n')) {
    const sender = [bot_name, user_name].find((name) => line.trimStart().startsWith(`${name}:`));
    const last = turns.at(-1);
    if (sender) turns.push({ sender, message: line.trimStart().slice(sender.length + 1) });
    else if (last) last.message += `\n${line}`;
  }
  return turns
    .map(({ sender, message }) => ({ sender, message: message.trim() }))
    .filter(({ message }) => message);
}

/** Fills macros in one pass, so a name that looks like one stays as it is. So do unknown macros. */
export function fillMacros(text: string, names: Names, onUnknown?: (name: string) => void): string {
  return text.replace(MACRO, (_, tag: string | undefined, braced: string = '') => {
    const macro = (tag ?? braced).trim();
    if (/^(char|bot)$/i.test(macro)) return names.bot_name;
    if (/^user$/i.test(macro)) return names.user_name;
    if (SILENT.test(macro)) return '';
    const [, colons, options] = CHOICE.exec(macro) ?? [];
    if (options !== undefined) {
      // Always the first, so that models are compared on the same text.
      const [first = ''] = options.split(
        colons === '::' && options.includes('::') ? '::' : /(?<!\\),/,
      );
      return fillMacros(first.replaceAll('\\,', ',').trim(), names, onUnknown);
    }
    onUnknown?.(/^\w{1,30}/.exec(macro)?.[0].toLowerCase() ?? '…');
    return `{{${fillMacros(braced, names, onUnknown)}}}`;
  });
}

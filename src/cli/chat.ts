import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Command } from 'commander';
import { CARD_FORMS, openingOf, userSender } from '../chat/cards';
import { noteOnCut } from '../chat/truncation';
import type { Conversation, Paddock } from '../client';
import { Refusal } from '../platform/refusal';
import { formatBytes } from '../platform/units';
import { isHeld } from '../submission/gates/rules';
import { explainIllegalMove } from '../submission/status';
import { type NameOptions, openCard } from './options';
import { printable, withPaddock, type OutputOptions } from './session';

export interface Options extends OutputOptions, NameOptions {
  message?: string;
  memory?: string;
  card?: string;
  greeting?: string;
}

/** More than any message that a conversation allows. */
export const MAX_LINE_BYTES = 1e6;

export function addChatCommand(program: Command): void {
  withPersonaOptions(program.command('chat'))
    .description('talk to a deployed model')
    .argument('<id>')
    .option('-m, --message <text>', 'send one message, print the reply and exit')
    .option('--json', "print each reply as JSON, with the model's input")
    .action(async (id: string, options: Options) => {
      const opening = await openingFrom(options);
      await withPaddock((paddock) => talk(paddock, id, opening, options));
    });
}

export function withPersonaOptions(command: Command): Command {
  return command
    .option('--memory <text>', "the bot's persona")
    .option('--bot-name <name>', "the bot's name (default: the card's, or Bot)")
    .option('--user-name <name>', 'your name', 'User')
    .option('--card <file>', `start from a character card: ${CARD_FORMS}`)
    .option('--greeting <number>', "which of the card's greetings opens the chat (default: 1)");
}

/** The conversation before the user's first message. */
export async function openingFrom(options: Options): Promise<Conversation> {
  const { memory, botName = 'Bot', userName: user_name, greeting } = options;
  if (options.card === undefined) {
    if (greeting !== undefined) throw new Refusal('--greeting needs a card. Add --card FILE.');
    return { memory: memory ?? '', prompt: '', bot_name: botName, user_name, chat_history: [] };
  }
  const { card, names } = await openCard(options.card, options);
  const index = Number(greeting ?? 1) - 1;
  if (greeting !== undefined && card.greetings[index] === undefined) {
    const { length } = card.greetings;
    const fix = length > 1 ? `Choose from 1 to ${length}.` : 'Leave --greeting out.';
    throw new Refusal(`${options.card} has no greeting ${greeting}. ${fix}`);
  }
  const opening = openingOf(card, names, index);
  return { ...opening, memory: memory ?? opening.memory };
}

async function stream(
  paddock: Paddock,
  id: string,
  conversation: Partial<Conversation>,
): ReturnType<Paddock['chat']> {
  const onText = (text: string): void => void process.stdout.write(printable(text));
  try {
    return await paddock.chat(id, conversation, { onText });
  } finally {
    console.log();
  }
}

/** Readline buffers a line until it ends, so input with no line break could use up the memory. */
function limitLineLength(input: Readable): void {
  let bytes = 0;
  input.on('data', (chunk: Buffer) => {
    const end = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r'));
    bytes = end < 0 ? bytes + chunk.length : chunk.length - end - 1;
    if (bytes <= MAX_LINE_BYTES) return;
    const limit = formatBytes(MAX_LINE_BYTES);
    input.destroy(new Refusal(`A line is over the limit of ${limit}. Give one message a line.`));
  });
}

async function talk(
  paddock: Paddock,
  id: string,
  opening: Conversation,
  options: Options,
): Promise<void> {
  const { bot_name } = opening;
  const noted = new Set<string>();
  const chat_history = [...opening.chat_history];
  const send = async (message: string): Promise<void> => {
    chat_history.push({ sender: userSender(opening), message });
    const conversation = { ...opening, chat_history };
    const streams = process.stdout.isTTY && !options.json;
    const reply = await (streams
      ? stream(paddock, id, conversation)
      : paddock.chat(id, conversation));
    chat_history.push({ sender: bot_name, message: reply.model_output });
    if (!streams) console.log(options.json ? JSON.stringify(reply) : printable(reply.model_output));
    if (!options.json && !reply.model_output) console.error('(The model gave an empty reply.)');
    const note = !options.json && reply.truncated && noteOnCut(reply.truncated);
    if (!note || noted.has(note)) return;
    noted.add(note);
    console.error(`(${note})`);
  };
  if (options.message !== undefined) return send(options.message);

  const record = await paddock.get(id);
  const { status } = record;
  if (status !== 'deployed' && !isHeld(record))
    throw new Refusal(explainIllegalMove('chat with', id, status));
  const interactive = process.stdin.isTTY;
  if (interactive) console.error(`Chatting with ${id}. Press Ctrl-D to leave.`);
  for (const { message } of opening.chat_history) console.error(printable(message));
  const lines = createInterface({
    input: process.stdin,
    output: process.stderr,
    terminal: interactive,
  });
  let open = true;
  if (!interactive) limitLineLength(process.stdin);
  lines.on('close', () => (open = false));
  try {
    if (interactive) lines.prompt();
    for await (const line of lines) {
      if (line.trim()) await send(line);
      if (interactive && open) lines.prompt();
    }
  } finally {
    lines.close();
  }
}

import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { MAX_SET_BYTES, parseSetRow } from '../assessments/conversations';
import { conversationsOf } from '../chat/cards';
import { cardFiles } from '../chat/cards/file';
import { Refusal, describeError } from '../platform/refusal';
import { formatBytes } from '../platform/units';
import { type NameOptions, openCard } from './options';
import { printable } from './session';

interface Options extends NameOptions {
  message?: string[];
  out?: string;
  skipInvalid?: boolean;
}

export function addConversationsCommand(program: Command): void {
  program
    .command('conversations')
    .description('turn character cards into a conversation set for scoring, as JSON Lines')
    .argument('<cards...>', 'character cards, or folders of them')
    .option(
      '-m, --message <text>',
      'what the user says to each greeting; repeat it for more (default: three built-in messages)',
      (text, earlier: string[] = []) => [...earlier, text],
    )
    .option('--user-name <name>', "the user's name", 'User')
    .option('--out <file>', 'write the set here, not to standard output')
    .option('--skip-invalid', 'go on without the files that cannot be used')
    .action(makeSet);
}

async function makeSet(given: string[], options: Options): Promise<void> {
  if (options.message?.some((text) => !text.trim())) {
    throw new Refusal('--message is empty. Write what the user says.');
  }
  const files = await cardFiles(given);
  // A set, because a card is often kept both as PNG and as JSON.
  const lines = new Set<string>();
  let bytes = 0;
  let invalid = 0;
  for (const file of files) {
    try {
      for (const line of await linesOf(file, options)) {
        if (!lines.has(line)) bytes += Buffer.byteLength(line);
        lines.add(line);
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      console.error(printable(error.message));
      invalid++;
    }
    if (bytes > MAX_SET_BYTES) {
      throw new Refusal(
        `The set would be over the limit of ${formatBytes(MAX_SET_BYTES)}. Use fewer cards or messages.`,
      );
    }
  }
  if (lines.size === 0) throw new Refusal('No set was made.');
  if (invalid > 0 && !options.skipInvalid) {
    throw new Refusal('No set was made. Add --skip-invalid to make it from the other files.');
  }
  await write([...lines].join(''), options.out);
  console.error(`Conversations: ${lines.size}. Cards: ${files.length - invalid}.`);
}

async function linesOf(file: string, options: Options): Promise<string[]> {
  const { card, names } = await openCard(file, options);
  try {
    return Array.from(
      conversationsOf(card, names, options.message),
      (conversation) => `${JSON.stringify(parseSetRow(conversation))}\n`,
    );
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(`${file} cannot be used for scoring: the result ${error.message}.`);
  }
}

async function write(text: string, file?: string): Promise<void> {
  if (file === undefined) return void process.stdout.write(text);
  await writeFile(file, text).catch((error: unknown) => {
    throw new Refusal(`--out ${file} cannot be written: ${describeError(error)}`);
  });
}

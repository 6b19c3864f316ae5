import { Option } from 'commander';
import { type Card, type Names, notesOn } from '../chat/cards';
import { readCard } from '../chat/cards/file';
import { Refusal } from '../platform/refusal';
import { cleanValue } from '../platform/settings/environment';
import { printable } from './session';

export interface TokenOptions {
  tokenEnv?: string;
}

/** The token itself is never an argument, which every user of the machine could read. */
export function tokenOption(): Option {
  return new Option('--token-env <name>', "the variable that holds a private repository's token");
}

export function readHubToken({ tokenEnv }: TokenOptions): { hubToken?: string } {
  if (tokenEnv === undefined) return {};
  const hubToken = Object.hasOwn(process.env, tokenEnv) && cleanValue(process.env[tokenEnv]);
  if (hubToken) return { hubToken };
  // What does not look like a variable's name may be the token itself, so it is not shown.
  const name = /^[A-Z_][A-Z\d_]*$/.test(tokenEnv) ? tokenEnv : 'that one';
  throw new Refusal(
    `--token-env takes the name of an environment variable, but ${name} is not set or is empty. ` +
      'Export the token, and give the name without a "$".',
  );
}

/** An empty label, as from an unset shell variable, must not match everything. */
function requireLabel(label: string): string {
  if (label.trim()) return label;
  throw new Refusal('--label is empty. Give a label, or leave the option out.');
}

export function labelFilter(description: string): Option {
  return new Option('--label <label>', description).argParser((label, earlier) => {
    if (earlier !== undefined) throw new Refusal('--label is given twice. Filter by one label.');
    return requireLabel(label);
  });
}

export function labelsOption(): Option {
  return new Option('--label <label>', 'add a label; may be repeated').argParser(
    (label, earlier: string[] = []) => [...earlier, ...requireLabel(label).split(',')],
  );
}

export interface NameOptions {
  botName?: string;
  userName: string;
}

/** Reads a card, chooses both names, and lists on stderr the parts of it that are ignored. */
export async function openCard(
  file: string,
  { botName, userName }: NameOptions,
): Promise<{ card: Card; names: Names }> {
  const card = await readCard(file);
  const names = { bot_name: botName?.trim() ?? card.name, user_name: userName.trim() };
  for (const note of notesOn(card)) console.error(printable(`${file}: ${note}`));
  return { card, names };
}

export const BASE_MODEL_OPTION = [
  '--base-model <model>',
  "merge the adapter into this model, in place of its config's",
] as const;

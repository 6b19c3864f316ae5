// The web pages import this folder too, so it must not use Node's APIs.
import { Refusal } from '../../platform/refusal';
import { formatBytes } from '../../platform/units';
import { type Card, toCard } from './card';
import { unpack } from './container';
import { fillMacros } from './conversation';

export type { Card } from './card';
export { conversationsOf, openingOf, userSender } from './conversation';
export { MAX_CARD_BYTES } from './container';
export type { Names } from './conversation';

/** Leaves space for a chat, within the size of conversation that the arena stores. */
export const MAX_TEXT_BYTES = 150e3;
export const CARD_EXTENSIONS = ['.png', '.apng', '.json', '.yaml', '.yml', '.charx', '.byaf'];
export const CARD_FORMS = 'PNG, JSON, YAML, CHARX or BYAF';
const MACROS_SHOWN = 5;

/** Reads a card in any form. `fileName` is for error messages. */
export async function parseCard(bytes: Uint8Array, fileName: string): Promise<Card> {
  try {
    const card = toCard(await unpack(bytes));
    refuseLong(card);
    return card;
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(`${fileName} ${error.message}`) : error;
  }
}

export function notesOn({
  name,
  definition,
  scenario,
  examples,
  greetings,
  ignored,
}: Card): string[] {
  const unknown = new Set<string>();
  for (const text of [definition, scenario, ...examples, ...greetings]) {
    fillMacros(text, { bot_name: name, user_name: '' }, (macro) => unknown.add(`{{${macro}}}`));
  }
  const macros = [...unknown].slice(0, MACROS_SHOWN).join(', ');
  return [
    ignored.length > 0 ? `Left out: ${ignored.join('; ')}.` : '',
    macros && `Not filled in: ${macros}${unknown.size > MACROS_SHOWN ? ' and others' : ''}.`,
  ].filter(Boolean);
}

function refuseLong({ definition, scenario, examples, greetings }: Card): void {
  const size = (text: string): number => new TextEncoder().encode(text).length;
  const bytes =
    size(definition + scenario + examples.join('\n')) + Math.max(0, ...greetings.map(size));
  if (bytes <= MAX_TEXT_BYTES) return;
  throw new Refusal(
    `has ${formatBytes(bytes)} of text for a prompt, but may have ${formatBytes(MAX_TEXT_BYTES)}. ` +
      'Shorten its description, examples or constant lorebook entries.',
  );
}

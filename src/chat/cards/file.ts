import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { readUpTo } from '../../platform/files/text';
import { Refusal } from '../../platform/refusal';
import { type Card, CARD_EXTENSIONS, CARD_FORMS, MAX_CARD_BYTES, parseCard } from './index';

export const MAX_FILES = 10_000;

export async function readCard(file: string): Promise<Card> {
  return parseCard(await readUpTo(file, MAX_CARD_BYTES + 1), file);
}

export async function cardFiles(given: string[]): Promise<string[]> {
  const files = (await Promise.all(given.map(filesOf))).flat();
  if (files.length <= MAX_FILES) return files;
  throw new Refusal(`These are ${files.length} cards, over the limit of ${MAX_FILES}. Use fewer.`);
}

/** A file itself, or a folder's cards by name. Subfolders hold characters' sprites. */
async function filesOf(given: string): Promise<string[]> {
  if (!(await stat(given).catch(() => undefined))?.isDirectory()) return [given];
  const names = (await readdir(given)).filter(
    (name) => !name.startsWith('.') && CARD_EXTENSIONS.includes(path.extname(name).toLowerCase()),
  );
  if (names.length === 0) {
    throw new Refusal(`${given} has no ${CARD_FORMS} file. Name the folder that holds the cards.`);
  }
  return names.sort().map((name) => path.join(given, name));
}

/** JSON as Python has it: `Infinity` and `NaN` are numbers, and 1.0 is not the same as 1. */
import { randomUUID } from 'node:crypto';
import type { z } from 'zod';
import { type DescriptionName, parseJson, readJson } from '../platform/hub/contents';
import type { ModelFiles } from '../platform/hub/source';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|(-?(?:Infinity|\d[\d.eE+-]*)|NaN)/g;

function withNumbers(text: string, spell: (number: string) => string): string {
  return text.replace(STRING_OR_NUMBER, (all, number?: string) => (number ? spell(number) : all));
}

/** Mamba's configs, for one, hold `Infinity`. Such numbers are read as null. */
export function readPythonJson<T>(
  files: ModelFiles,
  name: DescriptionName,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  return readJson(files, name, schema, (text) =>
    withNumbers(text, (number) => (/Infinity|NaN/.test(number) ? 'null' : number)),
  );
}

/**
 * Lets `edit` change a document in place, and say whether it did. Numbers keep their spelling, since
 * transformers checks their types. `edit` sees an opaque object in the place of each.
 */
export function editPythonJson(
  text: string,
  where: string,
  edit: (document: unknown) => boolean,
): string {
  const tag = randomUUID();
  const tagged = withNumbers(text, (number) => `{"${tag}":"${number}"}`);
  const document = parseJson(tagged, where);
  if (!edit(document)) return text;
  const number = new RegExp(String.raw`\{\s*"${tag}": "(.*)"\s*\}`, 'g');
  return `${JSON.stringify(document, null, 2).replace(number, '$1')}\n`;
}

import type { Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { isFileName, readChecks, readConversations } from '../assessments/quality/input';
import { parseDocument } from '../platform/files/document';
import { readTextFile } from '../platform/files/text';
import { isMapping, looseName } from '../platform/input/problems';
import { Refusal } from '../platform/refusal';

export const MAX_FILE_BYTES = 100_000;
const SPELLED_AS_PATH = /^(\.\.?|~)([\\/]|$)|^([a-z]:)?[\\/]/i;
const SCRIPT_ENDING = /\.m?js$/i;
const FILE_ENDING = /^[^:]*\.(json[c5]?|ya?ml)$/i;

/** Input for `parseSubmission`, from a repository, its address, a folder, a script, or a JSON or YAML file. */
export async function readSubmissionArgument(argument: string): Promise<unknown> {
  const typed = argument.trim();
  const location = resolvePath(typed, '.');
  const found = typed === '' ? undefined : await statIfPresent(location);
  if (found?.isDirectory()) return { model_repo: location };
  if (found && /\.gguf$/i.test(typed)) {
    return { model_repo: path.dirname(location), model_file: path.basename(location) };
  }
  if (found && SCRIPT_ENDING.test(typed))
    return { source: await readTextFile(location, MAX_FILE_BYTES) };
  if (found) return readSubmissionFile(location, typed);
  if (SPELLED_AS_PATH.test(typed) || FILE_ENDING.test(typed)) {
    throw new Refusal(`There is no file or folder at ${location}. Check the path.`);
  }
  return { model_repo: typed };
}

const LIST_READERS = { checks: readChecks, conversations: readConversations };

/** Sets fields from the command's options, whatever the file's own spelling of them. */
export async function withOptions(
  input: unknown,
  options: {
    engine?: string;
    base_model?: string;
    baseline?: string;
    checks?: string;
    conversations?: string;
    skip_profile?: boolean;
  },
): Promise<unknown> {
  if (!isMapping(input)) return input;
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const replaced = given.map(([name]) => looseName(name));
  const kept = Object.entries(input).filter(([key]) => !replaced.includes(looseName(key)));
  return { ...Object.fromEntries(kept), ...(await withPathsRead(Object.fromEntries(given), '.')) };
}

/** Where `checks` or `conversations` names a file, puts its rows in the name's place. */
async function withListsRead(
  input: Record<string, unknown>,
  folder: string,
): Promise<Record<string, unknown>> {
  for (const [key, value] of Object.entries(input)) {
    const read = Object.entries(LIST_READERS).find(([name]) => name === looseName(key))?.[1];
    if (read && typeof value === 'string' && isFileName(value))
      input[key] = await read(resolvePath(value.trim(), folder));
  }
  return input;
}

/** A folder or a file that the file names is looked for beside the file, wherever the command runs. */
async function readSubmissionFile(file: string, name: string): Promise<unknown> {
  const input = parseDocument(await readTextFile(file, MAX_FILE_BYTES), name);
  return isMapping(input) ? withPathsRead(input, path.dirname(file)) : input;
}

async function withPathsRead(
  input: Record<string, unknown>,
  beside: string,
): Promise<Record<string, unknown>> {
  for (const [key, value] of Object.entries(input)) {
    const namesModel = ['modelrepo', 'basemodel', 'rewardrepo'].includes(looseName(key));
    if (!namesModel || typeof value !== 'string' || !value.trim()) continue;
    const folder = resolvePath(value.trim(), beside);
    if (SPELLED_AS_PATH.test(value.trim()) || (await statIfPresent(folder))?.isDirectory()) {
      input[key] = folder;
    }
  }
  return withListsRead(input, beside);
}

function resolvePath(typed: string, base: string): string {
  return path.resolve(
    base,
    typed.replace(/^~(?=[\\/]|$)/, () => os.homedir()),
  );
}

function statIfPresent(location: string): Promise<Stats | undefined> {
  return stat(location).catch(() => undefined);
}

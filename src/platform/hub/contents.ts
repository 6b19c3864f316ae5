import { z } from 'zod';
import { unicodeEncoding } from '../files/decoding';
import { Refusal } from '../refusal';
import { MIB, formatBytes } from '../units';
import { countParts, partName } from './reference';
import type { ByteRange, ModelFiles, SourceFile } from './source';

export const SINGLE_FILE = 'model.safetensors';
export const INDEX_FILE = 'model.safetensors.index.json';
const SHARD_NAME = /^\w[\w.+ -]{0,200}\.safetensors$/;
export const MAX_SHARDS = 1000;
const REQUESTS_AT_ONCE = 32;

/** Every file but the weights that a conversion may read, with its limit in MiB. */
export const DESCRIPTION_LIMITS = {
  'config.json': 4,
  'generation_config.json': 4,
  'tokenizer.json': 64,
  'tokenizer_config.json': 16,
  'special_tokens_map.json': 4,
  'added_tokens.json': 4,
  'chat_template.jinja': 1,
  'chat_template.json': 1,
  'additional_chat_templates/tool_use.jinja': 1,
  'vocab.json': 32,
  'merges.txt': 32,
  'vocab.txt': 32,
  '1_Pooling/config.json': 1,
  [INDEX_FILE]: 32,
};
/** What only an engine that loads the checkpoint itself reads. */
export const LOADER_LIMITS = {
  'tokenizer.model': 32,
  'spiece.model': 32,
  'tekken.json': 64,
  'preprocessor_config.json': 4,
  'video_preprocessor_config.json': 4,
  'processor_config.json': 4,
  'hf_quant_config.json': 4,
  'quantize_config.json': 4,
  'quant_config.json': 4,
};
export const ADAPTER_LIMITS = { 'adapter_config.json': 4 };
const LIMITS = { ...DESCRIPTION_LIMITS, ...LOADER_LIMITS, ...ADAPTER_LIMITS };
export type DescriptionName = keyof typeof LIMITS;

const indexSchema = z.object({ weight_map: z.record(z.string(), z.string()) });

/** Shows a repository's own text in a message, on one short line. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing';
  return text.length > 120 ? `${text.slice(0, 120)}…` : text;
}

export async function readBytes(
  files: ModelFiles,
  file: SourceFile,
  range?: ByteRange,
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of files.read(file, range)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export async function readWhole(
  files: ModelFiles,
  name: DescriptionName,
): Promise<Buffer | undefined> {
  const file = await files.stat(name);
  if (!file) return undefined;
  const limit = LIMITS[name] * MIB;
  const checkSize = (size: number): void => {
    if (size <= limit) return;
    throw new Refusal(
      `${name} in ${files.label} is over the limit of ${formatBytes(limit)}. ` +
        'Check that it is the file that transformers saved.',
    );
  };
  checkSize(file.size ?? 0);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of files.read(file)) {
    checkSize((size += chunk.length));
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  refuseLfsPointer(files, name, bytes.toString('latin1', 0, 32));
  return bytes;
}

export async function readText(
  files: ModelFiles,
  name: DescriptionName,
): Promise<string | undefined> {
  const bytes = await readWhole(files, name);
  // A config that was edited on Windows may have a byte order mark, or be UTF-16.
  return bytes && new TextDecoder(unicodeEncoding(bytes)).decode(bytes).replace(/\r\n?/g, '\n');
}

export async function readJson<T>(
  files: ModelFiles,
  name: DescriptionName,
  schema: z.ZodType<T>,
  toJson: (text: string) => string = (text) => text,
): Promise<T | undefined> {
  const text = await readText(files, name);
  const where = `${name} in ${files.label}`;
  return text === undefined ? undefined : parseAs(schema, parseJson(toJson(text), where), where);
}

export function parseJson(text: string, where: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const reason = (error as Error).message.replace(/\p{Cc}+/gu, ' ');
    throw new Refusal(`${where} is not valid JSON (${reason}). Repair it, or save it again.`);
  }
}

export function parseAs<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const field = issue?.path.length ? quote(issue.path.join('.')) : 'content';
  throw new Refusal(
    `${where} has unusable ${field} (${issue?.message}). Correct it, or save the model again.`,
  );
}

export function refuseLfsPointer(files: ModelFiles, name: string, start: string): void {
  if (!start.startsWith('version https://git-lfs')) return;
  throw new Refusal(
    `${name} in ${files.label} is a Git LFS pointer, not the file itself. ` +
      'Run `git lfs pull` in the clone, and use the real file.',
  );
}

/** The shards in name order, or none. A single file goes before an index, as in transformers. */
export async function findWeights(files: ModelFiles): Promise<SourceFile[]> {
  const single = await files.stat(SINGLE_FILE);
  if (single) return [single];
  const index = await readJson(files, INDEX_FILE, indexSchema);
  const names = [...new Set(Object.values(index?.weight_map ?? {}))].sort();
  const refuse = (problem: string, fix: string): never => {
    throw new Refusal(`${INDEX_FILE} in ${files.label} names ${problem}. ${fix}`);
  };
  if (names.length > MAX_SHARDS) refuse(`over ${MAX_SHARDS} shards`, 'Save fewer, larger ones.');
  const odd = names.find((name) => !SHARD_NAME.test(name));
  if (odd !== undefined) {
    refuse(`the shard ${quote(odd)}`, 'Shards must be .safetensors files beside the index.');
  }
  return inBatches(
    names,
    async (name) =>
      (await files.stat(name)) ?? refuse(`${name}, which is missing`, 'Upload that shard too.'),
  );
}

/** Every file that can affect a conversion. */
export async function neededFiles(files: ModelFiles): Promise<SourceFile[]> {
  const descriptions = await statDescriptions(files);
  // Stored revisions were made from this list, so it grows only for models that were refused then.
  const hasVocabulary = descriptions.some(({ name }) => /^(tokenizer|vocab)\.\w+$/.test(name));
  const more = hasVocabulary ? [] : await statDescriptions(files, LOADER_LIMITS);
  return [...descriptions, ...more, ...(await findWeights(files))];
}

export async function statDescriptions(
  files: ModelFiles,
  limits: object = DESCRIPTION_LIMITS,
): Promise<SourceFile[]> {
  const found = await inBatches(Object.keys(limits), (name) => files.stat(name));
  return found.filter((file) => file !== undefined);
}

/** A GGUF file, or every part of a split one. */
export async function findParts(files: ModelFiles, name: string): Promise<SourceFile[]> {
  const count = countParts(name);
  if (count > MAX_SHARDS) {
    throw new Refusal(
      `${name} in ${files.label} has over ${MAX_SHARDS} parts. Make fewer, larger ones.`,
    );
  }
  const names = Array.from({ length: count }, (_, index) => partName(name, index + 1));
  return inBatches(names, async (part) => {
    const file = await files.stat(part);
    if (file) return file;
    const fix = count > 1 ? 'Upload every part.' : 'Check model_file, whose case matters.';
    throw new Refusal(`${files.label} has no file ${part}. ${fix}`);
  });
}

/** Maps in order, without asking the hub for everything at once. */
export async function inBatches<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += REQUESTS_AT_ONCE) {
    results.push(...(await Promise.all(items.slice(at, at + REQUESTS_AT_ONCE).map(work))));
  }
  return results;
}

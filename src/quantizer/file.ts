import { randomBytes } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { spaceAt } from '../platform/disk';
import type { ModelFiles } from '../platform/hub/source';
import { Refusal, describeError } from '../platform/refusal';
import { formatBytes } from '../platform/units';
import { convert } from './convert';
import { convertLocally, isLocal } from './local';
import type { ModelFacts, GgufQuantization } from './model';
import { planConversion } from './plan';
import type { ProgressListener } from './progress';

export async function quantizeToFile(
  source: ModelFiles,
  type: GgufQuantization,
  outPath: string,
  onProgress?: ProgressListener,
): Promise<ModelFacts> {
  await refuseIrregularFile(outPath);
  const plan = await planConversion(source, type);
  await prepareFolder(path.dirname(outPath), plan.facts.artifact_bytes);
  await writeWhole(outPath, (partial) =>
    isLocal(plan)
      ? convertLocally(source, plan, partial, onProgress)
      : writeStream(partial, convert(source, plan, onProgress)),
  );
  return plan.facts;
}

export async function refuseIrregularFile(outPath: string): Promise<void> {
  const existing = await fs.stat(outPath).catch(() => undefined);
  if (!existing || existing.isFile()) return;
  throw new Refusal(`${outPath} is not a regular file. Name a file to write, such as model.gguf.`);
}

/** The file or folder appears whole or not at all, and a failure leaves an older one as it was. */
export async function writeWhole(
  outPath: string,
  write: (partial: string) => Promise<void>,
): Promise<void> {
  const partial = `${outPath}.${randomBytes(4).toString('hex')}.partial`;
  try {
    await write(partial);
    await fs.rename(partial, outPath);
  } finally {
    await fs.rm(partial, { recursive: true, force: true });
  }
}

export function writeStream(file: string, bytes: AsyncIterable<Uint8Array>): Promise<void> {
  return pipeline(bytes, createWriteStream(file, { flags: 'wx' }));
}

export async function prepareFolder(folder: string, bytes: number): Promise<void> {
  try {
    await fs.mkdir(folder, { recursive: true });
    await fs.access(folder, fs.constants.W_OK);
  } catch (error) {
    throw new Refusal(
      `Cannot write in ${folder} (${describeError(error)}). Choose another folder.`,
    );
  }
  const { free } = await spaceAt(folder);
  if (free < bytes) {
    throw new Refusal(
      `The converted model needs ${formatBytes(bytes)}, but ${folder} has only ` +
        `${formatBytes(free)} free. Make room, or choose another disk.`,
      'unavailable',
    );
  }
}

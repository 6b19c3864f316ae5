import { existsSync } from 'node:fs';
import fs, { type FileHandle } from 'node:fs/promises';
import path from 'node:path';

export interface Space {
  free: number;
  total: number;
}

/** The path itself if it exists, or else its nearest ancestor that does. */
export function nearestExisting(file: string): string {
  let nearest = path.resolve(file);
  while (!existsSync(nearest)) nearest = path.dirname(nearest);
  return nearest;
}

/** Of the disk that a folder is on, or will be on once it is made. */
export async function spaceAt(folder: string): Promise<Space> {
  const { bavail, blocks, bsize } = await fs.statfs(nearestExisting(folder));
  return { free: bavail * bsize, total: blocks * bsize };
}

/** Undefined if the file or folder does not exist. */
export function ifPresent<T>(operation: Promise<T>): Promise<T | undefined> {
  return operation.catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  });
}

/** Undefined for a file that is missing, or half written after a kill or a power cut. */
export async function readJsonIfWhole<T>(file: string): Promise<T | undefined> {
  const text = await ifPresent(fs.readFile(file, 'utf8'));
  try {
    return text === undefined ? undefined : (JSON.parse(text) as T);
  } catch {
    return undefined;
  }
}

/** Writes all of the bytes, which one call to `write` need not. */
export async function writeAt(
  file: FileHandle,
  bytes: Uint8Array,
  position: number,
): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
}

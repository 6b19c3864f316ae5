import { type FileHandle, mkdir, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { ifPresent, writeAt } from '../disk';
import { sha256 } from './manifest';
import type { Draft, Part, ObjectWriter } from './store';

/** A draft is the file itself, written by position. `onDisk` turns a fault into an outage. */
export function folderWriter(
  folder: string,
  onDisk: <T>(work: Promise<T>) => Promise<T>,
): ObjectWriter {
  const at = (name: string): string => path.join(folder, name);

  function draft(name: string, partBytes: number): Draft {
    return {
      id: name,
      async write(index, bytes, hash) {
        await onDisk(
          withFile(at(name), 'r+', (file) => writeDurably(file, bytes, index * partBytes)),
        );
        return hash;
      },
      complete: () => Promise.resolve(),
    };
  }

  return {
    read: (name) => onDisk(ifPresent(readFile(at(name)))),
    async write(name, bytes) {
      const next = at(`.next-${name}`);
      await onDisk(mkdir(folder, { recursive: true }));
      await onDisk(withFile(next, 'w', (file) => writeDurably(file, Buffer.from(bytes), 0)));
      await onDisk(rename(next, at(name)));
    },
    async delete(names) {
      // A killed `write` can leave its temporary file behind.
      for (const name of names.flatMap((name) => [name, `.next-${name}`])) {
        await onDisk(rm(at(name), { force: true }));
      }
    },
    async begin(name, partBytes) {
      await onDisk(mkdir(folder, { recursive: true }));
      await onDisk(writeFile(at(name), ''));
      return draft(name, partBytes);
    },
    async reopen(name, partBytes, _id, parts) {
      const trimming = withFile(at(name), 'r+', (file) => trimTo(file, parts, partBytes));
      return (await onDisk(ifPresent(trimming))) ? draft(name, partBytes) : undefined;
    },
    async holds({ name, part_bytes, part_sha256 }) {
      const checking = withFile(at(name), 'r', (file) => startsWith(file, part_sha256, part_bytes));
      return (await onDisk(ifPresent(checking))) ?? false;
    },
  };
}

async function withFile<T>(
  name: string,
  flags: string,
  use: (file: FileHandle) => Promise<T>,
): Promise<T> {
  const file = await open(name, flags);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

async function writeDurably(file: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  await writeAt(file, bytes, position);
  // Or a power cut could leave a manifest beside a file with holes.
  await file.datasync();
}

/** Drops what follows the parts, if the file does start with them. */
async function trimTo(file: FileHandle, parts: Part[], partBytes: number): Promise<boolean> {
  const hashes = parts.map((part) => part.sha256);
  if (!(await startsWith(file, hashes, partBytes))) return false;
  await file.truncate(parts.length * partBytes);
  return true;
}

async function startsWith(file: FileHandle, hashes: string[], partBytes: number): Promise<boolean> {
  const bytes = Buffer.alloc(partBytes);
  for (const [index, hash] of hashes.entries()) {
    const { bytesRead } = await file.read(bytes, 0, partBytes, index * partBytes);
    if ((await sha256(bytes.subarray(0, bytesRead))) !== hash) return false;
  }
  return true;
}

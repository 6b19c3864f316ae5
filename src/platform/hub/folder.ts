import { createReadStream } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import { Refusal } from '../refusal';
import { MIB } from '../units';
import type { ModelFiles, SourceFile } from './source';

export function folderFiles(folder: string, label: string, signal?: AbortSignal): ModelFiles {
  function explain(error: unknown, name: string): unknown {
    if (!['EACCES', 'EPERM', 'ELOOP'].includes(codeOf(error))) return error;
    return new Refusal(
      `${path.join(folder, name)} cannot be read (${codeOf(error)}). Give Paddock's user access.`,
    );
  }

  async function stat(name: string): Promise<SourceFile | undefined> {
    try {
      const found = await fs.stat(path.join(folder, name), { bigint: true });
      if (!found.isFile()) return undefined;
      // The change time also moves when a copy keeps the old modification time.
      const version = [found.size, found.mtimeNs, found.ctimeNs].join();
      return { name, size: Number(found.size), version, path: path.join(folder, name) };
    } catch (error) {
      if (['ENOENT', 'ENOTDIR'].includes(codeOf(error))) return undefined;
      throw explain(error, name);
    }
  }

  return {
    label,
    stat,
    list: () =>
      fs.readdir(folder).catch((error: unknown) => {
        throw explain(error, '');
      }),
    async *read(file, range) {
      const bounds = range && { start: range.start, end: range.end - 1 };
      try {
        const options = { ...bounds, highWaterMark: MIB, signal };
        yield* createReadStream(path.join(folder, file.name), options);
      } catch (error) {
        signal?.throwIfAborted();
        throw explain(error, file.name);
      }
      await requireUnchanged({ stat, label }, file);
    },
  };
}

export async function requireUnchanged(
  files: Pick<ModelFiles, 'stat' | 'label'>,
  { name, version }: SourceFile,
): Promise<void> {
  if ((await files.stat(name))?.version === version) return;
  throw new Refusal(
    `${name} in ${files.label} changed while it was being read. Finish saving, then try again.`,
  );
}

export async function isDirectory(folder: string): Promise<boolean> {
  return (await fs.stat(folder).catch(() => undefined))?.isDirectory() ?? false;
}

function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? '';
}

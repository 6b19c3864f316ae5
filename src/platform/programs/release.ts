import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdir, open, readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { bodyOf, request } from '../hub/request';
import { formatBytes } from '../units';
import type { Archive, MakersBuild } from './catalog';

/** Short, since a firewall may say nothing at all, and another source is waiting. */
const ANSWER_SECONDS = 10;
const SILENCE_SECONDS = 30;

/** Unpacks a build's archives from `from`, which stands for GitHub. Returns the executable. */
export async function installFromRelease(
  from: string,
  { name, archives }: MakersBuild,
  folder: string,
  say: (line: string) => void,
  signal?: AbortSignal,
): Promise<string> {
  await mkdir(folder, { recursive: true });
  const file = path.join(folder, 'download.tar.gz');

  async function unpack(archive: Archive, ...options: string[]): Promise<void> {
    try {
      const sha256 = await download(from, archive.path, file, say, signal);
      if (sha256 !== archive.sha256)
        throw new Error(`its SHA-256 is ${sha256}, but its makers published ${archive.sha256}`);
      await promisify(execFile)('tar', ['-xzf', file, '--no-same-owner', ...options], { signal });
    } catch (cause) {
      throw new Error(`Could not use ${from}/${archive.path}`, { cause });
    }
    await rm(file);
  }

  const [main, ...libraries] = archives;
  await unpack(main!, '-C', folder);
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const found = entries.find((entry) => entry.name === name && !entry.isDirectory());
  if (!found) throw new Error(`${from}/${main!.path} holds no file named ${name}`);
  for (const archive of libraries)
    await unpack(archive, '--strip-components=1', '-C', found.parentPath);
  return path.join(found.parentPath, name);
}

/** Returns the SHA-256 of what it wrote. It takes the hub's route, and so any proxy. */
async function download(
  endpoint: string,
  archive: string,
  target: string,
  say: (line: string) => void,
  signal?: AbortSignal,
): Promise<string> {
  const access = { endpoint, cache: '', timeoutSeconds: ANSWER_SECONDS };
  const { status, response } = await request({ access, signal }, 'GET', archive);
  if (status !== 200) throw new Error(`the server answered ${status}`);
  const bytes = Number(response.headers['content-length']);
  if (bytes > 0) say(`Downloading ${formatBytes(bytes)}.`);
  const hash = createHash('sha256');
  const file = await open(target, 'w');
  try {
    for await (const chunk of bodyOf(response, { ...access, timeoutSeconds: SILENCE_SECONDS })) {
      hash.update(chunk);
      await file.appendFile(chunk);
    }
  } finally {
    await file.close();
  }
  return hash.digest('hex');
}

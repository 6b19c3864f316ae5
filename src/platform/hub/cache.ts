import fs from 'node:fs/promises';
import path from 'node:path';
import { Refusal } from '../refusal';
import { formatBytes } from '../units';
import { neededFiles } from './contents';
import { isDirectory } from './folder';
import type { PinnedSource, HubAccess, ModelSource, SourceFile } from './source';
import { readInBulk } from './verify';

const PARTIAL = '.partial-';
const ABANDONED_AFTER_MS = 86_400_000;
const PROGRESS_INTERVAL_MS = 3000;

/** A folder of this name is always whole, because it appears by a rename. */
export function cachedFolder({ repo, revision }: PinnedSource, access: HubAccess): string {
  return path.join(repositoryFolder(repo, access), encodeURIComponent(revision));
}

/** The cached copy of that commit, or the newest copy if no revision is asked for. */
export async function findCached(
  repo: string,
  revision: string | undefined,
  access: HubAccess,
): Promise<string | undefined> {
  const copies = (await entriesOf(repositoryFolder(repo, access))).filter(({ name }) =>
    revision === undefined ? !name.startsWith(PARTIAL) : name === revision,
  );
  return copies.sort((a, b) => b.changed - a.changed)[0]?.folder;
}

export async function fillCache(
  source: ModelSource,
  access: HubAccess,
  say: (line: string) => void,
): Promise<string> {
  const target = cachedFolder(source.pinned, access);
  if (await isDirectory(target)) return target;
  const files = await neededFiles(source);
  if (!files.some((file) => file.name.endsWith('.safetensors'))) {
    throw new Refusal(`${source.label} has no safetensors weights. Choose a repository that does.`);
  }
  const parent = path.dirname(target);
  await fs.mkdir(parent, { recursive: true });
  await removeAbandoned(parent);

  const total = formatBytes(files.reduce((sum, file) => sum + (file.size ?? 0), 0));
  say(`Downloading ${source.label} (${total}) into ${parent}`);
  let received = 0;
  let saidAt = Date.now();
  async function* counted(file: SourceFile): AsyncIterable<Uint8Array> {
    for await (const chunk of readInBulk(source, file)) {
      if ('digest' in chunk) continue;
      received += chunk.length;
      if (Date.now() - saidAt >= PROGRESS_INTERVAL_MS) {
        saidAt = Date.now();
        say(`Downloaded ${formatBytes(received)} of ${total}`);
      }
      yield chunk;
    }
  }

  const partial = await fs.mkdtemp(path.join(parent, PARTIAL));
  try {
    for (const file of files) {
      const destination = path.join(partial, file.name);
      await fs.mkdir(path.dirname(destination), { recursive: true });
      // Unlike a write stream, this is done with each chunk before it asks for the next.
      await fs.writeFile(destination, counted(file), { flush: true });
    }
    await fs.rename(partial, target).catch(async (error: unknown) => {
      // Another process got there first, with the same files.
      if (!(await isDirectory(target))) throw error;
    });
    return target;
  } finally {
    await fs.rm(partial, { recursive: true, force: true });
  }
}

/** Each hub has its own folder: the same name on another hub may be another model. */
function repositoryFolder(repo: string, access: HubAccess): string {
  const hub = new URL(access.endpoint).host.replace(/\W+/g, '-');
  return path.join(access.cache, 'models', hub, repo.replace('/', '--'));
}

async function removeAbandoned(parent: string): Promise<void> {
  for (const { name, folder, changed } of await entriesOf(parent)) {
    if (name.startsWith(PARTIAL) && Date.now() - changed > ABANDONED_AFTER_MS) {
      await fs.rm(folder, { recursive: true, force: true });
    }
  }
}

async function entriesOf(
  parent: string,
): Promise<{ name: string; folder: string; changed: number }[]> {
  const entries = [];
  for (const name of await fs.readdir(parent).catch(() => [])) {
    const folder = path.join(parent, name);
    const found = await fs.stat(folder).catch(() => undefined);
    if (found?.isDirectory()) entries.push({ name, folder, changed: found.mtimeMs });
  }
  return entries;
}

import { setMaxListeners } from 'node:events';
import path from 'node:path';
import type { Config } from '../../config';
import { Refusal } from '../refusal';
import { cachedFolder, fillCache, findCached } from './cache';
import { folderFiles, isDirectory } from './folder';
import { revisionOfFiles, pinFolder, pinRepository } from './pin';
import { type Part, partName, isFolder, parseRepo } from './reference';
import { changedRefusal, isCommit, repositoryFiles } from './repository';
import {
  labelOf,
  type PinnedSource,
  type HubAccess,
  type ModelFiles,
  type ModelSource,
} from './source';
import { overBase, within } from './views';

export { HubUnavailable } from './request';
export type { HubAccess, ModelSource } from './source';

/** The token is never taken from the settings here: the caller knows whose submission it is. */
export function hubAccess(config: Config, token?: string): HubAccess {
  if (token && !/^[\x21-\x7e]+$/.test(token)) {
    throw new Refusal('The hub token has a space or an odd character in it. Copy it again.');
  }
  return {
    endpoint: config.HF_ENDPOINT,
    token,
    cache: config.PADDOCK_CACHE,
    timeoutSeconds: config.PADDOCK_HUB_TIMEOUT_SECONDS,
  };
}

/** Pins a repository or folder as it is now. Not found is a Refusal; an outage is not. */
export async function pinSource(
  repo: string,
  revision: string | undefined,
  access: HubAccess,
  signal?: AbortSignal,
  { file, subfolder }: Part = {},
): Promise<ModelSource> {
  const part = { ...(subfolder && { subfolder }), ...(file && { file: partName(file, 1) }) };
  const pinned = isFolder(repo)
    ? await pinFolder(path.resolve(repo), revision, part)
    : await pinRepository({ access, signal }, repo, revision, part);
  return openSource({ ...pinned, ...part }, access, signal);
}

/** Narrows a source to one of its GGUF files. Without a commit, that file's own version pins it. */
export async function pinFile(
  pinned: PinnedSource,
  file: string,
  access: HubAccess,
  signal?: AbortSignal,
): Promise<ModelSource> {
  return isCommit(pinned.revision)
    ? openSource({ ...pinned, file }, access, signal)
    : pinSource(pinned.repo, pinned.ref, access, signal, { ...pinned, file });
}

/** Reads what was pinned, and refuses if the files have changed since. It writes nothing. */
export function openSource(
  pinned: PinnedSource,
  access: HubAccess,
  signal?: AbortSignal,
): ModelSource {
  let opening: Promise<ModelFiles> | undefined;
  const opened = (): Promise<ModelFiles> => (opening ??= openFiles(pinned, access, signal));
  return {
    pinned,
    label: labelOf(pinned),
    stat: async (name) => (await opened()).stat(name),
    list: async () => (await opened()).list(),
    async *read(file, range) {
      yield* (await opened()).read(file, range);
    },
  };
}

/**
 * A folder under PADDOCK_CACHE that holds the repository's needed files. Once there is one, the hub
 * is not asked again. It is for Paddock's own models: a submission's weights are never kept.
 */
export async function cacheRepository(
  name: string,
  access: HubAccess,
  onProgress: (line: string) => void = () => {},
): Promise<string> {
  const { repo, revision, subfolder } = parseRepo(name);
  if (isFolder(repo)) return repo;
  if (subfolder) throw new Refusal(`${name} is a subfolder. Download it, and name the copy.`);
  return (
    (await findCached(repo, revision, access)) ??
    fillCache(await pinSource(repo, revision, access), access, onProgress)
  );
}

async function openFiles(
  pinned: PinnedSource,
  access: HubAccess,
  signal?: AbortSignal,
): Promise<ModelFiles> {
  // Many files are read at once, and Node would warn of a leak at the eleventh.
  if (signal) setMaxListeners(0, signal);
  const { base, ...own } = pinned;
  if (base) {
    const open = (one: PinnedSource): Promise<ModelFiles> => openFiles(one, access, signal);
    return overBase(...(await Promise.all([open(own), open(base)])));
  }
  const { repo, revision, ref = revision, subfolder, file } = own;
  if (isFolder(repo)) return unchanged(folderFiles(repo, repo, signal), pinned);
  const cached = cachedFolder(pinned, access);
  if (!file && !subfolder && (await isDirectory(cached))) return folderFiles(cached, repo, signal);
  if (isCommit(revision))
    return within(repositoryFiles({ access, signal }, repo, ref, revision), subfolder);
  return unchanged(repositoryFiles({ access, signal }, repo, ref), pinned);
}

async function unchanged(files: ModelFiles, pinned: PinnedSource): Promise<ModelFiles> {
  if ((await revisionOfFiles(files, pinned)) !== pinned.revision) throw changedRefusal(files.label);
  return within(files, pinned.subfolder);
}

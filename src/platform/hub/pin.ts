import { fingerprint } from '../fingerprint';
import { Refusal } from '../refusal';
import { findParts, neededFiles, quote } from './contents';
import { folderFiles, isDirectory } from './folder';
import type { Part } from './reference';
import { accessRefusal, commitOf, filePath, repositoryFiles } from './repository';
import { type Answer, type Connection, head, isFound } from './request';
import type { PinnedSource, ModelFiles, SourceFile } from './source';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, within } from './views';

/** With no listing to ask for, finding one of these files shows that a repository exists. */
const PROBE_FILES = ['config.json', ADAPTER_CONFIG, 'README.md'];

export async function pinFolder(
  folder: string,
  revision?: string,
  part: Part = {},
): Promise<PinnedSource> {
  if (!(await isDirectory(folder))) {
    throw new Refusal(
      `model_repo ${quote(folder)} is not a folder on this machine. ` +
        'Give the folder that holds config.json and the weights.',
    );
  }
  const pinned = {
    repo: folder,
    revision: await revisionOfFiles(folderFiles(folder, folder), part),
  };
  if (revision !== undefined && revision !== pinned.revision) {
    throw new Refusal(`${folder} is a folder, which has no revisions. Leave revision out.`);
  }
  return pinned;
}

export async function pinRepository(
  connection: Connection,
  repo: string,
  revision = 'main',
  part: Part = {},
): Promise<PinnedSource> {
  let ref = revision;
  let { answer, probed } = await probe(connection, repo, ref, part);
  if (!exists(answer) && ref !== 'main') {
    // A mirror with only `main` can still serve a commit, if that is the tip of `main`.
    ref = 'main';
    ({ answer, probed } = await probe(connection, repo, ref, part));
    const isTip = revision.length >= 7 && commitOf(answer)?.startsWith(revision);
    if (exists(answer) && !isTip) {
      throw new Refusal(
        `model_repo "${repo}" has no revision "${revision}" on this hub. ` +
          'Give an existing branch, tag or commit, or leave it out for main.',
      );
    }
  }
  if (!exists(answer)) throw accessRefusal(connection, repo, answer);

  const commit = commitOf(answer);
  if (!commit) {
    return {
      repo,
      revision: await revisionOfFiles(repositoryFiles(connection, repo, ref), part),
      ref,
    };
  }
  const servesCommits = exists(await head(connection, filePath(repo, commit, probed)));
  return servesCommits ? { repo, revision: commit } : { repo, revision: commit, ref };
}

/** Stands in for a commit where there is none. It reads no weights, so it is quick at any size. */
export async function revisionOfFiles(
  root: ModelFiles,
  { subfolder, file }: Part,
): Promise<string> {
  const files = within(root, subfolder);
  const used = await (file ? findParts(files, file) : modelOrAdapter(files));
  const versions = used.map(({ name, version }) => [name, version]);
  return fingerprint(JSON.stringify([files.label, versions]), 64);
}

async function modelOrAdapter(files: ModelFiles): Promise<SourceFile[]> {
  const needed = await neededFiles(files);
  if (needed.some(({ name }) => name.endsWith('.safetensors'))) return needed;
  const adapter = await Promise.all([files.stat(ADAPTER_CONFIG), files.stat(ADAPTER_WEIGHTS)]);
  return [...needed, ...adapter.filter((file) => file !== undefined)];
}

async function probe(
  connection: Connection,
  repo: string,
  ref: string,
  { subfolder, file }: Part,
): Promise<{ answer: Answer; probed: string }> {
  const own = file ? [file, ...PROBE_FILES] : PROBE_FILES;
  const names = subfolder ? [...own.map((name) => `${subfolder}/${name}`), ...PROBE_FILES] : own;
  for (let at = 0; ; at++) {
    const probed = names[at] ?? '';
    const answer = await head(connection, filePath(repo, ref, probed));
    const certain = exists(answer) || answer.status !== 404 || answer.hubHeaders['x-error-code'];
    if (certain || at === names.length - 1) return { answer, probed };
  }
}

/** The hub names the commit even when it lacks the file that was asked for. */
function exists(answer: Answer): boolean {
  return isFound(answer) || (answer.status === 404 && commitOf(answer) !== undefined);
}

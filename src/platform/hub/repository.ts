import { z } from 'zod';
import { Refusal } from '../refusal';
import { MIB } from '../units';
import { type Remote, download, rangeOf } from './download';
import { downloadInParallel } from './parallel';
import { type Answer, type Connection, bodyOf, head, isFound, request } from './request';
import type { ModelFiles, SourceFile } from './source';
import { verified } from './verify';

export const MAX_LISTING_BYTES = 4 * MIB;
const listingSchema = z.object({ siblings: z.array(z.object({ rfilename: z.string() })) });

/** The files at `ref`. Given a `commit`, it refuses files from any other. */
export function repositoryFiles(
  connection: Connection,
  repo: string,
  ref: string,
  commit?: string,
): ModelFiles {
  const known = new Map<string, SourceFile | undefined>();
  const spare: Buffer[] = [];

  function check(answer: Answer): void {
    if (!isFound(answer)) throw accessRefusal(connection, repo, answer);
    if (commit && (commitOf(answer) ?? commit) !== commit) throw changedRefusal(repo);
  }

  async function stat(name: string): Promise<SourceFile | undefined> {
    const answer = await head(connection, filePath(repo, ref, name));
    const code = errorCodeOf(answer);
    // Some mirrors answer 403 for a file that they do not hold.
    const absent = code ? code === 'EntryNotFound' : [403, 404].includes(answer.status);
    if (absent && (answer.status === 404 || name !== 'config.json')) return undefined;
    check(answer);
    return describeFile(name, answer);
  }

  return {
    label: repo,
    async stat(name) {
      if (!known.has(name)) known.set(name, await stat(name));
      return known.get(name);
    },
    read(file, range) {
      const remote: Remote = {
        connection,
        path: filePath(repo, ref, file.name),
        size: file.size,
        check(answer) {
          check(answer);
          // Without a commit there is no hash either, and two versions could be joined unnoticed.
          if (!commit && isOtherVersion(answer, file)) throw changedRefusal(repo);
        },
      };
      if (range?.isBulk) return downloadInParallel(remote, range, spare);
      return range ? download(remote, range) : verified(download(remote), file);
    },
    list: () => listFiles(connection, repo, ref).catch(() => []),
  };
}

export function filePath(repo: string, ref: string, name: string): string {
  const file = name.split('/').map(encodeURIComponent).join('/');
  return `${repo}/resolve/${encodeURIComponent(ref)}/${file}`;
}

export function isCommit(revision: string): boolean {
  return /^[0-9a-f]{40}$/.test(revision);
}

export function commitOf({ hubHeaders }: Answer): string | undefined {
  const commit = String(hubHeaders['x-repo-commit']);
  return isCommit(commit) ? commit : undefined;
}

export function changedRefusal(repo: string): Refusal {
  return new Refusal(
    `${repo} has changed since it was checked. Submit it again to use the files as they are now.`,
  );
}

export function accessRefusal({ access }: Connection, repo: string, answer: Answer): Refusal {
  const { host } = new URL(access.endpoint);
  const token = access.token
    ? 'check that the hub token is valid and may read it'
    : 'supply a hub token that may read it (--token-env, hf_token, or for the operator HF_TOKEN)';
  if (errorCodeOf(answer) === 'GatedRepo') {
    return new Refusal(`model_repo "${repo}" is gated. Accept its terms on ${host}, and ${token}.`);
  }
  return new Refusal(
    `model_repo "${repo}" was not found on ${host} (HTTP ${answer.status}). ` +
      `Check the spelling of owner/name. If it is private or gated, ${token}.` +
      (answer.status === 404 && !errorCodeOf(answer)
        ? ' If it holds only GGUF files, name one in model_file.'
        : '') +
      (answer.status === 403
        ? ' A mirror also answers so for a repository it does not serve.'
        : ''),
  );
}

function errorCodeOf({ hubHeaders }: Answer): string | undefined {
  return hubHeaders['x-error-code']?.toString();
}

function describeFile(name: string, answer: Answer): SourceFile {
  const { hubHeaders, response } = answer;
  const length = Number(hubHeaders['x-linked-size'] ?? response.headers['content-length']);
  const size = Number.isSafeInteger(length) && length >= 0 ? length : undefined;
  const etag = etagOf(answer);
  // Only an answer that names a commit is known to use the hub's hashes as its tags.
  const version = commitOf(answer) ? etag : [size, etag, hubHeaders['last-modified']].join();
  return { name, size, version };
}

function etagOf({ hubHeaders }: Answer): string {
  return String(hubHeaders['x-linked-etag'] ?? hubHeaders.etag ?? '').replace(/^W\/|"/g, '');
}

/** Some proxies leave headers out of a download, so only those that are there can tell. */
function isOtherVersion(answer: Answer, { size, version }: SourceFile): boolean {
  const sentSize = rangeOf(answer).size;
  if (size !== undefined && sentSize >= 0 && sentSize !== size) return true;
  const [, knownTag = '', knownTime = ''] = /^\d*,([^,]*),(.*)$/.exec(version) ?? [];
  const [tag, time] = [etagOf(answer), answer.hubHeaders['last-modified']];
  return tag && knownTag ? tag !== knownTag : Boolean(time && knownTime && time !== knownTime);
}

async function listFiles(connection: Connection, repo: string, ref: string): Promise<string[]> {
  const path = `api/models/${repo}/revision/${encodeURIComponent(ref)}`;
  const answer = await request(connection, 'GET', path);
  if (!isFound(answer)) return [];
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bodyOf(answer.response, connection.access)) {
    if ((size += chunk.length) > MAX_LISTING_BYTES) return [];
    chunks.push(chunk);
  }
  const { siblings } = listingSchema.parse(JSON.parse(Buffer.concat(chunks).toString()));
  return siblings.map((file) => file.rfilename);
}

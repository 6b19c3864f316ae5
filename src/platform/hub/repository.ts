import path from 'node:path';
import { z } from 'zod';
import { Refusal } from '../refusal';
import { MIB } from '../units';
import { type Remote, download, rangeOf } from './download';
import { downloadInParallel } from './parallel';
import {
  type Answer,
  type Connection,
  StatusError,
  bodyOf,
  isFound,
  isLasting,
  request,
  retrying,
  headOnce,
} from './request';
import type { ModelFiles, SourceFile } from './source';
import { verified } from './verify';

export const MAX_LISTING_BYTES = 4 * MIB;
/** Git's id for an empty file. */
const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
/** No repository has a file of this name, so it shows how a server answers for a missing one. */
const NO_SUCH_FILE = 'paddock-no-such-file';
const listingSchema = z.object({ siblings: z.array(z.object({ rfilename: z.string() })) });

/** The files at `ref`. Given a `commit`, it refuses files from any other. */
export function repositoryFiles(
  connection: Connection,
  repo: string,
  ref: string,
  commit?: string,
): ModelFiles {
  const known = new Map<string, SourceFile | undefined>();
  const missingStatuses = new Map<string, Promise<number>>();
  const spare: Buffer[] = [];
  let listing: string[] | undefined;

  function check(answer: Answer): void {
    if (!isFound(answer)) throw accessRefusal(connection, repo, answer);
    if (commit && (commitOf(answer) ?? commit) !== commit) throw changedRefusal(repo);
  }

  /** Some mirrors answer 403 for a file that they do not hold, or for every file of its type. */
  async function forbidsMissing(name: string): Promise<boolean> {
    const other = filePath(repo, ref, NO_SUCH_FILE + path.extname(name));
    const status =
      missingStatuses.get(other) ?? headOnce(connection, other).then((answer) => answer.status);
    missingStatuses.set(other, status);
    status.catch(() => missingStatuses.delete(other));
    return (await status) === 403;
  }

  function stat(name: string): Promise<SourceFile | undefined> {
    const target = filePath(repo, ref, name);
    return retrying(connection, target, async () => {
      const answer = await headOnce(connection, target);
      const code = errorCodeOf(answer);
      if (code ? code === 'EntryNotFound' : answer.status === 404) return undefined;
      if (!code && answer.status === 403 && name !== 'config.json') {
        if (await forbidsMissing(name)) return undefined;
        throw new StatusError(answer.url.host, answer.status, 0);
      }
      check(answer);
      return describeFile(name, answer);
    });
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
    list: async () => (listing ??= await listFiles(connection, repo, ref)),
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
  // Some proxies give each answer to HEAD the length of its own body, which is 0.
  const isUnknown = size === 0 && commitOf(answer) && etag !== EMPTY_BLOB;
  return { name, size: isUnknown ? undefined : size, version };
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

/** Empty where the server has no listing to give. An outage is thrown. */
function listFiles(connection: Connection, repo: string, ref: string): Promise<string[]> {
  const target = `api/models/${repo}/revision/${encodeURIComponent(ref)}`;
  return retrying(connection, target, async () => {
    const answer = await request(connection, 'GET', target).catch((error: unknown) => {
      if (!isLasting(error)) throw error;
    });
    if (!answer) return [];
    if (!isFound(answer)) {
      if (errorCodeOf(answer)) throw accessRefusal(connection, repo, answer);
      return [];
    }
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of bodyOf(answer.response, connection.access)) {
      if ((size += chunk.length) > MAX_LISTING_BYTES) return [];
      chunks.push(chunk);
    }
    const text = Buffer.concat(chunks).toString();
    // A file server may answer any address with a web page. JSON that breaks off is an outage.
    const listed = listingSchema.safeParse(/^\s*\{/.test(text) && JSON.parse(text));
    return listed.data?.siblings.map((file) => file.rfilename) ?? [];
  });
}

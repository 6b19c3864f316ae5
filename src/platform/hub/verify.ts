import { startHash } from './hash';
import type { ModelFiles, SourceFile } from './source';

export class DamagedDownload extends Error {
  constructor({ name }: SourceFile) {
    super(`${name} arrived damaged: its hash is not the one that the hub gives.`);
  }
}

/** The start of a file, as an attempt saw it. */
export interface Prefix {
  bytes: number;
  /** Missing if the source gives no hash to check. */
  digest?: string;
}

/** A place in a file from which a later attempt can go on. */
export interface Stop {
  /** Undefined if the source gives no hash to check. */
  digest: Promise<string> | undefined;
  offset: number;
}

export async function prefixAt({ offset, digest }: Stop): Promise<Prefix> {
  return { bytes: offset, digest: await digest };
}

/** Passes a whole file on, and throws at its end if it is not what the hub says. */
export async function* verified(
  chunks: AsyncIterable<Uint8Array>,
  file: SourceFile,
): AsyncIterable<Uint8Array> {
  const hash = await startHash(file);
  try {
    for await (const chunk of chunks) {
      await hash?.update(chunk);
      yield chunk;
    }
    if (hash && (await hash.digest()) !== file.version) throw new DamagedDownload(file);
  } finally {
    await hash?.close();
  }
}

/**
 * The bytes of a large file that follow `done`, with a `Stop` at each of the ascending offsets in
 * `stops`. A chunk lasts only until the next is asked for. It throws at the end if the file is not
 * what the hub says.
 *
 * Node cannot save a hash's state, so `done` is downloaded and hashed again. Its digest shows that
 * these are the bytes which the earlier attempt used, so the hub's hash vouches for that work too.
 */
export async function* readInBulk(
  files: ModelFiles,
  file: SourceFile,
  done: Prefix = { bytes: 0 },
  stops: number[] = [],
): AsyncIterable<Uint8Array | Stop> {
  const hash = await startHash(file);
  const expectDigest = async (digest?: string): Promise<void> => {
    if (hash && (await hash.digest()) !== digest) throw new DamagedDownload(file);
  };
  let offset = hash ? 0 : done.bytes;
  const cuts = stops.filter((stop) => stop > done.bytes);
  if (offset < done.bytes) cuts.unshift(done.bytes);
  let next = 0;
  try {
    const range = { start: offset, end: file.size ?? Infinity, isBulk: true };
    for await (let rest of files.read(file, range)) {
      while (rest.length > 0) {
        const chunk = rest.subarray(0, (cuts[next] ?? Infinity) - offset);
        rest = rest.subarray(chunk.length);
        await hash?.update(chunk);
        offset += chunk.length;
        if (offset > done.bytes) yield chunk;
        if (offset !== cuts[next]) continue;
        next++;
        if (offset > done.bytes) yield { offset, digest: hash?.digest() };
        else await expectDigest(done.digest);
      }
    }
    await expectDigest(file.version);
  } finally {
    await hash?.close();
  }
}

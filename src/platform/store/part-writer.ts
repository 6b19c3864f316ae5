import { MIB } from '../units';
import { type FileEntry, sha256 } from './manifest';
import type { StreamMarker, Draft, Part, ObjectWriter } from './store';

const LEAST_PART_BYTES = 8 * MIB;
const MOST_PARTS = 10_000;
/** One is being filled while the others upload. */
const PARTS_IN_MEMORY = 4;
/** A checkpoint can be as large as a part, and a fast link brings dozens of parts a second. */
const CHECKPOINT_INTERVAL_MS = 1000;

/** The newest checkpoint, and the one to fall back on if its source turns out damaged. */
export const LATEST = '.checkpoint-latest';
export const VERIFIED = '.checkpoint-verified';

const HASH_LENGTH = 64;

/** A draft as it was at one of the producer's bookmarks. */
export interface Checkpoint {
  /** What the artifact is being made from. */
  identity: string;
  /** The files before the draft's, which are whole. */
  finished: FileEntry[];
  draft: string;
  note: string;
  parts: Part[];
  /** The bytes between the last whole part and the bookmark, which are too few for an S3 part. */
  tail: Uint8Array;
}

/** The size of every part but the last. Some services insist that they be equal. */
export function partSize(artifactBytes: number): number {
  return Math.max(LEAST_PART_BYTES, Math.ceil(artifactBytes / MOST_PARTS / MIB) * MIB);
}

interface Bookmark {
  note: string;
  partCount: number;
  tail: Uint8Array;
}

/** Cuts a stream into parts, uploads them while it fills the next, and saves checkpoints. */
export class PartWriter {
  private readonly parts: Promise<Part>[];
  private readonly stop = new AbortController();
  /** Used in rotation, since fresh memory for each part costs about as much as hashing it. */
  private readonly buffers: Buffer[] = [];
  private filled: number;
  private bookmark?: Bookmark;
  private saved?: Bookmark;
  private saving?: Promise<void>;
  private savedAt = -Infinity;

  constructor(
    private readonly writer: ObjectWriter,
    private readonly draft: Draft,
    readonly size: number,
    private readonly start: Pick<Checkpoint, 'identity' | 'finished' | 'parts' | 'tail'>,
  ) {
    this.parts = start.parts.map((part) => Promise.resolve(part));
    this.buffer.set(start.tail);
    this.filled = start.tail.length;
  }

  get bytes(): number {
    return this.parts.length * this.size + this.filled;
  }

  private get buffer(): Buffer {
    return (this.buffers[this.parts.length % PARTS_IN_MEMORY] ??= Buffer.allocUnsafe(this.size));
  }

  /** Copies the chunk. Waits while too many parts are uploading, which slows the source. */
  async write(chunk: Uint8Array): Promise<void> {
    for (let offset = 0; offset < chunk.length;) {
      await this.parts[this.parts.length - PARTS_IN_MEMORY]?.catch(() => undefined);
      this.stop.signal.throwIfAborted();
      const piece = chunk.subarray(offset, offset + this.size - this.filled);
      this.buffer.set(piece, this.filled);
      this.filled += piece.length;
      offset += piece.length;
      if (this.filled === this.size) this.send();
    }
  }

  async mark(mark: StreamMarker): Promise<void> {
    if (mark.mark === 'bookmark') {
      const partCount = this.parts.length;
      // Just after a part has left, the tail is at its shortest.
      const isDue = partCount > (this.bookmark?.partCount ?? this.start.parts.length);
      this.bookmark = { note: mark.note, partCount, tail: this.buffer.subarray(0, this.filled) };
      const hasWaited = performance.now() - this.savedAt >= CHECKPOINT_INTERVAL_MS;
      if (isDue && hasWaited && !this.saving) this.save(LATEST);
      return;
    }
    await this.saving;
    if (mark.mark === 'verified') return this.save(VERIFIED);
    this.bookmark = undefined;
    await this.writer.delete([LATEST]);
  }

  async complete(): Promise<Part[]> {
    // Even an empty file needs one part.
    if (this.filled > 0 || this.parts.length === 0) this.send();
    await this.settle();
    this.stop.signal.throwIfAborted();
    const parts = await Promise.all(this.parts);
    await this.draft.complete(parts);
    return parts;
  }

  /** After a failure: saves as much as the store will still take. */
  async suspend(): Promise<void> {
    await this.saving;
    if (this.bookmark !== this.saved && !this.stop.signal.aborted) this.save(LATEST);
    await this.settle();
  }

  async cancel(): Promise<void> {
    this.stop.abort();
    await this.settle();
  }

  private async settle(): Promise<void> {
    await Promise.allSettled([...this.parts, this.saving]);
  }

  private send(): void {
    const index = this.parts.length;
    const body = this.buffer.subarray(0, this.filled);
    const part = sha256(body).then(async (hash) => {
      this.stop.signal.throwIfAborted();
      return { sha256: hash, tag: await this.draft.write(index, body, hash) };
    });
    // The first failure stops further parts, and is the one reported. Those on their way are
    // awaited: S3 goes on storing a part whose sender has hung up, which revives an aborted upload.
    part.catch((error: unknown) => this.stop.abort(error));
    this.parts.push(part);
    this.filled = 0;
    // The next buffer is about to be overwritten, and an old bookmark's tail may still lie in it.
    if (this.bookmark?.partCount === this.parts.length - PARTS_IN_MEMORY) {
      this.bookmark.tail = Buffer.from(this.bookmark.tail);
    }
  }

  /** Saves the last bookmark in the background, once the parts before it have arrived. */
  private save(name: string): void {
    if (!this.bookmark) return;
    const { note, partCount, tail } = (this.saved = this.bookmark);
    const { identity, finished } = this.start;
    const fields = { identity, finished, draft: this.draft.id, note, tail: Buffer.from(tail) };
    if (name === LATEST) this.savedAt = performance.now();
    this.saving = Promise.all(this.parts.slice(0, partCount))
      .then((parts) => saveCheckpoint(this.writer, name, { ...fields, parts }))
      .catch((error: unknown) => this.stop.abort(error))
      .finally(() => (this.saving = undefined));
  }
}

/** Stored as a hash of the rest, one line of JSON, and the tail. */
export async function saveCheckpoint(
  writer: ObjectWriter,
  name: string,
  { tail, ...fields }: Checkpoint,
): Promise<void> {
  const body = Buffer.concat([Buffer.from(`${JSON.stringify(fields)}\n`), tail]);
  await writer.write(name, Buffer.concat([Buffer.from(await sha256(body)), body]));
}

/** The intact checkpoints of this identity's furthest file, the furthest first. */
export async function loadCheckpoints(
  writer: ObjectWriter,
  identity: string,
): Promise<Checkpoint[]> {
  const found: Checkpoint[] = [];
  for (const name of [LATEST, VERIFIED]) {
    const stored = await writer.read(name);
    if (!stored) continue;
    const body = stored.subarray(HASH_LENGTH);
    if (stored.toString('latin1', 0, HASH_LENGTH) !== (await sha256(body))) continue;
    const lineEnd = body.indexOf('\n');
    const fields = JSON.parse(body.toString('utf8', 0, lineEnd)) as Omit<Checkpoint, 'tail'>;
    if (fields.identity !== identity) continue;
    // The first release kept one file, and wrote no list.
    found.push({ ...fields, finished: fields.finished ?? [], tail: body.subarray(lineEnd + 1) });
  }
  const furthest = Math.max(...found.map(({ finished }) => finished.length));
  return found
    .filter(({ finished }) => finished.length === furthest)
    .sort((a, b) => b.parts.length - a.parts.length || b.tail.length - a.tail.length);
}

import { createHash } from 'node:crypto';
import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { PACKAGE_ROOT } from '../paths';
import { MIB } from '../units';
import { free } from './free';
import type { SourceFile } from './source';

const THREAD_PATH = path.join(PACKAGE_ROOT, 'dist', 'platform', 'hub', 'hash-thread.js');
const BATCH_BYTES = 2 * MIB;
const BATCHES_IN_FLIGHT = 4;
/** Below this, hashing takes less time than starting a thread. */
const THREAD_WORTHY_BYTES = 16 * MIB;

export interface FileHash {
  /** Once it resolves, the caller may overwrite the bytes. */
  update(bytes: Uint8Array): Promise<void> | void;
  /** Of every byte so far. More may follow. */
  digest(): Promise<string>;
  close(): Promise<void> | void;
}

export interface HashReply {
  digest: string;
  batch: ArrayBuffer;
}

/** A hash whose last digest should be the file's version. Undefined if the source gives none. */
export async function startHash({ size, version }: SourceFile): Promise<FileHash | undefined> {
  // The hub names a large file by its SHA-256, and a small one by its Git blob id.
  const isBlob = /^[0-9a-f]{40}$/.test(version) && size !== undefined;
  if (!isBlob && !/^[0-9a-f]{64}$/.test(version)) return undefined;
  const algorithm = isBlob ? 'sha1' : 'sha256';
  const isSmall = (size ?? 0) < THREAD_WORTHY_BYTES;
  const hash = isSmall ? inlineHash(algorithm) : new ThreadHash(algorithm);
  if (isBlob) await hash.update(Buffer.from(`blob ${size}\0`));
  return hash;
}

function inlineHash(algorithm: string): FileHash {
  const hash = createHash(algorithm);
  return {
    update: (bytes) => void hash.update(bytes),
    digest: () => Promise.resolve(hash.copy().digest('hex')),
    close() {},
  };
}

/** Hashes on a thread of its own. Batches travel there and back, and are reused. */
class ThreadHash implements FileHash {
  private readonly thread: Worker;
  private readonly waiting: { resolve(digest: string): void; reject(error: Error): void }[] = [];
  private readonly answers: Promise<string>[] = [];
  private readonly spare: ArrayBuffer[] = [];
  private batch?: Uint8Array<ArrayBuffer>;
  private filled = 0;
  private failure?: Error;

  constructor(algorithm: string) {
    this.thread = new Worker(THREAD_PATH, { workerData: algorithm, execArgv: [] });
    this.thread.on('message', ({ digest, batch }: HashReply) => {
      this.spare.push(batch);
      this.waiting.shift()?.resolve(digest);
    });
    this.thread.on('error', (error: Error) => this.fail(error));
    this.thread.on('exit', () => this.fail(new Error('The thread that hashes a download ended.')));
  }

  /** Copies the bytes, and waits only while the thread is far behind. */
  async update(bytes: Uint8Array): Promise<void> {
    for (let offset = 0; offset < bytes.length;) {
      while (this.answers.length > BATCHES_IN_FLIGHT) await this.answers.shift();
      this.batch ??= new Uint8Array(this.spare.pop() ?? new ArrayBuffer(BATCH_BYTES));
      const taken = bytes.subarray(offset, offset + BATCH_BYTES - this.filled);
      this.batch.set(taken, this.filled);
      this.filled += taken.length;
      offset += taken.length;
      if (this.filled === BATCH_BYTES) this.send();
    }
  }

  digest(): Promise<string> {
    if (this.batch || this.answers.length === 0) this.send();
    return this.answers.at(-1)!;
  }

  /** Waits for the answers in flight, then ends the thread. */
  async close(): Promise<void> {
    await Promise.allSettled(this.answers);
    await this.thread.terminate();
    // Each shard has its own, and several shards' batches would pile up between collections.
    for (const batch of this.spare.splice(0)) free(new Uint8Array(batch));
  }

  private send(): void {
    const bytes = (this.batch ?? new Uint8Array(BATCH_BYTES)).subarray(0, this.filled);
    const answer = new Promise<string>((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.waiting.push({ resolve, reject });
      this.thread.postMessage(bytes, [bytes.buffer]);
    });
    // The error surfaces in the next call that awaits an answer.
    answer.catch(() => undefined);
    this.answers.push(answer);
    this.batch = undefined;
    this.filled = 0;
  }

  private fail(error: Error): void {
    this.failure ??= error;
    for (const request of this.waiting.splice(0)) request.reject(this.failure);
  }
}

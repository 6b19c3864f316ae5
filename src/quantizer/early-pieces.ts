import { randomUUID } from 'node:crypto';
import { type FileHandle, open, rm } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { writeAt } from '../platform/disk';

/**
 * Holds pieces that were converted ahead of their place in the output, in a scratch file. Space is
 * reused, so the file grows only with what waits at one time.
 */
export class EarlyPieces {
  private file?: FileHandle;
  private end = 0;
  private readonly held = new Map<number, { at: number; length: number }>();
  /** Offsets of free space, by its length. */
  private readonly free = new Map<number, number[]>();

  get isEmpty(): boolean {
    return this.held.size === 0;
  }

  async hold(outputStart: number, bytes: Uint8Array): Promise<void> {
    this.file ??= await openNameless();
    const { length } = bytes;
    const at = this.free.get(length)?.pop() ?? this.end;
    this.end = Math.max(this.end, at + length);
    await writeAt(this.file, bytes, at);
    this.held.set(outputStart, { at, length });
  }

  /** The pieces that follow on from `outputStart` without a gap. */
  async *release(outputStart: number): AsyncIterable<Uint8Array> {
    for (let place; (place = this.held.get(outputStart)); outputStart += place.length) {
      const { at, length } = place;
      const { buffer, bytesRead } = await this.file!.read(Buffer.alloc(length), 0, length, at);
      if (bytesRead < length) throw new Error(`A scratch file in ${os.tmpdir()} was cut short.`);
      this.held.delete(outputStart);
      if (!this.free.get(length)?.push(at)) this.free.set(length, [at]);
      yield buffer;
    }
    if (!this.isEmpty) return;
    this.free.clear();
    this.end = 0;
  }

  async close(): Promise<void> {
    await this.file?.close();
  }
}

/** The file is unlinked at once, so it vanishes with the process, even after SIGKILL. */
export async function openNameless(): Promise<FileHandle> {
  const name = path.join(os.tmpdir(), `paddock-${randomUUID()}`);
  const file = await open(name, 'wx+', 0o600);
  await rm(name);
  return file;
}

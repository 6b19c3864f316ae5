import { type FileHandle, open } from 'node:fs/promises';
import { writeAt } from '../../platform/disk';
import { requireUnchanged } from '../../platform/hub/folder';
import type { ByteRange, ModelFiles, SourceFile } from '../../platform/hub/source';
import { DamagedDownload, readInBulk } from '../../platform/hub/verify';
import { openNameless } from '../early-pieces';
import type { ConversionPlan } from '../plan';
import { truncatedAt } from '../safetensors';
import type { MatrixFiles } from './apply';
import { matricesOf } from './patch';

interface Held {
  file: SourceFile;
  /** Ascending, and apart from each other. */
  ranges: ByteRange[];
  /** Whether its other tensors are converted, so that it is read and verified anyway. */
  isStreamed: boolean;
  handle?: FileHandle;
}

/**
 * Lets threads read patches' matrices by position. Those from the hub are copied once into scratch
 * files, which have holes where the other tensors would be.
 */
export class MatrixStore {
  private readonly held = new Map<string, Held>();
  private opening?: Promise<MatrixFiles>;

  constructor(
    private readonly source: ModelFiles,
    shards: ConversionPlan['shards'],
  ) {
    const patches = new Set(
      shards.flatMap(({ pieces }) => pieces.flatMap((one) => one.patch ?? [])),
    );
    const matrices = [...patches].flatMap(matricesOf).sort((a, b) => a.start - b.start);
    for (const { file, start, end } of matrices) {
      const isStreamed = shards.some((shard) => shard.file.name === file.name);
      const held = this.held.get(file.name) ?? { file, ranges: [], isStreamed };
      this.held.set(file.name, held);
      const last = held.ranges.at(-1);
      if (last && start <= last.end) last.end = Math.max(last.end, end);
      else held.ranges.push({ start, end });
    }
  }

  open(): Promise<MatrixFiles> {
    return (this.opening ??= (async () => {
      const files: MatrixFiles = {};
      for (const [name, held] of this.held) {
        const { path } = held.file;
        held.handle = await (path ? open(path) : openNameless());
        if (!path) await this.copy(held, held.handle);
        files[name] = held.handle.fd;
      }
      return files;
    })());
  }

  /** The source, which also throws if a shard differs from what was copied of it without a hash. */
  get checkedSource(): ModelFiles {
    const { source, held } = this;
    return {
      ...source,
      async *read(file, range) {
        const { ranges = [], handle } = (!file.path && held.get(file.name)) || {};
        let offset = range?.start ?? 0;
        for await (const chunk of source.read(file, range)) {
          for (const [at, part] of partsWithin(ranges, chunk, offset)) {
            const { buffer } = await handle!.read(Buffer.alloc(part.length), 0, part.length, at);
            if (!buffer.equals(part)) throw new DamagedDownload(file);
          }
          offset += chunk.length;
          yield chunk;
        }
      },
    };
  }

  /** Throws if a file on this machine has changed since it was planned. */
  async checkUnchanged(): Promise<void> {
    for (const { file } of this.held.values()) {
      if (file.path) await requireUnchanged(this.source, file);
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.opening]);
    for (const { handle } of this.held.values()) await handle?.close();
  }

  private async copy({ file, ranges, isStreamed }: Held, handle: FileHandle): Promise<void> {
    const { end } = ranges.at(-1)!;
    let offset = isStreamed ? ranges[0]!.start : 0;
    const chunks = isStreamed
      ? this.source.read(file, { start: offset, end })
      : readInBulk(this.source, file);
    for await (const chunk of chunks) {
      if ('digest' in chunk) continue;
      for (const [at, part] of partsWithin(ranges, chunk, offset)) await writeAt(handle, part, at);
      offset += chunk.length;
    }
    if (offset < end) throw truncatedAt(offset, file, this.source);
  }
}

/** The parts of a chunk that lie in the ranges, each with its offset in the file. */
function partsWithin(
  ranges: ByteRange[],
  chunk: Uint8Array,
  offset: number,
): [at: number, part: Uint8Array][] {
  return ranges
    .filter(({ start, end }) => start < offset + chunk.length && end > offset)
    .map(({ start, end }) => {
      const at = Math.max(start, offset);
      return [at, chunk.subarray(at - offset, end - offset)];
    });
}

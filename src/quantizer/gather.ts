import type { ModelFiles } from '../platform/hub/source';
import { type Prefix, prefixAt, readInBulk } from '../platform/hub/verify';
import type { Piece } from './piece';
import type { ConversionPlan } from './plan';
import { truncatedAt } from './safetensors';

/** The shard to read next, and the start of it whose pieces are done. */
export interface Position {
  shard: number;
  done: Prefix;
}

export const START: Position = { shard: 0, done: { bytes: 0 } };

export interface Gathered {
  piece: Piece;
  /** Starts with the piece, and is as long as `allocate` made it. */
  bytes: Uint8Array;
  next: () => Promise<Position>;
  /** The shard has been read to its end, and verified. */
  endsShard: boolean;
}

/**
 * Reads the shards in order, and collects each piece's bytes in memory from `allocate`. A shard's last
 * piece waits for the hash to be checked, so a damaged download never yields a whole file.
 */
export async function* gather(
  source: ModelFiles,
  shards: ConversionPlan['shards'],
  from: Position,
  allocate: (length: number) => Uint8Array,
): AsyncIterable<Gathered> {
  for (let shard = from.shard; shard < shards.length; shard++) {
    const { file, pieces: all } = shards[shard]!;
    const { done } = shard === from.shard ? from : START;
    const pieces = all.filter(({ end }) => end > done.bytes);
    const stops = pieces.slice(0, -1).map(({ end }) => end);
    let offset = done.bytes;
    let index = 0;
    let piece = pieces[index]!;
    let bytes = allocate(piece.end - piece.start);
    for await (const item of readInBulk(source, file, done, stops)) {
      if ('digest' in item) {
        const next = async (): Promise<Position> => ({ shard, done: await prefixAt(item) });
        yield { piece, bytes, next, endsShard: false };
        piece = pieces[++index]!;
        bytes = allocate(piece.end - piece.start);
        continue;
      }
      const start = Math.max(piece.start, offset);
      const end = Math.min(piece.end, offset + item.length);
      if (start < end) bytes.set(item.subarray(start - offset, end - offset), start - piece.start);
      offset += item.length;
    }
    if (offset < piece.end) throw truncatedAt(offset, file, source);
    const next = (): Promise<Position> => Promise.resolve({ ...START, shard: shard + 1 });
    yield { piece, bytes, next, endsShard: true };
  }
}

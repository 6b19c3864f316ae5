import { createHash } from 'node:crypto';
import type { ModelFiles } from '../platform/hub/source';
import { DamagedDownload } from '../platform/hub/verify';
import type { ResumePoint, StreamMarker, ResumableFile } from '../platform/store/store';
import { type Converter, openConverter, threadsFor } from './converter';
import { EarlyPieces } from './early-pieces';
import { type Gathered, type Position, START, gather } from './gather';
import { PIECE_BYTES } from './layout';
import { MatrixStore } from './patch/store';
import { placesOf } from './piece';
import type { ConversionPlan } from './plan';
import { keptLine, progressLines, type ProgressListener, rereadLine } from './progress';

/** How many whole pieces may be on their way through the converter: these, and more for each thread. */
const READ_AHEAD_PIECES = 2;
const PIECES_PER_THREAD = 2;
/** A smaller piece counts as this large. */
const LEAST_PIECE_BYTES = PIECE_BYTES / 8;

/** The GGUF file's bytes. It reads each shard once, only as fast as the consumer takes them. */
export function convert(
  source: ModelFiles,
  plan: ConversionPlan,
  onProgress?: ProgressListener,
): AsyncIterable<Uint8Array> {
  return withoutMarkers(inOrder(source, plan, START, 0, onProgress));
}

/** Copies of a resumable file's chunks, which the caller may keep. */
export async function* withoutMarkers(
  items: AsyncIterable<Uint8Array | StreamMarker>,
): AsyncIterable<Uint8Array> {
  for await (const item of items) if (!('mark' in item)) yield Buffer.from(item);
}

/**
 * The same bytes, for a store that keeps an unfinished file for the next attempt. Conversions that
 * are given the same `matrices` download an adapter only once.
 */
export function resumableConversion(
  source: ModelFiles,
  plan: ConversionPlan,
  say: (line: string) => void,
  matrices?: MatrixStore,
): Omit<ResumableFile, 'name'> {
  const recipe = createHash('sha256').update(plan.opening);
  for (const shard of plan.shards) recipe.update(JSON.stringify(shard));
  return {
    bytes: plan.facts.artifact_bytes,
    recipe: recipe.digest('hex'),
    async *resume(kept?: ResumePoint) {
      const from = kept ? (JSON.parse(kept.note) as Position) : START;
      if (kept) say(keptLine(kept.bytes, plan.facts.artifact_bytes));
      if (from.done.digest) say(rereadLine(from.done.bytes));
      try {
        yield* inOrder(source, plan, from, kept?.bytes ?? 0, progressLines(say), matrices);
      } catch (error) {
        if (error instanceof DamagedDownload) yield { mark: 'damaged' };
        throw error;
      }
    },
  };
}

async function* inOrder(
  source: ModelFiles,
  { opening, shards, facts }: ConversionPlan,
  from: Position,
  written: number,
  onProgress?: ProgressListener,
  shared?: MatrixStore,
): AsyncIterable<Uint8Array | StreamMarker> {
  if (written === 0) {
    written = opening.length;
    yield opening;
  }
  const early = new EarlyPieces();
  const store = shared ?? new MatrixStore(source, shards);
  const spare: ArrayBufferLike[] = [];
  const pieces = gather(store.checkedSource, shards, from, (length) => {
    const isUsual = length > LEAST_PIECE_BYTES && length <= PIECE_BYTES;
    return new Uint8Array(
      isUsual ? (spare.pop() ?? new ArrayBuffer(PIECE_BYTES)) : new ArrayBuffer(length),
    );
  });
  try {
    const matrices = await store.open();
    const converter = openConverter({ threads: threadsFor({ shards }), matrices });
    for await (const { piece, bytes, next, endsShard } of converted(pieces, converter)) {
      if (endsShard) await store.checkUnchanged();
      for (const [start, output] of placesOf(piece, bytes)) {
        if (start === written) {
          written += output.length;
          yield output;
          for await (const waited of early.release(written)) {
            written += waited.length;
            yield waited;
          }
        } else await early.hold(start, output);
      }
      // Fresh memory for each piece would cost as much as converting it.
      if (bytes.buffer.byteLength === PIECE_BYTES) spare.push(bytes.buffer);
      onProgress?.(written, facts.artifact_bytes);
      // A bookmark is valid only when no piece is held back, so that the output matches the hash.
      if (early.isEmpty) yield { mark: 'bookmark', note: JSON.stringify(await next()) };
      if (endsShard) yield { mark: 'verified' };
    }
  } finally {
    await early.close();
    if (!shared) await store.close();
  }
}

/** Converts several pieces at once, gives them back in their order of arrival, and closes `converter`. */
async function* converted(
  pieces: AsyncIterable<Gathered>,
  converter: Converter,
): AsyncIterable<Gathered> {
  const queue: { result: Promise<Gathered>; bytes: number; isDone: boolean }[] = [];
  const isFull = (): boolean =>
    queue.reduce((total, { bytes }) => total + bytes, 0) >=
    (READ_AHEAD_PIECES + PIECES_PER_THREAD * converter.threads) * PIECE_BYTES;
  let failure: { error: unknown } | undefined;
  async function* untilFailure(): AsyncIterable<Gathered> {
    try {
      yield* pieces;
    } catch (error) {
      failure = { error };
    }
  }
  try {
    for await (const { bytes: input, ...about } of untilFailure()) {
      const held = Math.max(LEAST_PIECE_BYTES, input.length);
      const result = converter.convert(about.piece, input).then((bytes) => ({ ...about, bytes }));
      const entry = { result, bytes: held, isDone: false };
      void Promise.allSettled([result]).then(() => (entry.isDone = true));
      queue.push(entry);
      while (queue[0]?.isDone || isFull()) yield await queue.shift()!.result;
    }
    // What arrived before a failure is still worth keeping.
    for (const { result } of queue) {
      yield await result.catch((error: unknown) => {
        // A damaged download can look like NaN weights, and is no reason to refuse the model.
        throw failure?.error instanceof DamagedDownload ? failure.error : error;
      });
    }
    if (failure) throw failure.error;
  } finally {
    await converter.close();
  }
}

/** A converter's thread. It imports little, because every conversion waits for it to start. */
import { readSync, writeSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { Refusal, describeError } from '../platform/refusal';
import { applyPatch, type MatrixFiles } from './patch/apply';
import { type Piece, convertPiece, placesOf } from './piece';

/** Open files, which the threads of a process share. */
export interface Descriptors {
  input: number;
  output: number;
}

interface Work {
  piece: Piece;
  matrices: MatrixFiles;
}

export type Task = Work & ({ bytes: Uint8Array } | Descriptors);

export type Reply =
  { bytes: Uint8Array<ArrayBuffer> } | { failure: string; isRefusal: boolean; code?: string };

parentPort?.on('message', (task: Task) => {
  const reply = attempt(task);
  parentPort?.postMessage(reply, 'bytes' in reply ? [reply.bytes.buffer] : []);
});

function attempt(task: Task): Reply {
  try {
    return {
      bytes: 'bytes' in task ? inMemory(task, task.bytes) : betweenFiles(task),
    };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return { failure: describeError(error), isRefusal: error instanceof Refusal, code };
  }
}

function convert({ piece, matrices }: Work, fill: (input: Uint8Array) => void): Uint8Array {
  if (!piece.patch) return convertPiece(piece, fill);
  // FP8's scales have the checkpoint's own type. Every other type is made from exact sums.
  const dtype = piece.type === 'fp8' ? piece.dtype : 'F32';
  const weights = applyPatch(piece, piece.patch, dtype, fill, matrices);
  const whole = { ...piece, dtype, end: piece.start + weights.length };
  return convertPiece(whole, (input) => input.set(weights));
}

function inMemory(work: Work, bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  const converted = convert(work, (input) => input.set(bytes.subarray(0, input.length)));
  if (converted.length > bytes.length) return converted.slice();
  // This thread makes too little garbage to collect often, so buffers left here would pile up.
  const reused = new Uint8Array(bytes.buffer as ArrayBuffer, 0, converted.length);
  reused.set(converted);
  return reused;
}

function betweenFiles(task: Work & Descriptors): Uint8Array<ArrayBuffer> {
  const { piece, input, output } = task;
  const converted = convert(task, (bytes) => {
    for (let done = 0; done < bytes.length;) {
      const read = readSync(input, bytes, done, bytes.length - done, piece.start + done);
      if (read === 0) {
        throw new Refusal(`The tensor ${piece.tensor} is truncated. Save the model again.`);
      }
      done += read;
    }
  });
  for (const [start, bytes] of placesOf(piece, converted)) {
    for (let done = 0; done < bytes.length;) {
      done += writeSync(output, bytes, done, bytes.length - done, start + done);
    }
  }
  return new Uint8Array();
}

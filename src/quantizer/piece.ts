import { Refusal } from '../platform/refusal';
import type { Rearrangement, Tiling } from './families/family';
import { TENSOR_TYPES, type TensorType, encodedBytes } from './gguf';
import { kernelMemory, type Kernels, loadKernels, padded } from './kernels';
import type { Patch } from './patch/patch';
import type { FloatType } from './safetensors';

/**
 * A run of whole rows that converts on its own. It is plain data, and says where its bytes come
 * from and where they go, so pieces can be done in any order and on any thread.
 */
export interface Piece {
  /** The tensor's name in the checkpoint. */
  tensor: string;
  dtype: FloatType;
  /** Offsets in the shard. */
  start: number;
  end: number;
  rowLength: number;
  rearrange?: Rearrangement;
  add?: number;
  negativeExp?: boolean;
  type: TensorType | 'fp8';
  /** Offset in the output file. */
  outputStart: number;
  /** Includes the padding after a tensor's last piece. */
  outputBytes: number;
  /** For FP8: where the rows' scales go, which are a tensor of their own. */
  scalesStart?: number;
  patch?: Patch;
}

/** Cuts a piece's result into what goes to each place in the output file. */
export function placesOf(piece: Piece, result: Uint8Array): [start: number, bytes: Uint8Array][] {
  const { outputStart, outputBytes, scalesStart } = piece;
  if (scalesStart === undefined) return [[outputStart, result]];
  return [
    [outputStart, result.subarray(0, outputBytes)],
    [scalesStart, result.subarray(outputBytes)],
  ];
}

export const STORED_AS = { F32: TENSOR_TYPES.f32, F16: TENSOR_TYPES.f16, BF16: TENSOR_TYPES.bf16 };

/**
 * `fill` puts the piece's bytes straight into the kernels' memory. The result lies there too, so it
 * lasts only until this thread converts another piece.
 */
export function convertPiece(piece: Piece, fill: (input: Uint8Array) => void): Uint8Array {
  if (piece.type === 'fp8') return convertToFp8(piece, fill);
  const { id: dtype, blockBytes: valueBytes } = STORED_AS[piece.dtype];
  const bytes = piece.end - piece.start;
  const count = bytes / valueBytes;
  const input = padded(kernels().firstFreeByte());
  const ordered = piece.rearrange ? input + padded(bytes) : input;
  const output = ordered + padded(bytes);
  const memory = kernelMemory(kernels(), output + padded(piece.outputBytes));

  fill(memory.subarray(input, input + bytes));
  rearrange(piece, memory, input, ordered);
  memory.fill(0, ordered + bytes, output);
  const wholeCount = Math.ceil(count / 32) * 32;
  const { id: type } = TENSOR_TYPES[piece.type];
  if (!kernels().convert(ordered, dtype, output, type, wholeCount, piece.add ?? 0)) {
    kernelMemory(kernels(), output + 4 * wholeCount);
    const isFinite = kernels().convert(ordered, dtype, output, TENSOR_TYPES.f32.id, wholeCount, 0);
    throw isFinite ? tooLarge(piece) : notFinite(piece);
  }
  if (piece.negativeExp) {
    const values = new Float32Array(memory.buffer, output, count);
    values.set(values.map((value) => -Math.exp(value)));
    if (!values.every(Number.isFinite)) throw tooLarge(piece);
  }
  const result = memory.subarray(output, output + piece.outputBytes);
  return result.fill(0, encodedBytes(count, piece.type));
}

/** The weights, followed by a scale for each row in the checkpoint's own type. */
function convertToFp8(piece: Piece, fill: (input: Uint8Array) => void): Uint8Array {
  const { id: dtype, blockBytes: valueBytes } = STORED_AS[piece.dtype];
  const bytes = piece.end - piece.start;
  const rows = piece.outputBytes / piece.rowLength;
  const input = padded(kernels().firstFreeByte());
  const output = input + padded(bytes);
  const end = output + piece.outputBytes + rows * valueBytes;
  const memory = kernelMemory(kernels(), end);
  fill(memory.subarray(input, input + bytes));
  if (!kernels().toFp8(input, dtype, output, rows, piece.rowLength)) throw notFinite(piece);
  return memory.subarray(output, end);
}

export function notFinite({ tensor }: Piece): Refusal {
  return new Refusal(
    `The tensor ${tensor} has NaN or infinite values. ` +
      'Use a checkpoint from before the training run or merge diverged.',
  );
}

function tooLarge({ tensor, type }: Piece): Refusal {
  return new Refusal(
    `The tensor ${tensor} has values too large for ${type}. ` +
      'Check the training run or merge that made it.',
  );
}

/** How many values a tiling covers before it repeats. */
export function periodOf({ skip, groups, headsPerGroup, headValues }: Tiling): number {
  return skip + groups * headsPerGroup * headValues;
}

/** Where a tiling puts the value at `index`. */
export function tiledIndex(tiling: Tiling, index: number): number {
  const { skip, groups, headsPerGroup, headValues } = tiling;
  const head = Math.floor(((index % periodOf(tiling)) - skip) / headValues);
  if (head < 0) return index;
  const place = (head % headsPerGroup) * groups + Math.floor(head / headsPerGroup);
  return index + (place - head) * headValues;
}

function rearrange(piece: Piece, memory: Uint8Array, from: number, to: number): void {
  if (!piece.rearrange) return;
  const valueBytes = STORED_AS[piece.dtype].blockBytes;
  const rowBytes = piece.rowLength * valueBytes;
  const rows = (piece.end - piece.start) / rowBytes;
  if (piece.rearrange.kind === 'transpose') {
    kernels().transpose(from, to, rows, piece.rowLength, valueBytes);
    return;
  }
  if (piece.rearrange.kind === 'tile') {
    const tiling = piece.rearrange;
    for (let at = 0; at < rows * piece.rowLength; at += tiling.headValues) {
      const source = from + at * valueBytes;
      const target = to + tiledIndex(tiling, at) * valueBytes;
      memory.copyWithin(target, source, source + tiling.headValues * valueBytes);
    }
    return;
  }
  // transformers rotates a head's row i with row i + half; llama.cpp rotates neighbours.
  const { headSize } = piece.rearrange;
  for (let row = 0; row < rows; row++) {
    const inHead = row % headSize;
    const source = from + (row - inHead + (inHead >> 1) + (inHead % 2) * (headSize / 2)) * rowBytes;
    memory.copyWithin(to + row * rowBytes, source, source + rowBytes);
  }
}

let loaded: Kernels | undefined;

function kernels(): Kernels {
  return (loaded ??= loadKernels());
}

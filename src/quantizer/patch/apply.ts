/** Works out a patched piece's weights, on a converter's thread. */
import { readSync } from 'node:fs';
import { Refusal } from '../../platform/refusal';
import { TENSOR_TYPES } from '../gguf';
import { kernelMemory, type Kernels, loadKernels, padded } from '../kernels';
import { notFinite, type Piece, STORED_AS } from '../piece';
import type { FloatType } from '../safetensors';
import { FP8, type Matrix, type Patch } from './patch';

/** Open files by their names, in which a patch's matrices lie at their own offsets. */
export type MatrixFiles = Record<string, number>;

/** An update is added in steps of this rank, so that memory does not grow with the adapter's. */
const RANK_STEP = 32;
/** The kernel takes this many rows at a time. */
const ROW_STEP = 4;
const F32 = TENSOR_TYPES.f32.id;

const FP8_VALUES = Float32Array.from({ length: 256 }, (_, bits) => {
  const [sign, exponent, fraction] = [bits >> 7 ? -1 : 1, (bits >> 3) & 15, bits & 7];
  if (exponent === 15 && fraction === 7) return NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -9 : (8 + fraction) * 2 ** (exponent - 10));
});

/** Its memory is apart from that of the kernels which go on to encode the result. */
let own: Kernels | undefined;

type Span = [first: number, count: number];

/**
 * The piece's weights as `dtype`. `fill` supplies its stored bytes. The result lasts until this
 * thread patches another piece.
 */
export function applyPatch(
  piece: Piece,
  patch: Patch,
  dtype: FloatType,
  fill: (input: Uint8Array) => void,
  files: MatrixFiles,
): Uint8Array {
  const kernels = (own ??= loadKernels());
  const { stored, columns, scales, update } = patch;
  const valueBytes = stored === FP8 ? 1 : STORED_AS[stored].blockBytes;
  const first = (piece.start - patch.start) / valueBytes;
  const count = (piece.end - piece.start) / valueBytes;
  // A piece may begin or end within a row, so it is set among whole ones.
  const firstRow = Math.floor(first / columns);
  const rows: Span = [firstRow, Math.ceil((first + count) / columns) - firstRow];
  const height = Math.ceil(rows[1] / ROW_STEP) * ROW_STEP;

  let end = padded(kernels.firstFreeByte());
  const reserve = (bytes: number): number => (end += padded(bytes)) - padded(bytes);
  const factorBytes = 4 * Math.max(RANK_STEP * Math.max(height, columns), rows[1] * across(patch));
  const raw = reserve(Math.max(4 * count, factorBytes));
  const weights = reserve(4 * height * columns);
  const [left, right, spare] = [reserve(factorBytes), reserve(factorBytes), reserve(factorBytes)];
  const memory = kernelMemory(kernels, end);
  const values = weights + 4 * (first % columns);

  function recode(from: number, type: number, to: number, into: number, length: number): void {
    const whole = Math.ceil(length / 32) * 32;
    const size = type === F32 ? 4 : 2;
    memory.fill(0, from + length * size, from + whole * size);
    if (!kernels.convert(from, type, to, into, whole, 0)) throw notFinite(piece);
  }

  /** Puts a part of a matrix at `to`, as float32, row by row. */
  function load(matrix: Matrix, down: Span, along: Span, to: number): void {
    const { id, blockBytes } = STORED_AS[matrix.dtype];
    const [outer, inner] = matrix.isTransposed ? [along, down] : [down, along];
    const length = outer[1] * inner[1];
    readPart(matrix, outer, inner, memory.subarray(raw, raw + length * blockBytes), files);
    recode(raw, id, matrix.isTransposed ? spare : to, F32, length);
    if (matrix.isTransposed) kernels.transpose(spare, to, outer[1], inner[1], 4);
  }

  if (scales) {
    const [blockRows, blockColumns] = scales.block;
    const top = Math.floor(firstRow / blockRows);
    const bottom = Math.ceil((firstRow + rows[1]) / blockRows);
    load(scales.matrix, [top, bottom - top], [0, across(patch)], left);
    fill(memory.subarray(raw, raw + count));
    const factors = new Float32Array(memory.buffer, left);
    const floats = new Float32Array(memory.buffer, values);
    for (let at = 0; at < count;) {
      const [row, column] = [Math.floor((first + at) / columns), (first + at) % columns];
      const block = Math.floor(column / blockColumns);
      const factor = factors[(Math.floor(row / blockRows) - top) * across(patch) + block]!;
      const stop = Math.min(count, at + Math.min(columns, (block + 1) * blockColumns) - column);
      for (; at < stop; at++) floats[at] = FP8_VALUES[memory[raw + at]!]! * factor;
    }
  } else {
    fill(memory.subarray(raw, raw + count * valueBytes));
    recode(raw, STORED_AS[stored as FloatType].id, values, F32, count);
  }

  for (let done = 0; update && done < update.left.columns; done += RANK_STEP) {
    const ranks: Span = [done, Math.min(RANK_STEP, update.left.columns - done)];
    load(update.left, rows, ranks, left);
    load(update.right, ranks, [0, columns], right);
    kernels.addProduct(weights, left, right, spare, height, ranks[1], columns, update.scale);
  }

  if (dtype === 'F32') return memory.subarray(values, values + 4 * count);
  recode(values, F32, raw, STORED_AS[dtype].id, count);
  return memory.subarray(raw, raw + 2 * count);
}

function across({ scales }: Patch): number {
  return scales?.matrix.columns ?? 0;
}

/** `outer` and `inner` count in the order in which the file holds the matrix. */
function readPart(
  matrix: Matrix,
  outer: Span,
  inner: Span,
  into: Uint8Array,
  files: MatrixFiles,
): void {
  const { name } = matrix.file;
  const valueBytes = STORED_AS[matrix.dtype].blockBytes;
  const width = matrix.isTransposed ? matrix.rows : matrix.columns;
  const runBytes = inner[1] === width ? into.length : inner[1] * valueBytes;
  for (let run = 0; run * runBytes < into.length; run++) {
    const position = matrix.start + ((outer[0] + run) * width + inner[0]) * valueBytes;
    if (readSync(files[name]!, into, run * runBytes, runBytes, position) < runBytes) {
      throw new Refusal(`${name} is truncated. Save it again.`);
    }
  }
}

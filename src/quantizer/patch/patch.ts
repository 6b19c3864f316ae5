/** What turns a tensor's stored values into its weights: FP8's scales, and an adapter's update. */
import type { SourceFile } from '../../platform/hub/source';

/** As safetensors names them. */
type FloatType = 'F32' | 'F16' | 'BF16';

interface Stored {
  dtype: string;
  shape: number[];
  start: number;
  end: number;
  patch?: Patch;
}

export const FP8 = 'F8_E4M3';

/** A small tensor that is read by position while other tensors stream. */
export interface Matrix {
  file: SourceFile;
  dtype: FloatType;
  start: number;
  end: number;
  rows: number;
  columns: number;
  /** Whether the file holds it column by column. */
  isTransposed?: boolean;
}

/** Plain data, which every piece of the tensor carries to its thread. */
export interface Patch {
  stored: FloatType | typeof FP8;
  /** The whole tensor's offset in its shard. */
  start: number;
  columns: number;
  /** Each block of values is multiplied by one of these. */
  scales?: { matrix: Matrix; block: [rows: number, columns: number] };
  /** Adds `scale` times the product of the two. */
  update?: { left: Matrix; right: Matrix; scale: number };
}

export function matrixOf(file: SourceFile, { dtype, shape, start, end }: Stored): Matrix {
  const [rows = 1, columns = 1] = shape;
  return { file, dtype: dtype as FloatType, start, end, rows, columns };
}

export function transposed(matrix: Matrix): Matrix {
  return { ...matrix, rows: matrix.columns, columns: matrix.rows, isTransposed: true };
}

export function patched<T extends Stored>(tensor: T, step: Pick<Patch, 'scales' | 'update'>): T {
  const { dtype, start, shape } = tensor;
  const first = { stored: dtype as Patch['stored'], start, columns: shape.at(-1) ?? 1 };
  return { ...tensor, patch: { ...(tensor.patch ?? first), ...step } };
}

export function matricesOf({ scales, update }: Patch): Matrix[] {
  return [...(scales ? [scales.matrix] : []), ...(update ? [update.left, update.right] : [])];
}

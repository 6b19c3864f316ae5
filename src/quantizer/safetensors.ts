import { z } from 'zod';
import { parseAs, parseJson, quote, readBytes, refuseLfsPointer } from '../platform/hub/contents';
import type { ModelFiles, SourceFile } from '../platform/hub/source';
import { Refusal } from '../platform/refusal';
import { MIB, formatBytes } from '../platform/units';
import type { Patch } from './patch/patch';

export const FLOAT_BYTES = { F32: 4, F16: 2, BF16: 2 } as const;
export type FloatType = keyof typeof FLOAT_BYTES;

export const MAX_HEADER_BYTES = 16 * MIB;
const LENGTH_BYTES = 8;
/** Enough to recognize a Git LFS pointer. */
const OPENING_BYTES = 32;

const size = z.int().nonnegative();
const headerSchema = z.record(z.string(), z.unknown());
const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(size).max(8),
  data_offsets: z.tuple([size, size]),
});

export interface StoredTensor {
  name: string;
  dtype: string;
  shape: number[];
  /** Offsets in the shard's file. */
  start: number;
  end: number;
  /** Set where the stored values are not yet the weights. */
  patch?: Patch;
}

export interface Shard {
  file: SourceFile;
  bytes: number;
  /** In the order in which they lie in the file. */
  tensors: StoredTensor[];
}

export function isFloatType(dtype: string): dtype is FloatType {
  return Object.hasOwn(FLOAT_BYTES, dtype);
}

export async function readShard(files: ModelFiles, file: SourceFile): Promise<Shard> {
  const where = `${file.name} in ${files.label}`;
  const refuse = (problem: string): never => {
    throw new Refusal(`${where} ${problem}. Save or upload the file again.`);
  };
  const requireSize = (needed: number, actual = file.size ?? Infinity): void => {
    if (actual < needed) refuse(`is truncated: it has ${actual} bytes and needs ${needed}`);
  };

  const opening = await readBytes(files, file, { start: 0, end: OPENING_BYTES });
  refuseLfsPointer(files, file.name, opening.toString('latin1'));
  requireSize(LENGTH_BYTES + 2, opening.length);
  const headerBytes = Number(opening.readBigUInt64LE());
  if (headerBytes < 2 || headerBytes > MAX_HEADER_BYTES) {
    refuse(`does not begin with a safetensors header of at most ${formatBytes(MAX_HEADER_BYTES)}`);
  }
  const dataStart = LENGTH_BYTES + headerBytes;
  requireSize(dataStart);

  const text = await readBytes(files, file, { start: LENGTH_BYTES, end: dataStart });
  const header = `The header of ${where}`;
  const tensors = Object.entries(parseAs(headerSchema, parseJson(text.toString(), header), header))
    .filter(([name]) => name !== '__metadata__')
    .map(([name, entry]): StoredTensor => {
      const { dtype, shape, data_offsets } = parseAs(
        entrySchema,
        entry,
        `The tensor ${quote(name)} of ${where}`,
      );
      const [start, end] = data_offsets;
      return { name, dtype, shape, start: dataStart + start, end: dataStart + end };
    })
    .sort((a, b) => a.start - b.start || a.end - b.end);

  let reached = dataStart;
  for (const { name, dtype, shape, start, end } of tensors) {
    const fits =
      !isFloatType(dtype) ||
      end - start === shape.reduce<number>((bytes, length) => bytes * length, FLOAT_BYTES[dtype]);
    if (start < reached || end < start || !fits) {
      refuse(`gives the tensor ${quote(name)} a byte range that cannot be right`);
    }
    reached = end;
  }
  requireSize(reached);
  if ((file.size ?? reached) > reached) refuse('has bytes left over after its last tensor');
  return { file, bytes: reached, tensors };
}

export function truncatedAt(offset: number, { name }: SourceFile, { label }: ModelFiles): Refusal {
  return new Refusal(
    `${name} in ${label} is truncated at byte ${offset}. Save or upload the file again.`,
  );
}

/** Lays out the safetensors file that one shard is converted to, with its tensors in the same order. */
import { Refusal } from '../../platform/refusal';
import { quote } from '../../platform/hub/contents';
import { formatBytes } from '../../platform/units';
import { aligned, countValues } from '../gguf';
import { MAX_PIECE_BYTES, PIECE_BYTES } from '../layout';
import type { Piece } from '../piece';
import type { ConversionPlan } from '../plan';
import { FLOAT_BYTES, type FloatType, type Shard, type StoredTensor } from '../safetensors';
import { isQuantized } from './fp8';

export type Conversion = 'fp8' | 'f16' | 'bf16';

const OWN_TYPES = { F32: 'f32', F16: 'f16', BF16: 'bf16' } as const;
const STORED = {
  fp8: { dtype: 'F8_E4M3', bytes: 1 },
  f16: { dtype: 'F16', bytes: 2 },
  bf16: { dtype: 'BF16', bytes: 2 },
  f32: { dtype: 'F32', bytes: 4 },
};

/** A tensor of the new file, and the tensor of the shard that it is made from. */
interface Placed extends StoredTensor {
  from?: StoredTensor & { dtype: FloatType };
  type: keyof typeof STORED;
}

export interface ShardLayout {
  opening: Buffer;
  /** With offsets from the end of `opening`. */
  tensors: Placed[];
  bytes: number;
}

/** Every tensor must be F32, F16 or BF16. Without a conversion, each keeps its type. */
export function layOutShard(shard: Shard, conversion?: Conversion): ShardLayout {
  const tensors: Placed[] = [];
  let end = 0;
  function place(tensor: Pick<Placed, 'name' | 'shape' | 'type' | 'from'>): void {
    const { dtype, bytes } = STORED[tensor.type];
    tensors.push({ ...tensor, dtype, start: end, end: (end += countValues(tensor.shape) * bytes) });
  }
  for (const from of shard.tensors as NonNullable<Placed['from']>[]) {
    const { name, shape } = from;
    const own = OWN_TYPES[from.dtype];
    const type = conversion && isConverted(from, conversion) ? conversion : own;
    place({ name, shape, type, from });
    if (type === 'fp8') place({ name: `${name}_scale`, shape: [shape[0]!, 1], type: own });
  }
  const entries = tensors.map(({ name, dtype, shape, start, end }): [string, object] => [
    name,
    { dtype, shape, data_offsets: [start, end] },
  ]);
  const header = JSON.stringify({ __metadata__: { format: 'pt' }, ...Object.fromEntries(entries) });
  const opening = Buffer.alloc(8 + aligned(Buffer.byteLength(header), 8), ' ');
  opening.writeBigUInt64LE(BigInt(opening.length - 8));
  opening.write(header, 8);
  return { opening, tensors, bytes: opening.length + end };
}

/** A cast spares vectors, some of which need all their bits, and what would misalign the next tensor. */
function isConverted(tensor: StoredTensor, conversion: Conversion): boolean {
  if (conversion === 'fp8') return isQuantized(tensor);
  return tensor.shape.length > 1 && countValues(tensor.shape) % 2 === 0;
}

export function planShard(
  { file }: Shard,
  { opening, tensors, bytes }: ShardLayout,
): ConversionPlan {
  const pieces = tensors.flatMap((tensor) => cut(tensor, opening.length));
  return {
    opening,
    shards: pieces.length > 0 ? [{ file, pieces }] : [],
    facts: { artifact_bytes: bytes },
  };
}

function cut({ from, type, ...output }: Placed, dataStart: number): Piece[] {
  if (!from) return [];
  const { name, dtype, shape } = from;
  const valueBytes = FLOAT_BYTES[dtype];
  const rowLength = type === 'fp8' ? shape[1]! : 1;
  const rowBytes = rowLength * valueBytes;
  if (rowBytes > MAX_PIECE_BYTES) {
    throw new Refusal(
      `A row of ${quote(name)} has over ${formatBytes(MAX_PIECE_BYTES)}. Use a narrower model.`,
    );
  }
  const step = rowBytes * Math.max(1, Math.floor(PIECE_BYTES / rowBytes));
  const pieces: Piece[] = [];
  for (let start = from.start; start < from.end; start += step) {
    const end = Math.min(from.end, start + step);
    const before = (start - from.start) / valueBytes;
    const scalesStart = dataStart + output.end + (before / rowLength) * valueBytes;
    pieces.push({
      ...{ tensor: name, dtype, start, end, rowLength, type },
      outputStart: dataStart + output.start + before * STORED[type].bytes,
      outputBytes: ((end - start) / valueBytes) * STORED[type].bytes,
      ...(type === 'fp8' && { scalesStart }),
      ...(from.patch && { patch: from.patch }),
    });
  }
  return pieces;
}

/** Writes the header of a GGUF file, version 3: its metadata and its list of tensors. */

export const TENSOR_TYPES = {
  f32: { id: 0, blockValues: 1, blockBytes: 4 },
  f16: { id: 1, blockValues: 1, blockBytes: 2 },
  bf16: { id: 30, blockValues: 1, blockBytes: 2 },
  q4_0: { id: 2, blockValues: 32, blockBytes: 18 },
  q5_0: { id: 6, blockValues: 32, blockBytes: 22 },
  q5_1: { id: 7, blockValues: 32, blockBytes: 24 },
  q8_0: { id: 8, blockValues: 32, blockBytes: 34 },
  q4_k: { id: 12, blockValues: 256, blockBytes: 144 },
  q5_k: { id: 13, blockValues: 256, blockBytes: 176 },
  q6_k: { id: 14, blockValues: 256, blockBytes: 210 },
} as const;
export type TensorType = keyof typeof TENSOR_TYPES;

const ALIGNMENT = 32;
const VALUE_TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };

/** A plain number is a uint32. An undefined value is left out. */
export type Metadata = Record<
  string,
  | undefined
  | string
  | boolean
  | number
  | { float: number }
  | { strings: string[] }
  | { bools: boolean[] }
  | { ints: number[] }
  | { floats: number[] }
>;

export interface TensorEntry {
  name: string;
  /** Outermost first, as in PyTorch. */
  shape: number[];
  type: TensorType;
}

export function countValues(shape: number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

export function encodedBytes(values: number, type: TensorType): number {
  return (values / TENSOR_TYPES[type].blockValues) * TENSOR_TYPES[type].blockBytes;
}

export function aligned(bytes: number, alignment = ALIGNMENT): number {
  return Math.ceil(bytes / alignment) * alignment;
}

/** Padded, so the first tensor follows at once, and each of the others at an aligned offset. */
export function encodeHeader(metadata: Metadata, tensors: TensorEntry[]): Uint8Array {
  const entries = Object.entries(metadata).filter(([, value]) => value !== undefined);
  const out = new Writer();
  out.uint32(0x46554747); // "GGUF"
  out.uint32(3);
  out.uint64(tensors.length);
  out.uint64(entries.length);
  for (const [key, value] of entries) {
    out.string(key);
    if (value !== undefined) writeValue(out, value);
  }
  let offset = 0;
  for (const { name, shape, type } of tensors) {
    out.string(name);
    out.uint32(shape.length);
    for (const size of shape.toReversed()) out.uint64(size);
    out.uint32(TENSOR_TYPES[type].id);
    out.uint64(offset);
    offset += aligned(encodedBytes(countValues(shape), type));
  }
  return out.finish();
}

function writeValue(out: Writer, value: NonNullable<Metadata[string]>): void {
  const typed = (type: keyof typeof VALUE_TYPES): Writer => {
    out.uint32(VALUE_TYPES[type]);
    return out;
  };
  const array = <T>(type: keyof typeof VALUE_TYPES, items: T[]): T[] => {
    typed('array');
    typed(type).uint64(items.length);
    return items;
  };
  if (typeof value === 'string') typed('string').string(value);
  else if (typeof value === 'boolean') typed('bool').bool(value);
  else if (typeof value === 'number') typed('uint32').uint32(value);
  else if ('float' in value) typed('float32').float32(value.float);
  else if ('strings' in value) array('string', value.strings).forEach((item) => out.string(item));
  else if ('bools' in value) array('bool', value.bools).forEach((item) => out.bool(item));
  else if ('ints' in value) array('int32', value.ints).forEach((item) => out.uint32(item >>> 0));
  else array('float32', value.floats).forEach((item) => out.float32(item));
}

class Writer {
  private buffer = Buffer.alloc(1 << 16);
  private length = 0;

  bool(value: boolean): void {
    this.length = this.reserve(1).writeUInt8(Number(value), this.length);
  }

  uint32(value: number): void {
    this.length = this.reserve(4).writeUInt32LE(value, this.length);
  }

  uint64(value: number): void {
    this.uint32(value % 2 ** 32);
    this.uint32(Math.floor(value / 2 ** 32));
  }

  float32(value: number): void {
    this.length = this.reserve(4).writeFloatLE(value, this.length);
  }

  string(value: string): void {
    const bytes = Buffer.byteLength(value);
    this.uint64(bytes);
    this.length += this.reserve(bytes).write(value, this.length);
  }

  finish(): Uint8Array {
    return this.reserve(ALIGNMENT).subarray(0, aligned(this.length));
  }

  private reserve(bytes: number): Buffer {
    if (this.length + bytes > this.buffer.length) {
      this.buffer = Buffer.concat([this.buffer], 2 * (this.length + bytes));
    }
    return this.buffer;
  }
}

import { readFileSync } from 'node:fs';
import { KERNELS_PATH } from '../platform/paths';

/** What assembly/index.ts exports. Addresses are offsets in `memory`, and types are ggml's numbers. */
export interface Kernels {
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
  firstFreeByte(): number;
  convert(from: number, dtype: number, to: number, type: number, count: number, add: number): 0 | 1;
  toFp8(from: number, dtype: number, to: number, rows: number, columns: number): 0 | 1;
  transpose(from: number, to: number, rows: number, columns: number, size: number): void;
  addProduct(
    ...addresses: [to: number, left: number, right: number, spare: number, ...sizes: Product]
  ): void;
}

type Product = [rows: number, rank: number, columns: number, scale: number];

// TypeScript declares WebAssembly only together with a browser's globals.
declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Instance: new (module: object) => { exports: Kernels };
};

const PAGE_BYTES = 1 << 16;
/** The kernels take 32 values at a time, so they may run this many bytes past a piece's end. */
const OVERRUN = 128;

let compiled: object | undefined;

/** Each call gives kernels with a memory of their own. */
export function loadKernels(): Kernels {
  compiled ??= new WebAssembly.Module(readFileSync(KERNELS_PATH));
  return new WebAssembly.Instance(compiled).exports;
}

/** All of the kernels' memory, grown to at least `bytes`. Growing empties every earlier view. */
export function kernelMemory({ memory }: Kernels, bytes: number): Uint8Array {
  const missing = bytes - memory.buffer.byteLength;
  if (missing > 0) memory.grow(Math.ceil(missing / PAGE_BYTES));
  return new Uint8Array(memory.buffer);
}

export function padded(bytes: number): number {
  return (Math.ceil(bytes / OVERRUN) + 1) * OVERRUN;
}

/**
 * Q8_0 and Q4_0, a tile at a time. Every step is rounded to float32 where ggml's reference rounds.
 * Each block's peak is found first, then four scales at once, and then the values are scaled: in one
 * loop, every block would wait for its own two divisions.
 */
import { HALF_OVERFLOW, INFINITY, Lanes, MAGNITUDE, ROUNDER } from './lanes';

/** Few enough values to stay in the processor's first cache between the passes. */
export const TILE: usize = 2048;
export const BLOCK: usize = 32;
export const Q8_BYTES: usize = 34;
export const Q4_BYTES: usize = 18;

/** Four bytes for each block of a tile. Zeros follow the last peak, to fill its vector. */
export const PEAKS = memory.data(256 + 16, 16);
export const SCALES = memory.data(256, 16);
export const INVERSES = memory.data(256, 16);

// V8 builds a constant vector anew at each use, but keeps a loaded one in a register.
const CONSTANTS = memory.data<i32>([1, ROUNDER, 0x7fff7fff, MAGNITUDE], 16);

export class Block {
  /** Eight values in 16-bit lanes, with halves rounded away from zero. */
  @inline static round<T>(at: usize, inverse: v128, one: v128, rounder: v128): v128 {
    const first = v128.load(at);
    const low = sizeof<T>() == 2 ? Lanes.fromLowBf16(first) : first;
    const high = sizeof<T>() == 2 ? Lanes.fromHighBf16(first) : v128.load(at, 16);
    // Setting the last bit tips an exact half outwards, and moves nothing else across one.
    return i16x8.narrow_i32x4_s(
      i32x4.sub(f32x4.add(v128.or(f32x4.mul(low, inverse), one), rounder), rounder),
      i32x4.sub(f32x4.add(v128.or(f32x4.mul(high, inverse), one), rounder), rounder),
    );
  }

  /** Eight float32 values, scaled, shifted and truncated into 16-bit lanes. */
  @inline static levels(at: usize, inverse: v128, shift: v128): v128 {
    return i16x8.narrow_i32x4_s(
      i32x4.trunc_sat_f32x4_s(f32x4.add(f32x4.mul(v128.load(at), inverse), shift)),
      i32x4.trunc_sat_f32x4_s(f32x4.add(f32x4.mul(v128.load(at, 16), inverse), shift)),
    );
  }

  @inline static bf16Peak(at: usize, mask: v128): i32 {
    const eight = i16x8.max_s(
      i16x8.max_s(v128.and(v128.load(at), mask), v128.and(v128.load(at, 16), mask)),
      i16x8.max_s(v128.and(v128.load(at, 32), mask), v128.and(v128.load(at, 48), mask)),
    );
    return Lanes.largest(i16x8.max_s(eight, i32x4.shl(eight, 16))) & 0x7fff0000;
  }

  @inline static peak(at: usize, mask: v128): i32 {
    return Lanes.largest(i32x4.max_s(Block.halfPeak(at, mask), Block.halfPeak(at + 64, mask)));
  }

  @inline static halfPeak(at: usize, mask: v128): v128 {
    return i32x4.max_s(
      i32x4.max_s(v128.and(v128.load(at), mask), v128.and(v128.load(at, 16), mask)),
      i32x4.max_s(v128.and(v128.load(at, 32), mask), v128.and(v128.load(at, 48), mask)),
    );
  }

  @inline static firstOfMagnitude(at: usize, magnitude: i32, mask: v128): f32 {
    const wanted = i32x4.splat(magnitude);
    const found = Block.matches(at, wanted, mask) | (Block.matches(at + 64, wanted, mask) << 16);
    return load<f32>(at + ctz(found) * 4);
  }

  /** A bit for each of 16 values whose magnitude is `peak`. */
  @inline static matches(at: usize, peak: v128, mask: v128): i32 {
    return i8x16.bitmask(
      i8x16.narrow_i16x8_s(
        i16x8.narrow_i32x4_s(
          i32x4.eq(v128.and(v128.load(at), mask), peak),
          i32x4.eq(v128.and(v128.load(at, 16), mask), peak),
        ),
        i16x8.narrow_i32x4_s(
          i32x4.eq(v128.and(v128.load(at, 32), mask), peak),
          i32x4.eq(v128.and(v128.load(at, 48), mask), peak),
        ),
      ),
    );
  }
}

/** Fills SCALES and INVERSES from PEAKS. False if a scale does not fit in a float16. */
export function findScales(blocks: usize, divisor: f32): bool {
  v128.store(PEAKS + blocks * 4, i32x4.splat(0));
  let largest = i32x4.splat(0);
  for (let at: usize = 0; at < blocks * 4; at += 16) {
    const scales = f32x4.div(v128.load(PEAKS + at), f32x4.splat(divisor));
    const inverses = f32x4.div(f32x4.splat(1), scales);
    largest = i32x4.max_s(largest, Lanes.magnitudes(scales));
    v128.store(SCALES + at, Lanes.toHalves(scales));
    v128.store(INVERSES + at, v128.andnot(inverses, f32x4.eq(scales, f32x4.splat(0))));
  }
  return Lanes.largest(largest) < HALF_OVERFLOW;
}

/** `T` is u16 for bfloat16 values, or f32. */
export function encodeQ8<T>(from: usize, to: usize, blocks: usize): bool {
  const stride = BLOCK * sizeof<T>();
  const mask = v128.load32_splat(CONSTANTS, sizeof<T>() == 2 ? 8 : 12);
  for (let block: usize = 0; block < blocks; block++) {
    const at = from + block * stride;
    const peak = sizeof<T>() == 2 ? Block.bf16Peak(at, mask) : Block.peak(at, mask);
    store<i32>(PEAKS + block * 4, peak);
  }
  if (!findScales(blocks, 127)) return false;

  const one = v128.load32_splat(CONSTANTS);
  const rounder = v128.load32_splat(CONSTANTS, 4);
  for (let slot: usize = 0; slot < blocks * 4; slot += 4, from += stride, to += Q8_BYTES) {
    const inverse = v128.load32_splat(INVERSES + slot);
    const first = Block.round<T>(from, inverse, one, rounder);
    const second = Block.round<T>(from + 8 * sizeof<T>(), inverse, one, rounder);
    const third = Block.round<T>(from + 16 * sizeof<T>(), inverse, one, rounder);
    const fourth = Block.round<T>(from + 24 * sizeof<T>(), inverse, one, rounder);
    store<u16>(to, load<u16>(SCALES + slot));
    v128.store(to, i8x16.narrow_i16x8_s(first, second), 2);
    v128.store(to, i8x16.narrow_i16x8_s(third, fourth), 18);
    if (hasNoInverse(slot)) memory.fill(to + 2, 0, Q8_BYTES - 2);
  }
  return true;
}

export function findSignedPeaks(from: usize, blocks: usize): void {
  const mask = v128.load32_splat(CONSTANTS, 12);
  for (let block: usize = 0; block < blocks; block++) {
    const at = from + block * BLOCK * 4;
    const peak = Block.peak(at, mask);
    // ggml takes the first of several peaks, and a positive zero for a block of zeros.
    store<f32>(PEAKS + block * 4, peak == 0 ? 0 : Block.firstOfMagnitude(at, peak, mask));
  }
}

export function encodeQ4(from: usize, to: usize, blocks: usize): bool {
  findSignedPeaks(from, blocks);
  if (!findScales(blocks, -8)) return false;

  const shift = f32x4.splat(8.5);
  const top = i8x16.splat(15);
  for (let slot: usize = 0; slot < blocks * 4; slot += 4, from += BLOCK * 4, to += Q4_BYTES) {
    const inverse = v128.load32_splat(INVERSES + slot);
    const low = i8x16.narrow_i16x8_u(
      Block.levels(from, inverse, shift),
      Block.levels(from + 32, inverse, shift),
    );
    const high = i8x16.narrow_i16x8_u(
      Block.levels(from + 64, inverse, shift),
      Block.levels(from + 96, inverse, shift),
    );
    store<u16>(to, load<u16>(SCALES + slot));
    v128.store(to, v128.or(i8x16.min_u(low, top), i16x8.shl(i8x16.min_u(high, top), 4)), 2);
    if (hasNoInverse(slot)) memory.fill(to + 2, 0, Q4_BYTES - 2);
  }
  return true;
}

/** A scale so small that its inverse overflows. ggml then casts infinities, which gives zeros. */
export function hasNoInverse(slot: usize): bool {
  return (load<i32>(INVERSES + slot) & MAGNITUDE) == INFINITY;
}

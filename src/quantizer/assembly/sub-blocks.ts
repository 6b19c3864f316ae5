/**
 * What the K types share. A block of 256 values has sub-blocks, and each gets the best of some
 * twenty scales. Four sub-blocks are searched at once, one in each lane, so that every sum is taken
 * in the order of ggml's reference and the same scale wins.
 */
import { ROUNDER } from './lanes';

export const K_BLOCK: usize = 256;

/** Four sub-blocks, as a vector for each position in them. */
export const VALUES = memory.data(512, 16);
/** How much the error of each of those values counts. */
export const WEIGHTS = memory.data(512, 16);
/** A byte for each value of the block, until they are packed. */
export const LEVELS = memory.data(256, 16);

export class SubBlocks {
  /** Fills VALUES from four sub-blocks of `bytes` each. */
  @inline static interleave(from: usize, bytes: usize): void {
    for (let at: usize = 0; at < bytes; at += 16) {
      const first = v128.load(from + at);
      const second = v128.load(from + at + bytes);
      const third = v128.load(from + at + 2 * bytes);
      const fourth = v128.load(from + at + 3 * bytes);
      const earlyLow = v128.shuffle<f32>(first, second, 0, 4, 1, 5);
      const lateLow = v128.shuffle<f32>(first, second, 2, 6, 3, 7);
      const earlyHigh = v128.shuffle<f32>(third, fourth, 0, 4, 1, 5);
      const lateHigh = v128.shuffle<f32>(third, fourth, 2, 6, 3, 7);
      v128.store(VALUES + 4 * at, v128.shuffle<f64>(earlyLow, earlyHigh, 0, 2));
      v128.store(VALUES + 4 * at, v128.shuffle<f64>(earlyLow, earlyHigh, 1, 3), 16);
      v128.store(VALUES + 4 * at, v128.shuffle<f64>(lateLow, lateHigh, 0, 2), 32);
      v128.store(VALUES + 4 * at, v128.shuffle<f64>(lateLow, lateHigh, 1, 3), 48);
    }
  }

  /** The nearest whole number within the bounds. NaN gives `least`. */
  @inline static level(values: v128, least: v128, most: v128): v128 {
    return f32x4.pmin(f32x4.pmax(least, f32x4.nearest(values)), most);
  }

  /** Stores four levels, counted from `least`. Beyond 2²², they wrap around as ggml's do. */
  @inline static storeLevels(to: usize, values: v128, least: i32, most: i32): void {
    const mantissas = v128.and(f32x4.add(values, i32x4.splat(ROUNDER)), i32x4.splat(0x7fffff));
    const levels = i32x4.sub(mantissas, i32x4.splat(0x400000 + least));
    const words = i16x8.narrow_i32x4_s(levels, levels);
    const bytes = i8x16.narrow_i16x8_u(words, words);
    v128.store32_lane(to, i8x16.min_u(bytes, i8x16.splat(i8(most - least))), 0);
  }

  /** To the nearest, as ggml does it: NaN and infinity leave the low byte zero. */
  @inline static round(value: f32): i32 {
    return (reinterpret<i32>(value + reinterpret<f32>(ROUNDER)) & 0x7fffff) - 0x400000;
  }
}

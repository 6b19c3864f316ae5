/** ggml's numbers for the types. */
export const F32 = 0;
export const F16 = 1;
export const Q4_0 = 2;
export const Q5_0 = 6;
export const Q5_1 = 7;
export const Q8_0 = 8;
export const Q4_K = 12;
export const Q5_K = 13;
export const Q6_K = 14;
export const BF16 = 30;

export const MAGNITUDE: i32 = 0x7fffffff;
export const INFINITY: i32 = 0x7f800000;
/** The bits of the smallest float32 that rounds to infinity in float16, and in bfloat16. */
export const HALF_OVERFLOW: i32 = 0x477ff000;
export const BF16_OVERFLOW: i32 = 0x7f7f8000;
/** 1.5 × 2²³. Adding it rounds a small float to an integer, which lands in the low bits. */
export const ROUNDER: i32 = 0x4b400000;

/** Steps on four 32-bit lanes. It is a class because only a method may carry `@inline`. */
export class Lanes {
  @inline static largest(lanes: v128): i32 {
    const pairs = i32x4.max_s(lanes, v128.shuffle<i32>(lanes, lanes, 2, 3, 0, 1));
    return i32x4.extract_lane(i32x4.max_s(pairs, v128.shuffle<i32>(pairs, pairs, 1, 0, 3, 2)), 0);
  }

  @inline static largestFloat(lanes: v128): f32 {
    const pairs = f32x4.pmax(lanes, v128.shuffle<f32>(lanes, lanes, 2, 3, 0, 1));
    return f32x4.extract_lane(f32x4.pmax(pairs, v128.shuffle<f32>(pairs, pairs, 1, 0, 3, 2)), 0);
  }

  /** The low four bits of 16 bytes, under those of 16 others. */
  @inline static nibbles(low: v128, high: v128): v128 {
    return v128.bitselect(low, i16x8.shl(high, 4), i8x16.splat(15));
  }

  /** As integers they sort like the floats, with NaN above all others. */
  @inline static magnitudes(values: v128): v128 {
    return v128.and(values, i32x4.splat(MAGNITUDE));
  }

  @inline static fromLowBf16(eight: v128): v128 {
    return v128.shuffle<u16>(i32x4.splat(0), eight, 0, 8, 1, 9, 2, 10, 3, 11);
  }

  @inline static fromHighBf16(eight: v128): v128 {
    return v128.shuffle<u16>(i32x4.splat(0), eight, 4, 12, 5, 13, 6, 14, 7, 15);
  }

  /** Ties go to even. */
  @inline static toBf16(values: v128): v128 {
    const odd = v128.and(i32x4.shr_u(values, 16), i32x4.splat(1));
    return i32x4.shr_u(i32x4.add(i32x4.add(values, i32x4.splat(0x7fff)), odd), 16);
  }

  @inline static fromHalves(halves: v128): v128 {
    const bare = v128.and(halves, i32x4.splat(0x7fff));
    const normal = i32x4.add(i32x4.shl(bare, 13), i32x4.splat(0x38000000));
    const denormal = f32x4.mul(f32x4.convert_i32x4_s(bare), f32x4.splat(1.0 / 16777216));
    const finite = v128.bitselect(denormal, normal, i32x4.lt_s(bare, i32x4.splat(0x400)));
    const special = v128.and(i32x4.gt_s(bare, i32x4.splat(0x7bff)), i32x4.splat(INFINITY));
    return v128.or(v128.or(finite, special), i32x4.shl(v128.xor(halves, bare), 16));
  }

  /** Ties go to even. The magnitudes must be below HALF_OVERFLOW. */
  @inline static toHalves(values: v128): v128 {
    const bare = Lanes.magnitudes(values);
    const odd = v128.and(i32x4.shr_u(bare, 13), i32x4.splat(1));
    const normal = i32x4.shr_u(
      i32x4.add(i32x4.sub(bare, i32x4.splat(0x38000000 - 0xfff)), odd),
      13,
    );
    // Beside 0.5, a float32's last bit is worth as much as a denormal float16's.
    const denormal = i32x4.sub(f32x4.add(bare, f32x4.splat(0.5)), f32x4.splat(0.5));
    const half = v128.bitselect(denormal, normal, i32x4.lt_s(bare, i32x4.splat(0x38800000)));
    return v128.or(half, i32x4.shr_u(v128.xor(values, bare), 16));
  }

  /** Stores a float16, and returns what a reader will get from it. */
  @inline static storeHalf(to: usize, value: f32): f32 {
    const half = Lanes.toHalves(f32x4.splat(value));
    v128.store16_lane(to, half, 0);
    return f32x4.extract_lane(Lanes.fromHalves(half), 0);
  }
}

/**
 * FP8 (E4M3) with a scale for each row, as the compressed-tensors package makes it. That package
 * computes in the checkpoint's own type, so scales and quotients are rounded to that type first.
 */
import { BF16, F16, F32, INFINITY, Lanes } from './lanes';

const LARGEST: f32 = 448;
/** The bits of the least normal number in FP8, float16 and bfloat16, as a float32. */
const FP8_NORMAL: i32 = 121 << 23;
const HALF_NORMAL: i32 = 113 << 23;
const BF16_NORMAL: i32 = 1 << 23;

/** `dtype` is a constant wherever these are inlined, so its branches cost nothing. */
class Row {
  @inline static load(at: usize, dtype: i32): v128 {
    if (dtype == F32) return v128.load(at);
    const four = v128.load16x4_u(at);
    return dtype == BF16 ? i32x4.shl(four, 16) : Lanes.fromHalves(four);
  }

  /** The bits of the largest magnitude, as a float32. */
  @inline static peak(at: usize, end: usize, dtype: i32): i32 {
    const mask = i32x4.splat(dtype == F32 ? 0x7fffffff : 0x7fff7fff);
    let most = i32x4.splat(0);
    for (; at < end; at += 16) {
      const bare = v128.and(v128.load(at), mask);
      most = dtype == F32 ? i32x4.max_s(most, bare) : i16x8.max_s(most, bare);
    }
    if (dtype == F32) return Lanes.largest(most);
    const peak = Lanes.largest(i16x8.max_s(most, i32x4.shl(most, 16))) >> 16;
    return dtype == BF16 ? peak << 16 : i32x4.extract_lane(Lanes.fromHalves(i32x4.splat(peak)), 0);
  }

  /** A power of two beside which a float32's last bit is that of a type with `bits` of fraction. */
  @inline static rounder(bare: v128, leastNormal: i32, bits: i32): v128 {
    const power = i32x4.max_s(v128.and(bare, i32x4.splat(INFINITY)), i32x4.splat(leastNormal));
    return i32x4.add(power, i32x4.splat((23 - bits) << 23));
  }

  /** Rounds magnitudes to `dtype`, with ties to even. They must be far below float32's largest. */
  @inline static narrow(bare: v128, dtype: i32): v128 {
    if (dtype == F32) return bare;
    const rounder =
      dtype == BF16 ? Row.rounder(bare, BF16_NORMAL, 7) : Row.rounder(bare, HALF_NORMAL, 10);
    return f32x4.sub(f32x4.add(bare, rounder), rounder);
  }

  /** Stores the scale, and returns it. A zero becomes the type's epsilon. */
  @inline static scale(peak: i32, to: usize, dtype: i32): v128 {
    const exact = f32x4.splat(reinterpret<f32>(peak) / LARGEST);
    const stored =
      dtype == F32 ? exact : dtype == BF16 ? Lanes.toBf16(exact) : Lanes.toHalves(exact);
    let bits = i32x4.extract_lane(stored, 0);
    if (bits == 0) bits = dtype == F32 ? 0x34000000 : dtype == BF16 ? 0x3c00 : 0x1400;
    if (dtype == F32) store<i32>(to, bits);
    else store<u16>(to, bits);
    if (dtype == F16) return Lanes.fromHalves(i32x4.splat(bits));
    return i32x4.splat(dtype == BF16 ? bits << 16 : bits);
  }

  /** Four FP8 values, each in the low byte of its lane. */
  @inline static encode(at: usize, scale: v128, dtype: i32): v128 {
    const quotient = f32x4.div(Row.load(at, dtype), scale);
    const bare = Row.narrow(i32x4.min_s(Lanes.magnitudes(quotient), f32x4.splat(LARGEST)), dtype);
    const rounder = Row.rounder(bare, FP8_NORMAL, 3);
    const steps = i32x4.sub(f32x4.add(bare, rounder), rounder);
    const exponent = i32x4.sub(i32x4.shr_u(rounder, 20), i32x4.splat((121 + 20) << 3));
    // The package adds a zero point, so a quotient of -0 loses its sign. One that is only tiny keeps it.
    const sign = v128.and(quotient, i32x4.neg(bare));
    return v128.or(i32x4.add(steps, exponent), i32x4.shl(i32x4.shr_u(sign, 31), 7));
  }

  @inline static all(from: usize, to: usize, rows: usize, columns: usize, dtype: i32): bool {
    const size: usize = dtype == F32 ? 4 : 2;
    const scales = to + rows * columns;
    for (let row: usize = 0; row < rows; row++) {
      const end = from + columns * size;
      const peak = Row.peak(from, end, dtype);
      if (peak >= INFINITY) return false;
      const scale = Row.scale(peak, scales + row * size, dtype);
      for (; from < end; from += 8 * size, to += 8) {
        const low = Row.encode(from, scale, dtype);
        const eight = i16x8.narrow_i32x4_u(low, Row.encode(from + 4 * size, scale, dtype));
        v128.store64_lane(to, i8x16.narrow_i16x8_u(eight, eight), 0);
      }
    }
    return true;
  }
}

/** Writes the rows, then their scales. False if a value is not finite. `columns` is a multiple of 8. */
export function toFp8(from: usize, dtype: i32, to: usize, rows: usize, columns: usize): bool {
  if (dtype == BF16) return Row.all(from, to, rows, columns, BF16);
  if (dtype == F16) return Row.all(from, to, rows, columns, F16);
  return Row.all(from, to, rows, columns, F32);
}

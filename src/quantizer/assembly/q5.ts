/** Q5_0 and Q5_1, which stand in for Q4_K and Q5_K in rows that are no multiple of 256. */
import {
  BLOCK,
  Block,
  INVERSES,
  PEAKS,
  SCALES,
  findScales,
  findSignedPeaks,
  hasNoInverse,
} from './blocks';
import { Lanes, MAGNITUDE } from './lanes';

export const Q5_0_BYTES: usize = 22;
export const Q5_1_BYTES: usize = 24;

/** The least value of each block of a tile. */
const ORIGINS = memory.data(256, 16);

export function encodeQ5Centred(from: usize, to: usize, blocks: usize): void {
  findSignedPeaks(from, blocks);
  findScales(blocks, -16);
  for (let slot: usize = 0; slot < blocks * 4; slot += 4, from += BLOCK * 4, to += Q5_0_BYTES) {
    store<u16>(to, load<u16>(SCALES + slot));
    FiveBits.store(from, to + 2, slot, f32x4.splat(0), f32x4.splat(16.5));
  }
}

export function encodeQ5WithOffset(from: usize, to: usize, blocks: usize): void {
  for (let slot: usize = 0; slot < blocks * 4; slot += 4) findRange(from + slot * BLOCK, slot);
  findScales(blocks, 31);
  for (let slot: usize = 0; slot < blocks * 4; slot += 4, from += BLOCK * 4, to += Q5_1_BYTES) {
    store<u16>(to, load<u16>(SCALES + slot));
    Lanes.storeHalf(to + 2, load<f32>(ORIGINS + slot));
    FiveBits.store(from, to + 4, slot, v128.load32_splat(ORIGINS + slot), f32x4.splat(0.5));
  }
}

function findRange(block: usize, slot: usize): void {
  let lows = v128.load(block);
  let highs = lows;
  for (let at = block + 16; at < block + BLOCK * 4; at += 16) {
    lows = f32x4.pmin(lows, v128.load(at));
    highs = f32x4.pmax(highs, v128.load(at));
  }
  const least = -Lanes.largestFloat(f32x4.neg(lows));
  store<f32>(PEAKS + slot, abs(Lanes.largestFloat(highs) - least));
  // Of zeros with either sign, ggml takes the first.
  const origin = least == 0 ? Block.firstOfMagnitude(block, 0, i32x4.splat(MAGNITUDE)) : least;
  store<f32>(ORIGINS + slot, origin);
}

class FiveBits {
  /** A block's fifth bits, and then its low four. */
  @inline static store(from: usize, to: usize, slot: usize, origin: v128, shift: v128): void {
    const inverse = v128.load32_splat(INVERSES + slot);
    const low = FiveBits.sixteen(from, origin, inverse, shift);
    const high = FiveBits.sixteen(from + 64, origin, inverse, shift);
    store<u16>(to, i8x16.bitmask(i16x8.shl(low, 3)));
    store<u16>(to, i8x16.bitmask(i16x8.shl(high, 3)), 2);
    v128.store(to, Lanes.nibbles(low, high), 4);
    if (hasNoInverse(slot)) memory.fill(to, 0, 20);
  }

  @inline static sixteen(at: usize, origin: v128, inverse: v128, shift: v128): v128 {
    const levels = i8x16.narrow_i16x8_u(
      i16x8.narrow_i32x4_s(
        FiveBits.four(at, origin, inverse, shift),
        FiveBits.four(at + 16, origin, inverse, shift),
      ),
      i16x8.narrow_i32x4_s(
        FiveBits.four(at + 32, origin, inverse, shift),
        FiveBits.four(at + 48, origin, inverse, shift),
      ),
    );
    return i8x16.min_u(levels, i8x16.splat(31));
  }

  @inline static four(at: usize, origin: v128, inverse: v128, shift: v128): v128 {
    const scaled = f32x4.mul(f32x4.sub(v128.load(at), origin), inverse);
    return i32x4.trunc_sat_f32x4_s(f32x4.add(scaled, shift));
  }
}

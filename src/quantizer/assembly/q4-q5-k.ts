/** Q4_K and Q5_K: eight sub-blocks of 32 values, each with a scale and an offset of six bits. */
import { Lanes } from './lanes';
import { K_BLOCK, LEVELS, SubBlocks, VALUES, WEIGHTS } from './sub-blocks';

export const Q4_K_BYTES: usize = 144;
export const Q5_K_BYTES: usize = 176;

const SUB_BLOCK_BYTES: usize = 128;
const LANES_BYTES: usize = 512;

/** The levels on trial, laid out as VALUES is. */
const TRIED = memory.data(512, 16);
/** Float32 for each sub-block, and integers after `narrow`. A value is scale × level − offset. */
const SCALES = memory.data(32, 16);
const OFFSETS = memory.data(32, 16);
/** What the winning trial made its levels with. */
const INVERSES = memory.data(32, 16);
const ORIGINS = memory.data(32, 16);
// V8 keeps a loaded vector in a register, but builds a constant one anew at each use.
const ZEROS = memory.data(16, 16);

/** `top` is the highest level: 15 for Q4_K, and 31 for Q5_K. */
export function encodeQ4OrQ5K(from: usize, to: usize, blocks: usize, top: i32): void {
  for (const end = from + blocks * K_BLOCK * 4; from < end; from += K_BLOCK * 4) {
    search(from, 0, top);
    search(from + LANES_BYTES, 16, top);
    const scaleUnit = narrow(SCALES, to);
    const offsetUnit = narrow(OFFSETS, to + 2);
    packScales(to + 4);
    for (let sub: usize = 0; sub < 8; sub++) findLevels(from, sub, scaleUnit, offsetUnit, top);
    if (top == 31) packFifthBits(to + 16);
    to += top == 31 ? Q5_K_BYTES : Q4_K_BYTES;
    packNibbles(to - 128);
  }
}

/**
 * Each trial spreads the values over a little more or less than all levels, and fits a line
 * through the result by weighted least squares.
 */
function search(from: usize, slot: usize, top: i32): void {
  SubBlocks.interleave(from, SUB_BLOCK_BYTES);
  const zero = v128.load(ZEROS);
  const most = f32x4.splat(f32(top));
  let origin = zero;
  let largest = v128.load(VALUES);
  let squares = zero;
  for (let at: usize = 0; at < LANES_BYTES; at += 16) {
    const value = v128.load(VALUES + at);
    origin = f32x4.pmin(origin, value);
    largest = f32x4.pmax(largest, value);
    squares = f32x4.add(squares, f32x4.mul(value, value));
  }

  const typical = f32x4.sqrt(f32x4.div(squares, f32x4.splat(32)));
  let bestInverse = f32x4.div(most, f32x4.sub(largest, origin));
  let bestOrigin = origin;
  let sumW = zero;
  let sumWX = zero;
  for (let at: usize = 0; at < LANES_BYTES; at += 16) {
    const value = v128.load(VALUES + at);
    const weight = f32x4.add(typical, f32x4.abs(value));
    const spread = f32x4.mul(bestInverse, f32x4.sub(value, origin));
    v128.store(WEIGHTS + at, weight);
    v128.store(TRIED + at, SubBlocks.level(spread, zero, most));
    sumW = f32x4.add(sumW, weight);
    sumWX = f32x4.add(sumWX, f32x4.mul(weight, value));
  }
  let bestScale = f32x4.div(f32x4.splat(1), bestInverse);
  let bestError = Trial.error(bestScale, origin, zero);

  const firstStretch: f32 = top == 31 ? -0.5 : -1;
  for (let trial = 0; trial < (top == 31 ? 16 : 21); trial++) {
    const span = firstStretch + f32(0.1) * f32(trial) + f32(top);
    const inverse = f32x4.div(f32x4.splat(span), f32x4.sub(largest, origin));
    let sumWL = zero;
    let sumWLL = zero;
    let sumWLX = zero;
    for (let at: usize = 0; at < LANES_BYTES; at += 16) {
      const value = v128.load(at, VALUES);
      const level = SubBlocks.level(f32x4.mul(inverse, f32x4.sub(value, origin)), zero, most);
      const weighted = f32x4.mul(v128.load(at, WEIGHTS), level);
      v128.store(at, level, TRIED);
      sumWL = f32x4.add(sumWL, weighted);
      sumWLL = f32x4.add(sumWLL, f32x4.mul(weighted, level));
      sumWLX = f32x4.add(sumWLX, f32x4.mul(weighted, value));
    }
    const determinant = Trial.cross(sumW, sumWLL, sumWL, sumWL);
    const slope = f32x4.div(Trial.cross(sumW, sumWLX, sumWX, sumWL), determinant);
    const intercept = f32x4.div(Trial.cross(sumWLL, sumWX, sumWL, sumWLX), determinant);
    // The format can only subtract an offset, so such a line must go through zero instead.
    const isAbove = f32x4.gt(intercept, zero);
    const scale = v128.bitselect(f32x4.div(sumWLX, sumWLL), slope, isAbove);
    const start = v128.andnot(intercept, isAbove);
    const error = Trial.error(scale, start, zero);

    const wins = v128.and(f32x4.gt(determinant, zero), f32x4.lt(error, bestError));
    bestError = v128.bitselect(error, bestError, wins);
    bestScale = v128.bitselect(scale, bestScale, wins);
    bestInverse = v128.bitselect(inverse, bestInverse, wins);
    bestOrigin = v128.bitselect(origin, bestOrigin, wins);
    origin = v128.bitselect(start, origin, wins);
  }
  v128.store(SCALES + slot, bestScale);
  v128.store(OFFSETS + slot, f32x4.neg(origin));
  v128.store(INVERSES + slot, bestInverse);
  v128.store(ORIGINS + slot, bestOrigin);
}

class Trial {
  @inline static cross(a: v128, b: v128, c: v128, d: v128): v128 {
    return f32x4.sub(f32x4.mul(a, b), f32x4.mul(c, d));
  }

  @inline static error(scale: v128, start: v128, sum: v128): v128 {
    for (let at: usize = 0; at < LANES_BYTES; at += 16) {
      const restored = f32x4.add(f32x4.mul(scale, v128.load(at, TRIED)), start);
      const miss = f32x4.sub(restored, v128.load(at, VALUES));
      sum = f32x4.add(sum, f32x4.mul(v128.load(at, WEIGHTS), f32x4.mul(miss, miss)));
    }
    return sum;
  }
}

/** Turns eight floats into six-bit multiples of a float16, which it stores at `to` and returns. */
function narrow(floats: usize, to: usize): f32 {
  let largest: f32 = 0;
  for (let at = floats; at < floats + 32; at += 4) {
    if (load<f32>(at) > largest) largest = load<f32>(at);
  }
  const inverse: f32 = largest > 0 ? 63 / largest : 0;
  for (let at = floats; at < floats + 32; at += 4) {
    store<i32>(at, min(63, SubBlocks.round(inverse * load<f32>(at)) & 0xff));
  }
  return Lanes.storeHalf(to, largest / 63);
}

/** The last four sub-blocks keep their top two bits above those of the first four. */
function packScales(to: usize): void {
  for (let sub: usize = 0; sub < 4; sub++) {
    const lateScale = load<i32>(SCALES + 4 * sub, 16);
    const lateOffset = load<i32>(OFFSETS + 4 * sub, 16);
    store<u8>(to + sub, load<i32>(SCALES + 4 * sub) | ((lateScale >> 4) << 6));
    store<u8>(to + sub, load<i32>(OFFSETS + 4 * sub) | ((lateOffset >> 4) << 6), 4);
    store<u8>(to + sub, (lateScale & 15) | (lateOffset << 4), 8);
  }
}

/** Rounds again, to the scale as it is stored. Where that is zero, ggml keeps the trial's levels. */
function findLevels(block: usize, sub: usize, scaleUnit: f32, offsetUnit: f32, top: i32): void {
  const scale = scaleUnit * f32(load<i32>(SCALES + 4 * sub));
  const offset = f32x4.splat(offsetUnit * f32(load<i32>(OFFSETS + 4 * sub)));
  for (let at = sub * 32; at < (sub + 1) * 32; at += 4) {
    const values = v128.load(block + 4 * at);
    const spread =
      scale != 0
        ? f32x4.div(f32x4.add(values, offset), f32x4.splat(scale))
        : f32x4.mul(
            v128.load32_splat(INVERSES + 4 * sub),
            f32x4.sub(values, v128.load32_splat(ORIGINS + 4 * sub)),
          );
    SubBlocks.storeLevels(LEVELS + at, spread, 0, top);
  }
}

/** A byte for each position, with a bit for each sub-block. */
function packFifthBits(to: usize): void {
  for (let at: usize = 0; at < 32; at += 16) {
    let bits = i8x16.splat(0);
    for (let sub = 0; sub < 8; sub++) {
      const fifth = v128.and(i16x8.shr_u(v128.load(LEVELS + 32 * sub + at), 4), i8x16.splat(1));
      bits = v128.or(bits, i16x8.shl(fifth, sub));
    }
    v128.store(to + at, bits);
  }
}

/** Neighbouring sub-blocks share their bytes. */
function packNibbles(to: usize): void {
  for (let from = LEVELS; from < LEVELS + K_BLOCK; from += 64, to += 32) {
    v128.store(to, Lanes.nibbles(v128.load(from), v128.load(from, 32)));
    v128.store(to, Lanes.nibbles(v128.load(from, 16), v128.load(from, 48)), 16);
  }
}

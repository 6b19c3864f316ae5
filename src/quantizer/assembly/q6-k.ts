/** Q6_K: sixteen sub-blocks of 16 values, each with a signed scale of eight bits. */
import { Lanes } from './lanes';
import { K_BLOCK, LEVELS, SubBlocks, VALUES, WEIGHTS } from './sub-blocks';

export const Q6_K_BYTES: usize = 210;

const SUB_BLOCK_BYTES: usize = 64;
const LANES_BYTES: usize = 256;
/** ggml takes anything smaller for zero. */
const NEGLIGIBLE: f32 = 1e-15;

/** Each value times its weight, laid out as VALUES is. */
const WEIGHTED = memory.data(256, 16);
/** A float32 for each sub-block. Both are zero for a negligible one. */
const SCALES = memory.data(64, 16);
const INVERSES = memory.data(64, 16);
/** How far each trial goes past the lowest level. A tie goes to the earlier one. */
const TENTHS = memory.data<f32>([0, -9, -8, -7, -6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
// V8 keeps a loaded vector in a register, but builds a constant one anew at each use.
const BOUNDS = memory.data<f32>([-32, 31], 16);

export function encodeQ6K(from: usize, to: usize, blocks: usize): void {
  for (const end = to + blocks * Q6_K_BYTES; to < end; from += K_BLOCK * 4, to += Q6_K_BYTES) {
    for (let slot: usize = 0; slot < 64; slot += 16) search(from + 16 * slot, slot);
    let peak: f32 = 0;
    for (let at = SCALES; at < SCALES + 64; at += 4) {
      if (abs(load<f32>(at)) > abs(peak)) peak = load<f32>(at);
    }
    if (abs(peak) < NEGLIGIBLE) {
      memory.fill(to, 0, Q6_K_BYTES);
      continue;
    }
    const inverse: f32 = -128 / peak;
    const unit = Lanes.storeHalf(to + 208, 1 / inverse);
    for (let sub: usize = 0; sub < 16; sub++) {
      const multiple = min(127, SubBlocks.round(inverse * load<f32>(SCALES + 4 * sub)));
      store<i8>(to + sub, multiple, 192);
      findLevels(from, sub, unit * f32(multiple));
    }
    pack(LEVELS, to, to + 128);
    pack(LEVELS + 128, to + 64, to + 160);
  }
}

/** Each trial puts the peak near the lowest level, and fits a scale by weighted least squares. */
function search(from: usize, slot: usize): void {
  SubBlocks.interleave(from, SUB_BLOCK_BYTES);
  const zero = f32x4.splat(0);
  let peak = zero;
  for (let at: usize = 0; at < LANES_BYTES; at += 16) {
    const value = v128.load(at, VALUES);
    const weight = f32x4.mul(value, value);
    v128.store(at, weight, WEIGHTS);
    v128.store(at, f32x4.mul(weight, value), WEIGHTED);
    peak = v128.bitselect(value, peak, f32x4.gt(f32x4.abs(value), f32x4.abs(peak)));
  }

  const least = v128.load32_splat(BOUNDS);
  const most = v128.load32_splat(BOUNDS, 4);
  let bestScale = zero;
  let bestInverse = zero;
  let bestFit = zero;
  for (let trial: usize = 0; trial < 19; trial++) {
    const stretch = f32x4.mul(f32x4.splat(0.1), v128.load32_splat(TENTHS + trial * 4));
    const inverse = f32x4.div(f32x4.sub(least, stretch), peak);
    let sumWLX = zero;
    let sumWLL = zero;
    for (let at: usize = 0; at < LANES_BYTES; at += 16) {
      const level = SubBlocks.level(f32x4.mul(inverse, v128.load(at, VALUES)), least, most);
      sumWLX = f32x4.add(sumWLX, f32x4.mul(v128.load(at, WEIGHTED), level));
      sumWLL = f32x4.add(sumWLL, f32x4.mul(f32x4.mul(v128.load(at, WEIGHTS), level), level));
    }
    const scale = f32x4.div(sumWLX, sumWLL);
    const isBetter = f32x4.gt(f32x4.mul(sumWLX, sumWLX), f32x4.mul(bestFit, sumWLL));
    const wins = v128.or(isBetter, i32x4.splat(trial == 0 ? -1 : 0));
    bestFit = v128.bitselect(f32x4.mul(scale, sumWLX), bestFit, wins);
    bestScale = v128.bitselect(scale, bestScale, wins);
    bestInverse = v128.bitselect(inverse, bestInverse, wins);
  }
  const isNegligible = f32x4.lt(f32x4.abs(peak), f32x4.splat(NEGLIGIBLE));
  v128.store(SCALES + slot, v128.andnot(bestScale, isNegligible));
  v128.store(INVERSES + slot, v128.andnot(bestInverse, isNegligible));
}

/** Rounds again, to the scale as it is stored. Where that is zero, ggml keeps the trial's levels. */
function findLevels(block: usize, sub: usize, scale: f32): void {
  const inverse = load<f32>(INVERSES + 4 * sub);
  for (let at = sub * 16; at < (sub + 1) * 16; at += 4) {
    const values = v128.load(block + 4 * at);
    const spread =
      scale != 0 ? f32x4.div(values, f32x4.splat(scale)) : f32x4.mul(values, f32x4.splat(inverse));
    SubBlocks.storeLevels(LEVELS + at, spread, -32, 31);
  }
  if (inverse == 0) v128.store(LEVELS + 16 * sub, i8x16.splat(0));
}

/** Half a block, as four runs of 32 levels: their low four bits, and their top two. */
function pack(from: usize, low: usize, high: usize): void {
  for (let at: usize = 0; at < 32; at += 16) {
    v128.store(low + at, Lanes.nibbles(v128.load(from + at), v128.load(from + at, 64)));
    v128.store(low + at, Lanes.nibbles(v128.load(from + at, 32), v128.load(from + at, 96)), 32);
    let bits = i8x16.splat(0);
    for (let run = 0; run < 4; run++) {
      const top = v128.and(i16x8.shr_u(v128.load(from + 32 * run + at), 4), i8x16.splat(3));
      bits = v128.or(bits, i16x8.shl(top, 2 * run));
    }
    v128.store(high + at, bits);
  }
}

/** The kernels, in AssemblyScript. scripts/build.js compiles them, and ../piece.ts calls them. */
import { BLOCK, Block, Q4_BYTES, Q8_BYTES, TILE, encodeQ4, encodeQ8 } from './blocks';
import { BF16, BF16_OVERFLOW, F16, F32, HALF_OVERFLOW, INFINITY, Lanes, MAGNITUDE } from './lanes';
import { Q4_0, Q4_K, Q5_0, Q5_1, Q5_K, Q6_K, Q8_0 } from './lanes';
import { Q4_K_BYTES, Q5_K_BYTES, encodeQ4OrQ5K } from './q4-q5-k';
import { Q5_0_BYTES, Q5_1_BYTES, encodeQ5Centred, encodeQ5WithOffset } from './q5';
import { Q6_K_BYTES, encodeQ6K } from './q6-k';
import { K_BLOCK } from './sub-blocks';

export { toFp8 } from './fp8';
export { addProduct } from './product';

/** A tile in float32. */
const DECODED = memory.data(8192, 16);

/** Memory from here on is the caller's. */
export function firstFreeByte(): usize {
  return __heap_base;
}

/**
 * False if a value is not finite, or too large for `type`. `count` is a multiple of 32, and for a
 * K type of 256.
 */
export function convert(
  from: usize,
  dtype: i32,
  to: usize,
  type: i32,
  count: usize,
  add: f32,
): bool {
  for (let done: usize = 0; done < count; done += TILE) {
    const values = min(TILE, count - done);
    const tile = from + bytesOf(done, dtype);
    const out = to + bytesOf(done, type);
    const fits =
      dtype == BF16 && type == Q8_0 && add == 0
        ? encodeQ8<u16>(tile, out, values / BLOCK)
        : encode(decode(tile, dtype, values, add), out, type, values);
    if (!fits) return false;
  }
  return true;
}

/** `size` is that of one value, in bytes. */
export function transpose(from: usize, to: usize, rows: usize, columns: usize, size: usize): void {
  // Bands of rows keep both sides within the processor's cache.
  for (let band: usize = 0; band < rows; band += 16) {
    const bandEnd = min(rows, band + 16);
    for (let column: usize = 0; column < columns; column++) {
      for (let row = band; row < bandEnd; row++) {
        const source = from + (row * columns + column) * size;
        const target = to + (column * rows + row) * size;
        if (size == 2) store<u16>(target, load<u16>(source));
        else store<u32>(target, load<u32>(source));
      }
    }
  }
}

function bytesOf(values: usize, type: i32): usize {
  if (type == Q8_0) return (values / BLOCK) * Q8_BYTES;
  if (type == Q4_0) return (values / BLOCK) * Q4_BYTES;
  if (type == Q5_0) return (values / BLOCK) * Q5_0_BYTES;
  if (type == Q5_1) return (values / BLOCK) * Q5_1_BYTES;
  if (type == Q4_K) return (values / K_BLOCK) * Q4_K_BYTES;
  if (type == Q5_K) return (values / K_BLOCK) * Q5_K_BYTES;
  if (type == Q6_K) return (values / K_BLOCK) * Q6_K_BYTES;
  return values * (type == F32 ? 4 : 2);
}

/** Returns where the float32 values are. */
function decode(from: usize, dtype: i32, values: usize, add: f32): usize {
  const end = DECODED + values * 4;
  if (dtype == BF16) {
    for (let to = DECODED; to < end; to += 32, from += 16) {
      v128.store(to, Lanes.fromLowBf16(v128.load(from)));
      v128.store(to, Lanes.fromHighBf16(v128.load(from)), 16);
    }
  } else if (dtype == F16) {
    for (let to = DECODED; to < end; to += 16, from += 8) {
      v128.store(to, Lanes.fromHalves(v128.load16x4_u(from)));
    }
  } else if (add == 0) return from;
  else memory.copy(DECODED, from, values * 4);

  // Adding zero would turn a negative zero positive.
  if (add != 0) {
    for (let at = DECODED; at < end; at += 16) {
      v128.store(at, f32x4.add(v128.load(at), f32x4.splat(add)));
    }
  }
  return DECODED;
}

function encode(from: usize, to: usize, type: i32, values: usize): bool {
  if (type == Q8_0) return encodeQ8<f32>(from, to, values / BLOCK);
  if (type == Q4_0) return encodeQ4(from, to, values / BLOCK);
  if (type == F32 || type == F16 || type == BF16) return encodeFloats(from, to, type, values);

  // Within float16's range, no sum of a search overflows, and every scale fits.
  if (largestMagnitude(from, values) >= HALF_OVERFLOW) return false;
  if (type == Q5_0) encodeQ5Centred(from, to, values / BLOCK);
  else if (type == Q5_1) encodeQ5WithOffset(from, to, values / BLOCK);
  else if (type == Q6_K) encodeQ6K(from, to, values / K_BLOCK);
  else encodeQ4OrQ5K(from, to, values / K_BLOCK, type == Q5_K ? 31 : 15);
  return true;
}

function largestMagnitude(from: usize, values: usize): i32 {
  const mask = i32x4.splat(MAGNITUDE);
  let largest = i32x4.splat(0);
  for (const end = from + values * 4; from < end; from += 64) {
    largest = i32x4.max_s(largest, Block.halfPeak(from, mask));
  }
  return Lanes.largest(largest);
}

function encodeFloats(from: usize, to: usize, type: i32, values: usize): bool {
  let largest = i32x4.splat(0);
  for (const end = from + values * 4; from < end; from += 32, to += type == F32 ? 32 : 16) {
    const low = v128.load(from);
    const high = v128.load(from, 16);
    largest = i32x4.max_s(largest, i32x4.max_s(Lanes.magnitudes(low), Lanes.magnitudes(high)));
    if (type == F16) {
      v128.store(to, i16x8.narrow_i32x4_u(Lanes.toHalves(low), Lanes.toHalves(high)));
    } else if (type == BF16) {
      v128.store(to, i16x8.narrow_i32x4_u(Lanes.toBf16(low), Lanes.toBf16(high)));
    } else {
      v128.store(to, low);
      v128.store(to, high, 16);
    }
  }
  const limit = type == F16 ? HALF_OVERFLOW : type == BF16 ? BF16_OVERFLOW : INFINITY;
  return Lanes.largest(largest) < limit;
}

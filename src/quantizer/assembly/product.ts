/** Adds a product of two thin matrices to a wide one. All are float32, row by row. */

/** Four rows by eight columns is the largest tile whose sums all stay in registers. */
const WIDTH: usize = 8;

class Tile {
  @inline static add(to: usize, low: v128, high: v128, scale: v128): void {
    v128.store(to, f32x4.add(v128.load(to), f32x4.mul(low, scale)));
    v128.store(to, f32x4.add(v128.load(to, 16), f32x4.mul(high, scale)), 16);
  }
}

/** `rows` is a multiple of 4. `spare` is as large as `right`. */
export function addProduct(
  to: usize,
  left: usize,
  right: usize,
  spare: usize,
  rows: usize,
  rank: usize,
  columns: usize,
  scale: f32,
): void {
  const tiled = columns - (columns % WIDTH);
  const stride = columns * 4;
  const leftStride = rank * 4;
  // Each tile's share of `right` is put side by side, so that it is read in one run.
  for (let column: usize = 0, at = spare; column < tiled; column += WIDTH) {
    for (let k: usize = 0; k < rank; k++, at += 32) {
      const from = right + k * stride + column * 4;
      v128.store(at, v128.load(from));
      v128.store(at, v128.load(from, 16), 16);
    }
  }
  const scales = f32x4.splat(scale);
  for (let row: usize = 0; row < rows; row += 4) {
    const start = left + row * leftStride;
    const end = start + leftStride;
    let panel = spare;
    for (let column: usize = 0; column < tiled; column += WIDTH) {
      let a0 = f32x4.splat(0);
      let a1 = a0;
      let b0 = a0;
      let b1 = a0;
      let c0 = a0;
      let c1 = a0;
      let d0 = a0;
      let d1 = a0;
      for (let at = start; at < end; at += 4, panel += 32) {
        const low = v128.load(panel);
        const high = v128.load(panel, 16);
        let factor = v128.load32_splat(at);
        a0 = f32x4.add(a0, f32x4.mul(factor, low));
        a1 = f32x4.add(a1, f32x4.mul(factor, high));
        factor = v128.load32_splat(at + leftStride);
        b0 = f32x4.add(b0, f32x4.mul(factor, low));
        b1 = f32x4.add(b1, f32x4.mul(factor, high));
        factor = v128.load32_splat(at + 2 * leftStride);
        c0 = f32x4.add(c0, f32x4.mul(factor, low));
        c1 = f32x4.add(c1, f32x4.mul(factor, high));
        factor = v128.load32_splat(at + 3 * leftStride);
        d0 = f32x4.add(d0, f32x4.mul(factor, low));
        d1 = f32x4.add(d1, f32x4.mul(factor, high));
      }
      const corner = to + row * stride + column * 4;
      Tile.add(corner, a0, a1, scales);
      Tile.add(corner + stride, b0, b1, scales);
      Tile.add(corner + 2 * stride, c0, c1, scales);
      Tile.add(corner + 3 * stride, d0, d1, scales);
    }
  }
  for (let row: usize = 0; row < rows; row++) {
    for (let column = tiled; column < columns; column++) {
      let sum: f32 = 0;
      for (let k: usize = 0; k < rank; k++) {
        sum +=
          load<f32>(left + row * leftStride + k * 4) * load<f32>(right + k * stride + column * 4);
      }
      const at = to + row * stride + column * 4;
      store<f32>(at, load<f32>(at) + sum * scale);
    }
  }
}

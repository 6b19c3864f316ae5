import { createHash } from 'node:crypto';
import { Refusal } from '../../src/platform/refusal';
import { openConverter } from '../../src/quantizer/converter';
import { type TensorType, encodedBytes } from '../../src/quantizer/gguf';
import { cutIntoPieces, layOut } from '../../src/quantizer/layout';
import type { Piece } from '../../src/quantizer/piece';
import { FLOAT_BYTES, type FloatType } from '../../src/quantizer/safetensors';
import type { MatchedTensor } from '../../src/quantizer/tensors';
import { blocks, sweeps } from './kernels/expected.json';
import { sweep } from './kernels/inputs';

const TYPES = ['f32', 'f16', 'bf16', 'q8_0', 'q4_0'] as const;
const DTYPES = ['F32', 'F16', 'BF16'] as const;

const converter = openConverter({ threads: 2 });
afterAll(() => converter.close());

async function convert(
  values: ArrayBufferView,
  dtype: FloatType,
  type: TensorType,
  more: Partial<Piece> = {},
) {
  const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  const count = bytes.length / FLOAT_BYTES[dtype];
  const output = { outputStart: 0, outputBytes: encodedBytes(count, type) };
  const piece = { tensor: 'w', dtype, type, start: 0, end: bytes.length, rowLength: count };
  return Buffer.from(await converter.convert({ ...piece, ...output, ...more }, bytes));
}

const floats = (bytes: Buffer): number[] =>
  Array.from({ length: bytes.length / 4 }, (_, at) => bytes.readFloatLE(4 * at));

describe.each(TYPES)('%s', (type) => {
  test("rounds ties and extremes as the gguf package's reference does", async () => {
    for (const [name, block] of Object.entries(blocks)) {
      const bytes = await convert(Buffer.from(block.f32, 'hex'), 'F32', type);
      expect([name, bytes.toString('hex')]).toEqual([name, block[type]]);
    }
  });

  test.each(DTYPES)("has the reference's bytes for %s noise of every scale", async (dtype) => {
    const bytes = await convert(sweep(dtype), dtype, type);
    expect(createHash('sha256').update(bytes).digest('hex')).toBe(sweeps[dtype][type]);
  });

  test('refuses NaN and infinity anywhere, and names the tensor', async () => {
    const specials = {
      F32: [0x7f800000, 0xff800001, 0x7fffffff],
      F16: [0x7c00, 0xfc01, 0x7fff],
      BF16: [0x7f80, 0xff81, 0x7fff],
    };
    for (const dtype of DTYPES) {
      for (const at of [...Array(32).keys(), 2047, 2048, 2079]) {
        const values = new (dtype === 'F32' ? Uint32Array : Uint16Array)(2080);
        values[at] = specials[dtype][at % 3];
        await expect(convert(values, dtype, type)).rejects.toThrow('tensor w has NaN or infinite');
      }
    }
  });
});

test.each([
  ['f16', 65519, 65520],
  ['bf16', 3.39e38, 3.4e38],
  ['q8_0', 65519 * 127, 65520 * 127],
  ['q4_0', 65519 * 8, 65520 * 8],
  ['q5_0', 65519, 65520],
  ['q5_1', 65519, 65520],
  ['q4_k', 65519, 65520],
  ['q5_k', 65519, 65520],
  ['q6_k', 65519, 65520],
] as const)('%s takes %d and refuses %d', async (type, fitting, tooLarge) => {
  const block = (value: number) => new Float32Array(256).fill(-value, 9, 10);
  await convert(block(fitting), 'F32', type);
  const refused = convert(block(tooLarge), 'F32', type);
  await expect(refused).rejects.toThrow(Refusal);
  await expect(refused).rejects.toThrow(`tensor w has values too large for ${type}`);
});

test.each(['q5_0', 'q5_1', 'q4_k', 'q5_k', 'q6_k'] as const)(
  '%s refuses NaN and infinity, and names the tensor',
  async (type) => {
    for (const [at, special] of [
      [0, NaN],
      [2047, Infinity],
      [2303, -Infinity],
    ]) {
      const values = new Float32Array(2304).fill(special, at, at + 1);
      await expect(convert(values, 'F32', type)).rejects.toThrow('tensor w has NaN or infinite');
    }
  },
);

test('every finite F16 value survives decoding and encoding', async () => {
  const finite = Uint16Array.from({ length: 1 << 16 }, (_, bits) => bits).filter(
    (bits) => (bits & 0x7c00) !== 0x7c00,
  );
  expect((await convert(finite.slice(), 'F16', 'f16')).equals(Buffer.from(finite.buffer))).toBe(
    true,
  );
});

test('adding happens in float32, and leaves the padding empty', async () => {
  const brains = Uint16Array.of(0x3a80, 0xbf80, 0x4000);
  const bytes = await convert(brains, 'BF16', 'f32', { add: 1, outputBytes: 32 });
  expect(floats(bytes)).toEqual([1 + 2 ** -10, 0, 3, 0, 0, 0, 0, 0]);
});

test('what an earlier piece left behind does not spoil a short one', async () => {
  await expect(convert(new Float32Array(64).fill(NaN), 'F32', 'f32')).rejects.toThrow();
  expect(floats(await convert(Float32Array.of(5), 'F32', 'f32'))).toEqual([5]);
});

test('a 16-bit matrix is transposed', async () => {
  const brains = Uint16Array.of(0x3f80, 0x4000, 0x4040, 0x4080, 0x40a0, 0x40c0);
  const bytes = await convert(brains, 'BF16', 'f32', {
    rowLength: 3,
    rearrange: { kind: 'transpose' },
  });
  expect(floats(bytes)).toEqual([1, 4, 2, 5, 3, 6]);
});

test('a stack lies in numeric order after what arrived meanwhile, padded only at its end', async () => {
  const tensor = (value: number, to: string, index?: number): MatchedTensor => {
    const stack = index === undefined ? undefined : { index, count: 3 };
    const rule = { from: [], to, shape: [2, 1], keepF32: true, stack };
    return { name: `${value}`, dtype: 'F32', shape: [2, 1], start: 0, end: 8, rule };
  };
  const arriving = [
    tensor(3, 'experts', 2),
    tensor(9, 'router'),
    tensor(1, 'experts', 0),
    tensor(2, 'experts', 1),
  ];
  const { entries, offsets, bytes } = layOut(arriving, () => 'q8_0');
  const file = Buffer.alloc(bytes, 0xff);
  for (const one of arriving) {
    for (const piece of cutIntoPieces(one, () => 'q8_0', offsets.get(one)!, 4)) {
      file.set(
        await convert(Float32Array.of(Number(one.name)), 'F32', 'f32', piece),
        piece.outputStart,
      );
    }
  }
  expect(entries).toEqual([
    { name: 'router', shape: [2, 1], type: 'f32' },
    { name: 'experts', shape: [3, 2, 1], type: 'f32' },
  ]);
  expect(floats(file)).toEqual([9, 9, 0, 0, 0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 0, 0]);
});

test('closing a converter rejects the calls in flight and later ones', async () => {
  const closing = openConverter();
  const ask = () =>
    expect(closing.convert({} as Piece, new Uint8Array(4))).rejects.toThrow('is closed');
  await Promise.all([ask(), closing.close(), ask()]);
});

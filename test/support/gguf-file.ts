import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { GGMLQuantizationType, gguf } from '@huggingface/gguf';

const BYTES_PER_VALUE = {
  F32: 4,
  F16: 2,
  BF16: 2,
  Q8_0: 34 / 32,
  Q4_0: 18 / 32,
  Q5_0: 22 / 32,
  Q5_1: 24 / 32,
  Q4_K: 144 / 256,
  Q5_K: 176 / 256,
  Q6_K: 210 / 256,
};

/** Reads a file with Hugging Face's parser, which shares nothing with Paddock's writer. */
export async function readGguf(file: string) {
  const { metadata, tensorInfos, tensorDataOffset } = await gguf(file, { allowLocalFile: true });
  const content = fs.readFileSync(file);
  const tensors = new Map(
    tensorInfos.map(({ name, shape, dtype, offset }) => {
      const type = GGMLQuantizationType[dtype] as keyof typeof BYTES_PER_VALUE;
      const start = Number(tensorDataOffset + offset);
      const length = Number(shape.reduce((a, b) => a * b)) * BYTES_PER_VALUE[type];
      return [name, { type, bytes: content.subarray(start, start + length) }];
    }),
  );
  const hash = createHash('sha256');
  // The rope factors are computed from the config, and are not among a checkpoint's weights.
  const weights = [...tensors.keys()].filter((name) => name !== 'rope_freqs.weight');
  for (const name of weights.sort()) hash.update(name).update(tensors.get(name)!.bytes);
  return {
    metadata: metadata as Record<string, unknown>,
    tensors,
    weightsHash: hash.digest('hex'),
  };
}

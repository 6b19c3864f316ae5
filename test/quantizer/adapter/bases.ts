import fs from 'node:fs';
import path from 'node:path';
import { type Tensors, seededNoise, writeTinyLlama } from '../../support/tiny-model';
import { REWARD_TWINS } from '../reference/reward-twins';
import { TWINS, writeTwin } from '../reference/twins';

/** With the head's rule gone, channel 0 would make every reply the same token. */
function loosen(tensors: Tensors): void {
  const { values, shape } = tensors['model.embed_tokens.weight'];
  for (let row = 0; row < shape[0]; row++) values[row * shape[1]] = 0;
}

const BASES = {
  // 68 is no multiple of the kernel's 8 columns.
  llama: (folder) => writeTinyLlama(folder, { shards: 2, config: { intermediate_size: 68 } }),
  tied: (folder) => writeTinyLlama(folder, { config: { tie_word_embeddings: true }, edit: loosen }),
  biased: (folder) => writeTinyLlama(folder, { config: { attention_bias: true } }),
  wrapped: (folder) => writeTwin(folder, TWINS['gemma3-wrapped']),
  gpt2(folder) {
    const { edit, config, ...rest } = REWARD_TWINS.gpt2;
    return writeTinyLlama(folder, {
      ...rest,
      config: { ...config, architectures: ['GPT2LMHeadModel'], tie_word_embeddings: true },
      edit(tensors) {
        edit(tensors);
        delete tensors['score.weight'];
      },
    });
  },
};

/** The ways in which FP8 checkpoints keep their scales. */
export const FP8_FORMS = {
  blocks: {
    suffix: '_scale_inv',
    block: [16, 32],
    config: { quant_method: 'fp8', weight_block_size: [16, 32] },
  },
  ragged: {
    suffix: '_scale_inv',
    block: [24, 48],
    config: { quant_method: 'fp8', weight_block_size: [24, 48] },
  },
  tensor: { suffix: '_scale_inv', config: { quant_method: 'fp8', activation_scheme: 'static' } },
  rows: { suffix: '_scale', block: [1, Infinity], config: { quant_method: 'fbgemm_fp8' } },
};

export function writeFp8(folder: string, { suffix, block, config }): string {
  const noise = seededNoise(7);
  function edit(tensors: Tensors): void {
    for (const [name, { shape }] of Object.entries(tensors)) {
      if (!name.includes('_proj')) continue;
      // Every code but the two for NaN.
      const code = () => Math.floor(Math.abs(noise()) * 127) + (noise() < 0 ? 128 : 0);
      const values = Float32Array.from({ length: shape[0] * shape[1] }, code);
      tensors[name] = { shape, values, dtype: 'F8_E4M3' };
      const grid = block ? shape.map((length, at) => Math.ceil(length / block[at]) || 1) : [];
      const scales = Float32Array.from(
        { length: grid.reduce((a, b) => a * b, 1) },
        () => (2 + noise()) / 4096,
      );
      tensors[name + suffix] = { shape: grid, values: scales, dtype: block ? 'F32' : 'BF16' };
      if (!block) tensors[name.replace('weight', 'activation_scale')] = tensors[name + suffix];
    }
  }
  // With three shards, scales lie both before and after their matrices.
  return writeTinyLlama(folder, { shards: 3, edit, config: { quantization_config: config } });
}

/** Every base, by the name that the adapters' configs give it. */
export function writeBases(root: string): Record<string, string> {
  const writers = [
    ...Object.entries(BASES),
    ...Object.entries(FP8_FORMS).map(([name, form]) => [`fp8-${name}`, (to) => writeFp8(to, form)]),
  ];
  return Object.fromEntries(
    writers.map(([name, write]) => {
      const folder = path.join(root, name);
      fs.mkdirSync(folder, { recursive: true });
      write(folder);
      return [`acme/${name}`, folder];
    }),
  );
}

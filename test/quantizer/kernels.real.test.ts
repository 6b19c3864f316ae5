import path from 'node:path';
import { folderFiles } from '../../src/platform/hub/folder';
import { quantizeToFile } from '../../src/quantizer/file';
import { readGguf } from '../support/gguf-file';
import { llamaQuantize } from '../support/llama-quantize';
import { scratchFolder } from '../support/scratch';
import { writeTinyLlama } from '../support/tiny-model';
import { blocks } from './kernels/expected.json';
import { sweep } from './kernels/inputs';

test.each(['q8_0', 'q4_0'] as const)('%s has the bytes of llama-quantize --pure', async (type) => {
  const edges = Object.values(blocks).map((block) => block.bf16);
  // Here the gguf package differs from ggml, in the sign of a Q4_0 scale of zero.
  edges.push('0080'.repeat(32));
  const brains = Buffer.concat([Buffer.from(edges.join(''), 'hex'), sweep('BF16')]);
  const model = writeTinyLlama(scratchFolder(), {
    edit(tensors) {
      const bits = new Uint32Array(tensors['model.embed_tokens.weight'].values.buffer);
      bits.forEach((_, at) => (bits[at] = brains.readUInt16LE(2 * at) << 16));
    },
  });
  const [wide, ours, theirs] = ['wide', 'ours', 'theirs'].map((name) => path.join(model, name));
  await quantizeToFile(folderFiles(model, 'tiny'), 'bf16', wide);
  await quantizeToFile(folderFiles(model, 'tiny'), type, ours);
  await llamaQuantize('--pure', wide, theirs, type);

  const [actual, expected] = await Promise.all([readGguf(ours), readGguf(theirs)]);
  const embedding = ({ tensors }: typeof actual) =>
    tensors
      .get('token_embd.weight')!
      .bytes.toString('hex')
      .match(type === 'q8_0' ? /.{68}/g : /.{36}/g);
  expect(embedding(actual)).toEqual(embedding(expected));
  expect(actual.weightsHash).toBe(expected.weightsHash);
  expect(actual.metadata['general.file_type']).toBe(expected.metadata['general.file_type']);
});

import fs from 'node:fs';
import path from 'node:path';
import { folderFiles } from '../../src/platform/hub/folder';
import { convert } from '../../src/quantizer/convert';
import { quantizeToFile } from '../../src/quantizer/file';
import { type LocalPlan, convertLocally } from '../../src/quantizer/local';
import { planConversion } from '../../src/quantizer/plan';
import { scratchFolder } from '../support/scratch';
import { type TinyLlamaOptions, writeTinyLlama } from '../support/tiny-model';

function setUp(options?: TinyLlamaOptions) {
  const stop = new AbortController();
  const folder = writeTinyLlama(scratchFolder(), options);
  const out = path.join(scratchFolder(), 'model.gguf');
  const weights = path.join(folder, 'model.safetensors');
  const written = () => fs.readdirSync(path.dirname(out));
  return { source: folderFiles(folder, 'tiny', stop.signal), out, weights, stop, written };
}

test.each(['q8_0', 'q4_0', 'f16', 'bf16', 'q4_k_m'] as const)(
  "%s has the stream's bytes, whatever the threads and pieces",
  async (type) => {
    const { source, out } = setUp({ shards: 3, config: { intermediate_size: 256 } });
    const chunks: Uint8Array[] = [];
    for await (const chunk of convert(source, await planConversion(source, type)))
      chunks.push(Buffer.from(chunk));
    for (const [threads, pieceBytes] of [
      [1, 1],
      [3, 5000],
    ]) {
      const plan = (await planConversion(source, type, pieceBytes)) as LocalPlan;
      await convertLocally(source, plan, out + threads, undefined, threads);
      expect(fs.readFileSync(out + threads).equals(Buffer.concat(chunks))).toBe(true);
    }
  },
);

test.each([
  ['written to', (file: string) => fs.appendFileSync(file, 'x')],
  ['cut short', (file: string) => fs.truncateSync(file, 100)],
])('a file that is %s meanwhile is refused, and leaves no output', async (_, change) => {
  const { source, out, weights, written } = setUp();
  await expect(quantizeToFile(source, 'q8_0', out, () => change(weights))).rejects.toThrow(
    'model.safetensors in tiny changed while it was being read',
  );
  expect(written()).toEqual([]);
});

test('of several bad tensors the first is named, and no output is left', async () => {
  const { source, out, written } = setUp({
    edit: (tensors) => Object.values(tensors).forEach(({ values }) => values.fill(NaN, -1)),
  });
  await expect(quantizeToFile(source, 'q4_0', out)).rejects.toThrow('embed_tokens.weight has NaN');
  expect(written()).toEqual([]);
});

test('a conversion that is stopped leaves no output', async () => {
  const { source, out, stop, written } = setUp();
  const stopped = quantizeToFile(source, 'q8_0', out, () => stop.abort(new Error('Stopped.')));
  await expect(stopped).rejects.toThrow('Stopped.');
  expect(written()).toEqual([]);
});

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { GGMLFileQuantizationType, gguf } from '@huggingface/gguf';
import { checkpoint, folderWith, tinyGguf } from '../support/checkpoint';
import { readGguf } from '../support/gguf-file';
import type { Pipeline } from '../support/pipeline';
import { programPath } from '../support/programs';
import { scratchFolder } from '../support/scratch';
import { sharedPipeline } from '../support/shared-pipeline';
import { models } from './reference/expected.json';

/** Rows that fill the K types' blocks of 256, but for those of down_proj. */
const WIDE = { config: { hidden_size: 256, num_attention_heads: 8, intermediate_size: 288 } };

let pipeline: Pipeline;
let split: string;
beforeAll(async () => {
  pipeline = await sharedPipeline();
  split = scratchFolder();
  const splitter = path.join(path.dirname(await programPath('llama-server')), 'llama-gguf-split');
  const args = [
    '--split-max-tensors',
    '8',
    (await tinyGguf('q8_0')).file,
    path.join(split, 'tiny-Q8_0'),
  ];
  execFileSync(splitter, args, { stdio: 'ignore' });
  pipeline.hub.add('acme/split', split);
});

async function printed(...args: string[]) {
  const { code, stdout, stderr } = await pipeline.run(...args, '--json');
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

async function typeOf(file: string) {
  const { metadata } = await gguf(file, { allowLocalFile: true });
  return GGMLFileQuantizationType[metadata['general.file_type']].toLowerCase();
}

async function settle(input) {
  const { submission_id } = await pipeline.paddock.submit(input);
  return pipeline.paddock.waitUntil(submission_id, 'settled');
}

test('paddock quantize writes a K type, of the size that paddock check expects', async () => {
  const [model_repo, quantization] = [checkpoint(WIDE), 'q5_k_m'];
  const input = folderWith({ 'a.json': JSON.stringify({ model_repo, quantization }) });
  const out = path.join(scratchFolder(), 'a.gguf');
  const [{ facts }] = await Promise.all([
    printed('check', path.join(input, 'a.json')),
    printed('quantize', model_repo, '--type', quantization, '--out', out),
  ]);
  expect(await typeOf(out)).toBe(quantization);
  expect(facts.artifact_bytes).toBe(fs.statSync(out).size);
});

test("paddock quantize joins llama.cpp's split files, given any part", async () => {
  const out = path.join(scratchFolder(), 'a.gguf');
  await printed('quantize', path.join(split, 'tiny-Q8_0-00002-of-00003.gguf'), '--out', out);
  expect((await readGguf(out)).weightsHash).toBe(models.plain.q8_0_sha256);
});

test('NaN weights fail a submission after one job, which leaves nothing', async () => {
  const edit = (all) => (all['model.norm.weight'].values[0] = NaN);
  const input = pipeline.hub.addModel('acme/diverged', { edit });
  const { submission_id, failure } = await settle({ ...input, quantization: 'q6_k' });
  expect(failure).toEqual({
    stage: 'Quantizer',
    cause: expect.stringContaining('model.norm.weight'),
  });
  const log = await pipeline.logOf(submission_id);
  expect(log.filter((line) => line.startsWith('Started job'))).toHaveLength(1);
  expect(pipeline.leftovers()).toEqual([]);
});

test('a K type is deployed', async () => {
  const record = await settle({
    ...pipeline.hub.addModel('acme/wide', WIDE),
    quantization: 'q4_k_m',
  });
  expect(record).toMatchObject({ status: 'deployed', quantization: 'q4_k_m' });
  expect(await typeOf(path.join(pipeline.home, 'artifacts', record.artifact, 'model.gguf'))).toBe(
    'q4_k_m',
  );
  await pipeline.paddock.teardown(record.submission_id);
});

test('a split GGUF repository is deployed at its own type, whichever was asked for', async () => {
  const input = { model_repo: 'acme/split', generation_params: { max_output_tokens: 8 } };
  const [record, twin] = await Promise.all([
    settle({ ...input, quantization: 'q6_k' }),
    settle(input),
  ]);
  expect(record).toMatchObject({
    status: 'deployed',
    quantization: 'q8_0',
    format_name: 'chatml',
    artifact: twin.artifact,
  });
  expect((await pipeline.logOf(record.submission_id)).join('\n')).toContain('at q8_0 and not q6_k');
  await Promise.all([record, twin].map((one) => pipeline.paddock.teardown(one.submission_id)));
});

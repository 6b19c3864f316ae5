import fs from 'node:fs';
import path from 'node:path';
import { folderFiles } from '../../src/platform/hub/folder';
import { convertPiece } from '../../src/quantizer/piece';
import type { GgufQuantization } from '../../src/quantizer/model';
import { planConversion } from '../../src/quantizer/plan';
import { readGguf } from '../support/gguf-file';
import { llamaQuantize } from '../support/llama-quantize';
import { scratchFolder } from '../support/scratch';
import { writeTinyEmbedder } from '../support/tiny-embedder';
import { type Tensors, seededNoise, writeTinyLlama } from '../support/tiny-model';
import { HYBRIDS, writeHybrid } from './hybrids/twins';
import { DECODER_TWINS, lfm2 } from './reference/decoder-twins';
import { REWARD_TWINS } from './reference/reward-twins';
import { TWINS, type Twin, writeTwin } from './reference/twins';

const K_TYPES = ['q4_k_m', 'q5_k_m', 'q6_k'] as const;

/** On this thread, because starting others would take longer than these models do. */
async function convert(model: string, type: GgufQuantization): Promise<string> {
  const { opening, shards, facts } = await planConversion(folderFiles(model, 'tiny'), type);
  const output = Buffer.alloc(facts.artifact_bytes);
  output.set(opening);
  for (const { file, pieces } of shards) {
    const shard = fs.readFileSync(file.path);
    for (const piece of pieces) {
      const input = shard.subarray(piece.start, piece.end);
      output.set(
        convertPiece(piece, (memory) => memory.set(input)),
        piece.outputStart,
      );
    }
  }
  fs.writeFileSync(path.join(model, type), output);
  return path.join(model, type);
}

/** Returns the tensor types that were compared. */
async function expectReferenceBytes(model: string, types: readonly GgufQuantization[]) {
  const wide = await convert(model, 'bf16');
  const seen = new Set<string>();
  for (const type of types) {
    const reference = path.join(model, 'reference');
    const [, converted] = await Promise.all([
      llamaQuantize(wide, reference, type),
      convert(model, type),
    ]);
    const [ours, theirs] = await Promise.all([readGguf(converted), readGguf(reference)]);
    const differing = [...theirs.tensors].flatMap(([name, expected]) => {
      const actual = ours.tensors.get(name);
      seen.add(expected.type);
      // What llama-quantize leaves alone keeps the type of its input.
      const isSame =
        expected.type === 'BF16'
          ? actual.type === 'F16'
          : actual.type === expected.type && actual.bytes.equals(expected.bytes);
      return isSame ? [] : [`${name} in ${type}: ${actual.type} against ${expected.type}`];
    });
    expect(differing).toEqual([]);
    expect(ours.metadata['general.file_type']).toBe(theirs.metadata['general.file_type']);
  }
  return [...seen].sort();
}

/** Runs of 32 values that strain the search, at every scale from denormal to 2¹⁵. */
function fillWithEdges(tensors: Tensors): void {
  const noise = seededNoise(5);
  const unit = () => Math.abs(noise());
  const zero = () => Math.sign(noise()) * 0;
  const shapes: ((constant: number) => number)[] = [
    noise,
    unit,
    zero,
    () => -unit(),
    () => noise() ** 9,
    () => Math.round(4 * noise()) / 4,
    () => (unit() < 0.1 ? noise() : 0),
    () => (unit() < 0.3 ? zero() : unit()),
    (constant) => constant,
    (constant) => constant * (1 - unit() / 64),
    (constant) => constant * Math.sign(noise()),
  ];
  const anyShape = () => shapes[Math.floor(unit() * shapes.length)];
  for (const { values } of Object.values(tensors)) {
    for (let block = 0; block < values.length; block += 256) {
      const scale = 2 ** (15 - unit() * (noise() < 0 ? 40 : 150));
      const shared = noise() < 0 ? anyShape() : undefined;
      for (let run = block; run < block + 256; run += 32) {
        const [shape, constant] = [shared ?? anyShape(), noise()];
        const size = shared ? scale : scale / 2 ** (12 * unit());
        for (let at = run; at < run + 32; at++) values[at] = size * shape(constant);
      }
    }
  }
}

test("every K type and fallback has llama-quantize's bytes, for zeros, ties and extremes", async () => {
  const config = { hidden_size: 256, intermediate_size: 288 };
  const model = writeTinyLlama(scratchFolder(), { config, edit: fillWithEdges });
  expect(await expectReferenceBytes(model, K_TYPES)).toEqual([
    'F32',
    'Q4_K',
    'Q5_0',
    'Q5_1',
    'Q5_K',
    'Q6_K',
    'Q8_0',
  ]);
});

test("eight experts get llama-quantize's types and bytes", async () => {
  const config = {
    ...TWINS['qwen3-moe'].config,
    ...{ hidden_size: 256, num_attention_heads: 8, num_experts: 8, intermediate_size: 32 },
  };
  const edit = (tensors: Tensors) => {
    for (const [name, { shape, values }] of Object.entries(tensors)) {
      const part = (rows: number[]) => ({
        shape: rows,
        dtype: 'BF16' as const,
        values: values.slice(
          0,
          rows.reduce((a, b) => a * b),
        ),
      });
      if (/[qk]_proj/.test(name)) tensors[name.replace('_proj', '_norm')] = part([32]);
      if (!name.includes('.mlp.')) continue;
      delete tensors[name];
      tensors[name.replace(/\w+_proj/, 'gate')] = part([8, 256]);
      for (let expert = 0; expert < 8; expert++) {
        const own = { ...part(shape), values: values.map((value) => value * 2 ** expert) };
        tensors[name.replace('.mlp.', `.mlp.experts.${expert}.`)] = own;
      }
    }
  };
  await expectReferenceBytes(writeTinyLlama(scratchFolder(), { config, edit }), K_TYPES);
});

const changed = (twin: Twin, config: object): Twin => ({
  ...twin,
  config: { ...twin.config, ...config },
});
const EIGHTY = { num_hidden_layers: 80, intermediate_size: 32 };

// These rows are narrow, but each K type has a fallback of its own, so the choice still shows.
test.each<[string, Twin]>([
  ['a tied Llama of 13 layers', changed(TWINS['llama3.2'], { num_hidden_layers: 13 })],
  ['rows that fill no block', changed(TWINS.mistral, { intermediate_size: 40 })],
  ['Llama 70B', changed(TWINS.mistral, EIGHTY)],
  ['Llama 65B', changed(TWINS.mistral, { ...EIGHTY, num_key_value_heads: 2 })],
  ['Qwen 2 72B', changed(TWINS.qwen2, EIGHTY)],
  ['a Qwen 3 of 80 layers', changed(TWINS.qwen3, { ...EIGHTY, num_attention_heads: 2 })],
  ['Gemma 3', TWINS.gemma3],
  ['twelve fused experts', TWINS['qwen3-moe-fused']],
  ['Mixtral', DECODER_TWINS.mixtral],
  ["Phi's fused matrices and rope factors", DECODER_TWINS['phi4-mini']],
  ['GLM-4', DECODER_TWINS.glm4],
  ['an LFM2 with attention in 6 of 16 layers', lfm2(16, [2, 5, 8, 10, 12, 14])],
])("%s: the mix is llama-quantize's", async (_, twin) => {
  await expectReferenceBytes(writeTwin(scratchFolder(), twin), ['q4_k_m']);
});

test.each(Object.keys(HYBRIDS))("%s: the mix is llama-quantize's", async (name) => {
  await expectReferenceBytes(writeHybrid(scratchFolder(), HYBRIDS[name]), ['q4_k_m']);
});

test("GPT-2's fused attention and BERT get llama-quantize's mix", async () => {
  const { gpt2 } = REWARD_TWINS;
  const edit = (tensors: Tensors) => {
    gpt2.edit(tensors);
    // The reference reads a BF16 file, which must hold the same values.
    for (const tensor of Object.values(tensors)) tensor.dtype = 'BF16';
  };
  await expectReferenceBytes(writeTwin(scratchFolder(), { ...gpt2, edit }), ['q4_k_m', 'q5_k_m']);
  await expectReferenceBytes(writeTinyEmbedder(scratchFolder()), ['q4_k_m']);
});

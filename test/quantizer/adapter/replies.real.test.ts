import path from 'node:path';
import { loadConfig } from '../../../src/config';
import { cacheRepository, hubAccess } from '../../../src/platform/hub';
import { PACKAGE_ROOT } from '../../../src/platform/paths';
import { quantizeToFile } from '../../../src/quantizer';
import { readGguf } from '../../support/gguf-file';
import { scratchFolder } from '../../support/scratch';
import { withServer } from '../reference/server';
import { writeBases } from './bases';
import smollm2 from './fixtures/smollm2.json';
import tiny from './fixtures/tiny.json';
import { decode, distance, FIXTURES, pin } from './weights';

const bases = writeBases(scratchFolder());

/** As in generate.py. */
const WORDS_ONLY = Array.from({ length: 100 }, (_, at) => [300 + at, 1000]);

async function merged(adapter: string, base: string): Promise<string> {
  const file = path.join(scratchFolder(), 'model.gguf');
  await quantizeToFile(await pin(adapter, undefined, base), 'f16', file);
  return file;
}

function complete(file: string, prompt: number[], n_predict: number, logit_bias = []) {
  const options = { temperature: 0, n_probs: 20, return_tokens: true, logit_bias };
  return withServer(file, [], (post) => post('/completion', { prompt, n_predict, ...options }));
}

test.each(Object.entries(tiny.adapters))(
  'in llama.cpp, a merged model replies as PEFT does with the adapter: %s',
  async (name, { base, greedy, top }) => {
    const file = await merged(path.join(FIXTURES, name), bases[base]);
    const answer = await complete(file, tiny.prompt, greedy.length, WORDS_ONLY);
    expect(answer.tokens).toEqual(greedy);
    const ours = answer.completion_probabilities[0].top_logprobs;
    // By rank, since tokens that the tiny head silences tie with each other.
    const theirs = Object.values(top).sort((a, b) => b - a);
    theirs.forEach((logprob, rank) => expect(ours[rank].logprob).toBeCloseTo(logprob, 1));
  },
);

test("the example adapter gives merge_and_unload's weights and reply on SmolLM2", async () => {
  const base = await cacheRepository(
    'HuggingFaceTB/SmolLM2-135M-Instruct',
    hubAccess(loadConfig()),
  );
  const file = await merged(path.join(PACKAGE_ROOT, 'examples/adapter'), base);
  const { tensors } = await readGguf(file);
  const names = { v: 'attn_v', o: 'attn_output', down: 'ffn_down' };
  const distances = Object.entries(smollm2.tensors).map(([name, marks]) => {
    const [, layer, part] = /(\d+)\.\w+\.(\w+)_proj/.exec(name)!;
    return distance(decode('F16', tensors.get(`blk.${layer}.${names[part]}.weight`)!.bytes), marks);
  });
  expect(distances).toHaveLength(24);
  expect(Math.max(...distances)).toBeLessThan(2);
  expect((await complete(file, smollm2.prompt, smollm2.greedy.length)).tokens).toEqual(
    smollm2.greedy,
  );
});

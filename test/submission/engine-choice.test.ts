import { loadConfig } from '../../src/config';
import { openRegistry } from '../../src/registry';
import { parseBlend } from '../../src/submission/composite-input';
import { leaveDefaultsToWorker, parseSubmission } from '../../src/submission/input';
import { checkComposite } from '../../src/submission/preflight/composite';
import { parseSweep } from '../../src/submission/sweep';
import { addRecord } from '../support/deployed';
import { scratchFolder } from '../support/scratch';

const LIMITS = { max_input_tokens: 4096, max_output_tokens: 512, best_of: 16 };
const parse = (fields: object, defaultEngine?: string) =>
  parseSubmission({ model_repo: 'acme/talker', ...fields }, { ...LIMITS, defaultEngine });

it.each([
  [{}, undefined, undefined, 'q8_0'],
  [{}, 'vllm', 'vllm', 'none'],
  [{ engine: 'vLLM' }, undefined, 'vllm', 'none'],
  [{ engine: 'vllm', quantization: 'FP8' }, undefined, 'vllm', 'fp8'],
  [{ engine: 'llama.cpp' }, 'vllm', 'llama.cpp', 'q8_0'],
  [{ platform: 'vllm' }, undefined, 'vllm', 'none'],
  [{ platform: 'mkml' }, undefined, undefined, 'q8_0'],
  [{ platform: 'vllm', engine: 'llama.cpp' }, undefined, 'llama.cpp', 'q8_0'],
  [{ quantization: 'q4_k_m' }, 'vllm', undefined, 'q4_k_m'],
  [{ model_file: 'a.gguf' }, 'vllm', undefined, 'q8_0'],
  [{ quantization: 'auto' }, 'vllm', 'vllm', 'auto'],
])('%j, where the default is %s, is served by %s at %s', (fields, usual, engine, quantization) => {
  const parsed = parse(fields, usual);
  expect([parsed.engine, parsed.quantization]).toEqual([engine, quantization]);
  expect(parse(parsed, usual)).toEqual(parsed);
});

it.each([
  [{ quantization: 'fp8' }, /llama\.cpp does not serve.*engine: vllm/],
  [
    { engine: 'vllm', quantization: 'q8_0' },
    /none, fp8, f16, bf16, auto, or set engine: llama\.cpp/,
  ],
  [{ engine: 'vllm', model_file: 'a.gguf' }, /^model_file .* engine: llama\.cpp/],
  [
    { engine: 'vllm', generation_params: { dry_multiplier: 0.8 } },
    /^generation_params\.dry_multiplier .* no DRY/,
  ],
  [{ engine: 'vllm', generation_params: { xtc_probability: 0.5 } }, /xtc_probability .* no XTC/],
  [{ engine: 'vllm', generation_params: { temperature: 2.5 } }, /temperature .* at most 2/],
])('%j is refused', (fields, message) => {
  expect(() => parse(fields)).toThrow(message);
});

it("takes a preset's samplers that vLLM lacks, while they are off", () => {
  const generation_params = {
    dry_multiplier: 0,
    dry_base: 1.75,
    xtc_probability: 0,
    xtc_threshold: 0.1,
  };
  expect(parse({ engine: 'vllm', generation_params })).toMatchObject({ generation_params });
});

it("leaves the engine to the worker's settings, unless the author named one", () => {
  const onWorker = (input: object) => {
    const sent = parse(input);
    leaveDefaultsToWorker(sent, input);
    const { engine, quantization } = parse(sent, 'vllm');
    return [engine, quantization];
  };
  expect(onWorker({})).toEqual(['vllm', 'none']);
  expect(onWorker({ engine: 'llama.cpp' })).toEqual(['llama.cpp', 'q8_0']);
});

it("refuses a blend's override that a member's engine lacks", async () => {
  const config = loadConfig({ PADDOCK_HOME: scratchFolder() });
  const registry = await openRegistry(config);
  const check = (submission_id: string) => {
    const blend = { submissions: [{ submission_id }], override: { dry_multiplier: 1 } };
    return checkComposite(parseBlend(blend, LIMITS), config, registry);
  };
  await check(await addRecord(registry, 'usual'));
  await expect(check(await addRecord(registry, 'other', { engine: 'vllm' }))).rejects.toThrow(
    /^override\.dry_multiplier cannot be honoured by acme-other_v1: vLLM has no DRY/,
  );
  await registry.close();
});

it('sweeps over engines, each at its own default type', () => {
  const file = {
    model_repo: 'acme/talker',
    model_name: 'T',
    sweep: { engine: ['llama.cpp', 'vllm'] },
  };
  const inputs = parseSweep(file, LIMITS).versions.map(({ input }) => parse(input));
  expect(inputs).toMatchObject([
    { engine: 'llama.cpp', quantization: 'q8_0', model_name: expect.stringContaining('llama.cpp') },
    { engine: 'vllm', quantization: 'none', model_name: expect.stringContaining('vllm') },
  ]);
});

import { loadConfig } from '../../../src/config';
import { vllm } from '../../../src/engines/vllm';
import { chooseGpus, parseGpus } from '../../../src/engines/vllm/hardware';
import { toolParserFor, whyNoToolCalls } from '../../../src/engines/vllm/tool-parsers';
import { ensureProgram } from '../../../src/platform/programs';
import { TOOL_TEMPLATE } from '../../support/scripted-model';
import { CHATML } from '../../support/tiny-model';

const SHAPE = { purpose: 'chat', slots: 16, context: 2048, cache_bytes: 5e8 } as const;
const AT = { folder: '/mnt/models', host: '127.0.0.1', port: 8080, key: 'the-key', threads: 2 };
const valueOf = (args: string[], name: string) =>
  args.includes(name) ? args[args.lastIndexOf(name) + 1] : undefined;

describe("vLLM's command", () => {
  const config = loadConfig({
    PADDOCK_DEVICE: 'cpu',
    PADDOCK_VLLM_IMAGE: 'vllm/vllm-openai:v0.32.0',
    PADDOCK_VLLM_ARGS: '--max-num-seqs 3 --hf-overrides {"a":1,"b":2}',
  });

  it("reports no usage, runs no repository's code, and ends with the operator's arguments", async () => {
    for (const { args, env, secrets } of [
      await vllm.processCommand(SHAPE, AT, config),
      vllm.containerCommand(SHAPE, { ...AT, gpus: 0 }, config),
    ]) {
      expect(env).toMatchObject({
        VLLM_NO_USAGE_STATS: '1',
        HF_HUB_OFFLINE: '1',
        VLLM_HOST_IP: '127.0.0.1',
      });
      expect(secrets).toEqual({ VLLM_API_KEY: 'the-key' });
      expect(JSON.stringify([args, env])).not.toMatch(/the-key|trust.remote/);
      expect(valueOf(args, '--kv-cache-memory-bytes')).toBe('500000000');
      expect(args.slice(-4)).toEqual(['--max-num-seqs', '3', '--hf-overrides', '{"a":1,"b":2}']);
    }
  });

  it("takes the operator's arguments as a list too, which is how a worker gets them", () => {
    const PADDOCK_VLLM_ARGS = JSON.stringify(['--hf-overrides', '{"a": 1}', 3]);
    expect(loadConfig({ PADDOCK_VLLM_ARGS }).PADDOCK_VLLM_ARGS).toEqual([
      '--hf-overrides',
      '{"a": 1}',
      '3',
    ]);
  });

  it.each([
    [1, 32, undefined, undefined],
    [2, 32, '2', '1'],
    [3, 32, '1', '3'],
    [8, 28, '4', '2'],
    [2, 9, '1', '2'],
  ])('spreads over %i GPUs a model of %i heads', (gpus, attention_heads, tensor, pipeline) => {
    const { args, image } = vllm.containerCommand(
      { ...SHAPE, attention_heads },
      { ...AT, gpus },
      config,
    );
    expect(image).toBe('vllm/vllm-openai:v0.32.0');
    expect(valueOf(args, '--tensor-parallel-size')).toBe(tensor);
    expect(valueOf(args, '--pipeline-parallel-size')).toBe(pipeline);
    expect(args).not.toContain('--kv-cache-memory-bytes');
  });
});

it('takes the GPUs that PADDOCK_DEVICE names', () => {
  const gpus = parseGpus('0, NVIDIA H100 80GB HBM3, 81559\n1, NVIDIA L4, 23034\n');
  expect(chooseGpus(gpus, ['cuda1'])).toEqual([
    { index: 1, name: 'NVIDIA L4', bytes: 23034 * 2 ** 20 },
  ]);
  expect(chooseGpus(gpus, ['auto'])).toHaveLength(2);
  expect(chooseGpus(gpus, ['cpu'])).toEqual([]);
});

it('says how to get a vLLM that is missing, and installs none', async () => {
  jest.replaceProperty(process, 'env', { ...process.env, PATH: '' });
  const config = loadConfig({});
  expect(await vllm.whyMissing(config)).toMatch(/not installed.*PADDOCK_VLLM_PATH/);
  await expect(ensureProgram(vllm.program, config)).rejects.toThrow('PADDOCK_VLLM_PATH');
  expect(await vllm.whyMissing({ ...config, PADDOCK_RUNTIME: 'kubernetes' })).toMatch(
    'PADDOCK_VLLM_IMAGE',
  );
  expect(await vllm.whyMissing({ ...config, PADDOCK_VLLM_PATH: process.execPath })).toBeUndefined();
  jest.restoreAllMocks();
});

describe('the parser of tool calls', () => {
  it.each([
    [TOOL_TEMPLATE, 'hermes'],
    [String.raw`{{ "<tool_call>{\"name\": 1, \"arguments\": 2}" }}`, 'hermes'],
    ['<tool_call><function={{ name }}>{{ call["arguments"] }}', 'qwen3_coder'],
    ['<tool_call>{{ name }}<arg_key>', 'glm45'],
    [CHATML, undefined],
  ])('goes by what the template spells', (template, name) => {
    expect(toolParserFor(template)?.name).toBe(name);
  });

  it('is left out where vLLM would not start with it', () => {
    const facts = (...texts: string[]) =>
      ({ added_tokens: texts.map((text, id) => ({ id, text })) }) as never;
    expect(whyNoToolCalls('[TOOL_CALLS]', facts())).toBe('its tokenizer has no [TOOL_CALLS]');
    expect(whyNoToolCalls('[TOOL_CALLS]', facts('[TOOL_CALLS]'))).toBeUndefined();
  });
});

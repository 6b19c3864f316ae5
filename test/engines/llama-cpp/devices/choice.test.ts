import { loadConfig } from '../../../../src/config';
import { chooseBuilds } from '../../../../src/engines/llama-cpp/builds';
import {
  chooseDevices,
  defaultBudget,
  parseDevices,
} from '../../../../src/engines/llama-cpp/devices';
import { estimateMemory } from '../../../../src/engines/llama-cpp/memory';
import { serverCommand } from '../../../../src/engines/llama-cpp/server-command';
import type { ModelFacts } from '../../../../src/quantizer/model';
import { LISTINGS } from './listings';

const MIB = 2 ** 20;
const wanted = (setting: string) => loadConfig({ PADDOCK_DEVICE: setting }).PADDOCK_DEVICE;

it.each([
  ['cpu', 'auto', [], 24_576],
  ['none', 'auto', [], 24_576],
  ['software', 'auto', [], 24_576],
  ['software', 'vulkan', ['Vulkan0'], 2048],
  ['mac', 'auto', ['MTL0'], 21_845],
  ['mac', 'Metal', ['MTL0'], 21_845],
  ['mac', 'CPU', [], 24_576],
  ['olderMac', 'auto', ['Metal'], 10_922],
  ['oneCardTwice', 'auto', ['CUDA0'], 23_347],
  ['twoCards', 'auto', ['CUDA0', 'CUDA1'], 23_347 + 11_264],
  ['twoCards', 'cuda1', ['CUDA1'], 11_264],
  ['twoCards', 'CUDA1, cuda', ['CUDA1', 'CUDA0'], 23_347 + 11_264],
  ['laptop', 'auto', ['Vulkan1'], 7168],
  ['laptop', 'Vulkan0', ['Vulkan0'], 23_800],
  ['sharing', 'auto', ['Vulkan0'], 24_576],
  ['oldCard', 'auto', [], 24_576],
])('with 32 GiB, the listing %s and %s serve on %j, in %i MiB', (name, setting, names, budget) => {
  const devices = chooseDevices(parseDevices(LISTINGS[name]), wanted(setting));
  expect(devices.map((device) => device.name)).toEqual(names);
  expect(Math.round(defaultBudget(devices, 32_768 * MIB) / MIB)).toBe(budget);
});

it('refuses a device that is not listed, and names those that are', () => {
  expect(() => chooseDevices(parseDevices(LISTINGS.mac), ['cuda'])).toThrow(
    /asks for cuda, but .* Apple M2 Pro \(MTL0, 22.9 GB shared\)/,
  );
});

it.each(['gpu', 'cpu,cuda', ',', 'cuda0 --model x'])('refuses PADDOCK_DEVICE=%s', (setting) => {
  expect(() => wanted(setting)).toThrow(/must be auto, cpu, cuda/);
});

const NVIDIA = { hasNvidiaDriver: true, hasRenderNode: true };
it.each([
  ['darwin', 'arm64', {}, 'auto', ['metal']],
  ['darwin', 'arm64', {}, 'cpu', ['metal']],
  ['darwin', 'x64', {}, 'auto', ['plain']],
  ['linux', 'x64', {}, 'auto', ['plain']],
  ['linux', 'x64', NVIDIA, 'auto', ['cuda', 'vulkan', 'plain']],
  ['linux', 'arm64', NVIDIA, 'auto', ['cuda', 'vulkan', 'plain']],
  ['linux', 'arm64', { hasRenderNode: true }, 'auto', ['vulkan', 'plain']],
  ['linux', 'x64', NVIDIA, 'cpu', ['plain']],
  ['linux', 'x64', NVIDIA, 'Vulkan1', ['vulkan']],
  ['linux', 'x64', {}, 'CUDA0,CUDA1', ['cuda']],
])('on %s %s with %j, %s installs %j', (platform, arch, signs, setting, builds) => {
  const machine = { platform, arch, hasNvidiaDriver: false, hasRenderNode: false, ...signs };
  expect(chooseBuilds(machine, wanted(setting))).toEqual(builds);
});

const [first, second] = [
  { name: 'CUDA0', bytes: 200 * MIB },
  { name: 'CUDA1', bytes: 100 * MIB },
];
it.each([
  [{ devices: [] }, '--device none'],
  [{ devices: [first] }, '--device CUDA0 --n-gpu-layers all --fit off'],
  [{ devices: [first], spills: true }, '--device CUDA0 --n-gpu-layers auto'],
  [
    { devices: [first, second] },
    '--device CUDA0,CUDA1 --n-gpu-layers all --tensor-split 200,100 --fit off',
  ],
])('offloads to %j with %s', (offload, expected) => {
  const at = { folder: '/m', host: '127.0.0.1', port: 1, key: 'k', offload };
  const { args } = serverCommand({ purpose: 'chat', slots: 1, context: 256 }, at);
  expect(args.slice(args.indexOf('--device')).join(' ')).toBe(expected);
});

describe('the estimate', () => {
  const facts = (more: object) =>
    ({
      artifact_bytes: 1e9,
      vocabulary_size: 128_256,
      embedding_size: 4096,
      ...more,
    }) as ModelFacts;

  it("gives Llama 3 8B's 8 KV heads 1 GiB for 8,192 tokens, and more buffers on a GPU", () => {
    const llama = facts({ cache_bytes_per_token: 32 * 8 * 128 * 2 * 2 });
    const [cpu, one, two] = [0, 1, 2].map((accelerators) =>
      estimateMemory(llama, { slots: 4, context: 2048, accelerators }),
    );
    expect(cpu.cache_bytes).toBe(1024 * MIB);
    expect(one.buffer_bytes).toBeGreaterThan(cpu.buffer_bytes);
    expect(two.buffer_bytes).toBeGreaterThan(one.buffer_bytes);
  });

  it('lets only the layers that see everything grow beyond a sliding window', () => {
    const sliding_window = { tokens: 512, cache_bytes_per_token: 22 * 1024 };
    const gemma = facts({ cache_bytes_per_token: 26 * 1024, sliding_window });
    const cache = (context) => estimateMemory(gemma, { slots: 1, context }).cache_bytes;
    expect(cache(8192) - cache(4096)).toBe(4 * 1024 * 4096);
  });
});

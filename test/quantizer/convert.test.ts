import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { type ModelSource, pinSource } from '../../src/platform/hub';
import { FolderStore } from '../../src/platform/store/folder';
import { putArtifact } from '../../src/platform/store/put';
import { MIB } from '../../src/platform/units';
import { convert, resumableConversion } from '../../src/quantizer/convert';
import { quantizeToFile } from '../../src/quantizer/file';
import { type ConversionPlan, planConversion } from '../../src/quantizer/plan';
import { PROVENANCE } from '../platform/store/contract';
import { eventually } from '../support/eventually';
import { type Hub, startHub } from '../support/hub-server';
import { scratchFolder } from '../support/scratch';
import { type Tensors, writeTinyLlama } from '../support/tiny-model';
import { convertedBytes } from './shared-converter';

jest.mock('../../src/quantizer/converter', () => jest.requireActual('./shared-converter'));

const PIECE_BYTES = 3000;
const BROKEN = new Error('the hub went away');
const access = { endpoint: 'http://127.0.0.1', cache: scratchFolder(), timeoutSeconds: 10 };

/** A Qwen 3 MoE whose experts are saved out of order, and across shards. */
function writeExperts(): string {
  let seed = 0;
  const tensor = (...shape: number[]): Tensors[string] => {
    const length = shape.reduce((a, b) => a * b);
    return { shape, values: Float32Array.from({ length }, () => Math.sin(++seed)) };
  };
  function edit(tensors: Tensors): void {
    for (const name of Object.keys(tensors)) if (name.includes('.mlp.')) delete tensors[name];
    for (const layer of ['model.layers.0', 'model.layers.1']) {
      for (const norm of 'qk') tensors[`${layer}.self_attn.${norm}_norm.weight`] = tensor(16);
      tensors[`${layer}.mlp.gate.weight`] = tensor(4, 64);
      for (const expert of [2, 0, 3, 1]) {
        for (const role of ['down', 'gate', 'up']) {
          tensors[`${layer}.mlp.experts.${expert}.${role}_proj.weight`] = tensor(64, 64);
        }
      }
    }
  }
  const config = {
    architectures: ['Qwen3MoeForCausalLM'],
    model_type: 'qwen3_moe',
    num_attention_heads: 4,
    num_key_value_heads: 2,
    head_dim: 16,
    num_experts: 4,
    num_experts_per_tok: 2,
    moe_intermediate_size: 64,
    norm_topk_prob: true,
  };
  return writeTinyLlama(scratchFolder(), { shards: 3, config, edit });
}

const folders = {
  'acme/dense': writeTinyLlama(scratchFolder(), { shards: 3 }),
  'acme/experts': writeExperts(),
};
const hubs: Record<string, Hub> = {};
beforeAll(async () => {
  hubs.with = await startHub(folders);
  hubs.without = await startHub(folders, { mirror: true });
});
afterAll(() => Promise.all(Object.values(hubs).map((hub) => hub.close())));

interface Faults {
  chunkBytes?: number;
  /** Counted over all that one attempt reads. */
  breakAt?: number;
  flipAt?: number;
}

async function setUp(repo: string, ranges = 'with') {
  const source = await pinSource(repo, undefined, { ...access, endpoint: hubs[ranges].url });
  const plan = await planConversion(source, 'q8_0', PIECE_BYTES);
  // Written by position from the folder, which shares nothing with the ordered stream.
  const file = path.join(scratchFolder(), 'model.gguf');
  // A model is named after its repository or its folder, and the name is in the file.
  const local = { ...(await pinSource(folders[repo], undefined, access)), pinned: source.pinned };
  await quantizeToFile(local, 'q8_0', file);
  const store = new FolderStore(scratchFolder());

  async function attempt(faults: Faults = {}) {
    const { chunkBytes = 50_000, breakAt = Infinity, flipAt = -1 } = faults;
    let received = 0;
    const read: ModelSource['read'] = async function* (file, range) {
      for await (const whole of source.read(file, range)) {
        for (let at = 0; at < whole.length; at += chunkBytes) {
          const chunk = Buffer.from(whole.subarray(at, at + chunkBytes));
          if (flipAt >= received && flipAt < received + chunk.length) chunk[flipAt - received] ^= 1;
          if ((received += chunk.length) > breakAt) throw BROKEN;
          yield chunk;
        }
      }
    };
    const lines: string[] = [];
    const before = convertedBytes();
    const conversion = resumableConversion({ ...source, read }, plan, (line) => lines.push(line));
    const error = await store.put('a', [{ name: 'model.gguf', ...conversion }], PROVENANCE).then(
      () => undefined,
      (error: Error) => error,
    );
    return { error, received, converted: convertedBytes() - before, lines };
  }
  const isRight = (): boolean =>
    fs.readFileSync(path.join(store.locate('a'), 'model.gguf')).equals(fs.readFileSync(file));
  return { plan, store, attempt, isRight, sizes: plan.shards.map(({ file }) => file.size) };
}

function hasEarlyPieces({ shards }: ConversionPlan): boolean {
  const starts = shards.flatMap(({ pieces }) => pieces.map((piece) => piece.outputStart));
  return starts.some((start, index) => start < starts[index - 1]);
}

describe.each(Object.keys(folders))('%s', (repo) => {
  test.each(['with', 'without'])(
    'is the same whatever the chunks and breaks, on a hub %s ranges',
    async (ranges) => {
      const { plan, store, attempt, isRight } = await setUp(repo, ranges);
      expect(hasEarlyPieces(plan)).toBe(repo === 'acme/experts');
      const faults = fc.record({
        chunkBytes: fc.integer({ min: 97, max: 20_000 }),
        breakAt: fc.noBias(fc.nat(Math.floor(plan.facts.source_bytes / 2))),
      });
      const attempts = fc.array(faults, { minLength: 2, maxLength: 3 });
      const property = fc.asyncProperty(attempts, async (attempts) => {
        await store.remove('a');
        for (const faults of [...attempts, {}]) {
          const { error } = await attempt(faults);
          if (!error) break;
          expect(error).toBe(BROKEN);
        }
        expect(isRight()).toBe(true);
      });
      await fc.assert(property, { seed: 1, numRuns: 3, endOnFailure: true });
    },
    30_000,
  );

  test('keeps nothing from a shard that was damaged before a break', async () => {
    const { attempt, isRight, sizes } = await setUp(repo);
    const breakAt = sizes[0] + sizes[1] + sizes[2] - 100;
    const flipAt = sizes[0] + sizes[1] + 3000;
    expect((await attempt({ chunkBytes: 500, flipAt, breakAt })).error).toBe(BROKEN);
    expect((await attempt()).error?.message).toMatch(/3-of-3.* arrived damaged/);
    const { error, received } = await attempt();
    expect(error).toBeUndefined();
    expect(received).toBeGreaterThanOrEqual(sizes[2]);
    expect(received).toBeLessThan(sizes[0] + sizes[1] + sizes[2]);
    expect(isRight()).toBe(true);
  });
});

test.each(['with', 'without'])('a retry keeps what is done, %s ranges', async (ranges) => {
  const { attempt, sizes } = await setUp('acme/dense', ranges);
  const half = Math.floor(sizes[1] / 2);
  await attempt({ chunkBytes: 500, breakAt: sizes[0] + half });
  hubs[ranges].requests.length = 0;
  const { received, converted, lines } = await attempt();
  expect(lines[0]).toMatch(/^Kept \d+% \(.* of .*\) from an earlier attempt$/);
  expect(received).toBe(sizes[1] + sizes[2]);
  expect(converted).toBeLessThan(half + 2 * PIECE_BYTES + sizes[2]);
  expect(hubs[ranges].requests.map(({ url }) => path.basename(url))).toEqual([
    'model-2-of-3.safetensors',
    'model-3-of-3.safetensors',
  ]);
});

test('a stalled store stops the download', async () => {
  const pieces = Array.from({ length: 500 }, (_, index) => ({
    ...{ tensor: 't', dtype: 'F32', type: 'f32', rowLength: 1024 },
    ...{ start: index * MIB, end: (index + 1) * MIB },
    ...{ outputStart: 32 + index * MIB, outputBytes: MIB },
  }));
  const bytes = 32 + 500 * MIB;
  const shards = [{ file: { name: 'f', size: 500 * MIB, version: '' }, pieces }];
  const plan = { opening: new Uint8Array(32), shards, facts: { artifact_bytes: bytes } };
  let mibsRead = 0;
  async function* read(): AsyncIterable<Uint8Array> {
    for (; mibsRead < 500; mibsRead++) yield new Uint8Array(MIB);
  }
  let fail: (error: Error) => void;
  const stalled = new Promise<never>((_, reject) => (fail = reject));
  const write = jest.fn(() => stalled);
  const writer = { begin: async () => ({ write }), read: async () => undefined };
  const resume = () => convert({ read } as never, plan as never);
  const file = { name: 'f', bytes, recipe: '', resume };
  const putting = putArtifact(writer as never, async () => undefined, [file], PROVENANCE);
  await eventually(() => write.mock.calls.length >= 4);
  await sleep(300);
  // Four parts of 8 MiB, and the pieces on their way through the converter's two threads.
  expect(mibsRead).toBeLessThanOrEqual(32 + 12);
  fail(BROKEN);
  await expect(putting).rejects.toBe(BROKEN);
});

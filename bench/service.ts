import { DEFAULT_GENERATION_PARAMS } from '../src/chat/generation';
import type { Inference } from '../src/engines/inference';
import { BUILDS, type Change, EXAMPLE, inParallel, quantized, startServer } from './llama-server';
import { type Benchmark, median, milliseconds, type Row } from './measure';

const REPO = process.env.BENCH_SERVICE_MODEL ?? EXAMPLE;
const ROUNDS = Number(process.env.BENCH_SERVICE_ROUNDS ?? 3);
const SLOTS = 4;
const [TOKENS_IN, TOKENS_OUT] = [128, 32];

const cache = (type: string) => ({ args: ['--cache-type-k', type, '--cache-type-v', type] });
const CHANGES: Record<string, Change> = {
  "Paddock's settings": {},
  'One thread': { args: ['--threads', '1'] },
  'Threads that never spin': { env: { GOMP_SPINCOUNT: undefined } },
  'Threads that spin ten times as long': { env: { GOMP_SPINCOUNT: '3000', KMP_BLOCKTIME: '1' } },
  'No flash attention': { args: ['--flash-attn', 'off'] },
  'Batches of 128': { args: ['--ubatch-size', '128'] },
  'Q8_0 cache': cache('q8_0'),
  'F32 cache': cache('f32'),
};

/** Each of Paddock's settings for llama-server, beside its alternatives, on each kind of build. */
export const run: Benchmark = async () => {
  const folder = await quantized(REPO);
  const rows: Row[] = [];
  for (const [build, find] of Object.entries(BUILDS)) {
    const program = await find();
    const changes = Object.entries(CHANGES);
    const rounds: number[][][] = changes.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, [, change]] of changes.entries())
        rounds[index].push(await measure(program, folder, change));
    }
    for (const [index, [name]] of changes.entries()) {
      const [one, full, shared] = [0, 1, 2].map((at) =>
        (median(rounds[index].map((times) => times[at])) / 1000).toFixed(2),
      );
      rows.push({
        measure: `${build}: ${name}`,
        result: `one reply ${one} s, four ${full} s, two services with one each ${shared} s`,
      });
    }
  }
  return rows;
};

async function measure(program: string, folder: string, change: Change): Promise<number[]> {
  const servers = await Promise.all(
    [1, 2].map(() => startServer(program, folder, undefined, change)),
  );
  try {
    const [first, second] = servers.map(({ inference }) => inference);
    const times: number[] = [];
    for (const asked of [[first], Array(SLOTS).fill(first), [first, second]])
      times.push(await milliseconds(() => inParallel(SLOTS, asked, reply)));
    return times;
  } finally {
    await Promise.all(servers.map(({ stop }) => stop()));
  }
}

const reply = (inference: Inference, number: number) =>
  inference.complete({
    prompt: Array.from({ length: TOKENS_IN }, (_, at) => 1000 + number + at * 31),
    sampling: DEFAULT_GENERATION_PARAMS,
    maxTokens: TOKENS_OUT,
    stop: [],
    measuring: true,
  });

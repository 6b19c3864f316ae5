import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { pinFolder } from '../src/platform/hub/pin';
import { COMMAND_PATH } from '../src/platform/paths';
import { formatBytes, formatSeconds } from '../src/platform/units';
import { scratchFolder } from '../test/support/scratch';
import { writeLargeLlama } from './large-model';
import { type Benchmark, type Row, median, milliseconds } from './measure';
import { MAX_MEMORY_BYTES, REPORT_PEAK } from './quantize';

const ROUNDS = 3;
const WEIGHTS = 'model.safetensors';

const execute = promisify(execFile);

interface Cost {
  ms: number;
  peak: number;
}

/** FP8 beside the compressed-tensors package, which `python3` must have, and the job at two sizes. */
export const run: Benchmark = async () => [
  ...(await againstPackage()),
  ...(await measureJobs(0.8)),
  ...(await measureJobs(8)),
];

const describe = ({ ms, peak }: Cost): string =>
  `${formatSeconds(ms / 1000)}, and ${formatBytes(peak)} at its peak`;

async function repeat<T extends Cost>(out: string, round: () => Promise<T>): Promise<T> {
  const costs: T[] = [];
  while (costs.length < ROUNDS) {
    fs.rmSync(out, { recursive: true, force: true });
    await execute('sync');
    costs.push(await round());
  }
  const peak = Math.max(...costs.map(({ peak }) => peak));
  return { ...costs[0], ms: median(costs.map(({ ms }) => ms)), peak };
}

function measurePaddock(out: string, args: string[], env = {}): Promise<Cost> {
  const hook = `data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`;
  const command = ['--import', hook, COMMAND_PATH, ...args];
  return repeat(out, async () => {
    let stderr = '';
    const ms = await milliseconds(
      async () => ({ stderr } = await execute(process.execPath, command, { env })),
    );
    return { ms, peak: 1024 * Number(/^peak (\d+)$/m.exec(stderr)?.[1]) };
  });
}

async function againstPackage(): Promise<Row[]> {
  const folder = scratchFolder();
  const [out, theirs] = [path.join(folder, 'out'), path.join(folder, WEIGHTS)];
  const model = writeLargeLlama(path.join(folder, 'model'), 2);
  const size = formatBytes(fs.statSync(path.join(model, WEIGHTS)).size);
  const ours = await measurePaddock(out, ['quantize', model, '--type', 'fp8', '--out', out]);
  const script = path.join(__dirname, 'fp8-compressed-tensors.py');
  const args = [script, path.join(model, WEIGHTS), theirs, path.join(out, WEIGHTS)];
  const peer = await repeat<Cost & { equal: number; tensors: number }>(theirs, async () =>
    JSON.parse((await execute('python3', args)).stdout),
  );
  fs.rmSync(folder, { recursive: true });
  return [
    { measure: `paddock quantize, ${size} to FP8`, result: describe(ours) },
    {
      measure: 'compressed-tensors, not counting its start',
      result: `${describe(peer)}: Paddock is ${(peer.ms / ours.ms).toFixed(1)} times as fast`,
      target: 'faster',
      met: ours.ms < peer.ms,
    },
    {
      measure: 'Tensors with the same bytes',
      result: `${peer.equal} of ${peer.tensors}`,
      target: 'all',
      met: peer.equal === peer.tensors,
    },
  ];
}

async function measureJobs(gigabytes: number): Promise<Row[]> {
  const folder = scratchFolder();
  const home = path.join(folder, 'home');
  const source = await pinFolder(writeLargeLlama(path.join(folder, 'model'), gigabytes));
  const rows: Row[] = [];
  for (const quantization of ['none', 'fp8']) {
    const order = JSON.stringify({ artifact: 'a', engine: 'vllm', source, quantization });
    const cost = await measurePaddock(home, ['job'], { PADDOCK_HOME: home, PADDOCK_JOB: order });
    rows.push({
      measure: `The job for vLLM, ${gigabytes} GB from a folder at ${quantization}`,
      result: describe(cost),
      target: formatBytes(MAX_MEMORY_BYTES),
      met: cost.peak <= MAX_MEMORY_BYTES,
    });
  }
  fs.rmSync(folder, { recursive: true });
  return rows;
}

import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { loadConfig } from '../src/config';
import { ensureQuantizer } from '../src/engines/llama-cpp/program';
import { COMMAND_PATH } from '../src/platform/paths';
import { formatBytes } from '../src/platform/units';
import { scratchFolder } from '../test/support/scratch';
import { writeLargeLlama } from './large-model';
import { type Benchmark, type Row, median, milliseconds } from './measure';
import { OLLAMA, timeOllama } from './ollama';

const ROUNDS = 3;
export const MAX_MEMORY_BYTES = 400e6;
/** Makes the command say its own peak of resident memory, threads included, in KiB. */
export const REPORT_PEAK = `process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS));`;

const execute = promisify(execFile);
const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
const weightsOf = (model: string): string => path.join(model, 'model.safetensors');

/** `paddock quantize` from a folder to a file, beside its peers and at two more sizes. */
export const run: Benchmark = async () => [...(await againstPeers()), ...(await bySize())];

function quantizeArgs(model: string, out: string, type = 'q8_0'): string[] {
  return [COMMAND_PATH, 'quantize', model, '--out', out, '--type', type];
}

/** Every input is in the page cache, and nobody pays for writing back another's output. */
async function timeCommand(out: string, program: string, args: string[]) {
  await execute('sync');
  let stderr = '';
  const ms = await milliseconds(async () => ({ stderr } = await execute(program, args)));
  fs.rmSync(out);
  return { ms, stderr };
}

async function againstPeers(): Promise<Row[]> {
  const folder = scratchFolder();
  const [out, f16] = [path.join(folder, 'out.gguf'), path.join(folder, 'f16.gguf')];
  const model = writeLargeLlama(path.join(folder, 'model'), 2);
  const quantizer = await ensureQuantizer(loadConfig());
  await execute(process.execPath, quantizeArgs(model, f16, 'f16'));

  const commands: [string, string[]][] = [
    [process.execPath, quantizeArgs(model, out)],
    ['cp', [weightsOf(model), out]],
    [quantizer, [f16, out, 'q8_0']],
  ];
  const times = commands.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, command] of commands.entries()) {
      times[at].push((await timeCommand(out, ...command)).ms);
    }
  }
  const [ours, copy, llama] = times.map(median);
  const size = formatBytes(fs.statSync(weightsOf(model)).size);
  const ollama = await timeOllama(model);
  fs.rmSync(folder, { recursive: true });
  return [
    { measure: `paddock quantize, ${size} to Q8_0`, result: times[0].map(seconds).join(', ') },
    {
      measure: `Against ollama create ${OLLAMA.version}`,
      result: `${seconds(ollama)}: ${(ollama / ours).toFixed(1)} times as fast`,
      target: 'at least 15',
      met: ollama >= 15 * ours,
    },
    {
      measure: 'Against llama-quantize, from F16',
      result: `${seconds(llama)}: ${(llama / ours).toFixed(1)} times as fast`,
      target: 'faster',
      met: llama > ours,
    },
    {
      measure: 'Against cp',
      result: `${seconds(copy)}: ${(ours / copy).toFixed(2)} times as long`,
      target: 'at most 3',
      met: ours <= 3 * copy,
    },
  ];
}

async function bySize(): Promise<Row[]> {
  const [small, large] = [await measureSize(0.8), await measureSize(8)];
  const growth = large.msPerGigabyte / small.msPerGigabyte;
  return [
    ...[small, large].map(({ bytes, ms, peak }) => ({
      measure: `Peak memory at ${formatBytes(bytes)}`,
      result: `${formatBytes(peak)}, in ${seconds(ms)}`,
      target: formatBytes(MAX_MEMORY_BYTES),
      met: peak <= MAX_MEMORY_BYTES,
    })),
    {
      measure: 'Time for each GB, small and large',
      result: `${seconds(small.msPerGigabyte)} and ${seconds(large.msPerGigabyte)}`,
      target: 'linear (within 25%)',
      met: growth <= 1.25,
    },
  ];
}

async function measureSize(gigabytes: number) {
  const folder = scratchFolder();
  const [out, hook] = [path.join(folder, 'out.gguf'), path.join(folder, 'peak.cjs')];
  const model = writeLargeLlama(path.join(folder, 'model'), gigabytes);
  const bytes = fs.statSync(weightsOf(model)).size;
  fs.writeFileSync(hook, REPORT_PEAK);
  const times: number[] = [];
  let peak = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const args = ['--require', hook, ...quantizeArgs(model, out)];
    const { ms, stderr } = await timeCommand(out, process.execPath, args);
    times.push(ms);
    peak = Math.max(peak, 1024 * Number(/^peak (\d+)$/m.exec(stderr)?.[1]));
  }
  fs.rmSync(folder, { recursive: true });
  const ms = median(times);
  return { bytes, ms, peak, msPerGigabyte: ms / (bytes / 1e9) };
}

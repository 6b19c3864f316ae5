import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { COMMAND_PATH } from '../src/platform/paths';
import { formatBytes } from '../src/platform/units';
import { GGUF_QUANTIZATIONS } from '../src/quantizer/model';
import { llamaQuantizePath } from '../test/support/llama-quantize';
import { scratchFolder } from '../test/support/scratch';
import { writeLargeLlama } from './large-model';
import { type Benchmark, type Row, median, milliseconds } from './measure';
import { OLLAMA, timeOllama } from './ollama';

const ROUNDS = 3;
export const MAX_MEMORY_BYTES = 400e6;
/** Makes the command say its own peak of resident memory, threads included, in KiB. */
export const REPORT_PEAK = `process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS));`;

export type Command = [program: string, args: string[]];

const execute = promisify(execFile);
export const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
export const weightsOf = (model: string): string => path.join(model, 'model.safetensors');

/** `paddock quantize` from a folder to a file, beside its peers and at two more sizes. */
export const run: Benchmark = async () => [...(await againstPeers()), ...(await bySize())];

export function quantizeArgs(model: string, out: string, type = 'q8_0'): string[] {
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

/** The commands take turns, so that a slow spell of the machine falls on all of them. */
export async function medianTimes(out: string, commands: Command[]): Promise<number[]> {
  const times = commands.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, command] of commands.entries()) {
      times[at].push((await timeCommand(out, ...command)).ms);
    }
  }
  return times.map(median);
}

/** What llama-quantize starts from. */
export async function writeF16(model: string): Promise<string> {
  const file = `${model}-f16.gguf`;
  await execute(process.execPath, quantizeArgs(model, file, 'f16'));
  return file;
}

async function againstPeers(): Promise<Row[]> {
  const folder = scratchFolder();
  const out = path.join(folder, 'out.gguf');
  const model = writeLargeLlama(path.join(folder, 'model'), 2);
  const [ours, copy, llama] = await medianTimes(out, [
    [process.execPath, quantizeArgs(model, out)],
    ['cp', [weightsOf(model), out]],
    [await llamaQuantizePath(), [await writeF16(model), out, 'q8_0']],
  ]);
  const size = formatBytes(fs.statSync(weightsOf(model)).size);
  const ollama = await timeOllama(model);
  fs.rmSync(folder, { recursive: true });
  return [
    { measure: `paddock quantize, ${size} to Q8_0`, result: seconds(ours) },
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
    ...small.rows,
    ...large.rows,
    {
      measure: 'Q8_0 time for each GB, small and large',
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
  const rows: Row[] = [];
  for (const type of GGUF_QUANTIZATIONS) {
    const args = ['--require', hook, ...quantizeArgs(model, out, type)];
    const { ms, stderr } = await timeCommand(out, process.execPath, args);
    const peak = 1024 * Number(/^peak (\d+)$/m.exec(stderr)?.[1]);
    rows.push({
      measure: `Peak memory, ${formatBytes(bytes)} to ${type}`,
      result: `${formatBytes(peak)}, in ${seconds(ms)}`,
      target: formatBytes(MAX_MEMORY_BYTES),
      met: peak <= MAX_MEMORY_BYTES,
    });
  }
  const [ms] = await medianTimes(out, [[process.execPath, quantizeArgs(model, out)]]);
  fs.rmSync(folder, { recursive: true });
  return { rows, msPerGigabyte: ms / (bytes / 1e9) };
}

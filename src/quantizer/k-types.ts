import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { spaceAt } from '../platform/disk';
import type { ModelFiles } from '../platform/hub/source';
import { lastLinesOf } from '../platform/processes/last-lines';
import { quantizeToFile } from './file';
import type { ModelFacts, Quantization, StreamedQuantization } from './model';
import { planConversion } from './plan';
import { progressLines } from './progress';
import { type GgufTensor, parseHeader } from './ready/header';

export type KType = Exclude<Quantization, StreamedQuantization>;

export interface Tools {
  /** The path of llama-quantize, which is looked for only when it is needed. */
  findQuantizer(): Promise<string>;
  say: (line: string) => void;
  signal?: AbortSignal;
}

/** Bits a weight: in rows that fill blocks of 256, and in the wider type that other rows get. */
const BITS: Partial<Record<KType, [number, number]>> = {
  q4_k_m: [4.5, 5.5],
  q5_k_m: [5.5, 6],
  q6_k: [6.5625, 8.5],
};
/** llama-quantize holds a tensor as it is read, in float32, and in an output buffer as large. */
const WORKING_BYTES_PER_VALUE = 10;
const KEPT_OUTPUT = 2000;
const FULL_BELOW_BYTES = 1_000_000;

/** The model's facts, with an estimate of the size that llama-quantize will give it. */
export async function planKType(source: ModelFiles, type: KType): Promise<ModelFacts> {
  const { facts, opening } = await planConversion(source, 'f16');
  const { tensors, dataStart, metadata } = parseHeader(Buffer.from(opening), source.label);
  const layers = Number(metadata.get(`${facts.family}.block_count`)?.value);
  const head = tensors.some(({ name }) => name === 'output.weight') ? 'output' : 'token_embd';
  const bits = (tensor: GgufTensor): number => {
    if (tensor.type === 0 || tensor.dimensions < 2) return 32;
    if (tensor.rowLength % 32 !== 0) return 16;
    const fillsBlocks = tensor.rowLength % 256 === 0;
    const widened = tensor.name === `${head}.weight` || isSensitive(tensor.name, layers);
    return BITS[widened ? 'q6_k' : type]![fillsBlocks ? 0 : 1];
  };
  const artifact_bytes = Math.ceil(
    tensors.reduce((sum, tensor) => sum + (tensor.values * bits(tensor)) / 8, dataStart),
  );
  const largest = tensors.reduce((most, { values }) => Math.max(most, values), 0);
  return {
    ...facts,
    artifact_bytes,
    job_needs: {
      scratch_bytes: facts.artifact_bytes + artifact_bytes,
      memory_bytes: largest * WORKING_BYTES_PER_VALUE,
    },
  };
}

/** Hands `use` the finished file, in a scratch folder under `parent` that is then removed. */
export async function withKType<T>(
  source: ModelFiles,
  type: KType,
  parent: string,
  tools: Tools,
  use: (file: string, facts: ModelFacts) => Promise<T>,
): Promise<T> {
  const program = await tools.findQuantizer();
  const scratch = await fs.mkdtemp(path.join(parent, 'paddock-scratch-'));
  try {
    const [wide, narrow] = [path.join(scratch, 'f16.gguf'), path.join(scratch, `${type}.gguf`)];
    const facts = await quantizeToFile(source, 'f16', wide, progressLines(tools.say));
    tools.say(`Quantizing to ${type} with llama-quantize`);
    const args = [wide, narrow, type, String(os.availableParallelism())];
    await run(program, args, tools.signal).catch((error: Error) => blameFullDisk(scratch, error));
    await fs.rm(wide);
    return await use(narrow, { ...facts, artifact_bytes: (await fs.stat(narrow)).size });
  } finally {
    await fs.rm(scratch, { recursive: true, force: true });
  }
}

/** llama-quantize does not say why it could not write. */
async function blameFullDisk(folder: string, error: Error): Promise<never> {
  const { free } = await spaceAt(folder);
  throw free < FULL_BELOW_BYTES ? Object.assign(error, { code: 'ENOSPC' }) : error;
}

/** The "M" types keep these at Q6_K in the first and last eighth of the layers, and every third. */
function isSensitive(name: string, layers: number): boolean {
  const layer = Number(/^blk\.(\d+)\.(attn_v|attn_qkv|ffn_down)/.exec(name)?.[1]);
  const eighth = Math.floor(layers / 8);
  return layer < eighth || layer >= Math.floor((7 * layers) / 8) || (layer - eighth) % 3 === 2;
}

/** If Paddock is killed, the program ends too: at its next line, which goes to a broken pipe. */
async function run(program: string, args: string[], signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const { PATH, LD_LIBRARY_PATH } = process.env;
  const child = spawn(program, args, {
    env: { PATH, LD_LIBRARY_PATH },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let output = '';
  child.stderr.on(
    'data',
    (data: Buffer) => (output = (output + data.toString()).slice(-KEPT_OUTPUT)),
  );
  const stop = (): boolean => child.kill('SIGKILL');
  signal?.addEventListener('abort', stop);
  try {
    const [code, killedBy] = (await once(child, 'close')) as [number | null, string | null];
    signal?.throwIfAborted();
    if (code === 0) return;
    const ending = killedBy ? `was killed by ${killedBy}` : `exited with ${code}`;
    throw new Error(
      `llama-quantize ${ending}. Check the free disk and memory. Its last lines: ${lastLinesOf(output)}`,
    );
  } finally {
    signal?.removeEventListener('abort', stop);
  }
}

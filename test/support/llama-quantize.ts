import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { programPath } from './programs';

/** The reference for Paddock's kernels, which comes with llama-server. */
export async function llamaQuantizePath(): Promise<string> {
  return path.join(path.dirname(await programPath('llama-server')), 'llama-quantize');
}

export async function llamaQuantize(...args: string[]): Promise<void> {
  await promisify(execFile)(await llamaQuantizePath(), args);
}

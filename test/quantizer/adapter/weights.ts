import fs from 'node:fs';
import path from 'node:path';
import { loadConfig } from '../../../src/config';
import { hubAccess } from '../../../src/platform/hub';
import { parseRepo } from '../../../src/platform/hub/reference';
import { pinModel } from '../../../src/quantizer';
import { writeFolder } from '../../../src/quantizer/vllm/folder';
import { scratchFolder } from '../../support/scratch';

export const FIXTURES = path.join(__dirname, 'fixtures');

export function pin(name: string, endpoint = 'http://127.0.0.1:9', base?: string) {
  const access = { ...hubAccess(loadConfig({})), endpoint, cache: scratchFolder() };
  return pinModel({ ...parseRepo(name), base }, 'f16', access);
}

export async function asFolder(source, type = 'f16'): Promise<string> {
  const folder = path.join(scratchFolder(), 'model');
  await writeFolder(source, type as never, folder, () => {});
  return folder;
}

const HALVES = Float32Array.from({ length: 65536 }, (_, bits) => {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const size = exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
  return bits >> 15 ? -size : size;
});

export function decode(dtype: string, bytes: Buffer): Float32Array {
  const { buffer } = new Uint8Array(bytes);
  if (dtype === 'F32') return new Float32Array(buffer);
  const bits = new Uint16Array(buffer);
  if (dtype === 'F16') return new Float32Array(bits.length).map((_, at) => HALVES[bits[at]]);
  return new Float32Array(new Uint32Array(bits).map((value) => value << 16).buffer);
}

export function readTensors(folder: string) {
  const tensors: Record<string, { dtype: string; shape: number[]; bytes: Buffer }> = {};
  for (const name of fs.readdirSync(folder).filter((one) => one.endsWith('.safetensors'))) {
    const file = fs.readFileSync(path.join(folder, name));
    const start = 8 + Number(file.readBigUInt64LE());
    const header = JSON.parse(file.toString('utf8', 8, start));
    delete header.__metadata__;
    for (const [key, { dtype, shape, data_offsets }] of Object.entries<never>(header)) {
      const bytes = file.subarray(start + data_offsets[0], start + data_offsets[1]);
      tensors[key] = { dtype, shape, bytes };
    }
  }
  return tensors;
}

/**
 * How far the values are from the marks that generate.py recorded, in steps of F16 at the size of
 * the largest value. A sum that rounds the other way counts as at most one.
 */
export function distance(values: Float32Array, marks: number[]): number {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const errors = [0.7, 2.3].map((step, index) =>
    Math.abs(
      values.reduce((sum, value, at) => sum + value * Math.sin(at * step + 1), -marks[index]),
    ),
  );
  return Math.max(...errors) / (largest / 1024);
}

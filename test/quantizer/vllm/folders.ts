import fs from 'node:fs';
import path from 'node:path';
import { vllmModels } from '../../../src/engines/vllm/model';
import type { Quantization } from '../../../src/quantizer/model';
import { writeFolder } from '../../../src/quantizer/vllm/folder';
import { scratchFolder } from '../../support/scratch';
import { encodeSafetensorsHeader } from '../../support/tiny-model';

export const FIXTURES = path.join(__dirname, 'fixtures');
export const access = { endpoint: 'http://127.0.0.1', cache: scratchFolder(), timeoutSeconds: 10 };

export const readJson = (...parts: string[]) =>
  JSON.parse(fs.readFileSync(path.join(...parts), 'utf8'));

export const pin = (repo: string) => vllmModels.pin({ repo }, 'none', access);

export async function inspect(repo: string, type: Quantization = 'none') {
  return vllmModels.inspect(await pin(repo), type);
}

/** The folder that `paddock quantize` would write, and what it would say. */
export async function convert(repo: string, type: Quantization) {
  const [folder, lines] = [scratchFolder(), [] as string[]];
  const facts = await writeFolder(await pin(repo), type, folder, (line) => lines.push(line));
  return { folder, facts, lines };
}

export interface Stored {
  dtype: string;
  shape: number[];
  bytes: Buffer;
}

export function readTensors(...parts: string[]): Record<string, Stored> {
  const file = fs.readFileSync(path.join(...parts));
  const start = 8 + file.readUInt32LE();
  const header = JSON.parse(file.toString('utf8', 8, start));
  delete header.__metadata__;
  return Object.fromEntries(
    Object.keys(header).map((name) => {
      const { dtype, shape, data_offsets } = header[name];
      return [name, { dtype, shape, bytes: file.subarray(start).subarray(...data_offsets) }];
    }),
  );
}

/** Changes a safetensors file, as `checkpoint` takes such a change. */
export const withTensors = (more: Record<string, Stored>) => (file: Buffer) => {
  const start = 8 + file.readUInt32LE();
  const header = JSON.parse(file.toString('utf8', 8, start));
  let end = file.length - start;
  for (const [name, { dtype, shape, bytes }] of Object.entries(more)) {
    header[name] = { dtype, shape, data_offsets: [end, (end += bytes.length)] };
  }
  const added = Object.values(more).map(({ bytes }) => bytes);
  return Buffer.concat([encodeSafetensorsHeader(header), file.subarray(start), ...added]);
};

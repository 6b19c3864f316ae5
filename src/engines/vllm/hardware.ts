import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Config } from '../../config';
import { formatBytes, MIB } from '../../platform/units';
import type { Hardware } from '../hardware';

export interface Gpu {
  index: number;
  name: string;
  bytes: number;
}

/** vLLM's own default. */
const GPU_SHARE = 0.9;
const LISTING_SECONDS = 30;

let listing: Promise<Gpu[]> | undefined;

export async function findHardware(config: Config): Promise<Hardware & { gpus: Gpu[] }> {
  const gpus = chooseGpus(await (listing ??= listGpus()), config.PADDOCK_DEVICE);
  if (gpus.length === 0) return { description: 'CPU', accelerators: 0, gpus };
  return {
    description: gpus
      .map((one) => `CUDA${one.index} (${one.name}, ${formatBytes(one.bytes)})`)
      .join(', '),
    accelerators: gpus.length,
    isDiscrete: true,
    // vLLM spreads a model evenly, so the smallest GPU is the limit.
    budgetBytes: gpus.length * Math.min(...gpus.map(({ bytes }) => bytes)) * GPU_SHARE,
    gpus,
  };
}

export function chooseGpus(gpus: Gpu[], wanted: string[]): Gpu[] {
  return gpus.filter(({ index }) =>
    wanted.some((name) => ['auto', 'cuda', `cuda${index}`].includes(name)),
  );
}

export function parseGpus(csv: string): Gpu[] {
  return [...csv.matchAll(/^(\d+), (.+), (\d+)\s*$/gm)].map(([, index, name, mib]) => ({
    index: Number(index),
    name: name!,
    bytes: Number(mib) * MIB,
  }));
}

function listGpus(): Promise<Gpu[]> {
  const query = ['--query-gpu=index,name,memory.total', '--format=csv,noheader,nounits'];
  return promisify(execFile)('nvidia-smi', query, { timeout: LISTING_SECONDS * 1000 }).then(
    ({ stdout }) => parseGpus(stdout),
    () => [],
  );
}

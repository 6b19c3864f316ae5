import type { V1ResourceRequirements } from '@kubernetes/client-node';
import type { Config } from '../../../../config';
import { MAX_ADAPTER_BYTES } from '../../../hub/views';
import { isMapping } from '../../../input/problems';
import { GIB, MIB } from '../../../units';
import type { Job } from '../../runtime';
import type { ServiceSpec } from '../../server';

const MAX_DEFAULT_CPUS = 8;
const CPUS_BESIDE_A_GPU = 2;
const FETCH_BYTES = 512 * MIB;
const LOG_AND_SCRATCH_BYTES = GIB;

export interface Size {
  cpus: number;
  gpus: number;
  memoryBytes: number;
  diskBytes: number;
}

export function sizeService(spec: ServiceSpec, config: Config): Size {
  const memoryBytes = spec.memory_bytes * config.PADDOCK_MEMORY_HEADROOM;
  const diskBytes = spec.artifact_bytes + LOG_AND_SCRATCH_BYTES;
  if (spec.purpose === 'embedding') return { cpus: 1, gpus: 0, memoryBytes, diskBytes };

  const { PADDOCK_GPUS: least, PADDOCK_GPU_MEMORY_GB: each } = config;
  const gpus = Math.max(least, each ? Math.ceil(spec.memory_bytes / (each * 1e9)) : 0);
  // On a CPU, the time for a token grows with the bytes of weights that it must pass through.
  const forWeights = Math.min(MAX_DEFAULT_CPUS, 1 + Math.ceil(spec.artifact_bytes / 1e9));
  const cpus = config.PADDOCK_SERVICE_CPUS ?? (gpus > 0 ? CPUS_BESIDE_A_GPU : forWeights);
  if (gpus === 0) return { cpus, gpus, memoryBytes, diskBytes };
  const hostBytes = hostBytesBeside(gpus, spec) * config.PADDOCK_MEMORY_HEADROOM;
  return { cpus, gpus, memoryBytes: hostBytes, diskBytes };
}

/** Weights only pass through the host, as pages of a file that the kernel can drop. */
function hostBytesBeside(gpus: number, spec: ServiceSpec): number {
  // Python and PyTorch load once for the server, and once more for each GPU.
  if (spec.engine === 'vllm') return (4 + 5 * gpus) * GIB;
  // Saved copies of sliding windows stay on the host. They are at most two thirds of the cache.
  const cacheBytes = spec.cache_bytes ?? Math.max(0, spec.memory_bytes - spec.artifact_bytes);
  return (2 + gpus) * GIB + (cacheBytes * 2) / 3;
}

export function sizeFetch({ artifact_bytes }: ServiceSpec): Size {
  const diskBytes = artifact_bytes + LOG_AND_SCRATCH_BYTES;
  return { cpus: 1, gpus: 0, memoryBytes: FETCH_BYTES, diskBytes };
}

/** A job streams, so it takes the same for every model. Only an adapter is kept on its disk. */
export function sizeJob(config: Config, order: Job['order']): Size {
  const isAdapter = isMapping(order.source) && order.source.base !== undefined;
  const diskBytes = LOG_AND_SCRATCH_BYTES + (isAdapter ? MAX_ADAPTER_BYTES : 0);
  const memoryBytes = config.PADDOCK_JOB_MEMORY_GB * 1e9;
  return { cpus: config.PADDOCK_JOB_CPUS, gpus: 0, memoryBytes, diskBytes };
}

/** Requests equal limits, so that a neighbour's load does not decide a model's stress check. */
export function resourcesOf(size: Size, config: Config): V1ResourceRequirements {
  const amounts = {
    cpu: `${Math.ceil(size.cpus * 1000)}m`,
    memory: `${Math.ceil(size.memoryBytes / MIB)}Mi`,
    'ephemeral-storage': `${Math.ceil(size.diskBytes / MIB)}Mi`,
    ...(size.gpus > 0 && { [config.PADDOCK_GPU_RESOURCE]: String(size.gpus) }),
  };
  return { requests: amounts, limits: amounts };
}

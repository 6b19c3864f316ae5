import { formatBytes } from '../platform/units';

export interface MemoryEstimate {
  weights_bytes: number;
  /** The attention cache of all slots, when they are full. */
  cache_bytes: number;
  /** Compute buffers, and the engine itself. */
  buffer_bytes: number;
}

export interface Serving {
  slots: number;
  context: number;
  accelerators?: number;
  /** Whether the accelerators have their own memory, so that host memory is not counted. */
  isDiscrete?: boolean;
  /** As in `Hardware`. */
  trimsCheckpoints?: boolean;
}

export function totalBytes(estimate: MemoryEstimate): number {
  return estimate.weights_bytes + estimate.cache_bytes + estimate.buffer_bytes;
}

export interface MemoryNeeds extends MemoryEstimate {
  reward_bytes: number;
  slots: number;
  context: number;
  /** Null on a cluster that has no budget. */
  budget_bytes: number | null;
}

export function describeNeeds(needs: MemoryNeeds): string {
  return [
    `${formatBytes(needs.weights_bytes)} of weights`,
    `${formatBytes(needs.cache_bytes)} of cache for ${needs.slots} × ${needs.context} tokens`,
    `${formatBytes(needs.buffer_bytes)} of buffers`,
    ...(needs.reward_bytes ? [`${formatBytes(needs.reward_bytes)} for the reward model`] : []),
  ].join(', ');
}

import type { Config } from '../config';
import { engineOf } from '../engines';
import { hostBytes, HOST_SHARE } from '../engines/hardware';
import { Refusal } from '../platform/refusal';
import { formatBytes, MIB } from '../platform/units';
import type { MemoryLimits } from './residency-plan';

/** Reserved for the judge, so that models can never take the memory that scoring needs. */
const JUDGE_BYTES = 256 * MIB;

/**
 * The memory that all model services together may take. On a cluster it is unlimited unless a
 * budget is set. `withDeviceBudget` accounts for an accelerator's memory.
 */
export function memoryBudget(config: Config): number {
  if (config.PADDOCK_RUNTIME !== 'local' && !config.PADDOCK_MEMORY_GB) return Infinity;
  const total = config.PADDOCK_MEMORY_GB
    ? config.PADDOCK_MEMORY_GB * 1e9
    : hostBytes() * HOST_SHARE;
  return Math.max(0, Math.floor(total - JUDGE_BYTES));
}

/** Refuses a service that is larger than the whole budget, since it would wait forever. */
export function checkMemory(config: Config, model: string, bytes: number): void {
  const budget = memoryBudget(config);
  if (bytes <= budget) return;
  throw new Refusal(
    `${model} needs about ${formatBytes(bytes)} of memory to serve, and the budget for models is ` +
      `${formatBytes(budget)}. Submit a smaller model, or ask the operator to raise ` +
      `PADDOCK_MEMORY_GB or to lower PADDOCK_SLOTS.`,
  );
}

export function memoryLimits(config: Config): MemoryLimits {
  return {
    bytes: memoryBudget(config),
    services: config.PADDOCK_MAX_SERVICES ?? Infinity,
    // Off by default on a cluster, where waking means scheduling a pod and downloading the model.
    sleep: config.PADDOCK_SLEEP ?? config.PADDOCK_RUNTIME === 'local',
    minAwakeMs: config.PADDOCK_MIN_AWAKE_SECONDS * 1000,
    minAssessedMs: config.PADDOCK_SCORE_AWAKE_SECONDS * 1000,
  };
}

/** The settings, with the serving devices' memory as PADDOCK_MEMORY_GB unless that is set. */
export async function withDeviceBudget(config: Config): Promise<Config> {
  if (config.PADDOCK_RUNTIME !== 'local' || config.PADDOCK_MEMORY_GB) return config;
  const { budgetBytes } = await engineOf({ engine: config.PADDOCK_ENGINE }).findHardware(config);
  return budgetBytes ? { ...config, PADDOCK_MEMORY_GB: budgetBytes / 1e9 } : config;
}

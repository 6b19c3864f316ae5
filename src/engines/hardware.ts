import os from 'node:os';
import type { Config } from '../config';

/** How much of the host's memory models may take. */
export const HOST_SHARE = 0.75;

export interface Hardware {
  /** For people: CPU, or each device with its memory. */
  description: string;
  /** How many accelerators one model is spread over. */
  accelerators: number;
  isDiscrete?: boolean;
  /** Whether the engine's build is known to save a sliding window's own tokens, and no more. */
  trimsCheckpoints?: boolean;
  /** What models may take of the accelerators' memory. Missing where the CPU serves. */
  budgetBytes?: number;
  /** Why the CPU serves on a machine that seems to have a GPU. */
  doubt?: string;
  /** Vector instructions that the serving CPU has, and that the engine was built without. */
  unusedInstructions?: string;
}

/** For authors, who cannot mend it, but should know why their model is slow. */
export function engineWarning({ unusedInstructions }: Hardware): string | undefined {
  return (
    unusedInstructions &&
    `The engine was built without ${unusedInstructions}, which this CPU has, so replies take up to ` +
      'twice as long as they need to. The operator can install a faster build: "paddock doctor" says how.'
  );
}

export function hostBytes(): number {
  return Math.min(os.totalmem(), process.constrainedMemory() || Infinity);
}

export function podsHaveGpus(config: Config): boolean {
  if (config.PADDOCK_RUNTIME === 'local') return false;
  return config.PADDOCK_GPUS > 0 || config.PADDOCK_GPU_MEMORY_GB !== undefined;
}

/** On a cluster, the settings say what pods get. */
export async function hardwareFor(
  engine: { findHardware(config: Config): Promise<Hardware> },
  config: Config,
): Promise<Hardware> {
  if (config.PADDOCK_RUNTIME === 'local') return engine.findHardware(config);
  const hasGpus = podsHaveGpus(config);
  const description = hasGpus ? `GPU (${config.PADDOCK_GPU_RESOURCE})` : 'CPU';
  return { description, accelerators: Math.max(config.PADDOCK_GPUS, Number(hasGpus)) };
}

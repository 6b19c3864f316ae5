import { GIB, MIB } from '../../platform/units';
import type { ModelFacts } from '../../quantizer/model';
import type { MemoryEstimate, Serving } from '../memory';

export const TOKENS_PER_STEP = 2048;

/** Its three Python processes, as measured on a CPU. */
const PROCESS_BYTES = 2.5 * GIB;
/** An allowance for the driver, kernels and CUDA graphs on each GPU. */
const DRIVER_BYTES = 1.5 * GIB;
/** Recurrent layers keep a state for each request, however few its tokens. */
const LEAST_CACHE_BYTES = 256 * MIB;
const FLOAT_BYTES = 4;

/** vLLM takes its whole cache as it starts, so the estimate is also what it is told to take. */
export function estimateMemory(facts: ModelFacts, serving: Serving): MemoryEstimate {
  const { slots, context, accelerators = 0 } = serving;
  const { embedding_size: width, feed_forward_size: inner = 4 * width } = facts;
  const step = TOKENS_PER_STEP * (3 * inner + 4 * width) * FLOAT_BYTES;
  // Reading a text gives logits for each of its tokens.
  const logits = Math.min(context, TOKENS_PER_STEP) * facts.vocabulary_size * FLOAT_BYTES;
  return {
    weights_bytes: facts.artifact_bytes,
    // It refuses to start unless one request fits beside the blocks that it keeps back.
    cache_bytes: LEAST_CACHE_BYTES + facts.cache_bytes_per_token * context * slots,
    buffer_bytes: (accelerators ? accelerators * DRIVER_BYTES : PROCESS_BYTES) + step + logits,
  };
}

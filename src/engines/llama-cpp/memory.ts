import { MIB } from '../../platform/units';
import type { ModelFacts } from '../../quantizer/model';
import type { MemoryEstimate, Serving } from '../memory';

export const TOKENS_PER_STEP = 512;
/** Copies of a slot's sliding windows and recurrent state that llama-server keeps, to resume from. */
export const CHECKPOINTS = 2;

/** The program and its libraries, and what each token of the vocabulary adds. Both are measured. */
const ENGINE_BYTES = 60 * MIB;
const TOKENIZER_BYTES = 300;
/** An allowance for a process's driver state and kernels on each accelerator. */
const DRIVER_BYTES = 400 * MIB;
const CACHE_BLOCK_TOKENS = 256;
const FLOAT_BYTES = 4;

/** What llama-server takes at most. bench/memory.ts compares it with the real thing. */
export function estimateMemory(facts: ModelFacts, serving: Serving): MemoryEstimate {
  const { accelerators = 0 } = serving;
  const { embedding_size: width, feed_forward_size: inner = 4 * width } = facts;
  const step = TOKENS_PER_STEP * (3 * inner + 4 * width) * FLOAT_BYTES;
  // A whole step's logits are allocated, but the host backs only the rows that are written.
  const rows = accelerators || facts.purpose === 'reward' ? TOKENS_PER_STEP : serving.slots;
  const logits = rows * facts.vocabulary_size * FLOAT_BYTES;
  // BLAS works on one matrix at a time, widened to floats.
  const widened = width * inner * FLOAT_BYTES;
  const engine = accelerators
    ? accelerators * (DRIVER_BYTES + step)
    : ENGINE_BYTES + TOKENIZER_BYTES * facts.vocabulary_size + step + widened;
  return {
    weights_bytes: facts.artifact_bytes,
    cache_bytes: serving.slots * (slotCache(facts, serving) + slotState(facts, serving)),
    buffer_bytes: engine + logits,
  };
}

function slotState({ state_bytes = 0 }: ModelFacts, { isDiscrete }: Serving): number {
  return state_bytes * (isDiscrete ? 1 : 1 + CHECKPOINTS);
}

function slotCache(facts: ModelFacts, { context, isDiscrete, trimsCheckpoints }: Serving): number {
  const { cache_bytes_per_token, sliding_window } = facts;
  const cells = (tokens: number): number =>
    Math.ceil(tokens / CACHE_BLOCK_TOKENS) * CACHE_BLOCK_TOKENS;
  if (!sliding_window) return cache_bytes_per_token * cells(context);
  const { tokens, cache_bytes_per_token: sliding } = sliding_window;
  const live = cells(Math.min(context, tokens + TOKENS_PER_STEP));
  // The checkpoints are host copies of those cells: at a prompt's end, and a step before it.
  const last = trimsCheckpoints ? Math.min(live, tokens) : live;
  const earlier = Math.max(0, Math.min(last, context - TOKENS_PER_STEP));
  const saved = isDiscrete ? 0 : last + (CHECKPOINTS - 1) * earlier;
  return (cache_bytes_per_token - sliding) * cells(context) + sliding * (live + saved);
}

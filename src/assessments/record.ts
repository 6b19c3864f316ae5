// The parts of a submission's record that the stress check and the profile fill in.
import { z } from 'zod';
import { PROGRESS } from './progress';

export const progressSchema = z.enum(PROGRESS);

export const stressResultSchema = z.object({
  attempt: z.number(),
  requests: z.number(),
  failed_requests: z.number(),
  /** Keyed `p5`, `p10` … `p99`. Failed requests count, with the time that they took. */
  percentiles: z.record(z.string(), z.number()),
  mean: z.number(),
  limit: z.number(),
  passed: z.boolean(),
  /** What to do, if the cause is not slowness. */
  advice: z.string().exactOptional(),
  /** Why it did not pass. */
  cause: z.string().nullable(),
});

const spread = z.object({
  mean: z.number(),
  p50: z.number().nullable(),
  p90: z.number().nullable(),
  p99: z.number().nullable(),
  max: z.number(),
});

const loadStep = z.object({
  concurrency: z.number(),
  /** The requests that were timed and succeeded. */
  requests: z.number(),
  errors: z.number(),
  requests_per_second: z.number(),
  output_tokens_per_second: z.number(),
  latency: spread.nullable(),
  time_to_first_token: spread.nullable(),
  time_per_output_token: spread.nullable(),
});

const loadStop = z.object({
  reason: z.enum(['saturated', 'errors', 'last_batch_size']),
  message: z.string(),
});

const capacity = z.object({
  concurrency: z.number(),
  requests_per_second: z.number(),
  /** No greater load was tried, so the real capacity may be higher. */
  is_lower_bound: z.boolean(),
});

const loadTest = z.object({
  input_tokens: z.number(),
  output_tokens: z.number(),
  slots: z.number(),
  target_seconds: z.number(),
  /** Why the engine was slower than the hardware allows. */
  engine_warning: z.string().exactOptional(),
  steps: z.array(loadStep),
  stop: loadStop.nullable(),
  capacity: capacity.nullable(),
});

export const profileSchema = z.object({
  state: progressSchema,
  cause: z.string().nullable(),
  /** `live` if a second copy of the model did not fit in memory. */
  measured_on: z.enum(['profiler', 'live']).nullable(),
  points: z.array(
    z.object({
      batch_size: z.number(),
      throughput: z.number(),
      latency_mean: z.number(),
      latency_p50: z.number(),
      latency_p90: z.number(),
    }),
  ),
  /** Absent until the first step is measured, and from profiles that have only points. */
  load: loadTest.exactOptional(),
});

/** One attempt at the stress check. Times are in seconds. */
export type StressResult = z.infer<typeof stressResultSchema>;
/** In seconds. A percentile is null if there were too few requests to estimate it. */
export type Spread = z.infer<typeof spread>;
/** What was measured with `concurrency` requests in flight. A spread of no requests is null. */
export type LoadStep = z.infer<typeof loadStep>;
export type LoadStop = z.infer<typeof loadStop>;
/** The greatest measured load that meets the latency target. */
export type Capacity = z.infer<typeof capacity>;
export type LoadTest = z.infer<typeof loadTest>;
export type Profile = z.infer<typeof profileSchema>;
/** Latencies are in seconds, and throughput in requests per second. */
export type ProfilePoint = Profile['points'][number];

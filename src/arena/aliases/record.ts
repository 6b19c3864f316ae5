import { z } from 'zod';
import { PROMOTION_STATES } from './messages';

const trafficSchema = z.object({
  /** Replies and errors. Bad input, hang-ups and a full queue are neither. */
  requests: z.number(),
  errors: z.number(),
  /** Until the first text, without waits in a queue or for a wake. */
  median_seconds: z.number().nullable(),
  thumbs_up: z.number(),
  thumbs_down: z.number(),
});

export const promotionSchema = z.object({
  number: z.number(),
  alias: z.string(),
  candidate: z.string(),
  /** The alias's target when the promotion began. */
  incumbent: z.string(),
  state: z.enum(PROMOTION_STATES),
  /** Who or what gave it that state, and why. */
  state_ordered_by: z.string(),
  state_reason: z.string(),
  /** What the step is waiting for. */
  waiting_for: z.string().nullable(),
  /** The candidate's percentage of the traffic at each step. */
  steps: z.array(z.number()),
  /** Counts from 0. */
  step: z.number(),
  step_seconds: z.number(),
  min_requests: z.number(),
  ordered_by: z.string(),
  reason: z.string(),
  /** Why the candidate's verdicts were not required. */
  override: z.string().nullable(),
  workflow_id: z.string(),
  started_at: z.string(),
  checked_at: z.string(),
  ended_at: z.string().nullable(),
  /** As of `checked_at`. */
  traffic: z.object({ candidate: trafficSchema, incumbent: trafficSchema }),
});

export const aliasSchema = z.object({
  name: z.string(),
  target: z.string(),
  /** Where a rollback goes. */
  previous: z.string().nullable(),
  created_at: z.string(),
  /** The latest, which may have ended. */
  promotion: promotionSchema.nullable(),
});

export const aliasChangeSchema = z.object({
  number: z.number(),
  timestamp: z.string(),
  action: z.enum(['set', 'rollback', 'remove', 'start_promotion', 'end_promotion', 'promote']),
  /** After the change. */
  target: z.string().nullable(),
  ordered_by: z.string(),
  reason: z.string(),
});

export type Traffic = z.infer<typeof trafficSchema>;
export type Promotion = z.infer<typeof promotionSchema>;
export type Alias = z.infer<typeof aliasSchema>;
export type AliasChange = z.infer<typeof aliasChangeSchema>;

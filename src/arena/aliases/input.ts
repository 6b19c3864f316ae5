import { z } from 'zod';
import {
  addProblem,
  label,
  mapping,
  number,
  stoppingEarly,
  text,
  whole,
} from '../../platform/input/schema';
import { MAX_ORDER_TEXT } from '../../submission/messages';
import { DEFAULT_PLAN } from './messages';

export const MAX_STEPS = 20;
const MAX_STEP_SECONDS = 30 * 86_400;

const percentage = number('a percentage from 1 to 100', (value) => value >= 1 && value <= 100);

/** A last step of 100 is the move itself, so it may be written or left out. */
const steps = stoppingEarly(
  z
    .array(percentage, { error: 'must be a list of percentages, such as [5, 25, 50]' })
    .max(MAX_STEPS, { error: `must have at most ${MAX_STEPS} steps` }),
).transform((given, context) => {
  const partial = given.filter((share) => share < 100);
  if (given.some((share, at) => at > 0 && share <= given[at - 1]!)) {
    addProblem(context, 'must rise, as 5, 25, 50 does.');
  } else if (partial.length === 0) {
    addProblem(context, 'needs a step below 100. To move all traffic at once, set the alias.');
  }
  return partial;
});

export const REASON = { reason: text(MAX_ORDER_TEXT).optional() };

export const PROMOTION_FIELDS = {
  candidate: label(100),
  steps: steps.default(DEFAULT_PLAN.steps),
  step_seconds: number(
    `a number of seconds above 0, and up to ${MAX_STEP_SECONDS}`,
    (value) => value > 0 && value <= MAX_STEP_SECONDS,
  ).default(DEFAULT_PLAN.step_seconds),
  min_requests: whole(1).default(DEFAULT_PLAN.min_requests),
  override: text(MAX_ORDER_TEXT).trim().min(1, { error: 'must say why' }).optional(),
  ...REASON,
};

export const promotionRequestSchema = mapping({
  alias: label(100),
  ...PROMOTION_FIELDS,
  ordered_by: text(MAX_ORDER_TEXT).optional(),
});

export type PromotionPlan = z.output<typeof promotionRequestSchema>;

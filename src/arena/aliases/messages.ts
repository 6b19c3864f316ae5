import type { Order } from '../../submission/messages';

export const PROMOTION_STATES = [
  'running',
  'paused',
  'promoted',
  'rolled_back',
  'aborted',
] as const;
export type PromotionState = (typeof PROMOTION_STATES)[number];

export const PROMOTION_COMMANDS = ['pause', 'resume', 'finish', 'abort'] as const;
export type PromotionCommand = (typeof PROMOTION_COMMANDS)[number];

export const PROMOTION_SUMMARIES: Record<PromotionCommand, string> = {
  pause: 'Stay at this step, and still roll back a candidate that is worse',
  resume: 'Let a paused promotion take its next steps',
  finish: 'Move the alias to the candidate now',
  abort: "Send all traffic back to the alias's target",
};

export const STARTED_UPDATE = 'wait_until_started';

export const DEFAULT_PLAN = { steps: [5, 25, 50], step_seconds: 600, min_requests: 100 };

export interface PromotionOptions extends Order {
  /** The candidate's percentage of the traffic at each step. After the last, the alias moves. */
  steps?: number[];
  /** The least time at each step. */
  step_seconds?: number;
  /** The least that the candidate must be asked at each step. */
  min_requests?: number;
  /** Why the candidate may go ahead without its verdicts. */
  override?: string;
}

export interface PromotionRequest extends PromotionOptions {
  alias: string;
  candidate: string;
}

export function isUnderWay({ state }: { state: PromotionState }): boolean {
  return state === 'running' || state === 'paused';
}

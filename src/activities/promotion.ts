import { ApplicationFailure } from '@temporalio/common';
import { isUnderWay } from '../arena/aliases/messages';
import { checkPromotion, whyNoLongerFit } from '../arena/aliases/verdicts';
import { Refusal } from '../platform/refusal';
import { ILLEGAL_MOVE } from '../submission/messages';
import { currentRun } from './context';
import type { PromotionActivities } from './contract';
import type { Dependencies } from './dependencies';

export function createPromotion({ registry }: Dependencies): PromotionActivities {
  const { aliases, promotions } = registry;

  async function open(request: unknown, chain: string): ReturnType<typeof promotions.open> {
    const known = await promotions.findByChain(chain);
    if (known) return known;
    const { plan, incumbent } = await checkPromotion(registry, request);
    return promotions.open(plan, incumbent, { workflow_id: currentRun().workflow_id, chain });
  }

  return {
    withdrawSubmission: ({ submission_id, command }) =>
      aliases.withdraw(submission_id, command).catch(keepConflict),
    openPromotion: ({ request, chain }) => open(request, chain).catch(keepConflict),
    async reviewPromotion({ number }) {
      const review = await promotions.review(number);
      const { candidate, override } = review.promotion;
      if (review.worse || override || !isUnderWay(review.promotion)) return review;
      const worse = whyNoLongerFit(await registry.records.get(candidate));
      return { ...review, worse, isSound: review.isSound && !worse };
    },
    advancePromotion: ({ number, from }) => promotions.advance(number, from),
    rollBackPromotion: ({ number, reason }) => promotions.rollBack(number, reason),
    steerPromotion: ({ number, command, order }) =>
      promotions.steer(number, command, order).catch(keepConflict),
  };
}

/** Any other refusal reaches its caller as bad input. */
function keepConflict(error: unknown): never {
  const isConflict = error instanceof Refusal && error.kind === 'conflict';
  throw isConflict ? ApplicationFailure.nonRetryable(error.message, ILLEGAL_MOVE) : error;
}

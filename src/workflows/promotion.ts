import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  currentUpdateInfo,
  defineQuery,
  defineUpdate,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import {
  isUnderWay,
  PROMOTION_COMMANDS,
  PROMOTION_SUMMARIES,
  STARTED_UPDATE,
  type PromotionCommand,
  type PromotionRequest,
} from '../arena/aliases/messages';
import type { Promotion } from '../arena/aliases/record';
import { describePromotion } from '../arena/aliases/wording';
import { PIPELINE } from '../platform/access/identity';
import { CONTINUING, OWN_UPDATE_PREFIX, STATUS_QUERY, type Order } from '../submission/messages';
import { chain, quick } from './activities';
import { endingOf, plainFailure } from './failures';
import { checkOrder, withDefaults } from './orders';

/** Reviews come further apart while there is no traffic, and closer together in a short step. */
const REVIEW_MS = { least: 200, usual: 5000, idle: 30_000 };
const MAX_HISTORY_EVENTS = 1000;

/** What one run hands to the run that continues it. */
interface Continued {
  promotion: Promotion;
  step_began_at: number;
}

/** Moves an alias to a candidate in steps. It returns the promotion, however that has ended. */
export async function PromotionWorkflow(
  request: PromotionRequest | null,
  continued?: Continued,
): Promise<Promotion> {
  const canary = new Canary(request, continued);
  try {
    await canary.opened;
    while (isUnderWay(canary.promotion)) {
      await canary.waitForTraffic();
      const { worse, isSound } = await canary.review();
      if (worse) await canary.rollBack(worse);
      else if (isSound && canary.isStepOver) await canary.advance();
      await canary.continueIfLong();
    }
  } catch (error) {
    if (endingOf(error).outcome === 'failed' || !canary.promotion) throw plainFailure(error);
    await canary.abortForCancellation();
  } finally {
    await CancellationScope.nonCancellable(() => condition(allHandlersFinished));
  }
  return canary.promotion;
}

/** A promotion as its workflow knows it. The registry has the last word on every change. */
class Canary {
  readonly opened: Promise<unknown>;
  /** Missing until `opened`. */
  promotion!: Promotion;
  private stepBeganAt = 0;
  private idleReviews = 0;
  private isContinuing = false;

  constructor(request: PromotionRequest | null, continued?: Continued) {
    this.opened = CancellationScope.nonCancellable(async () => {
      this.keep(
        continued?.promotion ??
          (await quick("Check the candidate's verdicts").openPromotion({
            request,
            chain: chain(),
          })),
      );
      this.stepBeganAt = continued?.step_began_at ?? Date.now();
    });
    setHandler(defineQuery<Promotion | null>(STATUS_QUERY), () => this.promotion ?? null, {
      description: 'The promotion, as of its last review.',
    });
    setHandler(defineUpdate<Promotion>(STARTED_UPDATE), () => this.answer(), {
      description: 'Waits until the candidate gets traffic, and returns the promotion.',
    });
    for (const command of PROMOTION_COMMANDS) {
      setHandler(
        defineUpdate<Promotion, [Order?]>(command),
        (order?: Order) => {
          const signed = withOrigin(command, order);
          return this.answer(() => this.steer(command, signed));
        },
        {
          validator: (order?: Order) => this.validate(order),
          description: `${PROMOTION_SUMMARIES[command]}. Optional input: {"ordered_by", "reason"}.`,
        },
      );
    }
  }

  get isStepOver(): boolean {
    const { state, step_seconds } = this.promotion;
    return state === 'running' && Date.now() >= this.stepBeganAt + step_seconds * 1000;
  }

  async waitForTraffic(): Promise<void> {
    const { least, usual, idle } = REVIEW_MS;
    const busy = Math.max(least, Math.min(usual, (this.promotion.step_seconds * 1000) / 4));
    const ms = Math.ceil(Math.min(idle, busy * 1.2 ** this.idleReviews));
    await condition(() => !isUnderWay(this.promotion), ms, { summary: 'Let traffic come' });
  }

  async review(): Promise<{ worse?: string; isSound: boolean }> {
    const { number, traffic } = this.promotion;
    const review = await quick('Compare the two sides').reviewPromotion({ number });
    const isIdle = JSON.stringify(review.promotion.traffic) === JSON.stringify(traffic);
    this.idleReviews = isIdle ? this.idleReviews + 1 : 0;
    this.keep(review.promotion);
    return review;
  }

  async advance(): Promise<void> {
    const { number, step: from } = this.promotion;
    this.keep(await quick(`Step ${from + 1} has passed`).advancePromotion({ number, from }));
    if (this.promotion.step > from) this.stepBeganAt = Date.now();
  }

  async rollBack(reason: string): Promise<void> {
    const { number } = this.promotion;
    this.keep(await quick('The candidate is worse').rollBackPromotion({ number, reason }));
  }

  async abortForCancellation(): Promise<void> {
    const order = { ordered_by: PIPELINE, reason: 'its workflow was cancelled' };
    await CancellationScope.nonCancellable(async () => {
      // The activity that was cancelled may still have ended the promotion.
      await this.review();
      if (isUnderWay(this.promotion)) await this.steer('abort', order);
    });
  }

  /** A promotion can hold for weeks. */
  async continueIfLong(): Promise<void> {
    if (workflowInfo().historyLength <= MAX_HISTORY_EVENTS) return;
    this.isContinuing = true;
    await condition(allHandlersFinished);
    const continued: Continued = { promotion: this.promotion, step_began_at: this.stepBeganAt };
    if (isUnderWay(this.promotion)) await continueAsNew(null, continued);
  }

  private validate(order?: Order): void {
    checkOrder(order);
    if (!this.isContinuing) return;
    const message = 'The workflow is continuing in a new run. Give the order again.';
    throw ApplicationFailure.retryable(message, CONTINUING);
  }

  private async steer(command: PromotionCommand, order: Order): Promise<void> {
    const { number } = this.promotion;
    this.keep(await quick(`Order to ${command}`).steerPromotion({ number, command, order }));
    this.idleReviews = 0;
  }

  private answer(work?: () => Promise<void>): Promise<Promotion> {
    return CancellationScope.nonCancellable(async () => {
      await this.opened;
      await work?.();
      return this.promotion;
    }).catch((error: unknown) => {
      throw plainFailure(error);
    });
  }

  /** A review's answer can overtake an order's, and must not reopen what that has ended. */
  private keep(promotion: Promotion): void {
    if (this.promotion && !isUnderWay(this.promotion)) return;
    this.promotion = promotion;
    setCurrentDetails(describePromotion(promotion));
  }
}

/** It goes by the update's id, because anyone who can reach Temporal can write `ordered_by`. */
function withOrigin(command: PromotionCommand, given?: Order): Order {
  const order = withDefaults(command, given);
  if (currentUpdateInfo()?.id.startsWith(OWN_UPDATE_PREFIX)) return order;
  return { ...order, reason: `${order.reason} (from Temporal itself, not through Paddock)` };
}

import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineUpdate,
  patched,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Assessment } from '../assessments/progress';
import { OPERATOR, PIPELINE } from '../platform/access/identity';
import {
  CONTINUING,
  DESCRIPTIONS,
  ILLEGAL_MOVE,
  MAX_ORDER_TEXT,
  REFUSAL,
  REGISTERED_UPDATE,
  SETTLED_UPDATE,
  STATUS_QUERY,
  type Order,
} from '../submission/messages';
import type { SubmissionRecord } from '../submission/record';
import { explainIllegalMove, judgeMove } from '../submission/status';
import { quick } from './activities';
import type { Children } from './children';
import { endingOf, plainFailure } from './failures';
import { logFromTemporal, logIfFromTemporal } from './order-origin';
import { type Snapshot, SubmissionState } from './submission-state';

/**
 * Above `long` events, the workflow continues as new once it is idle. Above `full`, it stops the
 * children and turns new orders away, so that it becomes idle.
 */
const HISTORY_EVENTS = { long: 1000, full: 1500 };

const QUEUED_COMMANDS = ['deactivate', 'redeploy', 'evaluate'] as const;
type QueuedCommand = (typeof QUEUED_COMMANDS)[number];
type Handlers = Record<QueuedCommand, (order: Required<Order>) => Promise<void>>;

interface QueuedOrder {
  command: QueuedCommand;
  order: Required<Order>;
  /** The workflow's own order, which no alias holds back. */
  isOwn?: boolean;
  answer?: SubmissionRecord | ApplicationFailure;
}

/** What one run hands to the run that continues it. */
export interface Continued extends Snapshot {
  /** The assessments that were stopped so that it could continue. */
  interrupted?: Assessment[];
}

/**
 * A submission's query and updates, and the continue-as-new that keeps their history short. Orders
 * are carried out one at a time, so that no two interleave. Only teardown jumps the queue.
 */
export class Orders {
  /** Missing until the submission has an id. */
  submission?: SubmissionState;
  private teardownOrder?: Required<Order>;
  /** What teardown interrupts. Cancelling the workflow cancels it too. */
  private readonly scope = new CancellationScope();
  private readonly queue: QueuedOrder[] = [];
  private isContinuing = (): boolean => false;
  private closed?: { error?: unknown };

  constructor(private readonly continued?: Continued) {
    // Before the handlers: setting one validates the updates that are already waiting.
    this.submission = continued && new SubmissionState(continued);
    setHandler(
      defineQuery<SubmissionRecord | null>(STATUS_QUERY),
      () => this.submission?.recordWithStage() ?? null,
      { description: DESCRIPTIONS[STATUS_QUERY] },
    );
    answer(REGISTERED_UPDATE, () => this.recordWhen(() => this.submission !== undefined));
    answer(SETTLED_UPDATE, () =>
      this.recordWhen(() => (this.submission?.status ?? 'pending') !== 'pending'),
    );
    answer('teardown', (order) => this.tearDown(order), checkOrder);
    for (const command of QUEUED_COMMANDS) {
      answer(
        command,
        (order) => this.enqueue(command, order),
        (order) => this.validate(command, order),
      );
    }
  }

  /** Who asked for a teardown and why, once someone has. */
  get teardown(): Required<Order> | undefined {
    if (!this.scope.consideredCancelled) return undefined;
    return this.teardownOrder ?? { reason: 'its workflow was cancelled', ordered_by: PIPELINE };
  }

  /** Runs `work`. A teardown, or cancelling the workflow, ends it early and without an error. */
  async untilTeardown(work: () => Promise<void>): Promise<void> {
    try {
      await this.scope.run(work);
    } catch (error) {
      if (endingOf(error, this.scope).outcome === 'failed') throw error;
    }
    // Paddock never cancels a submission's workflow.
    if (this.scope.consideredCancelled && !this.teardownOrder) {
      logFromTemporal(() => this.submission?.id, 'cancel its workflow');
    }
  }

  /** Returns at the submission's `teardown_at`, unless the workflow continues as new before. */
  async carryOut(
    submission: SubmissionState,
    children: Children,
    handlers: Handlers,
  ): Promise<void> {
    const isOver = (events: number): boolean => workflowInfo().historyLength > events;
    const isFull = (): boolean => isOver(HISTORY_EVENTS.full) && !children.isEnforcing;
    const hasOrder = (): boolean => this.queue.length > 0;
    const shouldContinue = (): boolean =>
      this.isIdle() && (children.idle ? isOver(HISTORY_EVENTS.long) : isFull());
    const interrupted: Assessment[] = [];
    let hasStoppedChildren = false;
    // With an empty queue an order is accepted, since a rejected update would not wake this loop.
    this.isContinuing = () => hasStoppedChildren || (isFull() && hasOrder());

    for (const assessment of this.continued?.interrupted ?? []) void children.start(assessment);
    while (await beforeExpiry(submission.record, () => hasOrder() || shouldContinue())) {
      if (shouldContinue()) {
        const continued: Continued = { ...submission.snapshot(), interrupted };
        if (children.idle) await continueAsNew(null, { continued });
        hasStoppedChildren = true;
        interrupted.push(...(await children.stop()));
      }
      const [next] = this.queue;
      if (!next) continue;
      const move = judgeMove(next.command, submission.status);
      let refusal = move === 'illegal' ? this.rejection(next.command) : undefined;
      if (next.command === 'deactivate' && !next.isOwn && this.mayHaveAlias()) {
        refusal = await this.withdraw('deactivate');
      }
      if (move === 'legal' && !refusal) await handlers[next.command](next.order);
      if (move === 'repeat') await submission.refresh();
      next.answer = refusal ?? submission.record;
      this.queue.shift();
    }
  }

  /** The workflow's own order. It goes ahead of waiting ones, so it never undoes a later redeploy. */
  deactivateNext(order: Required<Order>): void {
    this.queue.splice(1, 0, { command: 'deactivate', order, isOwn: true });
  }

  /** Answers everyone who still waits. `error` is the answer if there never was a record. */
  async close(error?: unknown): Promise<void> {
    this.closed = { error };
    await CancellationScope.nonCancellable(() => condition(allHandlersFinished));
  }

  private isIdle(): boolean {
    return this.queue.length === 0 && !this.scope.consideredCancelled && allHandlersFinished();
  }

  private mayHaveAlias(): boolean {
    return this.submission?.status === 'deployed' && patched('aliases');
  }

  /** Returns the refusal, if an alias still sends the submission traffic. */
  private async withdraw(
    command: 'deactivate' | 'teardown',
  ): Promise<ApplicationFailure | undefined> {
    const request = { submission_id: this.submission!.id, command };
    try {
      await CancellationScope.nonCancellable(() =>
        quick('Check that no alias needs it').withdrawSubmission(request),
      );
      return undefined;
    } catch (error) {
      const failure = plainFailure(error);
      if (failure instanceof ApplicationFailure) return failure;
      throw error;
    }
  }

  private async tearDown(order?: Order): Promise<SubmissionRecord> {
    logIfFromTemporal(() => this.submission?.id, order);
    if (!this.scope.consideredCancelled && this.mayHaveAlias()) {
      const refusal = await this.withdraw('teardown');
      if (refusal) throw refusal;
    }
    this.teardownOrder ??= withDefaults('teardown', order);
    this.scope.cancel();
    return this.recordWhen(() => false);
  }

  private validate(command: QueuedCommand, order?: Order): void {
    checkOrder(order);
    const isIllegal = judgeMove(command, this.submission?.status ?? 'pending') === 'illegal';
    if (isIllegal && !this.sameAsLast(command)) throw this.rejection(command);
    if (this.isContinuing()) {
      const message = 'The workflow is continuing in a new run. Give the order again.';
      throw ApplicationFailure.retryable(message, CONTINUING);
    }
  }

  private async enqueue(command: QueuedCommand, order?: Order): Promise<SubmissionRecord> {
    logIfFromTemporal(() => this.submission?.id, order);
    const queued = this.sameAsLast(command) ?? { command, order: withDefaults(command, order) };
    if (!this.queue.includes(queued)) this.queue.push(queued);
    await this.recordWhen(() => queued.answer !== undefined);
    const result = queued.answer ?? this.rejection(command);
    if (result instanceof ApplicationFailure) throw result;
    return result;
  }

  /** The record when it is time, or else when the workflow closes. */
  private async recordWhen(isTime: () => boolean): Promise<SubmissionRecord> {
    await CancellationScope.nonCancellable(() => condition(() => isTime() || !!this.closed));
    if (!this.submission) throw this.closed?.error;
    return this.submission.record;
  }

  /** A repeat of an order that is still under way waits for that one. */
  private sameAsLast(command: QueuedCommand): QueuedOrder | undefined {
    const last = this.queue.at(-1);
    return last?.command === command ? last : undefined;
  }

  private rejection(command: QueuedCommand): ApplicationFailure {
    const { id = 'this submission', status = 'pending' } = this.submission ?? {};
    return ApplicationFailure.nonRetryable(explainIllegalMove(command, id, status), ILLEGAL_MOVE);
  }
}

function answer(
  update: keyof typeof DESCRIPTIONS,
  handler: (order?: Order) => Promise<SubmissionRecord>,
  validator?: (order?: Order) => void,
): void {
  const options = { validator, description: DESCRIPTIONS[update] };
  setHandler(defineUpdate<SubmissionRecord, [Order?]>(update), handler, options);
}

/** Waits until `isReady`. False if the deadline of an inactive submission came first. */
function beforeExpiry({ teardown_at }: SubmissionRecord, isReady: () => boolean): Promise<boolean> {
  if (teardown_at === null) return condition(isReady).then(() => true);
  const left = Math.max(1, Date.parse(teardown_at) - Date.now());
  return condition(isReady, left, { summary: 'Tear down unless redeployed' });
}

export function withDefaults(command: string, order?: Order | null): Required<Order> {
  return {
    ordered_by: order?.ordered_by || OPERATOR,
    reason: order?.reason || `${command} was requested`,
  };
}

export function checkOrder(order?: Order): void {
  const given: unknown = order ?? {};
  const fits = ([key, value]: [string, unknown]): boolean =>
    ['ordered_by', 'reason'].includes(key) &&
    typeof value === 'string' &&
    value.length <= MAX_ORDER_TEXT;
  if (typeof given === 'object' && Object.entries(given as object).every(fits)) return;
  throw ApplicationFailure.nonRetryable(
    'An order takes no input, or an object with "ordered_by" and "reason", ' +
      `each a text of at most ${MAX_ORDER_TEXT} characters.`,
    REFUSAL,
  );
}

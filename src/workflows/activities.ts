import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  defineSignal,
  isCancellation,
  patched,
  proxyLocalActivities,
  scheduleActivity,
  scheduleLocalActivity,
  setHandler,
  workflowInfo,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { Call, LongActivities, NoteActivities, QuickActivities } from '../activities/contract';
import { longTaskQueue } from '../platform/temporal/task-queues';
import { DESCRIPTIONS, QUEUED, WAKE_SIGNAL } from '../submission/messages';
import { failureOf } from './failures';

/** When workers are behind, Temporal hands out the lowest first. All else has 3. */
export const PRIORITY = { release: 2, assessment: 4 };

/** A fault of Paddock's own parts is retried without limit. A refusal is not retried at all. */
const retry = { initialInterval: '1s', maximumInterval: '30s' } as const;

const shared: ActivityOptions = {
  // A failing activity sets its own delay, so this one applies only after a lost worker.
  retry: { initialInterval: '1s', backoffCoefficient: 1 },
  heartbeatTimeout: '10s',
  // Undo must never race a step that is still running.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

type Options = ActivityOptions & { isLocalFirst?: boolean };

// Each workflow has its own copy of a module's variables.
let wakeUps = 0;
let calls = 0;

/** `summary` is what the Web UI shows beside the activity's name. */
export function quick(summary: string, options?: Options): QuickActivities {
  return proxyOf({ ...shared, summary, startToCloseTimeout: '15m', ...options });
}

/**
 * Is first tried as a local activity, which takes no trip through a task queue. Not for the first
 * step after an order: if the worker dies then, the step is done and Temporal has lost the order.
 */
export function local(summary: string): QuickActivities {
  return quick(summary, { isLocalFirst: true });
}

/** These keep their own deadlines, which are settings. Heartbeats reveal a lost worker. */
export function long(summary: string, options?: ActivityOptions): LongActivities {
  const taskQueue = longTaskQueue(workflowInfo().taskQueue);
  return proxyOf({ ...shared, summary, startToCloseTimeout: '7d', taskQueue, ...options });
}

export function notes(summary: string): NoteActivities {
  return proxyLocalActivities<NoteActivities>({ summary, retry, startToCloseTimeout: '30s' });
}

/** The id that all runs of this workflow share. */
export function chain(): string {
  return workflowInfo().firstExecutionRunId;
}

function proxyOf<Activities extends object>(options: Options): Activities {
  return new Proxy({} as Activities, {
    get: (_, name: string) => (request: unknown) =>
      patched('wake-ups')
        ? callUntilServed(name, request, options)
        : scheduleActivity(name, [request], options),
  });
}

/** Calls an activity again each time that the queue has news for it. Waiting costs nothing. */
async function callUntilServed(name: string, request: unknown, options: Options): Promise<unknown> {
  const description = DESCRIPTIONS[WAKE_SIGNAL];
  setHandler(defineSignal(WAKE_SIGNAL), () => void wakeUps++, { description });
  const call: Call = { id: `call-${++calls}` };
  for (let minutes = 10; ; minutes = Math.min(2 * minutes, 60)) {
    // Counted before the call, since the wake-up can overtake the activity's answer.
    const seen = wakeUps;
    try {
      return await callOnce(name, [request, call], options);
    } catch (error) {
      const failure = failureOf(error);
      if (failure?.type !== QUEUED) throw error;
      // The timer is for a place that was lost, as when the workflow has been reset.
      await condition(() => wakeUps > seen, minutes * 60_000, { summary: failure.message });
    }
  }
}

/** A local activity gets one try, since each retry would lengthen the history. */
async function callOnce(name: string, args: unknown[], options: Options): Promise<unknown> {
  if (options.isLocalFirst && !CancellationScope.current().consideredCancelled) {
    const { summary } = options;
    const once = { summary, startToCloseTimeout: '15m', retry: { maximumAttempts: 1 } } as const;
    try {
      return await CancellationScope.nonCancellable(() => scheduleLocalActivity(name, args, once));
    } catch (error) {
      if (failureOf(error)?.nonRetryable || isCancellation(error)) throw error;
    }
  }
  return scheduleActivity(name, args, options);
}

import { AsyncLocalStorage } from 'node:async_hooks';
import { Context } from '@temporalio/activity';
import type { Assessment } from '../assessments/progress';
import type { WorkflowRun } from '../capacity/queue';
import type { Registry } from '../registry';
import type { LogLevel } from '../submission/record';
import type { Call } from './contract';

const calls = new AsyncLocalStorage<Call | undefined>();

export function calling<T>(call: Call | undefined, activity: () => T): T {
  return calls.run(call, activity);
}

export function currentRun(): WorkflowRun {
  const { workflowId = '', runId = '' } = Context.current().info.workflowExecution ?? {};
  return { workflow_id: workflowId, run_id: runId };
}

const ASSESSMENTS: Record<string, Assessment> = {
  QualityWorkflow: 'quality',
  FamilyFriendlyWorkflow: 'scoring',
  ProfilingWorkflow: 'profiling',
};

/** The assessment that this activity works for, if any. */
export function currentAssessment(): Assessment | undefined {
  return ASSESSMENTS[Context.current().info.workflowType ?? ''];
}

/** Aborts when the workflow cancels this activity, and when the worker shuts down. */
export function cancellation(): AbortSignal {
  return Context.current().cancellationSignal;
}

/** A key that is the same on every retry of this activity, and after each wait in the queue. */
export function activityKey(topic: string): string {
  const call = calls.getStore()?.id ?? Context.current().info.activityId;
  return `${currentRun().run_id}/${call}/${topic}`;
}

/** Writes to a submission's log: one line for each topic, however often the activity is retried. */
export type WriteLog = (topic: string, entry: string, level?: LogLevel) => Promise<void>;

export function logOf(registry: Registry, id: string): WriteLog {
  return (topic, entry, level) =>
    registry.log.append(id, {
      key: activityKey(topic),
      entry,
      level,
      assessment: currentAssessment(),
    });
}

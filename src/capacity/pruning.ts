import type { WorkflowState } from '../platform/temporal/connection';
import { formatSeconds } from '../platform/units';

/** Keeps a round's history and its report small. */
export const MAX_PRUNED_AT_ONCE = 100;

export interface Suspect {
  status: string;
  seconds_in_status: number;
  /** Whether it has a reference to an artifact or a service. */
  holds: boolean;
  cause?: string;
}

export interface PruneDecision {
  action: 'prune' | 'spare';
  reason: string;
}

/** Undefined if the submission needs no pruning. */
export function judgeSuspect(
  { status, seconds_in_status, holds, cause }: Suspect,
  workflow: WorkflowState,
  keepFailedSeconds: number,
): PruneDecision | undefined {
  if (workflow === 'open') return undefined;
  const prune = (reason: string): PruneDecision => ({
    action: 'prune',
    reason: cause && status === 'failed' ? `${reason}. ${cause}` : reason,
  });
  if (status === 'failed' && seconds_in_status >= keepFailedSeconds) {
    return prune(`it failed over ${formatSeconds(keepFailedSeconds)} ago`);
  }
  if (status === 'failed' || status === 'torndown') {
    return holds ? prune(`it is ${status}, but still has an artifact or a service`) : undefined;
  }
  if (workflow === 'closed') return prune(`its workflow was terminated while it was ${status}`);
  // One wrong address or namespace would otherwise tear down every model.
  return {
    action: 'spare',
    reason:
      `it is ${status}, but Temporal has no record of its workflow. Check TEMPORAL_ADDRESS and ` +
      'TEMPORAL_NAMESPACE, or tear it down',
  };
}

export interface PruneRequest {
  dry_run?: boolean;
  /** Nothing is pruned if this names another installation, whose Schedule was left on this queue. */
  installation?: string;
}

export const LEFTOVER_KINDS = ['submission', 'job', 'service', 'artifact', 'text'] as const;

export interface Leftover {
  kind: (typeof LEFTOVER_KINDS)[number];
  /** A submission's id, the name of a job, a service or an artifact, or how much text expired. */
  name: string;
  reason: string;
}

/** In a dry run, `pruned` holds what a real one would remove. */
export interface PruneReport {
  dry_run: boolean;
  pruned: Leftover[];
  spared: Leftover[];
  /** Whether more was found than one round takes. */
  more: boolean;
}

/** Void once an execution other than `chain` has taken the submission over. */
export interface DueTeardown extends Leftover {
  chain: string;
  workflow_id: string;
}

export interface PruneReview extends PruneReport {
  pruned: DueTeardown[];
}

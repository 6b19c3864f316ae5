import {
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  rootCause,
  TemporalFailure,
} from '@temporalio/workflow';

/**
 * Tells a cancellation from a failure. Any other error is a bug, and is thrown on: Temporal then
 * holds the workflow until the code is fixed, and no model is blamed or torn down for it.
 */
export function endingOf(
  error: unknown,
  scope = CancellationScope.current(),
): { outcome: 'cancelled' | 'failed'; cause: string } {
  if (!(error instanceof TemporalFailure)) throw error;
  // An activity that fails just as it is cancelled reports the failure, not the cancellation.
  const cancelled = scope.consideredCancelled || isCancellation(error);
  return { outcome: cancelled ? 'cancelled' : 'failed', cause: rootCause(error) ?? error.message };
}

/** The same failure with its cause on top, where the Web UI and callers look for it. */
export function plainFailure(error: unknown): unknown {
  const cause = error instanceof TemporalFailure ? error.cause : undefined;
  return cause instanceof ApplicationFailure
    ? ApplicationFailure.nonRetryable(cause.message, cause.type)
    : error;
}

export function failureOf(error: unknown): ApplicationFailure | undefined {
  return [error, (error as Error).cause].find((one) => one instanceof ApplicationFailure);
}

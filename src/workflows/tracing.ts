import {
  defaultPayloadConverter,
  type Headers,
  proxySinks,
  workflowInfo,
  type WorkflowInterceptors,
} from '@temporalio/workflow';
import {
  formatTraceparent,
  idsOfRun,
  parseTraceparent,
  TRACE_HEADER,
  type TraceContext,
  type TraceSinks,
} from '../platform/telemetry/trace-context';

/**
 * Passes a request's trace on to activities and children. Without one, it does nothing. It adds no
 * command, and nothing here may be `async`: an extra step could reorder a recorded history.
 */
export function interceptors(): WorkflowInterceptors {
  let run: TraceContext | undefined;
  /** The latest order's. The workflow's main loop carries orders out, and not their handlers. */
  let order: TraceContext | undefined;

  function passOn<Input extends { headers: Headers }, Result>(
    input: Input,
    next: (input: Input) => Result,
  ): Result {
    const parent = order ?? run;
    if (!parent) return next(input);
    const header = defaultPayloadConverter.toPayload(formatTraceparent(parent));
    return next({ ...input, headers: { ...input.headers, [TRACE_HEADER]: header } });
  }

  return {
    inbound: [
      {
        execute(input, next) {
          const parent = traceOf(input.headers);
          if (parent) {
            run = { ...parent, spanId: idsOfRun(workflowInfo().runId).spanId };
            proxySinks<TraceSinks>().tracing.runBegan(formatTraceparent(parent));
          }
          return next(input);
        },
        handleUpdate(input, next) {
          order = traceOf(input.headers);
          return next(input);
        },
      },
    ],
    outbound: [
      {
        scheduleActivity: passOn,
        scheduleLocalActivity: passOn,
        startChildWorkflowExecution: passOn,
        continueAsNew: passOn,
      },
    ],
  };
}

function traceOf({ [TRACE_HEADER]: header }: Headers): TraceContext | undefined {
  try {
    return header && parseTraceparent(defaultPayloadConverter.fromPayload(header));
  } catch {
    // Another client's header, in an encoding of its own, must not stop the workflow.
    return undefined;
  }
}

import type { WorkflowClientInterceptor } from '@temporalio/client';
import {
  ApplicationFailure,
  ApplicationFailureCategory,
  CancelledFailure,
  defaultPayloadConverter,
  type Headers,
} from '@temporalio/common';
import type { ActivityInterceptorsFactory, InjectedSinks } from '@temporalio/worker';
import { idsOfRun, TRACE_HEADER, type TraceSinks } from '../telemetry/trace-context';
import type { Tracer } from '../telemetry/tracer';

/** Hands a request's trace to the workflow that it starts or gives an order to. */
export function traceOrders(tracer: Tracer): WorkflowClientInterceptor {
  function send<T>(
    name: string,
    workflowId: string,
    headers: Headers,
    next: (headers: Headers) => Promise<T>,
  ): Promise<T> {
    if (!tracer.isInSpan) return next(headers);
    const attributes = { 'temporal.workflow_id': workflowId };
    return tracer.around(name, { kind: 'client', attributes }, (traceparent) =>
      next({ ...headers, [TRACE_HEADER]: defaultPayloadConverter.toPayload(traceparent) }),
    );
  }
  return {
    startWithDetails: (input, next) =>
      send(
        `StartWorkflow:${input.workflowType}`,
        input.options.workflowId,
        input.headers,
        (headers) => next({ ...input, headers }),
      ),
    startUpdateWithStart: (input, next) =>
      send(
        `StartWorkflow:${input.workflowType}`,
        input.workflowStartOptions.workflowId,
        input.workflowStartHeaders,
        (workflowStartHeaders) => next({ ...input, workflowStartHeaders }),
      ),
    startUpdate: (input, next) =>
      send(
        `UpdateWorkflow:${input.updateName}`,
        input.workflowExecution.workflowId,
        input.headers,
        (headers) => next({ ...input, headers }),
      ),
  };
}

/**
 * A run's span marks its start, and has no length: a span is sent only when it ends, and a run may
 * last for months. A worker without a tracer needs the sink too, for a traced portal's workflows.
 */
export function traceRuns(tracer?: Tracer): InjectedSinks<TraceSinks> {
  return {
    tracing: {
      runBegan: {
        fn({ workflowType, workflowId, runId }, traceparent) {
          const attributes = { 'temporal.workflow_id': workflowId, 'temporal.run_id': runId };
          const options = { parent: { traceparent }, ids: idsOfRun(runId), attributes };
          tracer?.start(`RunWorkflow:${workflowType}`, options).end();
        },
      },
    },
  };
}

/** One span for each attempt. If no request began the run, its activities share a trace of their own. */
export function traceActivities(tracer: Tracer): ActivityInterceptorsFactory {
  return ({ info }) => ({
    inbound: {
      execute(input, next) {
        const header = input.headers[TRACE_HEADER];
        const { workflowId, runId } = info.workflowExecution ?? {};
        const request = input.args[0] as { submission_id?: string } | undefined;
        const options = {
          parent: { traceparent: header && defaultPayloadConverter.fromPayload<unknown>(header) },
          ids: { traceId: runId && idsOfRun(runId).traceId },
          attributes: {
            'temporal.workflow_id': workflowId,
            'temporal.run_id': runId,
            'temporal.attempt': info.attempt,
            'paddock.submission_id': request?.submission_id,
          },
        };
        const name = `RunActivity:${info.activityType}`;
        return tracer.around(name, options, () => next(input), isFailure);
      },
    },
  });
}

function isFailure(error: unknown): boolean {
  const isBenign =
    error instanceof ApplicationFailure && error.category === ApplicationFailureCategory.BENIGN;
  return !isBenign && !(error instanceof CancelledFailure);
}

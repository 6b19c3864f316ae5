/** The W3C's header, under the same name in HTTP and in Temporal. Workflows import this file. */
export const TRACE_HEADER = 'traceparent';

export interface TraceContext {
  traceId: string;
  spanId: string;
  traceFlags: number;
}

const TRACEPARENT = /^00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})$/;

export function parseTraceparent(given: unknown): TraceContext | undefined {
  const [, traceId, spanId, flags] = (typeof given === 'string' && TRACEPARENT.exec(given)) || [];
  if (!traceId || !spanId || !flags) return undefined;
  return { traceId, spanId, traceFlags: parseInt(flags, 16) };
}

export function formatTraceparent({ traceId, spanId, traceFlags }: TraceContext): string {
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`;
}

/** A run's id is a UUID, so every worker and every replay derives the same ids from it. */
export function idsOfRun(runId: string): Pick<TraceContext, 'traceId' | 'spanId'> {
  const traceId = runId.replaceAll('-', '');
  return { traceId, spanId: traceId.slice(-16) };
}

/** How a workflow has its worker make a span. Temporal does not call a sink in a replay. */
export type TraceSinks = { tracing: { runBegan: (traceparent: string) => void } };

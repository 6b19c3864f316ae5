import {
  Client,
  Connection,
  isGrpcServiceError,
  WorkflowNotFoundError,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import type { Config } from '../../config';
import { describeError } from '../refusal';
import { currentTracer } from '../telemetry/tracing';
import { liveTemporalAddress, readTemporalRecord } from './address';
import { NO_PROXY, requireNamespace } from './probe';
import { securedEndpoint, type Endpoint } from './security';
import { traceOrders } from './tracing';

export const GRPC = { DEADLINE_EXCEEDED: 4, NOT_FOUND: 5, ALREADY_EXISTS: 6, UNAVAILABLE: 14 };

export async function connectionOptions(config: Config): Promise<Endpoint> {
  return endpointAt(await liveTemporalAddress(config), config);
}

/** Sends no credentials to Paddock's own dev server: the shell may export them for another. */
export async function endpointAt(address: string, config: Config): Promise<Endpoint> {
  const isOwn = config.TEMPORAL_ADDRESS === undefined && readTemporalRecord(config)?.own !== false;
  return isOwn ? { address } : securedEndpoint(address, config);
}

export async function connectTemporal(config: Config): Promise<Client> {
  const options = await connectionOptions(config);
  // A failed handshake would otherwise show only as a time-out.
  if (options.tls || options.apiKey) await requireNamespace(options, config.TEMPORAL_NAMESPACE);
  try {
    const connection = await Connection.connect({ ...options, ...NO_PROXY, connectTimeout: '3s' });
    const tracer = currentTracer();
    const interceptors = { workflow: tracer ? [traceOrders(tracer)] : [] };
    return new Client({ connection, namespace: config.TEMPORAL_NAMESPACE, interceptors });
  } catch (error) {
    throw new Error(
      `No Temporal server answers at ${options.address} (${describeError(error)}). ` +
        'Start one with "paddock up", or correct TEMPORAL_ADDRESS and TEMPORAL_TLS.',
    );
  }
}

export function grpcCode(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return Number(error.code);
  const cause = (error as { cause?: unknown } | undefined)?.cause;
  return cause ? grpcCode(cause) : undefined;
}

export async function openRun(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  const run = await findRun(client, workflowId, runId);
  return run?.status.name === 'RUNNING' ? run : undefined;
}

async function findRun(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(workflowId, runId).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** An unrelated workflow can reuse the id, so the chain of runs must match too. */
export async function openExecution(
  client: Client,
  { workflow_id, chain }: Execution,
): Promise<WorkflowExecutionDescription | undefined> {
  const run = await openRun(client, workflow_id);
  return run?.raw.workflowExecutionInfo?.firstRunId === chain ? run : undefined;
}

export async function stateOfExecution(
  client: Client,
  { workflow_id, chain }: Execution,
): Promise<WorkflowState> {
  const latest = await findRun(client, workflow_id);
  if (latest?.raw.workflowExecutionInfo?.firstRunId !== chain) {
    // Another chain can have taken the id only after this one closed.
    return (await findRun(client, workflow_id, chain)) ? 'closed' : 'unknown';
  }
  // A run that has continued as new has a successor, even if this answer came just before it.
  return ['RUNNING', 'CONTINUED_AS_NEW'].includes(latest.status.name) ? 'open' : 'closed';
}

/** `unknown` is a workflow that Temporal has no record of. */
export type WorkflowState = 'open' | 'closed' | 'unknown';

/** A chain of workflow runs, known by the first one's id. */
export interface Execution {
  workflow_id: string;
  chain: string;
}

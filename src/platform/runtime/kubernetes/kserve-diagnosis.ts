import type { CoreV1Event } from '@kubernetes/client-node';
import { diagnoseRejection, type Problem } from './diagnosis';
import { epochMs, type InferenceService } from './kinds';

/** KServe worked from a copy that was out of date. Its next try comes within moments. */
const CONFLICT = /has been modified|Operation cannot be fulfilled|already exists|" not found$/;

/** The cluster could not answer KServe, which keeps trying. */
const OUTAGE =
  /failed calling webhook|time(d )?out|deadline exceeded|context canceled|dial tcp|connection (re|lost)|EOF|too many requests|etcdserver|unable to handle|Internal error|Unauthorized| cannot \w+ resource /i;

/**
 * Why KServe has not made what an InferenceService asks for. An event stays after its cause has
 * gone, so give `events` only while KServe has made nothing.
 */
export function diagnoseReconcile(
  { metadata, status }: InferenceService,
  events: CoreV1Event[],
): Problem | undefined {
  const own = events.filter(({ involvedObject }) => involvedObject.uid === metadata?.uid);
  if (own.some(({ reason }) => reason === 'ServerlessModeRejected')) {
    return {
      outcome: 'refused',
      cause:
        "The service is in KServe's Knative mode, but the cluster has no Knative. If a pod patch " +
        'sets serving.kserve.io/deploymentMode, the operator must take that out. Then resubmit.',
    };
  }
  // Only the event tells of a failure before KServe 0.17, and of some failures since.
  const failure =
    status?.conditions?.find(({ reason }) => reason === 'ReconcileFailed') ??
    own
      .filter(({ reason }) => reason === 'InternalError')
      .sort((one, other) => epochMs(one.lastTimestamp) - epochMs(other.lastTimestamp))
      .at(-1);
  return failure?.message ? diagnoseFailure(failure.message) : undefined;
}

function diagnoseFailure(message: string): Problem | undefined {
  const rejection = diagnoseRejection(403, message);
  if (rejection) return rejection;
  if (CONFLICT.test(message)) return undefined;
  if (OUTAGE.test(message)) return { outcome: 'waiting', cause: `Waiting for KServe: ${message}` };
  return {
    outcome: 'refused',
    cause:
      `KServe cannot make the service: ${message}. ` +
      "The operator must correct KServe's or Paddock's cluster settings. Then resubmit.",
  };
}

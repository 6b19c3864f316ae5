import type { V1ContainerStateTerminated, V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import { lastLinesOf } from '../../processes/last-lines';
import { formatSeconds } from '../../units';
import type { Servers } from '../server';
import { epochMs } from './kinds';

/**
 * Why a workload is not running: it is `waiting` for something that will come, has `failed` in a
 * way that another attempt may fix, or is `refused` until somebody changes something.
 */
export interface Problem {
  outcome: 'waiting' | 'failed' | 'refused';
  cause: string;
}

export interface ScheduleTimeout {
  now: number;
  /** How long a node may take to appear. */
  scheduleSeconds: number;
}

const CRASHES_IN_A_LOOP = 2;
const PULL_REASONS = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull'];
const NO_SUCH_IMAGE =
  /not ?found|manifest unknown|does not exist|denied|unauthorized|forbidden|invalid|not present/i;
const POLICY =
  /violates PodSecurity|security context constraint|usage per|must specify|denied (the )?request| is invalid: /;

export function diagnosePod(
  pod: V1Pod,
  timeout: ScheduleTimeout,
  servers: Servers,
): Problem | undefined {
  const { conditions = [], initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const unscheduled = conditions.find(({ reason }) => reason === 'Unschedulable');
  if (unscheduled) {
    const waited = (timeout.now - epochMs(pod.metadata?.creationTimestamp)) / 1000;
    return diagnoseScheduling(unscheduled.message ?? '', waited, timeout.scheduleSeconds);
  }
  return [...initContainerStatuses, ...containerStatuses]
    .map((status) => diagnoseContainer(pod, status, servers))
    .find(Boolean);
}

/** Whether the cluster evicted or deleted the pod, which must not count against the model. */
export function wasDisrupted({ metadata, status }: V1Pod): boolean {
  // The kubelet also evicts a pod that fills its own disk, and would do so every time.
  if (/exceed(s|ed) .*limit/.test(status?.message ?? '')) return false;
  return (
    metadata?.deletionTimestamp !== undefined ||
    status?.reason === 'Evicted' ||
    (status?.conditions ?? []).some(
      (one) => one.type === 'DisruptionTarget' && one.status === 'True',
    )
  );
}

/** Why the API server would not create an object. Undefined if the error may be transient. */
export function diagnoseRejection(status: number, message: string): Problem | undefined {
  const quota = /exceeded quota: (.*)/.exec(message)?.[1];
  if (quota) {
    const used = /used: (.*), limited/.exec(quota)?.[1] ?? '';
    if (!used.split(',').some((amount) => amount.endsWith('=0'))) {
      return { outcome: 'waiting', cause: `Waiting for room in the namespace's quota: ${quota}` };
    }
    return refused(
      `The namespace's quota is exceeded, even with nothing else running: ${quota}. ` +
        'Submit a smaller model, or ask the operator for a larger quota.',
    );
  }
  if (/violates PodSecurity.*container "storage-initializer"/.test(message)) {
    return refused(
      `The namespace rejects KServe's storage initializer: ${message}. The operator must set ` +
        "that in KServe's ClusterStorageContainer, as KServe's Helm chart does. Then resubmit.",
    );
  }
  if (!POLICY.test(message) && status !== 400 && status !== 422) return undefined;
  return refused(
    `The cluster rejects Paddock's manifest: ${message}. ` +
      "The operator must correct Paddock's cluster settings. Then resubmit.",
  );
}

/** For a pod that a controller could not create. */
export function diagnoseFailedCreation(message: string): Problem {
  // Each try has another pod's name, and the log should not repeat itself.
  const general = message.replace(/^Error creating: /, '').replace(/pods "[^"]*"/, 'the pod');
  const waiting: Problem = { outcome: 'waiting', cause: `Waiting for a pod: ${general}` };
  return diagnoseRejection(403, general) ?? waiting;
}

/** How a container ended, now or before its last restart. */
export function lastEndOf(status: V1ContainerStatus): V1ContainerStateTerminated | undefined {
  return status.state?.terminated ?? status.lastState?.terminated;
}

function diagnoseScheduling(message: string, waited: number, limit: number): Problem {
  const why = message.replace(/\s*(no new claims|preemption:).*/s, '').replace(/[.,]$/, '');
  if (waited < limit) return { outcome: 'waiting', cause: `Waiting for a node: ${why}` };
  return refused(
    `No node fits, and none appeared within ${formatSeconds(limit)}: ${why}. ` +
      'Submit a smaller model, or ask the operator for a node that fits, and resubmit.',
  );
}

function diagnoseContainer(
  pod: V1Pod,
  status: V1ContainerStatus,
  servers: Servers,
): Problem | undefined {
  const { state, restartCount, ready, name } = status;
  if (ready) return undefined;
  const isInit = pod.status?.initContainerStatuses?.includes(status) ?? false;
  const spec = [...(pod.spec?.initContainers ?? []), ...(pod.spec?.containers ?? [])];
  const container = spec.find((one) => one.name === name);
  const { reason = '', message = '' } = state?.waiting ?? {};
  if (PULL_REASONS.includes(reason)) return diagnosePull(container?.image, reason, message);
  if (reason.startsWith('CreateContainer')) {
    return { outcome: 'waiting', cause: `Waiting for container ${name} to be created: ${message}` };
  }

  const end = lastEndOf(status);
  if (!end || (end.exitCode === 0 && restartCount === 0)) return undefined;
  if (end.reason === 'OOMKilled') {
    const limit = container?.resources?.limits?.memory ?? 'its limit';
    if (isInit) {
      return refused(
        `Container ${name} ran out of memory at ${limit}. The operator must give it more.`,
      );
    }
    const isJob = pod.spec?.restartPolicy === 'Never';
    const setting = isJob ? 'PADDOCK_JOB_MEMORY_GB' : 'PADDOCK_MEMORY_HEADROOM';
    return refused(
      `The ${isJob ? 'job' : 'service'} ran out of memory at ${limit}. ` +
        `Submit a smaller model, or ask the operator to raise ${setting}, and resubmit.`,
    );
  }
  // A pod does not say which engine it runs, but each recognizes only its own complaints.
  const exits = Object.values(servers).map((server) => server.explainExit(end.message ?? ''));
  const refusal = exits.find(({ outcome }) => outcome === 'refused');
  if (refusal) return refusal;
  const crashes = restartCount + Number(!state?.running);
  if (pod.spec?.restartPolicy === 'Never' || crashes < CRASHES_IN_A_LOOP) return undefined;
  // An init container fails because of the store, and Kubernetes keeps retrying it.
  if (isInit) {
    const why = /\(403\) when calling the HeadBucket/.test(end.message ?? '')
      ? "S3 denies KServe's initializer. It needs s3:ListBucket on the whole bucket, not only on a prefix"
      : lastLinesOf(end.message);
    return { outcome: 'waiting', cause: `Waiting for the artifact to load: ${why}` };
  }
  // It has started once more, and may yet come up.
  if (state?.running) return undefined;
  const cause = `the service is in a crash loop, with exit code ${end.exitCode}`;
  return { outcome: 'failed', cause: `${cause}. Its last lines: ${lastLinesOf(end.message)}` };
}

function diagnosePull(image = 'the image', reason: string, message: string): Problem {
  const why = message.replace(/^Back-off pulling image "[^"]*"(: ErrImagePull: )?/, '');
  if (reason !== 'InvalidImageName' && !NO_SUCH_IMAGE.test(why)) {
    return { outcome: 'waiting', cause: `Waiting for image ${image}, which cannot be pulled yet` };
  }
  return refused(
    `Image ${image} was not found, or may not be pulled: ${why}. The operator must correct ` +
      'PADDOCK_IMAGE, PADDOCK_SERVICE_IMAGE or PADDOCK_PULL_SECRETS. Then resubmit.',
  );
}

function refused(cause: string): Problem {
  return { outcome: 'refused', cause };
}

import { setTimeout as sleep } from 'node:timers/promises';
import type {
  V1ContainerStateTerminated,
  V1ContainerStatus,
  V1Job,
  V1Pod,
} from '@kubernetes/client-node';
import { z } from 'zod';
import { lastLinesOf } from '../../processes/last-lines';
import { describeError } from '../../refusal';
import type { JobResult, Job, JobWatcher, StartedJob, Watcher } from '../runtime';
import { linesOf, type Api } from './api';
import { type Cluster, withoutRepeats } from './cluster';
import { diagnoseFailedCreation, diagnosePod, wasDisrupted, type Problem } from './diagnosis';
import { epochMs } from './kinds';
import { jobManifests } from './manifests/job';
import { MAIN_CONTAINER, type ManifestContext } from './manifests/pod';

const LAST_READ_MS = 10_000;

const reportSchema = z.object({
  outcome: z.enum(['refused', 'failed', 'outage']),
  cause: z.string(),
});

const POD_LOST: JobResult = {
  outcome: 'outage',
  cause: "The job's pod was evicted or deleted, or lost its node",
};

const RETRY_MS = 1000;
const SILENCE_SECONDS = 300;

/** A job is a Kubernetes Job with one pod, which leaves its result as its termination message. */
export class KubernetesJobs {
  constructor(
    private readonly cluster: Cluster,
    private readonly context: ManifestContext,
  ) {}

  async start(wanted: Job, watcher: Watcher): Promise<StartedJob> {
    const [secret, job] = jobManifests(this.context, wanted);
    const reporting = { ...watcher, onWaiting: withoutRepeats(watcher) };
    await this.cluster.ensureData('secrets', secret, reporting);
    const { metadata } = await this.cluster.ensure('jobs', job, reporting);
    return { instance: metadata?.uid ?? '', startedAt: epochMs(metadata?.creationTimestamp) };
  }

  async follow(name: string, watcher: JobWatcher): Promise<JobResult> {
    const { api, watches } = this.cluster;
    const currentJob = await this.cluster.track('jobs', name, watcher.signal);
    const report = withoutRepeats(watcher);
    const ended = new AbortController();
    let output: { log: PodLog; following: Promise<void> } | undefined;

    const check = async (): Promise<JobResult | undefined> => {
      const job = currentJob();
      const pod = this.cluster.podsOf(name).find((one) => isPodOf(job, one));
      if (pod && !output && hasStarted(pod)) {
        const log = new PodLog(api, pod.metadata?.name ?? '', (...lines) =>
          watcher.onLines(...lines),
        );
        output = { log, following: log.follow(ended.signal) };
      }
      const state = pod ? this.stateOfPod(pod) : this.stateWithoutPod(job);
      if (state?.outcome !== 'waiting') return state as JobResult | undefined;
      await report(state.cause);
      return undefined;
    };
    const result = await watches
      .until(['jobs', 'pods', 'events'], check, watcher.signal)
      .finally(() => {
        ended.abort();
        return output?.following;
      });
    await output?.log
      .read(false, AbortSignal.timeout(LAST_READ_MS))
      .catch((error) => report(`The end of the job's log is missing: ${describeError(error)}`));
    return result;
  }

  async delete(name: string): Promise<void> {
    await this.cluster.deleteWorkload('jobs', name);
    await this.cluster.delete('secrets', name);
  }

  private stateOfPod(pod: V1Pod): JobResult | Problem | undefined {
    const end = mainStatus(pod)?.state?.terminated;
    if (end?.exitCode === 0) return { outcome: 'succeeded' };
    if (wasDisrupted(pod)) return POD_LOST;
    const scheduleSeconds = this.context.config.PADDOCK_SCHEDULE_TIMEOUT_SECONDS;
    const problem = diagnosePod(pod, { now: Date.now(), scheduleSeconds }, this.context.servers);
    if (problem) return problem;
    if (end) return resultOf(end);
    const { phase, message = 'no reason is given' } = pod.status ?? {};
    return phase === 'Failed'
      ? { outcome: 'failed', cause: `its pod failed: ${message}` }
      : undefined;
  }

  private stateWithoutPod({ metadata, status }: V1Job): JobResult | Problem | undefined {
    // The pod's watch may be a moment behind the Job's.
    const isLongOver = (type: string): boolean =>
      (status?.conditions ?? []).some(
        (one) => one.type === type && Date.now() - epochMs(one.lastTransitionTime) > 2000,
      );
    if (isLongOver('Complete')) return { outcome: 'succeeded' };
    if (isLongOver('Failed')) return POD_LOST;
    const events = this.cluster.watches.of('events').all();
    const event = events.findLast(
      ({ reason, involvedObject }) =>
        reason === 'FailedCreate' && involvedObject.uid === metadata?.uid,
    );
    return event && diagnoseFailedCreation(event.message ?? '');
  }
}

function isPodOf(job: V1Job, pod: V1Pod): boolean {
  return (pod.metadata?.ownerReferences ?? []).some(({ uid }) => uid === job.metadata?.uid);
}

function mainStatus(pod: V1Pod): V1ContainerStatus | undefined {
  return pod.status?.containerStatuses?.find(({ name }) => name === MAIN_CONTAINER);
}

function hasStarted(pod: V1Pod): boolean {
  const { running, terminated } = mainStatus(pod)?.state ?? {};
  return Boolean(running ?? terminated);
}

function resultOf(end: V1ContainerStateTerminated): JobResult {
  try {
    return reportSchema.parse(JSON.parse(end.message ?? ''));
  } catch {
    const cause = `the job ended with exit code ${end.exitCode}. Its last lines: ${lastLinesOf(end.message)}`;
    return { outcome: 'failed', cause };
  }
}

/** Passes on a pod's log, each line once however often the connection breaks. */
class PodLog {
  private passedOn = 0;

  constructor(
    private readonly api: Api,
    private readonly pod: string,
    private readonly onLines: JobWatcher['onLines'],
  ) {}

  /** Until `signal` aborts. A log that cannot be read is no reason to give up on its job. */
  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.read(true, signal).catch(() => undefined);
      await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  /** A log has no offsets, so each reading starts at its first line. */
  async read(follow: boolean, signal: AbortSignal): Promise<void> {
    const query = { container: MAIN_CONTAINER, follow };
    const route = `${this.api.path('pods', this.pod)}/log`;
    let seen = 0;
    const call = { query, signal, silenceSeconds: SILENCE_SECONDS };
    for await (const lines of linesOf(await this.api.open(route, call))) {
      const fresh = lines.slice(Math.max(0, this.passedOn - seen));
      seen += lines.length;
      if (fresh.length === 0) continue;
      await this.onLines(this.passedOn, fresh);
      this.passedOn += fresh.length;
    }
  }
}

import { randomUUID } from 'node:crypto';
import type { Holder } from '../capacity/holders';
import { buildPool, JOB_POOL } from '../capacity/queue';
import { logToHolders, waitingLine } from '../capacity/starting';
import { until } from '../platform/clock';
import { jobName } from '../platform/runtime/names';
import type { JobResult } from '../platform/runtime/runtime';
import { formatSeconds } from '../platform/units';
import type { JobOrder } from '../quantizer/model';
import { hubTokenFor } from '../submission/preflight';
import type { Dependencies } from './dependencies';
import { isMeasuring } from './measuring';

type JobDependencies = Pick<Dependencies, 'config' | 'registry' | 'runtime' | 'store'>;

/**
 * Starts an artifact's job or finds it started, follows it to its end, and deletes it. Only the time
 * in which a worker watches it run counts towards its limit.
 */
export async function runJob(
  dependencies: JobDependencies,
  holder: Holder,
  order: JobOrder,
  outer: AbortSignal,
): Promise<JobResult> {
  const { config, registry, runtime } = dependencies;
  const { submission_id: id, role } = holder;
  const name = jobName(order.artifact);
  const stored = await registry.submissions.get(id);
  const isOperators =
    role === 'judge' ||
    role === 'quality' ||
    (role === 'reward' && !('reward_repo' in stored.input));
  const hubToken = isOperators
    ? config.HF_TOKEN
    : ((await registry.hubTokens.read(id)) ?? hubTokenFor(stored.developer_uid, config));
  const onWaiting = (reason: string): Promise<void> =>
    registry.log.append(id, waitingLine(name, reason));
  const job = await runtime.startJob(
    { name, order: { ...order }, hubToken },
    { signal: outer, onWaiting },
  );
  const log = (...lines: [topic: string | number, entry: string][]): Promise<void> =>
    registry.log.append(
      id,
      ...lines.map(([topic, entry]) => ({ key: `job/${job.instance}/${topic}`, entry })),
    );
  await log(['start', `Started job ${name}`]);

  let isPaused = false;
  const follow = (signal: AbortSignal): Promise<JobResult> =>
    runtime.followJob(name, {
      ...{ signal, onWaiting },
      shouldPause: async () => (isPaused = await isMeasuring(dependencies)),
      onLines: (first, lines) =>
        log(...lines.map((line, offset): [number, string] => [first + offset, `${name}: ${line}`])),
    });
  const limit = config.PADDOCK_JOB_TIMEOUT_SECONDS;
  const cause = `the job ran past PADDOCK_JOB_TIMEOUT_SECONDS (${formatSeconds(limit)})`;
  let result = (await until(limit, outer, follow, () => isPaused)) ?? {
    outcome: 'failed',
    cause,
  };
  // An earlier attempt that Temporal had given up on may have seen the success, and deleted the job.
  if ((await registry.artifacts.find(order.artifact))?.state === 'ready')
    result = { outcome: 'succeeded' };

  const seconds = formatSeconds((Date.now() - job.startedAt) / 1000);
  const ending = result.outcome === 'succeeded' ? 'succeeded' : 'failed';
  await log(['end', `Job ${name} ${ending} after ${seconds}`]);
  // The success is recorded before its job is deleted, so that a retry never starts another.
  if (result.outcome === 'succeeded') await registry.artifacts.mark(order.artifact, 'ready');
  await runtime.deleteJob(name);
  return result;
}

/** Removes a damaged artifact, and stops the services that have its files open. */
export async function discardArtifact(
  { registry, runtime, store }: JobDependencies,
  artifact: string,
): Promise<void> {
  for (const { name, spec } of await registry.services.list()) {
    if (spec.artifact !== artifact) continue;
    const entry = `Artifact ${artifact} does not match its hashes, so it is being built again`;
    await logToHolders(registry, name, { key: `damage/${randomUUID()}`, level: 'WARNING', entry });
    await runtime.deleteService(name);
  }
  await store.remove(artifact);
  await registry.artifacts.mark(artifact, 'building');
}

/** Builds a damaged artifact again from its pinned commit, outside any workflow. */
export async function repairArtifact(
  dependencies: JobDependencies,
  artifact: string,
  signal: AbortSignal,
): Promise<JobResult> {
  const { registry, store } = dependencies;
  const { artifacts, queue } = registry;
  const isWhole = async (): Promise<boolean> =>
    (await artifacts.get(artifact)).state === 'ready' && !(await store.isDamaged(artifact));
  if (await isWhole()) return { outcome: 'succeeded' };
  const owner = randomUUID();
  return queue.holding({ pool: buildPool(artifacts.kind, artifact), owner }, signal, async () => {
    if (await isWhole()) return { outcome: 'succeeded' };
    const { state, spec: recipe } = await artifacts.get(artifact);
    if (state === 'ready') await discardArtifact(dependencies, artifact);
    const [holder] = await artifacts.holders(artifact);
    return queue.holding({ pool: JOB_POOL, owner, priority: 1 }, signal, () =>
      runJob(dependencies, holder!, { ...recipe, artifact }, signal),
    );
  });
}

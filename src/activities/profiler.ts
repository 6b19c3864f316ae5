import { type Profile, withStep } from '../assessments/profile/load';
import { prepareRequests, type Workload } from '../assessments/profile/requests';
import { type Measured, measureStep } from '../assessments/profile/step';
import { PROFILER_POOL } from '../capacity/queue';
import { engineOf } from '../engines';
import { engineWarning, hardwareFor } from '../engines/hardware';
import { withoutLostTime } from '../platform/clock';
import { Refusal } from '../platform/refusal';
import { profilerName } from '../platform/runtime/names';
import { formatSeconds } from '../platform/units';
import { cancellation, logOf } from './context';
import type { LongActivities, QuickActivities } from './contract';
import type { Dependencies } from './dependencies';
import { MeasuringLock } from './measuring';
import { obtain, ownerOf, serviceOwner } from './places';
import type { Release } from './release';
import { askForMemory, assessAwake } from './reservations';
import { liveServiceOf, requireService } from './services';

type Profiler = Pick<QuickActivities, 'deleteProfiler' | 'templateProfiler' | 'claimProfiler'> &
  Pick<LongActivities, 'measureBatch'>;

export function createProfiler(dependencies: Dependencies, release: Release): Profiler {
  const { config, registry, runtime } = dependencies;

  async function changeProfile(
    id: string,
    change: (old: Profile) => Partial<Profile>,
  ): Promise<void> {
    const { profile } = await registry.submissions.get(id);
    if (profile?.state !== 'running') throw new Refusal(`The profiling of ${id} has been closed.`);
    await registry.submissions.save(id, 'profile', { ...profile, ...change(profile) });
  }

  /** The profiler's copy, unless it has to give up its memory. Waking it could evict another model. */
  async function keepCopy(id: string, name: string | null): Promise<string | undefined> {
    if (name === null) return undefined;
    const owner = ownerOf({ submission_id: id, role: 'profiler' });
    const reservation = await registry.reservations.look(owner);
    if (reservation?.isGranted && !reservation.draining) return name;
    await registry.reservations.drop(owner);
    await changeProfile(id, () => ({ measured_on: 'live' }));
    const entry = 'Another model needs the memory of the copy, so the live service takes over';
    await logOf(registry, id)('live', entry);
    return undefined;
  }

  async function measure(
    service: string,
    concurrency: number,
    workload: Omit<Workload, 'timeoutSeconds'>,
  ): Promise<Measured> {
    const request = await prepareRequests(
      await requireService(dependencies, service),
      { ...workload, timeoutSeconds: config.PADDOCK_CHAT_TIMEOUT_SECONDS },
      cancellation(),
    );
    const requests = config.PADDOCK_PROFILE_REQUESTS;
    const seconds = config.PADDOCK_PROFILE_STEP_SECONDS;
    return withoutLostTime(() =>
      measureStep(request, { concurrency, requests, seconds }, cancellation()),
    );
  }

  return {
    async deleteProfiler({ submission_id }) {
      const log = logOf(registry, submission_id);
      const name = profilerName((await registry.submissions.get(submission_id)).resource_name);
      const wasClaimed = await registry.services.find(name);
      await release.releaseServices({ submission_id, role: 'profiler' });
      if (wasClaimed) return;
      const wasStale = await runtime.deleteService(name);
      await log(name, wasStale ? `Deleted stale service ${name}` : `No service ${name} to delete`);
    },

    async templateProfiler({ submission_id }) {
      const { spec } = await registry.services.get(
        await liveServiceOf(dependencies, submission_id),
      );
      return {
        spec: { ...spec, tool_template: undefined },
        batch_sizes: config.PADDOCK_PROFILE_BATCH_SIZES,
      };
    },

    async claimProfiler({ submission_id, spec }) {
      const { resource_name } = await registry.submissions.get(submission_id);
      const name = profilerName(resource_name);
      const holder = { submission_id, role: 'profiler' } as const;
      await registry.services.claim(holder, { key: name, name, spec, keepsName: true });
      const slots = `a profiler slot: ${config.PADDOCK_MAX_PROFILERS} may run at once`;
      await obtain(dependencies, holder, { pool: PROFILER_POOL, owner: serviceOwner(name) }, slots);
      const { isGranted: granted } = await askForMemory(dependencies, holder, 'copy', [name]);
      await changeProfile(submission_id, () => ({ measured_on: granted ? 'profiler' : 'live' }));
      if (granted) return name;
      await registry.reservations.drop(ownerOf(holder));
      await registry.residencies.remove(name);
      await registry.queue.release(serviceOwner(name));
      await registry.services.forget(name);
      const entry = 'A second copy does not fit in memory, so the live service will be profiled';
      await logOf(registry, submission_id)('live', entry);
      return null;
    },

    async measureBatch({ submission_id: id, profiler, batch_size }) {
      const log = logOf(registry, id);
      const sizes = config.PADDOCK_PROFILE_BATCH_SIZES;
      const holder = { submission_id: id, role: 'profiler' } as const;
      const { model, profile } = await registry.submissions.getInspected(id);
      const copy = profile?.measured_on === 'profiler' ? await keepCopy(id, profiler) : undefined;
      const service = copy ?? (await liveServiceOf(dependencies, id));
      const params = model.generation_params;
      const { spec } = await registry.services.get(service);
      const engine_warning = engineWarning(await hardwareFor(engineOf(spec), config));
      const conditions = {
        input_tokens: Math.min(config.PADDOCK_PROFILE_INPUT_TOKENS, params.max_input_tokens),
        output_tokens: Math.min(config.PADDOCK_PROFILE_OUTPUT_TOKENS, params.max_output_tokens),
        slots: spec.slots,
        target_seconds: config.PADDOCK_PROFILE_TARGET_SECONDS,
        ...(engine_warning && { engine_warning }),
      };
      const work = (): Promise<Measured> =>
        registry.services.aheadOfUsers(
          copy ? [] : [service],
          () => measure(service, batch_size, { ...conditions, sampling: params }),
          { signal: cancellation() },
        );
      const { step, point, error } = await MeasuringLock.around(dependencies, holder, (lock) =>
        copy ? lock.take().then(work) : assessAwake(dependencies, holder, [service], lock, work),
      );

      const isLast = batch_size === sizes.at(-1);
      const load = withStep(conditions, profile?.load?.steps ?? [], step, { error, isLast });
      await changeProfile(id, ({ points }) => ({
        points: [...points.filter((at) => at.batch_size < batch_size), ...(point ? [point] : [])],
        load,
      }));
      if (point) {
        await log(
          'point',
          `Batch size ${batch_size}: mean latency ${formatSeconds(point.latency_mean)}, ` +
            `${point.throughput.toFixed(2)} requests a second`,
        );
      }
      if (!load.stop) return true;
      if (!point && batch_size === sizes[0]) throw new Refusal(load.stop.message);
      await log('stop', load.stop.message, point ? 'INFO' : 'WARNING');
      return false;
    },
  };
}

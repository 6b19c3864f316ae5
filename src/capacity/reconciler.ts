import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { engineOf } from '../engines';
import { withDeadline } from '../engines/inference';
import { PIPELINE } from '../platform/access/identity';
import { describeError, Refusal } from '../platform/refusal';
import type { Death, ServiceResult } from '../platform/runtime/runtime';
import { formatSeconds } from '../platform/units';
import { memoryLimits } from './budget';
import { POLL_MS, RENEW_MS, renewing, UNRENEWED_MS } from './queue';
import type { ResidentService, Transition } from './residencies';
import { DELETED, isServing } from './residency-plan';
import { logToHolders, startService, stopService, type StartDependencies } from './starting';

/** A service has hung if five probes in a row get no answer, so one is replaced within a minute. */
const PROBE = { everyMs: 20_000, seconds: 4, times: 5 };
const MAX_BACKOFF_SECONDS = 300;

export interface ReconcilerDependencies extends StartDependencies {
  deactivate(id: string, order: { ordered_by: string; reason: string }): Promise<unknown>;
  onError(error: unknown): void;
}

/**
 * Makes the services that run match the registry: it alone starts, wakes, probes, restarts and
 * stops them. Every worker has one, and they take turns by a claim on the service.
 */
export class Reconciler {
  private readonly underWay = new Map<string, Promise<void>>();
  /** When to probe each service that this worker has seen running. */
  private readonly probes = new Map<string, number>();
  private readonly setbacks = new Map<string, { count: number; notBefore: number }>();
  private lastHeartbeat = 0;

  constructor(
    private readonly dependencies: ReconcilerDependencies,
    private readonly signal: AbortSignal,
  ) {}

  /** Starts a service unless it is running, and waits until it answers. The caller has reserved it. */
  async reach(name: string, signal: AbortSignal): Promise<ServiceResult> {
    for (; ; await sleep(POLL_MS, undefined, { signal })) {
      const [service] = await this.dependencies.registry.residencies.list([name]);
      if (!service || service.deleting) return { outcome: 'refused', cause: `${name}: ${DELETED}` };
      const { state, url } = service;
      if (state === 'asleep' || state === 'stopping') throw new Error(`${name} is not awake`);
      if (url && (await this.isSound(service))) return { outcome: 'ready', url };
      const result = await this.move(name, signal);
      if (result) return result;
    }
  }

  /** Hands out memory, and begins to wake and to stop. The first call also applies a lowered budget. */
  async arrange(): Promise<void> {
    const { config, registry } = this.dependencies;
    if (this.lastHeartbeat > 0 && !(await registry.reservations.needArranging())) return;
    await registry.reservations.arrange(memoryLimits(config));
    if (Date.now() - this.lastHeartbeat > RENEW_MS) {
      await registry.residencies.recordHeartbeat();
      this.lastHeartbeat = Date.now();
    }
    for (const name of await registry.residencies.transitions()) {
      this.begin(name, async () => {
        await this.move(name, this.signal).catch((error) => {
          this.dependencies.onError(error);
          return sleep(RENEW_MS);
        });
      });
    }
  }

  /** Begins to probe or restart each service that should be running. */
  async inspect(): Promise<void> {
    const { registry, runtime } = this.dependencies;
    const all = await registry.residencies.list();
    const known = new Set(all.map(({ name }) => name));
    for (const map of [this.probes, this.setbacks]) {
      for (const name of map.keys()) if (!known.has(name)) map.delete(name);
    }
    for (const service of all) {
      const { name, url, built, state } = service;
      if (this.underWay.has(name) || !isServing(state) || service.deleting) continue;
      const isUp = url !== null && (await runtime.isServiceUp(name));
      const isDue = Date.now() >= (this.probes.get(name) ?? 0);
      if (isUp && isDue) this.begin(name, () => this.probe(service));
      // Until it has answered once, its Deployer counts the attempts.
      if (!isUp && built) this.begin(name, () => this.revive(name));
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.underWay.values());
  }

  /** Nobody waits for the work, since a large model takes minutes to load. */
  private begin(name: string, work: () => Promise<void>): void {
    if (this.underWay.has(name)) return;
    const ended = work().catch((error) => this.signal.aborted || this.dependencies.onError(error));
    this.underWay.set(
      name,
      ended.then(() => void this.underWay.delete(name)),
    );
  }

  /** Starts or stops the service, as its state asks. Undefined if another has that in hand. */
  private async move(
    name: string,
    outer: AbortSignal,
    hasHung = false,
  ): Promise<ServiceResult | undefined> {
    const { dependencies } = this;
    const { residencies } = dependencies.registry;
    const mover = randomUUID();
    const service = await residencies.claimTransition(name, mover);
    if (!service) return undefined;
    const stops = service.state === 'stopping';
    const overtaken = new AbortController();
    const signal = AbortSignal.any([outer, overtaken.signal]);
    const renew = async (): Promise<void> => {
      const now = await residencies.claimTransition(name, mover);
      if (!now || (now.state === 'stopping') !== stops) overtaken.abort();
    };
    let outcome: Transition | undefined;
    try {
      if (stops) {
        await renewing(renew, () => stopService(dependencies, name));
        outcome = { url: null };
        return undefined;
      }
      const result = await renewing(renew, () => this.start(service, signal, hasHung));
      outcome = result.outcome === 'ready' ? result : { failure: result.cause };
      return result;
    } catch (error) {
      if (overtaken.signal.aborted) return undefined;
      if (!stops && !outer.aborted) outcome = { failure: describeError(error).replace(/\.$/, '') };
      throw error;
    } finally {
      await residencies.endTransition(name, mover, outcome);
    }
  }

  private async start(
    service: ResidentService,
    signal: AbortSignal,
    hasHung: boolean,
  ): Promise<ServiceResult> {
    const { name, url, built } = service;
    if (hasHung) await this.dependencies.runtime.deleteService(name);
    else if (url && (await this.isSound(service))) return { outcome: 'ready', url };
    if (built) await this.noteDeath(name);
    this.probes.set(name, Date.now() + PROBE.everyMs);
    return startService(this.dependencies, service, signal, (why) => this.giveUp(name, why));
  }

  private async isSound({ name, spec }: ResidentService): Promise<boolean> {
    const { runtime, store } = this.dependencies;
    return (await runtime.isServiceUp(name)) && !(await store.isDamaged(spec.artifact));
  }

  private async probe({ name, spec, url }: ResidentService): Promise<void> {
    const { registry, store } = this.dependencies;
    this.probes.set(name, Date.now() + PROBE.everyMs);
    this.setbacks.delete(name);
    if (await store.isDamaged(spec.artifact)) return this.revive(name);
    const inference = engineOf(spec).connect({ url: url!, key: registry.serviceKey(name) });
    for (let count = 0; count < PROBE.times; count++) {
      // Any quick answer will do: a pod that is being replaced refuses, and has not hung.
      const asking = withDeadline(PROBE.seconds, this.signal, (late) => inference.isHealthy(late));
      if ((await asking.catch(() => undefined)) !== undefined || this.signal.aborted) return;
    }
    const silence = formatSeconds(PROBE.times * PROBE.seconds);
    const entry = `Inference service ${name} has hung: it gave no answer for ${silence}. Restarting it`;
    await logToHolders(registry, name, { key: `hung/${randomUUID()}`, level: 'WARNING', entry });
    await this.move(name, this.signal, true);
  }

  /** Only a service's own deaths count against it. An outage of the store or cluster is waited out. */
  private async revive(name: string): Promise<void> {
    const { config, registry } = this.dependencies;
    if (Date.now() < (this.setbacks.get(name)?.notBefore ?? 0)) return;
    await this.noteDeath(name);
    const window = config.PADDOCK_CRASH_WINDOW_SECONDS;
    const deaths = await registry.deaths.since(name, Date.now() - window * 1000);
    const isOver = deaths.length >= config.PADDOCK_CRASH_LIMIT;
    if (isOver && (await this.giveUp(name, explainCrashLoop(deaths, window)))) return;
    if (Date.now() < (deaths.at(-1)?.noticed_at ?? 0) + backoffMs(deaths.length)) return;
    try {
      const result = await this.move(name, this.signal);
      if (!result || result.outcome === 'ready') return;
      if (!(await this.noteDeath(name))) throw new Error(result.cause);
    } catch (error) {
      this.signal.throwIfAborted();
      const count = (this.setbacks.get(name)?.count ?? 0) + 1;
      this.setbacks.set(name, { count, notBefore: Date.now() + backoffMs(count + 1) });
      if (count > 1) return;
      const entry = `Inference service ${name} has stopped. Paddock keeps trying: ${describeError(error)}`;
      await logToHolders(registry, name, { key: `down/${randomUUID()}`, level: 'WARNING', entry });
    }
  }

  /** Logs the service's death, and returns whether it had died. A restart wipes the evidence. */
  private async noteDeath(name: string): Promise<boolean> {
    const { registry, runtime } = this.dependencies;
    const death = await runtime.deathOf(name);
    if (!death) return false;
    // It may have been stopped on purpose since it was listed.
    const [service] = await registry.residencies.list([name]);
    if (!service || service.deleting) return false;
    // One that this worker never saw running may have ended in a power cut.
    if (this.probes.has(name)) await registry.deaths.note(name, death);
    await logToHolders(registry, name, {
      key: `death/${name}/${death.instance}`,
      level: 'WARNING',
      entry: `Inference service ${name} died. Its last lines: ${death.last_lines}`,
    });
    return true;
  }

  /** Deactivates its deployed holders, and says whether it has any. A pending one counts attempts. */
  private async giveUp(name: string, reason: string): Promise<boolean> {
    const { dependencies } = this;
    const { services, submissions } = dependencies.registry;
    let hasAny = false;
    for (const { submission_id, role } of await services.holders(name)) {
      if (role !== 'model' && role !== 'reward') continue;
      if ((await submissions.get(submission_id)).status !== 'deployed') continue;
      hasAny = true;
      this.setbacks.set(name, { count: 0, notBefore: Date.now() + UNRENEWED_MS });
      // Not awaited, since the workflow's answer may need this very worker, or this service's claim.
      dependencies.deactivate(submission_id, { ordered_by: PIPELINE, reason }).catch((error) => {
        // Its status has changed meanwhile, or its workflow was terminated and pruning will remove it.
        if (!(error instanceof Refusal) && !this.signal.aborted) dependencies.onError(error);
      });
    }
    return hasAny;
  }
}

/** The wait after `count` deaths or failed starts. There is none after the first. */
function backoffMs(count: number): number {
  return count <= 1 ? 0 : 1000 * Math.min(MAX_BACKOFF_SECONDS, 2 ** (count - 1));
}

function explainCrashLoop(deaths: Death[], windowSeconds: number): string {
  return (
    `its service died ${deaths.length} times within ${formatSeconds(windowSeconds)}. ` +
    `Fix the cause, and redeploy it. Its last lines: ${deaths.at(-1)?.last_lines}`
  );
}

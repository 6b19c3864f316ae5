import { memoryLimits } from '../capacity/budget';
import type { Holder } from '../capacity/holders';
import type { ReservationAnswer } from '../capacity/reservations';
import type { Purpose } from '../capacity/residency-plan';
import { formatBytes } from '../platform/units';
import { cancellation } from './context';
import type { Dependencies } from './dependencies';
import type { MeasuringLock } from './measuring';
import { askerOf, ownerOf, Queued, waitFor } from './places';

// A workflow's reservation outlives its activity, so that it lasts through retries and into the next stage.

/** The services of a submission's model and reward model. None for a function or a blend. */
export async function servicesOf({ registry }: Dependencies, id: string): Promise<string[]> {
  const held = await registry.services.heldBy(id);
  return held.filter(({ role }) => role === 'model' || role === 'reward').map(({ name }) => name);
}

/** Grants the reservation if its services fit now, and otherwise queues it. */
export async function askForMemory(
  dependencies: Dependencies,
  holder: Holder,
  purpose: Purpose,
  services: string[],
): Promise<ReservationAnswer> {
  const { config, registry } = dependencies;
  const request = { ...(await askerOf(dependencies, holder)), purpose, services };
  return registry.reservations.ask(request, memoryLimits(config));
}

/**
 * Returns once the services have their memory and those that slept have woken, or with the reason
 * that they cannot. Throws `Queued` if it has to wait for the memory.
 */
export async function reserve(
  dependencies: Dependencies,
  holder: Holder,
  purpose: Purpose,
  services: string[],
  lock?: MeasuringLock,
): Promise<{ cause?: string; draining?: boolean }> {
  if (services.length === 0) return {};
  const { registry, reconciler } = dependencies;
  const answer = await askForMemory(dependencies, holder, purpose, services);
  if (answer.isGranted && answer.waking.length === 0) return answer;
  // Avoids a deadlock: the service to be evicted may need the measuring lock to finish its work.
  await lock?.release();
  let { failure } = answer;
  if (!answer.isGranted && !failure)
    return waitFor(dependencies, holder, await explain(dependencies, services));
  for (const name of answer.waking) {
    if (failure) break;
    const result = await reconciler.reach(name, cancellation());
    if (result.outcome !== 'ready') failure = result.cause;
  }
  if (!failure) return answer;
  await registry.reservations.drop(ownerOf(holder));
  return { cause: `it could not be woken: ${failure}` };
}

/**
 * Runs one batch or step of an assessment, with its services awake and the measuring lock. The
 * reservation is kept for the next, so that a run needs one wake, unless another model needs the memory.
 */
export async function assessAwake<T>(
  dependencies: Dependencies,
  holder: Holder,
  services: string[],
  lock: MeasuringLock,
  work: () => Promise<T>,
): Promise<T> {
  const { reservations } = dependencies.registry;
  const owner = ownerOf(holder);
  try {
    for (;;) {
      const { cause, draining } = await reserve(dependencies, holder, 'assessment', services, lock);
      if (cause) throw new Error(cause);
      // It may use memory that another model waits for once more, but not keep it while it waits.
      if (!draining || (await lock.ask())) break;
      await reservations.drop(owner);
    }
    await lock.take();
    const result = await work();
    if ((await reservations.look(owner))?.draining) await reservations.drop(owner);
    return result;
  } catch (error) {
    // An outage may last long, so give the memory up.
    if (!(error instanceof Queued)) await reservations.drop(owner);
    throw error;
  }
}

/** Pausing empties the engine's slots, so an assessment does it only for the lock or another model's memory. */
export async function isInTheWay(
  { registry }: Dependencies,
  holder: Holder,
  lock: MeasuringLock,
): Promise<boolean> {
  return (await lock.isWanted()) || !!(await registry.reservations.look(ownerOf(holder)))?.draining;
}

async function explain({ config, registry }: Dependencies, services: string[]): Promise<string> {
  const limits = memoryLimits(config);
  const residencies = await registry.residencies.list();
  const own = residencies.filter(({ name }) => services.includes(name));
  const others = residencies.filter(
    (residency) => !own.includes(residency) && residency.state !== 'asleep',
  );
  const bytes = (some: typeof residencies): string =>
    formatBytes(some.reduce((sum, residency) => sum + residency.bytes, 0));
  const remedy = limits.sleep
    ? 'Another service will be put to sleep to free it'
    : 'Deactivate another submission to free it';
  if (others.filter(({ counted }) => counted).length >= limits.services) {
    return `a service slot: ${limits.services} may run at once. ${remedy}`;
  }
  if (limits.bytes === Infinity) return `a service slot. ${remedy}`;
  return (
    `memory: ${services.join(' with ')} needs ${bytes(own)}, and other services have ` +
    `${bytes(others)} of ${formatBytes(limits.bytes)}. ${remedy}`
  );
}

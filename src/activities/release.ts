import { setTimeout as sleep } from 'node:timers/promises';
import { ROLES, type Role, type Subject } from '../capacity/holders';
import { POLL_MS } from '../capacity/queue';
import type { Resources } from '../capacity/resources';
import { jobName } from '../platform/runtime/names';
import { logOf } from './context';
import type { QuickActivities } from './contract';
import type { Dependencies } from './dependencies';
import { ownerOf, serviceOwner } from './places';

export type Release = Pick<QuickActivities, 'releaseServices' | 'releaseArtifacts'>;

export function createRelease(dependencies: Dependencies): Release {
  const { registry, runtime, store } = dependencies;

  async function release<Spec>(
    resources: Resources<Spec>,
    { submission_id, role: only }: Subject & { role?: Role },
    destroy: (name: string) => Promise<void>,
  ): Promise<void> {
    const log = logOf(registry, submission_id);
    const roles = only ? [only] : ROLES;
    await registry.queue.release(roles.map((role) => ownerOf({ submission_id, role })));
    for (const { name, ...holder } of await resources.heldBy(submission_id, only)) {
      const thing = `${resources.kind} ${name}`;
      if ((await resources.release(holder, name)) === 'still used') {
        await log(name, `Released ${thing}, which another submission still uses`);
        continue;
      }
      await destroy(name);
      await log(name, `Deleted ${thing}`);
      await resources.forget(name);
    }
  }

  return {
    async releaseServices(request) {
      if (!request.role) await registry.aliases.evict(request.submission_id);
      await release(registry.services, request, (name) => destroyService(dependencies, name));
    },

    releaseArtifacts: (request) =>
      release(registry.artifacts, request, async (name) => {
        await runtime.deleteJob(jobName(name));
        await store.remove(name);
        await registry.quality.forgetPassages(name);
      }),
  };
}

export async function destroyService(
  { registry, runtime }: Dependencies,
  name: string,
): Promise<void> {
  // Wait for any worker that is waking the service, or it could start it after the deletion.
  while (await registry.residencies.isInTransition(name)) await sleep(POLL_MS);
  await runtime.deleteService(name);
  await registry.residencies.remove(name);
  await registry.deaths.forget(name);
  await registry.queue.release(serviceOwner(name));
}

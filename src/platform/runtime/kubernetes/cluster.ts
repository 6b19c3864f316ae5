import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../config';
import { Refusal } from '../../refusal';
import type { Watcher } from '../runtime';
import { Api, ApiError, unless } from './api';
import { diagnoseRejection } from './diagnosis';
import type { Kind, Objects } from './kinds';
import { installationSelector, isOwn, partsOf, workloadOf } from './labels';
import { Watches } from './watches';

const QUOTA_RETRY_MS = 2000;
const DELETION_MS = 120_000;

/** One installation's part of a namespace. Nothing here changes an object of anyone else's. */
export class Cluster {
  readonly api: Api;
  readonly watches: Watches;

  constructor(
    readonly config: Config,
    readonly installation: string,
  ) {
    this.api = new Api(config);
    this.watches = new Watches(this.api, installation);
  }

  async findOwn<K extends Kind>(kind: K, name: string): Promise<Objects[K] | undefined> {
    const found = await this.api.get(kind, name);
    return found && isOwn(found, this.installation) ? found : undefined;
  }

  /** Creates the object, or returns the one of that name if it is this installation's. */
  async ensure<K extends Kind>(kind: K, object: Objects[K], watcher: Watcher): Promise<Objects[K]> {
    const name = object.metadata?.name ?? '';
    for (;;) {
      const found = (await this.create(kind, object, watcher)) ?? (await this.api.get(kind, name));
      if (!found) continue;
      if (isOwn(found, this.installation)) return found;
      throw new Refusal(
        `Namespace ${this.api.namespace} already has a ${object.kind} named ${name} that is not ` +
          "this installation's. Submit again for another name, or give Paddock a namespace of its own.",
      );
    }
  }

  /** One that an earlier attempt left may hold keys or authorities that have changed since. */
  async ensureData<K extends 'secrets' | 'configmaps'>(
    kind: K,
    object: Objects[K],
    watcher: Watcher,
  ): Promise<void> {
    const { metadata = {}, data = {} } = await this.ensure(kind, object, watcher);
    const wanted = Object.entries(object.data ?? {});
    if (wanted.every(([key, value]) => data[key] === value)) return;
    const { resourceVersion, name } = metadata;
    const body = { ...object, metadata: { ...object.metadata, resourceVersion } };
    await this.api.call(this.api.path(kind, name), { method: 'PUT', body });
  }

  /** Returns whether this installation had one. The uid guards against a replacement of that name. */
  async delete(kind: Kind, name: string): Promise<boolean> {
    const found = await this.findOwn(kind, name);
    if (!found) return false;
    const body = { propagationPolicy: 'Background', preconditions: { uid: found.metadata?.uid } };
    const deletion = this.api.call(this.api.path(kind, name), { method: 'DELETE', body });
    await unless(409, unless(404, deletion));
    return true;
  }

  /** Returns once the workload and its pods are gone, so that its name and its memory are free. */
  async deleteWorkload(kind: Kind, name: string): Promise<boolean> {
    const existed = await this.delete(kind, name);
    const deadline = Date.now() + DELETION_MS;
    // KServe would give a lingering Deployment, and its failure, to the next service of this name.
    const owned: Kind[] = kind === 'inferenceservices' ? ['deployments', 'pods'] : ['pods'];
    const isGone = (): true | undefined => {
      const parts = owned.flatMap((one) => partsOf(name, this.watches.of(one).all()));
      // Nothing will delete a part that somebody has cut off from its owner.
      const isAnyLeft = parts.some(({ metadata }) => metadata?.ownerReferences?.length);
      if (!isAnyLeft && !this.watches.of(kind).get(name)) return true;
      if (Date.now() < deadline) return undefined;
      throw new Error(`${name} is still being deleted. Its node may be down`);
    };
    await this.watches.until([kind, ...owned], isGone);
    return existed;
  }

  /** Asks the server, since a Secret or a Service may be all that is left, and neither is watched. */
  async listWorkloads(): Promise<{ jobs: string[]; services: string[] }> {
    const serving: Kind[] = this.config.PADDOCK_KSERVE
      ? ['inferenceservices']
      : ['deployments', 'services'];
    const labelSelector = installationSelector(this.installation);
    const found = { jobs: new Set<string>(), services: new Set<string>() };
    for (const kind of ['jobs', 'secrets', ...serving] as const) {
      for (const object of (await this.api.list(kind, { labelSelector })).items) {
        const { name, component } = workloadOf(object);
        if (name) found[component === 'quantizer' ? 'jobs' : 'services'].add(name);
      }
    }
    return { jobs: [...found.jobs].sort(), services: [...found.services].sort() };
  }

  podsOf(workload: string): Objects['pods'][] {
    return partsOf(workload, this.watches.of('pods').all());
  }

  /** Waits for the watch to have the object, which may be moments old. Throws if there is none. */
  async track<K extends Kind>(
    kind: K,
    name: string,
    signal: AbortSignal,
  ): Promise<() => Objects[K]> {
    const removed = new Error(`${name} was deleted while it was being watched`);
    const uid = (await this.findOwn(kind, name))?.metadata?.uid;
    if (!uid) throw removed;
    const current = (): Objects[K] | undefined => {
      const object = this.watches.of(kind).get(name);
      return object?.metadata?.uid === uid ? object : undefined;
    };
    const hasArrived = async (): Promise<Objects[K] | undefined> => {
      if (!current() && (await this.api.get(kind, name))?.metadata?.uid !== uid) throw removed;
      return current();
    };
    await this.watches.until([kind], hasArrived, signal);
    return () => {
      const object = current();
      if (!object || object.metadata?.deletionTimestamp) throw removed;
      return object;
    };
  }

  private async create<K extends Kind>(
    kind: K,
    object: Objects[K],
    { signal, onWaiting }: Watcher,
  ): Promise<Objects[K] | undefined> {
    for (;;) {
      try {
        return await this.api.create(kind, object);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (error.status === 404 && kind === 'inferenceservices') throw new Error(NO_KSERVE);
        const problem = diagnoseRejection(error.status, error.detail);
        if (!problem) throw error;
        if (problem.outcome !== 'waiting') throw new Refusal(problem.cause);
        await onWaiting?.(problem.cause);
        await sleep(QUOTA_RETRY_MS, undefined, { signal });
      }
    }
  }
}

export const NO_KSERVE =
  'KServe is not installed in the cluster. The operator must install it, or set PADDOCK_KSERVE=false';

/** Reports a reason for waiting only when it changes. Each event in the cluster recomputes it. */
export function withoutRepeats({ onWaiting }: Watcher): (reason: string) => Promise<void> {
  let last: string | undefined;
  return async (reason) => {
    if (reason !== last) await onWaiting?.(reason);
    last = reason;
  };
}

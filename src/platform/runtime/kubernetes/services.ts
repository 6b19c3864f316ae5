import { isIPv6 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Deployment, V1Pod } from '@kubernetes/client-node';
import { lastLinesOf } from '../../processes/last-lines';
import type { ArtifactStore } from '../../store/store';
import type { Death, Service, ServiceResult, Watcher } from '../runtime';
import { type Endpoint, type Server, serverNamed } from '../server';
import { unless } from './api';
import { type Cluster, withoutRepeats } from './cluster';
import { diagnoseFailedCreation, diagnosePod, lastEndOf, type Problem } from './diagnosis';
import type { InferenceService, Kind } from './kinds';
import { diagnoseReconcile } from './kserve-diagnosis';
import { partsOf } from './labels';
import type { ManifestContext } from './manifests/pod';
import { kserveManifests, plainManifests, SERVICE_PORT } from './manifests/service';

/** A route to a pod appears a little after the pod is ready. */
const ROUTE_TIMEOUT_MS = 20_000;
const ROUTE_RETRY_MS = 50;

/** A service is an InferenceService, or without KServe a Deployment and a Service. */
export class KubernetesServices {
  private readonly kind: 'inferenceservices' | 'deployments';
  private readonly watched: Kind[];

  constructor(
    private readonly cluster: Cluster,
    private readonly context: ManifestContext,
    private readonly store: ArtifactStore,
  ) {
    this.kind = context.config.PADDOCK_KSERVE ? 'inferenceservices' : 'deployments';
    this.watched = [this.kind, 'deployments', 'pods'];
    if (context.config.PADDOCK_KSERVE) this.watched.push('events');
  }

  async apply(service: Service, watcher: Watcher): Promise<void> {
    const { cluster, context } = this;
    const state = await this.state(service.name, watcher.signal);
    if (state === 'up' && (await cluster.findOwn(this.kind, service.name))) return;
    // A new attempt gets new pods, which have no restart back-off and use the current settings.
    if (state === 'dead') await cluster.deleteWorkload(this.kind, service.name);

    const reporting = { ...watcher, onWaiting: withoutRepeats(watcher) };
    if (this.kind === 'inferenceservices') {
      const s3 = { ...context.s3, isConfined: await this.store.isConfined() };
      const uri = this.store.locate(service.spec.artifact);
      const [secret, inferenceService, bundle] = kserveManifests({ ...context, s3 }, service, uri);
      await cluster.ensureData('secrets', secret, reporting);
      if (bundle) await cluster.ensureData('configmaps', bundle, reporting);
      await cluster.ensure('inferenceservices', inferenceService, reporting);
    } else {
      const [secret, route, deployment] = plainManifests(context, service);
      await cluster.ensureData('secrets', secret, reporting);
      await cluster.ensure('services', route, reporting);
      await cluster.ensure('deployments', deployment, reporting);
    }
  }

  async await({ name, spec, key }: Service, watcher: Watcher): Promise<ServiceResult> {
    const current = await this.cluster.track(this.kind, name, watcher.signal);
    const report = withoutRepeats(watcher);
    const check = async (): Promise<ServiceResult | undefined> => {
      const url = await this.urlIfReady(name, current() as InferenceService);
      if (url) return { outcome: 'ready', url };
      const problem = this.diagnose(name);
      if (problem?.outcome !== 'waiting') return problem as ServiceResult | undefined;
      await report(problem.cause);
      return undefined;
    };
    const result = await this.cluster.watches.until(this.watched, check, watcher.signal);
    if (result.outcome !== 'ready') return result;
    const server = serverNamed(this.context.servers, spec.engine);
    await awaitRoute(name, server, { url: result.url, key }, watcher.signal);
    return result;
  }

  async isUp(name: string): Promise<boolean> {
    const state = await this.state(name);
    // The watch may not have heard yet of one that is moments old.
    return (
      state === 'up' || (state === 'absent' && !!(await this.cluster.findOwn(this.kind, name)))
    );
  }

  /** The kubelet starts a container again by itself, so this is a pod whose container keeps ending. */
  async deathOf(name: string): Promise<Death | undefined> {
    if ((await this.state(name)) !== 'dead') return undefined;
    for (const { metadata, status } of this.livePods(name)) {
      const end = (status?.containerStatuses ?? []).map(lastEndOf).find(Boolean);
      if (!end) continue;
      const output = `${end.message ?? ''}\nexit code ${end.exitCode} (${end.reason})`;
      return { instance: metadata?.uid ?? '', last_lines: lastLinesOf(output) };
    }
    return undefined;
  }

  async delete(name: string): Promise<boolean> {
    const existed = await this.cluster.deleteWorkload(this.kind, name);
    if (this.kind === 'deployments') await this.cluster.delete('services', name);
    // A Role that was written for release 0.1 allows no ConfigMap, so there is none.
    else await unless(403, this.cluster.delete('configmaps', name));
    await this.cluster.delete('secrets', name);
    return existed;
  }

  private state(name: string, signal?: AbortSignal): Promise<'absent' | 'dead' | 'up'> {
    const { watches } = this.cluster;
    const check = (): 'absent' | 'dead' | 'up' => {
      const found = watches.of(this.kind).get(name);
      if (!found) return 'absent';
      if (found.metadata?.deletionTimestamp) return 'dead';
      // One ready replica is enough, whatever else is wrong.
      if (this.hasReadyPod(name)) return 'up';
      return (this.diagnose(name)?.outcome ?? 'waiting') === 'waiting' ? 'up' : 'dead';
    };
    return watches.until(this.watched, check, signal);
  }

  private async urlIfReady(
    name: string,
    { status }: InferenceService,
  ): Promise<string | undefined> {
    if (!this.hasReadyPod(name)) return undefined;
    if (this.kind === 'inferenceservices') {
      return isReady(status?.conditions) ? status?.address?.url : undefined;
    }
    // The IP address, since a name would need the cluster's DNS domain.
    const ip = (await this.cluster.findOwn('services', name))?.spec?.clusterIP;
    if (ip) return `http://${isIPv6(ip) ? `[${ip}]` : ip}:${SERVICE_PORT}`;
    throw new Error(`The Service object of ${name} was deleted`);
  }

  private hasReadyPod(name: string): boolean {
    return this.livePods(name).some(({ status }) => isReady(status?.conditions));
  }

  /** The worst of what is wrong. */
  private diagnose(name: string): Problem | undefined {
    const ofPods = this.hasReadyPod(name) ? [] : this.diagnosePods(name);
    const problems = [...ofPods, this.diagnoseKServe(name) ?? []].flat();
    return problems.find(({ outcome }) => outcome !== 'waiting') ?? problems[0];
  }

  private diagnosePods(name: string): Problem[] {
    const scheduleSeconds = this.context.config.PADDOCK_SCHEDULE_TIMEOUT_SECONDS;
    const timeout = { now: Date.now(), scheduleSeconds };
    const ofPods = this.livePods(name).flatMap(
      (pod) => diagnosePod(pod, timeout, this.context.servers) ?? [],
    );
    const ofDeployments = this.deploymentsOf(name)
      .flatMap(({ status }) => status?.conditions ?? [])
      .filter(({ type, status }) => type === 'ReplicaFailure' && status === 'True')
      .map(({ message = '' }) => diagnoseFailedCreation(message));
    return [...ofPods, ...ofDeployments];
  }

  private diagnoseKServe(name: string): Problem | undefined {
    if (this.kind !== 'inferenceservices') return undefined;
    const { watches } = this.cluster;
    const found = watches.of('inferenceservices').get(name);
    const events = this.deploymentsOf(name).length > 0 ? [] : watches.of('events').all();
    return found && diagnoseReconcile(found, events);
  }

  private deploymentsOf(name: string): V1Deployment[] {
    return partsOf(name, this.cluster.watches.of('deployments').all());
  }

  /** A Deployment replaces the pods that were evicted. */
  private livePods(name: string): V1Pod[] {
    return this.cluster
      .podsOf(name)
      .filter(({ metadata, status }) => !metadata?.deletionTimestamp && status?.phase !== 'Failed');
  }
}

function isReady(conditions: { type?: string; status?: string }[] = []): boolean {
  return conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
}

async function awaitRoute(
  name: string,
  server: Server,
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<void> {
  const inference = server.connect(endpoint);
  const deadline = Date.now() + ROUTE_TIMEOUT_MS;
  while (!(await inference.isHealthy(signal))) {
    if (Date.now() > deadline) {
      throw new Error(
        `${name} is ready, but the worker cannot reach it at ${endpoint.url}. ` +
          'Workers must run in the cluster, and network policies must let them through',
      );
    }
    await sleep(ROUTE_RETRY_MS, undefined, { signal });
  }
}

import { rmSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import { type Api, pathOf, statusOf } from '../api';
import { buildImages } from './images';
import { serveLogs } from './log-server';
import { type Mirror, reconcile } from './mirror';
import { RunningPod } from './pod';
import { NODE_NAME, type Settings } from './settings';

const CAPACITY = { cpu: '256', memory: '1Ti', 'ephemeral-storage': '10Ti', pods: '250' };
const STRATEGIC_PATCH = { contentType: 'application/strategic-merge-patch+json' };

/** Runs the pods that the scheduler binds to its node, as local processes. */
export async function runKubelet(api: Api, settings: Settings, pods: Mirror<V1Pod>): Promise<void> {
  const images = buildImages(settings);
  const running = new Map<string | undefined, RunningPod>();
  let lastHost = 0;

  function admit(pod: V1Pod): RunningPod {
    const { uid = '', namespace } = pod.metadata ?? {};
    let address: string;
    do address = `${settings.podNetwork}.${(lastHost++ % 254) + 1}`;
    while ([...running.values()].some(({ sandbox }) => sandbox.address === address));
    const folder = path.join(settings.folder, 'pods', uid);
    const sandbox = { api, namespace, address, folder, volumes: pod.spec?.volumes };
    const admitted = new RunningPod(pod, images, sandbox, () => setImmediate(syncPods));
    running.set(uid, admitted);
    return admitted;
  }

  async function sync(pod: V1Pod): Promise<void> {
    const { uid, deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata ?? {};
    const route = pathOf('pods', pod.metadata);
    const local = running.get(uid) ?? admit(pod);
    // Whoever evicts a pod may have written its last status already.
    const isSettled = ['Succeeded', 'Failed'].includes(pod.status?.phase ?? '');
    if (deletionTimestamp || isSettled) local.stop(deletionGracePeriodSeconds);
    const { isOver } = local;
    const patch = JSON.stringify({ metadata: { uid }, status: local.status() });
    if (!isSettled && patch !== local.reported) {
      await api.request('PATCH', `${route}/status`, patch, STRATEGIC_PATCH);
      local.reported = patch;
    }
    if (isOver && deletionGracePeriodSeconds > 0) {
      await api.request('DELETE', route, { gracePeriodSeconds: 0, preconditions: { uid } });
    }
  }

  function forget(local: RunningPod): void {
    local.stop(0);
    if (!local.isOver) return;
    running.delete(local.uid);
    rmSync(local.sandbox.folder, { recursive: true, force: true });
  }

  const bound = () => pods.all().filter(({ spec }) => spec?.nodeName === NODE_NAME);
  const gone = () =>
    [...running.values()].filter(
      ({ uid }) => !bound().some(({ metadata }) => metadata?.uid === uid),
    );
  const syncPods = reconcile([pods], bound, sync);
  reconcile([pods], gone, forget);

  const port = await serveLogs(
    settings,
    (namespace, name, container) =>
      running.get(pods.find(namespace, name)?.metadata?.uid)?.container(container)?.run,
  );
  await registerNode(api, port);
}

async function registerNode(api: Api, port: number): Promise<void> {
  const node = {
    metadata: {
      name: NODE_NAME,
      labels: { 'kubernetes.io/hostname': NODE_NAME, 'kubernetes.io/os': 'linux' },
    },
    status: {
      capacity: CAPACITY,
      allocatable: CAPACITY,
      conditions: [{ type: 'Ready', status: 'True' }],
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  };
  for (;;) {
    try {
      await api.request('POST', '/api/v1/nodes', node);
      return;
    } catch (error) {
      if (statusOf(error) === 409) return;
      if (statusOf(error)) console.error(String(error));
      await sleep(200);
    }
  }
}

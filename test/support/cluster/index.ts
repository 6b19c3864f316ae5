import { randomInt, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { writeServerScript } from '../llama-server';
import { scratchFolder } from '../scratch';
import { connect, KINDS, pathOf, statusOf } from './api';
import { prepareControlPlane } from './control-plane';
import { writeKubeconfig } from './credentials';
import { Daemon } from './daemon';
import { kserveDefinition } from './kserve-definition';
import { NODE_NAME, type Settings, typescriptCommand } from './stand-ins/settings';

export type TestCluster = Awaited<ReturnType<typeof startCluster>>;

/**
 * A real control plane on loopback, with stand-ins for the kubelet, kube-proxy and KServe's
 * controller. The programs' logs are in `folder`.
 */
export async function startCluster({ realKServe }: Pick<Settings, 'realKServe'> = {}) {
  const folder = scratchFolder();
  // Every cluster has addresses of its own, so that pods can listen on their manifests' ports.
  const [second, third] = [randomInt(16, 255), 2 * randomInt(127)];
  const plane = await prepareControlPlane(folder, `127.${second}.${third}.0/24`);
  const { access, etcd, apiServer, controllers, scheduler } = plane;
  const { request } = connect(access);
  const settings: Settings = {
    access,
    folder,
    keyFile: plane.keyFile,
    podNetwork: `127.${second}.${third + 1}`,
    llamaServer: await writeServerScript(scratchFolder()),
    realKServe,
  };
  const settingsFile = path.join(folder, 'stand-ins.json');
  writeFileSync(settingsFile, JSON.stringify(settings));
  const standIns = new Daemon(folder, 'stand-ins', [...typescriptCommand('main.ts'), settingsFile]);

  const awaitDefaultAccount = (namespace: string) =>
    controllers.until(() =>
      request('GET', `/api/v1/namespaces/${namespace}/serviceaccounts/default`),
    );

  async function startServing(): Promise<void> {
    await apiServer.start();
    await apiServer.until(() => request('GET', '/readyz'));
    await Promise.all([controllers.start(), scheduler.start()]);
  }

  async function stop(): Promise<void> {
    await Promise.all([standIns, scheduler, controllers, apiServer, etcd].map((one) => one.stop()));
  }

  try {
    await Promise.all([etcd.start(), standIns.start()]);
    await startServing();
    await standIns.until(() => request('GET', `/api/v1/nodes/${NODE_NAME}`));
    await awaitDefaultAccount('default');
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    folder,
    server: access.server,
    adminKubeconfig: plane.kubeconfig,
    request,
    stop,

    async createNamespace(name: string): Promise<void> {
      const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
      await request('POST', '/api/v1/namespaces', { metadata: { name, labels } });
      await awaitDefaultAccount(name);
    },

    async kubeconfigFor(namespace: string, account: string, { server = access.server } = {}) {
      const route = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
      const { status } = await request('POST', route, { spec: { expirationSeconds: 7200 } });
      const file = path.join(folder, `${randomUUID()}.kubeconfig`);
      return writeKubeconfig(file, { ...access, server, token: status.token }, namespace);
    },

    async installKServe(definitions = [kserveDefinition()]): Promise<void> {
      for (const definition of definitions) {
        await request(
          'POST',
          '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
          definition,
        );
      }
      await apiServer.until(() => request('GET', pathOf('inferenceservices')));
      await apiServer.until(() => request('GET', path.posix.dirname(pathOf('inferenceservices'))));
      // Left running, the garbage collector would take up to 30 s to learn of the new kind.
      await controllers.stop();
      await controllers.start();
    },

    /** Pods and routes keep running. The controllers restart too, to spare their long back-off. */
    async restartApiServer({ whileDown }: { whileDown?: () => Promise<void> } = {}): Promise<void> {
      await Promise.all([apiServer.stop(), controllers.stop(), scheduler.stop()]);
      try {
        await whileDown?.();
      } finally {
        await startServing();
      }
    },

    async objectsIn(namespace: string): Promise<string[]> {
      const lists = KINDS.map(async (kind): Promise<string[]> => {
        // The chart has a ConfigMap too.
        const query = kind === 'configmaps' ? '?labelSelector=paddock/workload' : '';
        const { items } = await request('GET', pathOf(kind, { namespace }) + query).catch(
          (error) => {
            if (statusOf(error) === 404) return { items: [] };
            throw error;
          },
        );
        return items.map((item: { metadata: { name: string } }) => `${kind}/${item.metadata.name}`);
      });
      return (await Promise.all(lists)).flat().sort();
    },
  };
}

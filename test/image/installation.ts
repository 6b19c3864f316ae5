import path from 'node:path';
import type { V1Deployment, V1Pod, V1PodSecurityContext } from '@kubernetes/client-node';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { DEV_SERVER_ARGS } from '../../src/stack/dev-server';
import { startCluster } from '../support/cluster';
import { type Api, pathOf } from '../support/cluster/api';
import { runProgram } from '../support/command';
import { eventually } from '../support/eventually';
import { renderChart } from '../support/helm';
import { startMinio } from '../support/minio';
import { startPostgres } from '../support/postgres';
import { programPath } from '../support/programs';
import { BUILT_IMAGE, type BuiltImage, invokeInImage, loadImage } from './container';

export const [OWN_NAMESPACE, MODELS_NAMESPACE] = ['paddock', 'paddock-models'];

/** Little work, on one thread for each service. */
const SETTINGS = {
  PADDOCK_SERVICE_CPUS: 1,
  PADDOCK_MAX_INPUT_TOKENS: 128,
  PADDOCK_SCORE_REPLIES: 4,
  PADDOCK_PROFILE_INPUT_TOKENS: 16,
  PADDOCK_PROFILE_OUTPUT_TOKENS: 4,
  PADDOCK_PROFILE_BATCH_SIZES: [1],
  PADDOCK_PROFILE_REQUESTS: 2,
  // These test the image, and not the speed of a machine that runs a whole cluster too.
  PADDOCK_STRESS_LIMIT_SECONDS: 120,
  PADDOCK_STRESS_TIMEOUT_SECONDS: 120,
};

export type Installation = Awaited<ReturnType<typeof prepareInstallation>>;

/** A cluster that has the image, with the services and Secrets of the install guide. */
export async function prepareInstallation(
  image: BuiltImage,
  hub: string,
  stops: (() => unknown)[],
) {
  const cluster = await startCluster();
  stops.push(cluster.stop);
  const minio = await startMinio();
  stops.push(minio.stop);
  const postgres = await startPostgres();
  stops.push(postgres.stop);
  const executable = { type: 'existing-path', path: await programPath('temporal') } as const;
  const temporal = await TestWorkflowEnvironment.createLocal({
    server: { executable, extraArgs: DEV_SERVER_ARGS },
  });
  stops.push(() => temporal.teardown());

  const { request, folder } = cluster;
  loadImage(folder, image);
  for (const namespace of [OWN_NAMESPACE, MODELS_NAMESPACE])
    await cluster.createNamespace(namespace);
  const secrets = { 'paddock-database': { url: postgres.env.PADDOCK_DATABASE_URL }, s3: minio.env };
  for (const [name, stringData] of Object.entries(secrets)) {
    const route = pathOf('secrets', { namespace: OWN_NAMESPACE });
    await request('POST', route, { metadata: { name }, stringData });
  }

  const podsIn = async (namespace: string): Promise<V1Pod[]> =>
    (await request('GET', pathOf('pods', { namespace }))).items;

  /** Installs or upgrades the chart, and waits for its pods. `user` is as a cluster would set it. */
  async function apply(user: V1PodSecurityContext = {}): Promise<void> {
    const [repository, tag] = BUILT_IMAGE.split(':');
    const objects = await renderChart(OWN_NAMESPACE, {
      image: { repository, tag },
      temporal: { address: temporal.address },
      store: { endpoint: minio.url, region: minio.env.AWS_REGION, existingSecret: 's3' },
      hub: { endpoint: hub },
      // KServe's own downloader would take the place of Paddock's, which is in the image.
      kserve: false,
      models: { namespace: MODELS_NAMESPACE, podPatch: { spec: { securityContext: user } } },
      worker: { replicas: 1 },
      portal: { replicas: 1 },
      settings: SETTINGS,
    });
    const earlier = (await podsIn(OWN_NAMESPACE)).map(({ metadata }) => metadata.uid);
    for (const object of objects as V1Deployment[]) {
      const { apiVersion, kind, metadata, spec } = object;
      if (kind === 'Deployment') Object.assign(spec.template.spec.securityContext, user);
      const group = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
      const route = `${group}/namespaces/${metadata.namespace}/${kind.toLowerCase()}s`;
      await request('PATCH', `${route}/${metadata.name}?fieldManager=helm`, object, {
        contentType: 'application/apply-patch+yaml',
      });
    }
    const isNewAndReady = ({ metadata, status }: V1Pod) =>
      !earlier.includes(metadata.uid) && status.containerStatuses?.[0].ready;
    await eventually(async () => {
      const pods = await podsIn(OWN_NAMESPACE);
      for (const { metadata, status } of pods) {
        const crash = status.containerStatuses?.[0].lastState.terminated;
        if (crash) throw new Error(`${metadata.name} crashed: ${crash.message}`);
      }
      return pods.length === 2 && pods.every(isNewAndReady);
    }, 180);
  }

  /** Like `kubectl exec`, in the first pod whose name starts with `prefix`. */
  async function exec(prefix: string, ...command: string[]) {
    const { metadata, spec, status } = (await request('GET', pathOf('pods'))).items.find(
      (pod: V1Pod) => pod.metadata.name.startsWith(prefix),
    );
    const invocation = await invokeInImage(
      folder,
      { ...spec.containers[0], command, args: [] },
      {
        api: { request } as Api,
        namespace: metadata.namespace,
        folder: path.join(folder, 'pods', metadata.uid),
        address: status.podIP,
      },
    );
    return runProgram(invocation.command[0], invocation.command.slice(1), invocation.env);
  }

  async function portalUrl(): Promise<string> {
    const route = pathOf('services', { namespace: OWN_NAMESPACE, name: 'paddock-portal' });
    return `http://${(await request('GET', route)).spec.clusterIP}`;
  }

  const leftovers = () => cluster.objectsIn(MODELS_NAMESPACE);
  return { apply, exec, portalUrl, leftovers };
}

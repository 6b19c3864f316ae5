import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../../../src/activities';
import { supervise } from '../../../src/activities/supervision';
import { connect, type Paddock } from '../../../src/client';
import { loadConfig } from '../../../src/config';
import { WORKFLOW_BUNDLE_PATH } from '../../../src/platform/paths';
import { freePort } from '../../../src/platform/processes';
import { MAX_ID_LENGTH } from '../../../src/platform/runtime/names';
import { connectTemporal, stateOfExecution } from '../../../src/platform/temporal/connection';
import { longTaskQueue } from '../../../src/platform/temporal/task-queues';
import { openRegistry, type Registry } from '../../../src/registry';
import { DEV_SERVER_ARGS } from '../../../src/stack/dev-server';
import { hasNamespace } from '../../../src/stack/temporal';
import { loadGates } from '../../../src/submission/gates/file';
import { eventually } from '../../support/eventually';
import { recordHistory } from '../../support/histories';
import { programPath } from '../../support/programs';
import { scratchFolder } from '../../support/scratch';
import { fakeActivities } from './fakes';

/** Temporal and its workers last for the whole file. The rest is new for each test. */
export const world = {} as {
  temporal: Client;
  registry: Registry;
  paddock: Paddock;
  fakes: ReturnType<typeof fakeActivities>;
  /** The name of each fake that has been called, in order. */
  calls: string[];
};

let env: Record<string, string>;
let activities: Record<string, (...args: unknown[]) => Promise<unknown>>;

/** Changes the workers' settings, as a restart would. */
export async function configure(settings: Record<string, string> = {}) {
  const { temporal, registry, paddock, fakes } = world;
  const config = loadConfig({ ...env, PADDOCK_RETRY_DELAY_SECONDS: '0.01', ...settings });
  const recorded = Object.entries(fakes).map(([name, fake]) => [
    name,
    (request) => (world.calls.push(name), fake(request)),
  ]);
  activities = {
    ...createActivities({
      ...{ config, registry, gates: await loadGates(config), searchAttributes: false },
      store: { list: async () => [] },
      runtime: { maxNameLength: MAX_ID_LENGTH, list: async () => ({ jobs: [], services: [] }) },
      stateOf: (execution) => stateOfExecution(temporal, execution),
      deactivate: (id, order) => paddock.deactivate(id, order),
      timeStage() {},
    } as never),
    ...supervise(registry, Object.fromEntries(recorded)),
  };
}

export async function submit(input: object = { model_repo: 'acme/any' }) {
  return (await world.paddock.submit(input as never)).submission_id;
}

export const submitFunction = () => submit({ source: "export default () => 'Hi';" });
export const settled = (id: string) => world.paddock.waitUntil(id, 'settled');
export const assessed = (id: string) => world.paddock.waitUntil(id, 'assessed');
export const logOf = async (id: string) => (await world.paddock.logs(id)).map(({ entry }) => entry);
export const callsOf = (name: keyof typeof world.fakes) =>
  world.fakes[name].mock.calls.map(([request]) => request);
export const called = (name: keyof typeof world.fakes, times = 1) =>
  eventually(() => callsOf(name).length >= times);

export async function handleOf(id: string) {
  return world.temporal.workflow.getHandle((await world.paddock.get(id)).workflow_id);
}

export async function keepHistory(id: string, name: string) {
  await recordHistory(world.temporal, (await handleOf(id)).workflowId, name);
}

export function shareTemporal() {
  const stops: (() => unknown)[] = [];
  let address: string;
  let workers: Promise<void>;

  async function startWorkers() {
    const logger = new DefaultLogger('ERROR', () => undefined);
    Runtime.install({ logger, telemetryOptions: { logging: { filter: 'ERROR', forward: {} } } });
    const connection = await NativeConnection.connect({ address });
    stops.push(() => connection.close());
    const options = {
      connection,
      maxHeartbeatThrottleInterval: 10,
      activities: Object.fromEntries(
        Object.keys(activities).map((name) => [name, (...args) => activities[name](...args)]),
      ),
    };
    const workflowBundle = { codePath: WORKFLOW_BUNDLE_PATH };
    for (const own of [
      { taskQueue: 'paddock', workflowBundle },
      { taskQueue: longTaskQueue('paddock') },
    ]) {
      const worker = await Worker.create({ ...options, ...own });
      const running = worker.run();
      stops.push(() => (worker.shutdown(), running));
    }
  }

  beforeAll(async () => {
    const port = await freePort();
    address = `127.0.0.1:${port}`;
    const args = ['server', 'start-dev', '--headless', '--port', `${port}`, ...DEV_SERVER_ARGS];
    const options = { env: { HOME: scratchFolder() }, stdio: 'ignore' } as const;
    const server = spawn(await programPath('temporal'), args, options);
    const ended = once(server, 'exit');
    stops.push(() => (server.kill('SIGKILL'), ended));
    await eventually(() => hasNamespace(address, 'default'));
    const config = loadConfig({ PADDOCK_HOME: scratchFolder(), TEMPORAL_ADDRESS: address });
    world.temporal = await connectTemporal(config);
    stops.push(() => world.temporal.connection.close());
  });

  beforeEach(async () => {
    env = { PADDOCK_HOME: scratchFolder(), TEMPORAL_ADDRESS: address };
    world.registry = await openRegistry(loadConfig(env));
    world.paddock = await connect({ env });
    world.fakes = fakeActivities(world.registry);
    world.calls = [];
    await configure();
    await (workers ??= startWorkers());
  });

  // No workflow may outlive its test, since the next has another registry.
  afterEach(async () => {
    const { paddock, registry, temporal } = world;
    for (const { name, promotion } of await paddock.aliases.list()) {
      await paddock.aliases.remove(name);
      if (!promotion) continue;
      await temporal.workflow
        .getHandle(promotion.workflow_id)
        .terminate()
        .catch(() => undefined);
    }
    await Promise.all((await paddock.list()).map((one) => paddock.teardown(one.submission_id)));
    await Promise.all([paddock.close(), registry.close()]);
  });

  afterAll(async () => {
    for (const stop of stops.reverse()) await stop();
  });
}

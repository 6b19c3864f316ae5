import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import {
  NativeConnection,
  Runtime,
  type Logger,
  Worker,
  type WorkerOptions,
} from '@temporalio/worker';
import { createActivities } from './activities';
import { repairArtifact } from './activities/jobs';
import { Metrics } from './activities/metrics';
import { observeActivities } from './activities/observation';
import { scoringSet } from './assessments/conversations';
import { textFor } from './assessments/quality/text';
import { withDeviceBudget } from './capacity/budget';
import { runMaintenance } from './capacity/maintenance';
import type { WorkflowRun } from './capacity/queue';
import { Reconciler } from './capacity/reconciler';
import type { Config } from './config';
import { engineOf, ENGINES } from './engines';
import { WORKFLOW_BUNDLE_PATH } from './platform/paths';
import { ensureProgram } from './platform/programs';
import { describeError } from './platform/refusal';
import { openRuntime } from './platform/runtime';
import { openStore } from './platform/store';
import { listen, type Probes } from './platform/telemetry/listener';
import { currentTracer } from './platform/telemetry/tracing';
import {
  connectionOptions,
  connectTemporal,
  openRun,
  stateOfExecution,
} from './platform/temporal/connection';
import { refuseForeignWorkers, workerIdentity } from './platform/temporal/queue-state';
import { schedule } from './platform/temporal/schedules';
import { ensureSearchAttributes } from './platform/temporal/search-attributes';
import { readBacklogs } from './platform/temporal/queue-state';
import { LONG_LIMITS, MAIN_LIMITS, longTaskQueue } from './platform/temporal/task-queues';
import { traceActivities, traceRuns } from './platform/temporal/tracing';
import { openRegistry } from './registry';
import { Commands } from './sdk/commands';
import { loadGates } from './submission/gates/file';
import { type Order, SEARCH_ATTRIBUTES, WAKE_SIGNAL } from './submission/messages';

/** Wires the adapters to the activities, and works until `signal` aborts. */
export async function runWorker(
  config: Config,
  logger: Logger,
  signal: AbortSignal,
  onReady: () => Promise<void>,
  runtimeOf = openRuntime,
): Promise<void> {
  await scoringSet(config);
  await textFor(config);
  const gates = await loadGates(config);
  Runtime.install({
    logger,
    shutdownSignals: [],
    // Below WARN, Core's messages quote whole tasks.
    telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
  });
  const metrics = new Metrics();
  const workers: Worker[] = [];
  const taskQueue = config.PADDOCK_TASK_QUEUE;
  const closers: (() => unknown)[] = [];
  try {
    const { PADDOCK_HOST: host, PADDOCK_METRICS_PORT: port } = config;
    if (port) {
      metrics.includeNodeDefaults();
      const address = { host, port, setting: 'PADDOCK_METRICS_PORT' };
      closers.push(await listen(address, metrics, probesOf(workers, signal)));
    }
    const registry = await openRegistry(config);
    closers.push(() => registry.close());
    await registry.claimForHome();
    const client = await connectTemporal(config);
    closers.push(() => client.connection.close());
    await refuseForeignWorkers(client, taskQueue, registry.installation);
    const store = await openStore(config);
    closers.push(() => store.close());
    const runtime = await runtimeOf(config, store, registry.installation, ENGINES);
    closers.push(() => runtime.close());
    // The engine lists this machine's devices, so the budget has to wait for its install.
    if (runtime.sharesMachine) await ensureProgram(engineOf().program, config);
    config = await withDeviceBudget(config);
    const connection = await NativeConnection.connect(await connectionOptions(config));
    closers.push(() => connection.close());

    metrics.watch({ counts: registry.counts, backlogs: () => readBacklogs(client, taskQueue) });

    const attributeNames = Object.values(SEARCH_ATTRIBUTES).map(({ name }) => name);
    const searchAttributes = await ensureSearchAttributes(client, attributeNames);
    if (!searchAttributes) logger.warn("The namespace lacks Paddock's search attributes");
    await scheduleRounds(client, config, registry.installation, logger);
    const commands = new Commands(client, registry, taskQueue);
    const deactivate = (id: string, order: Order): Promise<unknown> =>
      commands.steer(id, 'deactivate', order);
    const ended = new AbortController();
    const stop = AbortSignal.any([signal, ended.signal]);
    const onError = (error: unknown): void => {
      if (!stop.aborted) logger.warn(`Housekeeping will try again: ${describeError(error)}`);
    };
    const parts = { config, registry, store, runtime, deactivate };
    const reconciler = new Reconciler(
      { ...parts, onError, repair: (...request) => repairArtifact(parts, ...request) },
      stop,
    );
    const tracer = currentTracer();
    const shared = {
      connection,
      namespace: config.TEMPORAL_NAMESPACE,
      identity: workerIdentity(registry.installation),
      // Heartbeats bring cancellation, so they must not be held back for long.
      maxHeartbeatThrottleInterval: '1s',
      interceptors: {
        activity: [...(tracer ? [traceActivities(tracer)] : []), observeActivities(metrics)],
      },
      activities: createActivities({
        ...{ ...parts, reconciler, gates, searchAttributes },
        timeStage: (...timing) => metrics.timeStage(...timing),
        stateOf: (execution) => stateOfExecution(client, execution),
      }),
    } satisfies Partial<WorkerOptions>;
    workers.push(
      await Worker.create({
        ...shared,
        taskQueue,
        workflowBundle: { codePath: WORKFLOW_BUNDLE_PATH },
        sinks: traceRuns(tracer),
        shutdownGraceTime: Math.ceil(config.PADDOCK_SHUTDOWN_SECONDS * 1000),
        ...MAIN_LIMITS,
      }),
      await Worker.create({ ...shared, taskQueue: longTaskQueue(taskQueue), ...LONG_LIMITS }),
    );

    const isRunOpen = async ({ workflow_id, run_id }: WorkflowRun): Promise<boolean> =>
      !!(await openRun(client, workflow_id, run_id));
    const wake = (run: WorkflowRun): Promise<void> => wakeWorkflow(client, run);
    const housekeeping = runMaintenance({ registry, reconciler, isRunOpen, wake, onError }, stop);
    await runTogether(workers, housekeeping, stop, onReady, () => ended.abort());
  } finally {
    for (const close of closers.reverse()) await close();
  }
}

/** Goes to the latest run, in case the workflow was reset. The queue's sweep deals with a closed one. */
async function wakeWorkflow(client: Client, { workflow_id }: WorkflowRun): Promise<void> {
  try {
    await client.workflow.getHandle(workflow_id).signal(WAKE_SIGNAL);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
}

async function scheduleRounds(
  client: Client,
  config: Config,
  installation: string,
  logger: Logger,
): Promise<void> {
  const owner = { taskQueue: config.PADDOCK_TASK_QUEUE, installation };
  for (const [round, seconds, command] of [
    ['retirement', config.PADDOCK_RETIRE_INTERVAL_SECONDS, 'retire'],
    ['pruning', config.PADDOCK_PRUNE_INTERVAL_SECONDS, 'prune'],
  ] as const) {
    await schedule(client, round, seconds, owner).catch((error) => {
      logger.warn(
        `The Schedule of ${round} could not be set (${describeError(error)}). ` +
          `Allow schedules in the namespace and restart, or run "paddock ${command}" from cron.`,
      );
    });
  }
}

/** The probes check no dependency, because restarting the worker would not fix one. */
function probesOf(workers: Worker[], signal: AbortSignal): Probes {
  const states = (): string[] => workers.map((worker) => worker.getState());
  return {
    isAlive: () => !states().includes('FAILED'),
    isReady: () =>
      !signal.aborted && workers.length > 0 && states().every((state) => state === 'RUNNING'),
  };
}

/** When one part ends, all do, so that a half-dead worker never looks alive. */
async function runTogether(
  workers: Worker[],
  housekeeping: Promise<void>,
  stop: AbortSignal,
  onReady: () => Promise<void>,
  stopAll: () => void,
): Promise<void> {
  const parts = [...workers.map((worker) => worker.run()), housekeeping];
  const shutDown = (): void => {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
  };
  if (stop.aborted) shutDown();
  stop.addEventListener('abort', shutDown);
  try {
    await Promise.race([...parts, onReady().then(() => Promise.race(parts))]);
  } finally {
    stopAll();
    await Promise.allSettled(parts);
  }
}

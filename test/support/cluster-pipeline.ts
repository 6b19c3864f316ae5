import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { connect } from '../../src/client';
import { COMMAND_PATH } from '../../src/platform/paths';
import { DEV_SERVER_ARGS } from '../../src/stack/dev-server';
import { installChart } from './chart-install';
import { startCluster } from './cluster';
import { eventually } from './eventually';
import { startMinio } from './minio';
import { type JudgeChoice, startModelHub } from './model-hub';
import { QUICK_SETTINGS } from './pipeline';
import { startPostgres } from './postgres';
import { programPath } from './programs';
import { scratchFolder } from './scratch';

export const NAMESPACE = 'models';

export type ClusterPipeline = Awaited<ReturnType<typeof startClusterPipeline>>;

/** All that a cluster's workers need, on KServe. They hold only the chart's Role. */
export async function startClusterPipeline(
  settings: Record<string, string> = {},
  judge?: JudgeChoice,
  start = startCluster,
) {
  const stops = [];
  const stop = async () => {
    for (const stopOne of stops.splice(0).reverse()) await stopOne();
  };
  const keep = <T>(part: T, stopIt: (part: T) => unknown) => {
    stops.push(() => stopIt(part));
    return part;
  };
  try {
    const cluster = keep(await start(), (it) => it.stop());
    const minio = keep(await startMinio(), (it) => it.stop());
    const postgres = keep(await startPostgres(), (it) => it.stop());
    const hub = keep(await startModelHub(judge), (it) => it.close());
    const executable = { type: 'existing-path', path: await programPath('temporal') } as const;
    const temporal = keep(
      await TestWorkflowEnvironment.createLocal({
        server: { executable, extraArgs: DEV_SERVER_ARGS },
      }),
      (it) => it.teardown(),
    );
    await cluster.installKServe();
    const env = {
      PATH: process.env.PATH,
      HOME: scratchFolder(),
      HF_ENDPOINT: hub.url,
      TEMPORAL_ADDRESS: temporal.address,
      ...minio.env,
      ...postgres.env,
      ...(await installChart(cluster, NAMESPACE, { kserve: true })),
      ...QUICK_SETTINGS,
      ...settings,
    };
    const paddock = keep(await connect({ env }), (it) => it.close());
    const startWorker = async () => keep(await spawnWorker(env), (it) => it.kill());
    const logOf = async (id: string) => (await paddock.logs(id)).map(({ entry }) => entry);
    const logSays = (id: string, text: string) =>
      eventually(async () => (await logOf(id)).some((entry) => entry.includes(text)));
    return {
      env,
      cluster,
      minio,
      postgres,
      hub,
      temporal,
      paddock,
      startWorker,
      logOf,
      logSays,
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function spawnWorker(env: NodeJS.ProcessEnv) {
  const folder = scratchFolder();
  const [readyFile, logFile] = ['ready', 'log'].map((name) => path.join(folder, name));
  const log = fs.openSync(logFile, 'a');
  const child = spawn(process.execPath, [COMMAND_PATH, 'worker'], {
    env: { ...env, PADDOCK_READY_FILE: readyFile },
    stdio: ['ignore', log, log],
  });
  fs.closeSync(log);
  const ended = once(child, 'exit');
  await eventually(() => fs.existsSync(readyFile) || child.exitCode !== null);
  if (child.exitCode !== null) throw new Error(fs.readFileSync(logFile, 'utf8'));
  return { pid: child.pid, logFile, kill: () => (child.kill('SIGKILL'), ended) };
}

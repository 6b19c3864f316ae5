import { existsSync } from 'node:fs';
import { access, constants, mkdir } from 'node:fs/promises';
import path from 'node:path';
import type { Config } from '../config';
import { engineOf } from '../engines';
import { withLock } from '../platform/processes';
import { ensureProgram } from '../platform/programs';
import { describeError, Refusal } from '../platform/refusal';
import { haltLocalProcesses } from '../platform/runtime/local/halt';
import { readTemporalRecord } from '../platform/temporal/address';
import { portalDaemon, temporalDaemon, workerDaemon } from './daemon';
import { ensurePortal, signInUrl } from './portal-process';
import { type Launch, type Say, ensureRole } from './role-process';

export interface StackInfo {
  temporal_address: string;
  /** Null for a server that Paddock did not start, unless PADDOCK_TEMPORAL_UI_PORT is set. */
  temporal_ui_url: string | null;
  portal_url: string;
  /** Signs the operator in, for a day. */
  sign_in_url: string;
  worker_pid: number;
}

/**
 * Starts whatever is not running, and returns when all is ready. If it fails or is aborted, it
 * stops what it started.
 */
export async function startStack(
  config: Config,
  say: Say,
  signal?: AbortSignal,
): Promise<StackInfo> {
  if (config.PADDOCK_SCORE_CONVERSATIONS) {
    await (await import('../assessments/conversations.js')).scoringSet(config);
  }
  if (config.PADDOCK_GATES) await (await import('../submission/gates/file.js')).loadGates(config);
  await createHome(config.PADDOCK_HOME);
  if (config.PADDOCK_RUNTIME === 'local') {
    await ensureProgram(engineOf().program, config, say, signal);
    const { accelerators, description, doubt } = await engineOf({
      engine: config.PADDOCK_ENGINE,
    }).findHardware(config);
    if (accelerators > 0) say(`Models are served on ${description}.`);
    if (doubt) say(`Models are served on the CPU: ${doubt}. See "paddock doctor".`);
  }
  const { ensureTemporal } = await import('./temporal.js');
  return withStackLock(config, say, signal, async () => {
    const launch: Launch = { config, say, signal, started: new Set() };
    const wasDown = (await workerDaemon(config).state()) === 'stopped';
    try {
      const temporal = await ensureTemporal(launch);
      const starting = [
        ensureRole(launch, { name: 'worker' }, temporal.address),
        ensurePortal(launch, temporal),
      ] as const;
      // If one fails, wait for the other before cleaning up.
      await Promise.allSettled(starting);
      const [worker, portal_url] = await Promise.all(starting);
      return {
        temporal_address: temporal.address,
        temporal_ui_url: readTemporalRecord(config)?.ui_url ?? null,
        portal_url,
        sign_in_url: await signInUrl(config, portal_url),
        worker_pid: worker.pid,
      };
    } catch (error) {
      // Even a short-lived worker may have restarted services.
      if (wasDown && launch.started.size > 0) await stopAll(config, () => undefined);
      else for (const daemon of [...launch.started].reverse()) await daemon.stop();
      throw error;
    }
  });
}

/** Stops the portal, worker, jobs, services and Paddock's own Temporal. The next start resumes them all. */
export async function stopStack(config: Config, say: Say): Promise<void> {
  const stopped =
    existsSync(config.PADDOCK_HOME) &&
    (await withStackLock(config, say, undefined, () => stopAll(config, say)));
  if (!stopped) say(`Nothing was running for ${config.PADDOCK_HOME}.`);
}

/** Says whether anything was running. If one step fails, the others still run. */
async function stopAll(config: Config, say: Say): Promise<boolean> {
  // The worker stops before the services, or it would restart them.
  const steps = {
    'the portal': () => portalDaemon(config).stop(),
    'the worker': () => workerDaemon(config).stop(),
    'jobs and services': async () => (await haltLocalProcesses(config)) > 0,
    Temporal: () => temporalDaemon(config).stop(),
  };
  const failures: string[] = [];
  let stopped = false;
  for (const [name, stop] of Object.entries(steps)) {
    try {
      if (!(await stop())) continue;
      stopped = true;
      say(`Stopped ${name}.`);
    } catch (error) {
      failures.push(`Could not stop ${name}: ${describeError(error)}`);
    }
  }
  if (failures.length > 0) throw new Error(failures.join('\n'));
  return stopped;
}

function withStackLock<T>(
  config: Config,
  say: Say,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
): Promise<T> {
  const onWait = (): void => say('Waiting for another "paddock up" or "paddock down" to finish.');
  return withLock(path.join(config.PADDOCK_HOME, 'stack.lock'), work, { onWait, signal });
}

async function createHome(home: string): Promise<void> {
  try {
    await mkdir(home, { recursive: true, mode: 0o700 });
    await access(home, constants.W_OK);
  } catch (error) {
    throw new Refusal(
      `Cannot write to ${home} (${describeError(error)}). Set PADDOCK_HOME to a folder of yours.`,
    );
  }
}

import { readdir, readlink, realpath } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { identify, isAlive, type ProcessId } from './identity';

const POLL_MS = 25;
const KILL_SECONDS = 60;

/** Signals a detached process and its group. Does nothing if it has ended. */
export async function signalProcess(id: ProcessId, signal: NodeJS.Signals): Promise<void> {
  if (!(await isAlive(id))) return;
  try {
    process.kill(-id.pid, signal);
  } catch (error) {
    // It may have ended just now, which macOS reports as EPERM.
    if (await isAlive(id)) throw error;
  }
}

/** Asks a detached process to end, kills it after the grace, and returns when it is gone. */
export async function stopProcess(id: ProcessId, graceSeconds = 10): Promise<void> {
  await signalProcess(id, 'SIGTERM');
  // A paused process cannot act on SIGTERM.
  await signalProcess(id, 'SIGCONT');
  if (await endsWithin(id, graceSeconds)) return;
  await signalProcess(id, 'SIGKILL');
  if (await endsWithin(id, KILL_SECONDS)) return;
  throw new Error(`Process ${id.pid} still runs ${KILL_SECONDS} s after it was killed.`);
}

/**
 * Kills the children that a detached process has left, as a server of several processes does when
 * its first is killed. They are known by their group and their log. This finds none outside Linux.
 */
export async function stopOrphans({ pid }: ProcessId, logFile: string): Promise<void> {
  const log = await realpath(logFile).catch(() => undefined);
  if (!log || !hasGroup(pid)) return;
  const pids = (await readdir('/proc').catch(() => [])).map(Number).filter(Boolean);
  const errorOutput = (pid: number): Promise<string> =>
    readlink(`/proc/${pid}/fd/2`).catch(() => '');
  const orphans: ProcessId[] = [];
  for (const other of pids) {
    const id = (await errorOutput(other)) === log && (await identify(other));
    if (id) orphans.push(id);
  }
  if (orphans.length === 0 || !hasGroup(pid, 'SIGKILL')) return;
  await Promise.all(orphans.map((id) => endsWithin(id, KILL_SECONDS)));
}

function hasGroup(pid: number, signal: NodeJS.Signals | 0 = 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

async function endsWithin(id: ProcessId, seconds: number): Promise<boolean> {
  const deadline = performance.now() + seconds * 1000;
  while (await isAlive(id)) {
    if (performance.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

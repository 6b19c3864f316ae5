import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';

/**
 * Runs its arguments, and kills its own process group once standard input closes. That happens
 * however the parent ends, even by SIGKILL, which no signal handler would see.
 */
const DIE_WITH_PARENT = 'exec 3<&0; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@"';

export interface TiedProcess {
  child: ChildProcessByStdio<Writable, null, Readable>;
  stop: () => Promise<void>;
}

/** Starts a program that cannot outlive this process. Only its stderr is kept. */
export function startTied(program: string, args: string[], env: NodeJS.ProcessEnv): TiedProcess {
  const child = spawn('/bin/sh', ['-c', DIE_WITH_PARENT, 'sh', program, ...args], {
    env,
    stdio: ['pipe', 'ignore', 'pipe'],
    detached: true,
  });
  const closed = new Promise((resolve) => child.once('close', resolve));
  async function stop(): Promise<void> {
    child.stdin.destroy();
    await closed;
  }
  return { child, stop };
}

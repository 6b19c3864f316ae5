import { readFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  isAlive,
  type ProcessId,
  startDetached,
  stopProcess,
} from '../../../src/platform/processes';

const START_LIMIT_MS = 90_000;

/** A program of the cluster, with its log in the cluster's folder. It can be started again. */
export class Daemon {
  private id?: ProcessId;

  constructor(
    private readonly folder: string,
    private readonly name: string,
    private readonly command: string[],
    private readonly env: Record<string, string> = {},
  ) {}

  get pid(): number {
    return this.id.pid;
  }

  async start(): Promise<void> {
    const [command, ...args] = this.command;
    this.id = await startDetached({
      command,
      args,
      env: {
        HOME: this.folder,
        PATH: process.env.PATH,
        ETCD_UNSUPPORTED_ARCH: process.arch,
        ...this.env,
      },
      logFile: this.logFile,
      recordFile: path.join(this.folder, this.name, 'process.json'),
    });
  }

  /** Until `probe` stops throwing. */
  async until(probe: () => Promise<unknown>): Promise<void> {
    const deadline = Date.now() + START_LIMIT_MS;
    for (;;) {
      try {
        await probe();
        return;
      } catch (cause) {
        if (!this.id || !(await isAlive(this.id)) || Date.now() > deadline) {
          const log = readFileSync(this.logFile, 'utf8').slice(-3000);
          throw new Error(`${this.name} is not working: ${cause}\nIts log ends:\n${log}`, {
            cause,
          });
        }
      }
      await sleep(100);
    }
  }

  /** Ends its whole process group. */
  async stop(): Promise<void> {
    if (this.id) await stopProcess(this.id, 0);
    this.id = undefined;
  }

  private get logFile(): string {
    return path.join(this.folder, `${this.name}.log`);
  }
}

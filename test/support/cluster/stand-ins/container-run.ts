import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import path from 'node:path';
import type { V1Container, V1ContainerStateTerminated } from '@kubernetes/client-node';
import type { Invocation } from './invocation';
import { killTree, memoryOfTree } from './process-tree';

const MEMORY_POLL_MS = 200;
const MESSAGE_BYTES = 4096;
const FALLBACK_BYTES = 2048;
const FALLBACK_LINES = 80;

/** One life of a container. It stays in the stand-ins' process group, and so ends with them. */
export class ContainerRun {
  readonly id = randomBytes(8).toString('hex');
  readonly startedAt = new Date();
  readonly logFile: string;
  readonly ended: Promise<V1ContainerStateTerminated>;
  isOver = false;
  private readonly child: ChildProcess;
  private isOutOfMemory = false;

  constructor(
    private readonly spec: V1Container,
    private readonly invocation: Invocation,
  ) {
    const { command, env, cwd, messageFile } = invocation;
    this.logFile = path.join(cwd, `${spec.name}-${this.id}.log`);
    writeFileSync(messageFile, '');
    const log = openSync(this.logFile, 'a');
    this.child = spawn(command[0], command.slice(1), { env, cwd, stdio: ['ignore', log, log] });
    closeSync(log);
    const limit = bytesOf(spec.resources?.limits?.memory);
    const watchingMemory = setInterval(() => {
      if (!this.child.pid || memoryOfTree(this.child.pid) <= limit) return;
      this.isOutOfMemory = true;
      this.kill();
    }, MEMORY_POLL_MS);
    this.ended = new Promise<V1ContainerStateTerminated>((resolve) => {
      this.child.on('error', ({ message }) =>
        resolve({ exitCode: 128, reason: 'StartError', message }),
      );
      this.child.on('exit', (code, signal) =>
        resolve(this.endOf(code ?? 128 + constants.signals[signal!])),
      );
    }).then((end) => {
      this.isOver = true;
      clearInterval(watchingMemory);
      return { ...end, startedAt: this.startedAt, finishedAt: new Date() };
    });
  }

  stop(graceSeconds: number): void {
    if (this.invocation.isWrapped) this.terminateChild();
    else if (this.child.pid) this.child.kill('SIGTERM');
    setTimeout(() => this.kill(), graceSeconds * 1000);
  }

  private terminateChild(): void {
    const { pid } = this.child;
    try {
      const child = parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));
      if (!this.isOver && child) process.kill(child, 'SIGTERM');
    } catch {
      // It has ended by itself.
    }
  }

  private kill(): void {
    if (!this.isOver && this.child.pid) killTree(this.child.pid);
  }

  private endOf(exitCode: number): V1ContainerStateTerminated {
    let message = readFileSync(this.invocation.messageFile).subarray(-MESSAGE_BYTES).toString();
    if (!message && exitCode && this.spec.terminationMessagePolicy === 'FallbackToLogsOnError') {
      const tail = readFileSync(this.logFile).subarray(-FALLBACK_BYTES).toString();
      message = tail
        .split(/(?<=\n)/)
        .slice(-FALLBACK_LINES)
        .join('');
    }
    if (exitCode === 0) return { exitCode, reason: 'Completed', message };
    return { exitCode, reason: this.isOutOfMemory ? 'OOMKilled' : 'Error', message };
  }
}

function bytesOf(quantity?: string): number {
  if (!quantity) return Infinity;
  const [, prefix, binary] = /([kKMGT])(i?)$/.exec(quantity) ?? [];
  const power = prefix ? 'KMGT'.indexOf(prefix.toUpperCase()) + 1 : 0;
  return parseFloat(quantity) * (binary ? 1024 : 1000) ** power;
}

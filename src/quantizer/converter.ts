import { readFileSync } from 'node:fs';
import os from 'node:os';
import { Worker } from 'node:worker_threads';
import { CONVERTER_THREAD_PATH } from '../platform/paths';
import { Refusal } from '../platform/refusal';
import type { MatrixFiles } from './patch/apply';
import type { Piece } from './piece';
import type { ConversionPlan } from './plan';
import type { Descriptors, Reply, Task } from './thread';

/** This many outrun a disk or a network. Each costs about 15 MB, so more would pass 400 MB. */
const ENOUGH_THREADS = { kTypes: 6, others: 4 };

export interface Converter {
  readonly threads: number;
  /** `bytes` starts with the piece, and belongs to the converter after the call. */
  convert(piece: Piece, bytes: Uint8Array): Promise<Uint8Array>;
  /** The thread itself reads the piece, and writes the result in its place. */
  convertBetween(piece: Piece, files: Descriptors): Promise<void>;
  /** Rejects the calls in flight. Once it resolves, no thread touches a file. */
  close(): Promise<void>;
}

interface Thread {
  worker: Worker;
  /** A thread answers in the order in which it was asked. */
  waiting: { resolve(bytes: Uint8Array): void; reject(error: Error): void }[];
}

export function threadsFor({ shards }: Pick<ConversionPlan, 'shards'>): number {
  const isSlow = shards.some(({ pieces }) => pieces.some(({ type }) => type.endsWith('_k')));
  const enough = isSlow ? ENOUGH_THREADS.kTypes : ENOUGH_THREADS.others;
  return Math.min(enough, os.availableParallelism(), cpuLimit());
}

/** Node 20 counts all of a host's cores, whatever a container may use. */
function cpuLimit(): number {
  try {
    const [quota, period] = readFileSync('/sys/fs/cgroup/cpu.max', 'utf8').split(' ');
    return Math.ceil(Number(quota) / Number(period)) || Infinity;
  } catch {
    return Infinity;
  }
}

/** Threads start when the others are busy. The caller limits how many calls are in flight. */
export function openConverter({
  threads = 1,
  matrices = {},
}: { threads?: number; matrices?: MatrixFiles } = {}): Converter {
  const started: Thread[] = [];
  let ended: Error | undefined;

  function end(error: Error): void {
    ended ??= error;
    for (const call of started.flatMap(({ waiting }) => waiting.splice(0))) call.reject(ended);
  }

  function start(): Thread {
    // The thread runs compiled code, and needs none of this process's loaders.
    const worker = new Worker(CONVERTER_THREAD_PATH, { execArgv: [] });
    const thread: Thread = { worker, waiting: [] };
    worker.on('message', (reply: Reply) => {
      const call = thread.waiting.shift();
      if (thread.waiting.length === 0 && !ended) worker.unref();
      if ('bytes' in reply) call?.resolve(reply.bytes);
      else if (reply.isRefusal) call?.reject(new Refusal(reply.failure));
      else call?.reject(Object.assign(new Error(reply.failure), { code: reply.code }));
    });
    worker.on('error', end);
    worker.on('exit', (code) => end(new Error(`A converter thread exited with code ${code}.`)));
    started.push(thread);
    return thread;
  }

  function ask(task: Task, transfer: ArrayBuffer[] = []): Promise<Uint8Array> {
    return new Promise((resolve, reject) => {
      if (ended) throw ended;
      const [idlest] = started.toSorted((a, b) => a.waiting.length - b.waiting.length);
      const isEnough = idlest && (idlest.waiting.length === 0 || started.length >= threads);
      const { worker, waiting } = isEnough ? idlest : start();
      worker.postMessage(task, transfer);
      worker.ref();
      waiting.push({ resolve, reject });
    });
  }

  return {
    threads,
    convert(piece, bytes) {
      // Handing over a buffer would take it from every other view of it.
      const own = bytes.length === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
      return ask({ piece, matrices, bytes: own }, [own.buffer as ArrayBuffer]);
    },
    async convertBetween(piece, files) {
      await ask({ piece, matrices, ...files });
    },
    async close() {
      end(new Error('The converter is closed.'));
      await Promise.all(started.map(({ worker }) => worker.terminate()));
    },
  };
}

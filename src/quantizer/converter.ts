import os from 'node:os';
import { Worker } from 'node:worker_threads';
import { CONVERTER_THREAD_PATH } from '../platform/paths';
import { Refusal } from '../platform/refusal';
import type { Piece } from './piece';
import type { Descriptors, Reply, Task } from './thread';

/** What a job needs without its converters, and what each thread adds with its pieces. */
const JOB_BYTES = 300e6;
const THREAD_BYTES = 25e6;
/** One to work on, and one so that it need not wait for the main thread. */
const CALLS_PER_THREAD = 2;

export interface Converter {
  /** The most threads that it will use. */
  readonly threads: number;
  /** The threads that it has needed so far. */
  readonly started: number;
  /** `bytes` starts with the piece, and belongs to the converter after the call. */
  convert(piece: Piece, bytes: Uint8Array): Promise<Uint8Array>;
  /** The thread itself reads the piece, and writes the result in its place. */
  convertBetween(piece: Piece, files: Descriptors): Promise<void>;
  /** Rejects the calls in flight. Once it resolves, no thread touches a file. */
  close(): Promise<void>;
}

interface Call {
  task: Task;
  resolve(bytes: Uint8Array): void;
  reject(error: Error): void;
}

interface Thread {
  worker: Worker;
  /** A thread answers in the order in which it was asked. */
  calls: Call[];
  hasAnswered: boolean;
}

/** One for each core, unless a container's memory holds fewer: Node counts all of its host's cores. */
function mostThreads(): number {
  const fitting = ((process.constrainedMemory() || Infinity) - JOB_BYTES) / THREAD_BYTES;
  return Math.min(os.availableParallelism(), Math.max(2, Math.floor(fitting)));
}

/**
 * A thread starts only while calls wait for the others, so a quick kernel gets few, and a slow one
 * every core. The caller limits how many calls are in flight.
 */
export function openConverter({ threads = mostThreads() } = {}): Converter {
  const started: Thread[] = [];
  const waiting: Call[] = [];
  let ended: Error | undefined;

  function end(error: Error): void {
    ended ??= error;
    const given = started.flatMap(({ calls }) => calls.splice(0));
    for (const call of [...given, ...waiting.splice(0)]) call.reject(ended);
  }

  function start(): Thread {
    // The thread runs compiled code, and needs none of this process's loaders.
    const worker = new Worker(CONVERTER_THREAD_PATH, { execArgv: [] });
    const thread: Thread = { worker, calls: [], hasAnswered: false };
    worker.on('message', (reply: Reply) => {
      const call = thread.calls.shift();
      thread.hasAnswered = true;
      if (thread.calls.length === 0 && !ended) worker.unref();
      if ('bytes' in reply) call?.resolve(reply.bytes);
      else if (reply.isRefusal) call?.reject(new Refusal(reply.failure));
      else call?.reject(Object.assign(new Error(reply.failure), { code: reply.code }));
      dispatch();
    });
    worker.on('error', end);
    worker.on('exit', (code) => end(new Error(`A converter thread exited with code ${code}.`)));
    started.push(thread);
    return thread;
  }

  function nextThread(): Thread | undefined {
    const [idlest] = started.toSorted((a, b) => a.calls.length - b.calls.length);
    if (idlest?.calls.length === 0) return idlest;
    // Calls pile up while a thread starts, which is no sign that more threads are needed.
    const starting = started.filter(({ hasAnswered }) => !hasAnswered).length;
    if (started.length < threads && starting < 2) return start();
    return idlest && idlest.calls.length < CALLS_PER_THREAD ? idlest : undefined;
  }

  function dispatch(): void {
    for (let thread; waiting.length > 0 && (thread = nextThread());) {
      const call = waiting.shift()!;
      const { task } = call;
      thread.worker.postMessage(task, 'bytes' in task ? [task.bytes.buffer as ArrayBuffer] : []);
      thread.worker.ref();
      thread.calls.push(call);
    }
  }

  function ask(task: Task): Promise<Uint8Array> {
    return new Promise((resolve, reject) => {
      if (ended) throw ended;
      waiting.push({ task, resolve, reject });
      dispatch();
    });
  }

  return {
    threads,
    get started() {
      return started.length;
    },
    convert(piece, bytes) {
      // Handing over a buffer would take it from every other view of it.
      const own = bytes.length === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
      return ask({ piece, bytes: own });
    },
    async convertBetween(piece, files) {
      await ask({ piece, ...files });
    },
    async close() {
      end(new Error('The converter is closed.'));
      await Promise.all(started.map(({ worker }) => worker.terminate()));
    },
  };
}

import { until } from '../../platform/clock';
import { JINJA_PROCESS_PATH } from '../../platform/paths';
import { Subprocess, SubprocessEnded } from '../../platform/processes/subprocess';
import { Semaphore } from '../../platform/semaphore';
import type { Rendering } from './process';

export type { Rendering };

export const LIMITS = { seconds: 2, heapMib: 96, length: 5_000_000 };
/** Node 24 reserves this much for compiled code at its start, and Linux counts it as data. */
const CODE_RANGE_MIB = parseInt(process.versions.node) > 22 ? 512 : 0;
const DATA_MIB = 384 + CODE_RANGE_MIB;
/** Includes starting Node on a busy machine. */
const PROCESS_SECONDS = 20;
const MAX_KEPT = 64;

/**
 * An untrusted Jinja template. It is parsed once, in a process of its own that has little time and
 * memory and none of Paddock's environment.
 */
export class UntrustedTemplate {
  private static readonly kept = new Map<string, UntrustedTemplate>();
  private readonly renderer: Subprocess<object, Rendering>;
  private readonly oneAtATime = new Semaphore(1, 1);

  /** The one that all chats with this template share. Its process ends when it is idle. */
  static shared(source: string): UntrustedTemplate {
    const { kept } = UntrustedTemplate;
    if (!kept.has(source)) {
      if (kept.size >= MAX_KEPT) kept.clear();
      kept.set(source, new UntrustedTemplate(source));
    }
    return kept.get(source)!;
  }

  constructor(source: string) {
    this.renderer = new Subprocess({
      args: [
        ...[`--max-old-space-size=${LIMITS.heapMib}`, '--disallow-code-generation-from-strings'],
        ...[JINJA_PROCESS_PATH, `${LIMITS.seconds}`, `${LIMITS.length}`],
      ],
      env: {},
      maxDataMib: DATA_MIB,
      setup: source,
    });
  }

  /** A render that fails, or runs past a limit, harms none that follows. */
  async render(variables: object, signal?: AbortSignal): Promise<Rendering> {
    const release = await this.oneAtATime.acquire('', signal);
    try {
      // A caller who hangs up does not end the process, which others are waiting for.
      const never = new AbortController().signal;
      const rendering = await until(PROCESS_SECONDS, never, (late) =>
        this.renderer.ask(variables, late),
      );
      return rendering ?? { problem: 'it does not finish', cause: 'limit' };
    } catch (error) {
      // A process that cannot start is the machine's fault, and must not cost a model its format.
      if (!(error instanceof SubprocessEnded) || typeof error.how === 'number') throw error;
      return { problem: `it takes over ${LIMITS.heapMib} MiB of memory`, cause: 'limit' };
    } finally {
      release();
    }
  }

  close(): void {
    this.renderer.close();
  }
}

import { EventEmitter, once } from 'node:events';
import { ApiError, type Api, type Query } from './api';
import type { Kind } from './kinds';
import { installationSelector } from './labels';
import { Mirror } from './mirror';

/** A watch that is broken for longer than this throws, so that the outage is logged. */
const OUTAGE_MS = 15_000;
/** Checks are repeated this often, since time alone can change an answer. No request is sent. */
const TICK_MS = 1000;

/** A worker's view of its installation's objects: one watch for each kind, however many wait. */
export class Watches {
  private readonly mirrors = new Map<Kind, Mirror<Kind>>();
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly closing = new AbortController();
  private readonly ticks = setInterval(() => this.changed(), TICK_MS).unref();
  private revision = 0;

  constructor(
    private readonly api: Api,
    private readonly installation: string,
  ) {}

  /** The watch starts on first use. */
  of<K extends Kind>(kind: K): Mirror<K> {
    let mirror = this.mirrors.get(kind);
    if (!mirror) {
      // Events carry no labels. They alone say why a Job has no pod, or why KServe does nothing.
      const selector: Query =
        kind === 'events'
          ? { fieldSelector: 'type=Warning' }
          : { labelSelector: installationSelector(this.installation) };
      mirror = new Mirror<Kind>(this.api, kind, selector, () => this.changed());
      this.mirrors.set(kind, mirror);
      void mirror.run(this.closing.signal);
    }
    return mirror as Mirror<K>;
  }

  /** Asks `check` now and after every change, until it has an answer. */
  async until<T>(
    kinds: Kind[],
    check: () => T | undefined | Promise<T | undefined>,
    signal?: AbortSignal,
  ): Promise<T> {
    const mirrors = kinds.map((kind) => this.of(kind));
    for (;;) {
      this.closing.signal.throwIfAborted();
      signal?.throwIfAborted();
      const seen = this.revision;
      for (const { fault } of mirrors) if (fault && isLasting(fault)) throw fault.error;
      if (mirrors.every(({ loaded, fault }) => loaded && !fault)) {
        const answer = await check();
        if (answer !== undefined) return answer;
      }
      if (seen === this.revision) await once(this.changes, 'change', { signal });
    }
  }

  close(): void {
    clearInterval(this.ticks);
    this.closing.abort();
    this.changed();
  }

  private changed(): void {
    this.revision++;
    this.changes.emit('change');
  }
}

function isLasting({ error, since }: { error: Error; since: number }): boolean {
  // A server that is starting says 403 for a moment too, until it has read its roles.
  const isDenied = error instanceof ApiError && [401, 403, 404].includes(error.status);
  return Date.now() - since > (isDenied ? TICK_MS : OUTAGE_MS);
}

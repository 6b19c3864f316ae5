import { setMaxListeners } from 'node:events';
import { Semaphore } from '../platform/semaphore';

/** How many batches it may run ahead of its reader, so that one slow request leaves no slot idle. */
const BATCHES_AHEAD = 3;

/** Keeps `size` requests in flight, and hands their results out in order, a batch at a time. */
export class SlidingWindow<Result> {
  private readonly slots: Semaphore;
  private readonly closing = new AbortController();
  private readonly asked: Promise<Result>[] = [];

  /** It asks for the positions from `next` up to, and without, `end`. */
  constructor(
    private readonly size: number,
    private next: number,
    private readonly end: number,
    private readonly request: (position: number, signal: AbortSignal) => Promise<Result>,
  ) {
    this.slots = new Semaphore(size, size);
    setMaxListeners(0, this.closing.signal);
  }

  async nextBatch(): Promise<Result[]> {
    while (this.next < this.end && this.asked.length < BATCHES_AHEAD * this.size) {
      const asking = this.ask(this.next++);
      // Its failure is thrown when its turn comes.
      asking.catch(() => undefined);
      this.asked.push(asking);
    }
    const batch = await Promise.all(this.asked.slice(0, this.size));
    void this.asked.splice(0, this.size);
    return batch;
  }

  /** Returns once nothing is in flight, which lasts until the next batch is asked for. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.asked);
  }

  /** Abandons what has not been handed out. */
  close(): Promise<void> {
    this.closing.abort();
    return this.idle();
  }

  private async ask(position: number): Promise<Result> {
    const { signal } = this.closing;
    const release = await this.slots.acquire('', signal);
    return this.request(position, signal).finally(release);
  }
}

import { setImmediate as tick } from 'node:timers/promises';
import { SlidingWindow } from '../../src/assessments/sliding-window';

function windowOf(size: number, from: number, end: number) {
  const inFlight = new Map<number, (error?: Error) => void>();
  const window = new SlidingWindow(size, from, end, (position, signal) =>
    new Promise<number>((resolve, reject) => {
      inFlight.set(position, (error) => (error ? reject(error) : resolve(position)));
      signal.addEventListener('abort', () => reject(signal.reason));
    }).finally(() => inFlight.delete(position)),
  );
  async function finish(...positions: number[]) {
    for (const position of positions) {
      await tick();
      inFlight.get(position)();
    }
    await tick();
    return [...inFlight.keys()];
  }
  return { window, inFlight, finish };
}

it('fills a free slot while a slow request runs, and gives results in order', async () => {
  const { window, finish } = windowOf(2, 10, 15);
  const first = window.nextBatch();
  expect(await finish()).toEqual([10, 11]);
  expect(await finish(11, 12)).toEqual([10, 13]);
  expect(await finish(10)).toEqual([13, 14]);
  expect(await first).toEqual([10, 11]);
  await finish(14, 13);
  expect([await window.nextBatch(), await window.nextBatch()]).toEqual([[12, 13], [14]]);
});

it('runs only three batches ahead of its reader', async () => {
  const { window, finish } = windowOf(1, 0, 100);
  const first = window.nextBatch();
  expect(await finish(0, 1, 2)).toEqual([]);
  expect(await first).toEqual([0]);
});

it('throws a failure in its turn, and leaves nothing in flight once closed', async () => {
  const { window, inFlight, finish } = windowOf(2, 0, 100);
  const first = window.nextBatch();
  await finish(1);
  inFlight.get(2)(new Error('Down'));
  await finish(0);
  expect(await first).toEqual([0, 1]);
  await expect(window.nextBatch()).rejects.toThrow('Down');
  await window.close();
  expect(inFlight.size).toBe(0);
});

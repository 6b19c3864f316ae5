import type * as converter from '../../src/quantizer/converter';

const real = jest.requireActual<typeof converter>('../../src/quantizer/converter');
const shared = real.openConverter();
afterAll(() => shared.close());

/** Lends the same real threads to every conversion. Starting one takes longer than a tiny model. */
export function openConverter(): converter.Converter {
  const calls: Promise<unknown>[] = [];
  const noted = <T>(call: Promise<T>) => (calls.push(call), call);
  return {
    threads: shared.threads,
    started: shared.threads,
    convert: (...args) => noted(shared.convert(...args)),
    convertBetween: (...args) => noted(shared.convertBetween(...args)),
    close: async () => void (await Promise.allSettled(calls)),
  };
}

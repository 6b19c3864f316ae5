import type * as converter from '../../src/quantizer/converter';

const real = jest.requireActual<typeof converter>('../../src/quantizer/converter');
const shared = real.openConverter({ threads: 2 });
afterAll(() => shared.close());

export const threadsFor = (): number => shared.threads;

let converted = 0;

/** The bytes of all pieces that have been passed to `convert`. */
export const convertedBytes = (): number => converted;

/** Lends the same real threads to every conversion. Starting one takes longer than a tiny model. */
export function openConverter(): converter.Converter {
  const calls: Promise<unknown>[] = [];
  const noted = <T>(call: Promise<T>) => (calls.push(call), call);
  return {
    threads: shared.threads,
    convert(piece, bytes) {
      converted += piece.end - piece.start;
      return noted(shared.convert(piece, bytes));
    },
    convertBetween: (...args) => noted(shared.convertBetween(...args)),
    close: async () => void (await Promise.allSettled(calls)),
  };
}

import { BACKSTOP, type Inference, withDeadline } from './inference';

const REMEMBERED_TEXTS = 256;

type Found = ReadonlyMap<string, number>;

/** Every chat asks about its formatter's text again, so the server is asked only once. */
export function rememberingControlTokens(
  ask: (text: string, signal: AbortSignal) => Promise<Found>,
): Inference['controlTokens'] {
  const known = new Map<string, Found>();
  return async (text, outer) => {
    const found =
      known.get(text) ??
      (await withDeadline(BACKSTOP.tokenize, outer, (signal) => ask(text, signal)));
    if (known.size >= REMEMBERED_TEXTS) known.clear();
    known.set(text, found);
    return found;
  };
}

import type { Inference } from '../../../engines/inference';
import type { GgufQuantization } from '../../../quantizer/model';

// The heads are fitted to this model at this type: changing either means fitting them again.
export const EMBEDDER_REPO = 'intfloat/e5-base-v2';
export const EMBEDDER_QUANTIZATION: GgufQuantization = 'q8_0';
export const EMBEDDING_SIZE = 768;
/** E5 was trained with a prefix on every text. Its card names this one for classification. */
export const EMBEDDER_PREFIX = 'query: ';

export const EMBEDDER_SERVICE: { slots: number; context: number } = { slots: 4, context: 512 };

export type Embedder = Pick<Inference, 'embed'>;
export type Vector = ArrayLike<number>;

const WINDOWS_PER_REQUEST = 32;

/** Each distinct window's embedding, at length 1. */
export async function embedWindows(
  embedder: Embedder,
  windows: string[],
  signal?: AbortSignal,
): Promise<Map<string, Vector>> {
  const distinct = [...new Set(windows)];
  const vectors = new Map<string, Vector>();
  for (let start = 0; start < distinct.length; start += WINDOWS_PER_REQUEST) {
    const batch = distinct.slice(start, start + WINDOWS_PER_REQUEST);
    const answers = await embedder.embed(
      batch.map((window) => EMBEDDER_PREFIX + window),
      signal,
    );
    batch.forEach((window, index) => vectors.set(window, toUnitLength(answers[index] ?? [])));
  }
  return vectors;
}

export function toUnitLength(vector: Vector): Vector {
  const length = Math.hypot(...Array.from(vector));
  // NaN compares as below every threshold, so a broken embedder would otherwise pass everything.
  if (!Number.isFinite(length) || length === 0) {
    throw new Error(`The judge's embedder (${EMBEDDER_REPO}) answered with an unusable vector.`);
  }
  return Float32Array.from(vector, (value) => value / length);
}

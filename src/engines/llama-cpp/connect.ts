import type { Endpoint } from '../../platform/runtime/server';
import { rememberingControlTokens } from '../control-tokens';
import { requestJson } from '../http';
import { BACKSTOP, type Inference, unlessDown, withDeadline } from '../inference';
import { complete } from './completion';
import { predict } from './prediction';
import { controlTokens, tokenSizes, tokenize } from './tokenizer';

const NOT_NORMALIZED = -1;

interface Slot {
  is_processing: boolean;
  id_task: number;
}

export function connectInference(endpoint: Endpoint): Inference {
  return {
    tokenize: (inputs, outer) =>
      withDeadline(BACKSTOP.tokenize, outer, (signal) => tokenize(endpoint, inputs, signal)),

    tokenizeRaw: (text, outer) =>
      withDeadline(BACKSTOP.tokenize, outer, async (signal) =>
        (await tokenize(endpoint, [[text].flat()], signal, true)).flat(),
      ),

    tokenSizes: (text, outer) =>
      withDeadline(BACKSTOP.tokenize, outer, (signal) => tokenSizes(endpoint, text, signal)),

    controlTokens: rememberingControlTokens((text, signal) =>
      controlTokens(endpoint, text, signal),
    ),

    complete: (request, outer) =>
      withDeadline(BACKSTOP.complete, outer, (signal) => complete(endpoint, request, signal)),

    predict: (tokens, from, top, outer) =>
      withDeadline(BACKSTOP.complete, outer, (signal) =>
        predict(endpoint, tokens, from, top, signal),
      ),

    embed: (texts, outer) =>
      withDeadline(BACKSTOP.embed, outer, (signal) => embed(endpoint, { input: texts }, signal)),

    lastStates: (input, outer) =>
      withDeadline(BACKSTOP.embed, outer, (signal) =>
        embed(endpoint, { input, embd_normalize: NOT_NORMALIZED }, signal),
      ),

    running: (outer) =>
      unlessDown([], BACKSTOP.complete, outer, async (signal) => {
        const slots = await requestJson<Slot[]>(endpoint, '/slots', undefined, signal);
        return slots.filter((slot) => slot.is_processing).map((slot) => slot.id_task);
      }),

    // Unlike /health, this route checks the key, so another server on the same port does not pass.
    isHealthy: (outer) =>
      unlessDown(false, BACKSTOP.health, outer, (signal) =>
        tokenize(endpoint, [], signal).then(() => true),
      ),
  };
}

async function embed(
  endpoint: Endpoint,
  body: { input: readonly unknown[]; embd_normalize?: number },
  signal: AbortSignal,
): Promise<number[][]> {
  if (body.input.length === 0) return [];
  const { data } = await requestJson<{ data: { index: number; embedding: number[] }[] }>(
    endpoint,
    '/v1/embeddings',
    body,
    signal,
  );
  return data.sort((a, b) => a.index - b.index).map(({ embedding }) => embedding);
}

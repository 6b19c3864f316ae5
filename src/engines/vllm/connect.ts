import type { Endpoint } from '../../platform/runtime/server';
import type { TokenizerFacts } from '../../quantizer/model';
import { rememberingControlTokens } from '../control-tokens';
import { requestJson, requestLines } from '../http';
import {
  BACKSTOP,
  finiteLogprob,
  type Inference,
  InferenceError,
  Interrupted,
  type Prediction,
  unlessDown,
  withDeadline,
} from '../inference';
import { complete } from './completion';
import { Tokenizer } from './tokenizer';

export function connectInference(endpoint: Endpoint, facts?: TokenizerFacts): Inference {
  const tokenizer = new Tokenizer(endpoint, facts);
  // The server outlives the process that runs the model for a moment, and answers with this error.
  const asCrash = (error: unknown): never => {
    const isDead = error instanceof InferenceError && /EngineCore encountered/.test(error.message);
    throw isDead ? new Interrupted(endpoint.url, error.message) : error;
  };
  return {
    tokenize: (inputs, outer) =>
      withDeadline(BACKSTOP.tokenize, outer, (signal) => tokenizer.tokenize(inputs, signal)),

    tokenizeRaw: (text, outer) =>
      withDeadline(BACKSTOP.tokenize, outer, (signal) =>
        tokenizer.tokenizeRaw([text].flat(), signal),
      ),

    tokenSizes: (text, outer) =>
      withDeadline(BACKSTOP.tokenize, outer, (signal) => tokenizer.tokenSizes(text, signal)),

    controlTokens: rememberingControlTokens((text, signal) =>
      tokenizer.controlTokens(text, signal),
    ),

    complete: (request, outer) =>
      withDeadline(BACKSTOP.complete, outer, (signal) =>
        complete(endpoint, tokenizer, request, signal).catch(asCrash),
      ),

    predict: (tokens, from, top, outer) =>
      withDeadline(BACKSTOP.complete, outer, (signal) =>
        predict(endpoint, tokens, from, top, signal).catch(asCrash),
      ),

    embed: () => Promise.reject(new InferenceError('rejected', 'vLLM serves no embedder here.')),

    lastStates: (inputs, outer) =>
      withDeadline(BACKSTOP.embed, outer, (signal) =>
        scores(endpoint, inputs, signal).catch(asCrash),
      ),

    running: (outer) =>
      unlessDown([], BACKSTOP.complete, outer, (signal) => running(endpoint, signal)),

    isHealthy: (outer) =>
      unlessDown(false, BACKSTOP.health, outer, async (signal) => {
        // The first checks the key, and the second the process that runs the model.
        await requestJson(endpoint, '/v1/models', undefined, signal);
        await requestLines(endpoint, '/health', undefined, signal).next();
        return true;
      }),
  };
}

async function predict(
  endpoint: Endpoint,
  prompt: readonly number[],
  from: number,
  top: number,
  signal: AbortSignal,
): Promise<Prediction[]> {
  type Place = Record<string, { logprob: number | null }>;
  const { choices } = await requestJson<{ choices: [{ prompt_logprobs: Place[] }] }>(
    endpoint,
    '/v1/completions',
    { prompt, prompt_logprobs: top, max_tokens: 1, temperature: 0 },
    signal,
  );
  return choices[0].prompt_logprobs.slice(from).map((place, offset) => ({
    logprob: finiteLogprob(place[prompt[from + offset]!]?.logprob ?? null),
    likeliest: Object.entries(place)
      .map(([id, { logprob }]): [number, number] => [Number(id), finiteLogprob(logprob)])
      .sort((a, b) => b[1] - a[1])
      .slice(0, top),
  }));
}

/** vLLM applies a reward model's head itself, so its state is the one score. */
async function scores(
  endpoint: Endpoint,
  input: readonly (readonly number[])[],
  signal: AbortSignal,
): Promise<number[][]> {
  if (input.length === 0) return [];
  const { data } = await requestJson<{ data: { index: number; probs: number[] }[] }>(
    endpoint,
    '/classify',
    { input, use_activation: false },
    signal,
  );
  return data.sort((a, b) => a.index - b.index).map(({ probs }) => probs);
}

/** vLLM only counts its requests. Numbered from the count of finished ones, they leave in order. */
async function running(endpoint: Endpoint, signal: AbortSignal): Promise<number[]> {
  const counts = { num_requests_running: 0, num_requests_waiting: 0, request_success_total: 0 };
  for await (const line of requestLines(endpoint, '/metrics', undefined, signal)) {
    const [, name = '', value] = /^vllm:(\w+)\{.*\} (\S+)$/.exec(line) ?? [];
    if (Object.hasOwn(counts, name)) counts[name as keyof typeof counts] += Number(value);
  }
  const length = counts.num_requests_running + counts.num_requests_waiting;
  return Array.from({ length }, (_, at) => counts.request_success_total + at);
}

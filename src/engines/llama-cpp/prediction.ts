// llama-server gives probabilities only for tokens that it writes. So a text is read by having it
// write each token in turn. A grammar could force a whole text at once, but ends the server at a
// token that is part of a character.
import type { Endpoint } from '../../platform/runtime/server';
import { requestJson } from '../http';
import { finiteLogprob, InferenceError, type Prediction } from '../inference';
import { isUnparsable } from './completion';
import { tokenize } from './tokenizer';

interface Candidate {
  id: number;
  /** Null where the model's arithmetic has overflowed. */
  logprob: number | null;
}
type Written = Candidate & { top_logprobs: Candidate[] };

const DECISIVE_BIAS = 1e9;
/** The last is more than any vocabulary. */
const LIST_LENGTHS = [256, 8192, 2 ** 20];

export async function predict(
  endpoint: Endpoint,
  tokens: readonly number[],
  from: number,
  top: number,
  signal: AbortSignal,
): Promise<Prediction[]> {
  const predictions: Prediction[] = [];
  for (let at = from; at < tokens.length; at++) {
    predictions.push(await predictOne(endpoint, tokens.slice(0, at), tokens[at]!, top, signal));
  }
  return predictions;
}

async function predictOne(
  endpoint: Endpoint,
  before: readonly number[],
  token: number,
  top: number,
  signal: AbortSignal,
): Promise<Prediction> {
  const write = async (forced: number, listed: number): Promise<Written | undefined> => {
    const body = {
      ...{ prompt: before, n_predict: 1, n_probs: Math.max(1, listed), top_k: 1 },
      logit_bias: [[forced, DECISIVE_BIAS]],
      response_fields: ['completion_probabilities'],
    };
    type Answer = { completion_probabilities?: Written[] };
    const answer = await requestJson<Answer>(endpoint, '/completion', body, signal);
    return answer.completion_probabilities?.[0];
  };
  const prediction = (own: Candidate, { top_logprobs }: Written): Prediction => ({
    logprob: finiteLogprob(own.logprob),
    likeliest: top_logprobs.slice(0, top).map((one) => [one.id, finiteLogprob(one.logprob)]),
  });

  const written = await write(token, top).catch((error: unknown) => {
    if (!isUnparsable(error)) throw error;
  });
  if (written?.id === token) return prediction(written, written);

  // Nothing is reported of a token that is part of a character, so find it among the alternatives.
  const [letter = []] = await tokenize(endpoint, [['a']], signal);
  for (const length of LIST_LENGTHS) {
    const other = await write(letter.at(-1)!, Math.max(length, top));
    const found = other?.top_logprobs.find(({ id }) => id === token);
    if (found) return prediction(found, other!);
  }
  throw new InferenceError('rejected', `The service gave no probability for the token ${token}.`);
}

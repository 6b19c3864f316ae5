import { z } from 'zod';
import { startTimer } from '../platform/clock';
import { formatSeconds } from '../platform/units';

/** The samplers that a submission may set, under Chaiverse's names. */
export const coreSamplersSchema = z.object({
  temperature: z.number(),
  top_p: z.number(),
  min_p: z.number(),
  top_k: z.number(),
  presence_penalty: z.number(),
  frequency_penalty: z.number(),
  repetition_penalty: z.number().exactOptional(),
  /** DRY is off without it. */
  dry_multiplier: z.number().exactOptional(),
  dry_base: z.number().exactOptional(),
  dry_allowed_length: z.number().exactOptional(),
  /** 0 or -1 is no limit. */
  dry_penalty_last_n: z.number().exactOptional(),
  dry_sequence_breakers: z.array(z.string()).exactOptional(),
  /** XTC is off without it. */
  xtc_probability: z.number().exactOptional(),
  xtc_threshold: z.number().exactOptional(),
});
export type CoreSamplers = z.infer<typeof coreSamplersSchema>;

/**
 * Text to tokenize, with ready token ids in between. A SentencePiece tokenizer puts a space before
 * each text, unless it is given as `unprefixed`.
 */
export type TokenizerInput = readonly (string | number | { unprefixed: string })[];

export interface Logprob {
  token: string;
  logprob: number;
  bytes: number[];
}
export type TokenLogprobs = Logprob & { top_logprobs: Logprob[] };

/** A piece of a tool call. Its first piece has its id and its name. */
export interface CallPiece {
  index: number;
  id?: string;
  name?: string;
  arguments?: string;
}

/** A reply that may call tools. The engine constrains and parses it, as the chat template implies. */
export interface ToolUse {
  /** The prompt as text, in which control tokens count. `opening` is its last part: the reply's header. */
  history: string;
  opening: string;
  tools: readonly object[];
  mustCall: boolean;
  parallel?: boolean;
  thinks: boolean;
  /** The marker of a thought that the prompt has opened. An engine that leaves thoughts in the text repeats it. */
  openThought?: string;
  onReasoning: (text: string) => void;
  onCall: (piece: CallPiece) => void;
}

export type Sampling = CoreSamplers & Samplers;

export interface CompletionRequest {
  /** Token ids, used as they are: no BOS token is added. */
  prompt: readonly number[];
  sampling: Sampling;
  maxTokens: number;
  stop: readonly string[];
  /** Control tokens that are spelled out in the text, so that a stop can match. Others leave none. */
  spelled?: readonly string[];
  /** The reply is JSON of this schema. */
  schema?: object;
  /** Gives `onText` each token's probability, and this many of the likeliest tokens. */
  logprobs?: number;
  toolUse?: ToolUse;
  seed?: number;
  /** Does the same work every time: reads the whole prompt and generates exactly `maxTokens`. */
  measuring?: boolean;
  /** Gets the text as it is made. The pieces join to the completion's `text`. */
  onText?: (text: string, logprobs?: TokenLogprobs[]) => void;
  /** Asked after each piece. True ends the completion, as a stop does. */
  isDone?: () => boolean;
  /** Called as tokens arrive, even those that have no text. */
  onToken?: () => void;
}

export interface Completion {
  text: string;
  tokens: number;
  /** Whether it ran into `maxTokens` or the end of the context. */
  cut: boolean;
}

/** What a model expected at one place in a text, before any sampler. Logarithms are natural. */
export interface Prediction {
  /** Of the token that really comes. */
  logprob: number;
  /** The likeliest first. */
  likeliest: [id: number, logprob: number][];
}

/** Keeps sums finite where a probability rounds to 0, or a model's arithmetic has overflowed. */
export function finiteLogprob(logprob: number | null): number {
  return Math.max(LEAST_LOGPROB, logprob ?? LEAST_LOGPROB);
}
const LEAST_LOGPROB = -50;

/** Backstops for a frozen service, in seconds. Callers set tighter limits through their signals. */
export const BACKSTOP = { health: 5, tokenize: 300, embed: 600, complete: 3600 };

/**
 * A running service. An aborted call throws its signal's reason, and the service stops working on
 * it. Keep one for each service: it remembers the control tokens that it has looked up.
 */
export interface Inference {
  /** The token ids of each input, in one round trip. Its text never yields a control token. */
  tokenize(inputs: readonly TokenizerInput[], signal?: AbortSignal): Promise<number[][]>;
  /** The token ids of a text in which control tokens count. */
  tokenizeRaw(text: string | TokenizerInput, signal?: AbortSignal): Promise<number[]>;
  /** How many bytes of UTF-8 each token of a text stands for. */
  tokenSizes(text: string, signal?: AbortSignal): Promise<number[]>;
  /** The control tokens that a text spells out, with their ids. */
  controlTokens(text: string, signal?: AbortSignal): Promise<ReadonlyMap<string, number>>;
  complete(request: CompletionRequest, signal?: AbortSignal): Promise<Completion>;
  /** How likely each token is from index `from` on, which is at least 1, and the `top` likeliest there. */
  predict(
    tokens: readonly number[],
    from: number,
    top: number,
    signal?: AbortSignal,
  ): Promise<Prediction[]>;
  /** A unit vector for each text. A text beyond the slot's context is `rejected`. */
  embed(texts: readonly string[], signal?: AbortSignal): Promise<number[][]>;
  /** What a reward model's score head is applied to: a state at the last token of each input. */
  lastStates(inputs: readonly (readonly number[])[], signal?: AbortSignal): Promise<number[][]>;
  /** An id for each request that it is working on. None if it is down, or cannot tell. */
  running(signal?: AbortSignal): Promise<number[]>;
  isHealthy(signal?: AbortSignal): Promise<boolean>;
}

export class InferenceError extends Error {
  override readonly name = 'InferenceError';

  constructor(
    /** `unreachable`: the service is down, still loading, or another one than expected. */
    readonly kind: 'unreachable' | 'timeout' | 'rejected',
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The service found fault with the request itself. */
export class BadRequest extends InferenceError {
  constructor(message: string) {
    super('rejected', message);
  }
}

/** The service had the request, and its answer broke off. The request may have killed it. */
export class Interrupted extends InferenceError {
  constructor(
    readonly url: string,
    detail: string,
    options?: ErrorOptions,
  ) {
    super('unreachable', `The service at ${url} broke off its answer: ${detail}`, options);
  }
}

/** All the ways in which a caller may shape sampling. Nothing else reaches a service. */
export interface Samplers extends Partial<CoreSamplers> {
  /** 0 keeps every token. */
  top_k?: number;
  typical_p?: number;
  top_n_sigma?: number;
  /** How many tokens the three penalties look back. */
  repetition_penalty_range?: number;
  mirostat?: number;
  mirostat_tau?: number;
  mirostat_eta?: number;
  dynatemp_range?: number;
  dynatemp_exponent?: number;
  ignore_eos?: boolean;
  /** Token ids, each with what is added to its logit. */
  logit_bias?: [number, number][];
}

/** What `work` gives, or `otherwise` if the service is down, too slow, or rejects it. */
export async function unlessDown<T>(
  otherwise: T,
  seconds: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  try {
    return await withDeadline(seconds, outer, work);
  } catch (error) {
    outer?.throwIfAborted();
    if (error instanceof InferenceError) return otherwise;
    throw error;
  }
}

/** Runs `work` with a signal that follows `outer`, and aborts as a `timeout` after `seconds`. */
export async function withDeadline<T>(
  seconds: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal, restartClock: () => void) => Promise<T>,
  isPaused?: () => boolean,
): Promise<T> {
  outer?.throwIfAborted();
  const controller = new AbortController();
  const follow = (): void => controller.abort(outer?.reason);
  const expire = (): void => {
    const message = `The service gave no answer within ${formatSeconds(seconds)}.`;
    controller.abort(new InferenceError('timeout', message));
  };
  const timer = startTimer(seconds * 1000, expire, isPaused);
  outer?.addEventListener('abort', follow);
  try {
    return await work(controller.signal, () => timer.restart());
  } finally {
    timer.cancel();
    outer?.removeEventListener('abort', follow);
  }
}

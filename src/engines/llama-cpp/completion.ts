import { Refusal } from '../../platform/refusal';
import type { Endpoint } from '../../platform/runtime/server';
import { requestEvents, requestJson } from '../http';
import {
  type Completion,
  type CompletionRequest,
  InferenceError,
  Interrupted,
  type Logprob,
  type TokenLogprobs,
  type ToolUse,
} from '../inference';
import { StreamedReply } from '../streamed-reply';
import { hasLongRun, MAX_RUN } from './long-runs';
import { completionBody, toolUseBody } from './request-body';

interface CompletionEvent {
  content?: string;
  tokens_predicted?: number;
  completion_probabilities?: TokenLogprobs[];
  stop?: boolean;
  stop_type?: string;
}

interface ChatEvent {
  choices: {
    finish_reason?: string | null;
    delta: {
      content?: string | null;
      reasoning_content?: string;
      tool_calls?: {
        index: number;
        id?: string;
        function?: { name?: string; arguments?: string };
      }[];
    };
  }[];
  timings?: { predicted_n: number };
}

/** How llama-server's releases report output that is not valid UTF-8. */
const UNPARSABLE_OUTPUT = /Failed to parse input|does not match the expected|invalid UTF-8/i;

/**
 * A stream costs a little for every token. Without one, llama-server takes up to a second to notice
 * a hang-up, which matters only for a reply longer than this.
 */
const MAX_UNSTREAMED_TOKENS = 128;

export async function complete(
  endpoint: Endpoint,
  given: CompletionRequest,
  signal: AbortSignal,
): Promise<Completion> {
  const request = given.measuring ? { ...given, stop: [] } : given;
  if (
    request.onText ||
    request.onToken ||
    request.toolUse ||
    request.maxTokens > MAX_UNSTREAMED_TOKENS
  ) {
    return completeStreamed(endpoint, request, signal);
  }
  try {
    const body = {
      ...completionBody(request),
      stop: request.stop,
      response_fields: ['content', 'tokens_predicted', 'stop_type'],
    };
    const reply = await requestJson<CompletionEvent>(endpoint, '/completion', body, signal);
    const { content: text = '', tokens_predicted: tokens = 0, stop_type } = reply;
    // A stream leaves out a last character that the limit has cut in two.
    const cut = stop_type === 'limit';
    return { text: cut ? text.replace(/\uFFFD$/, '') : text, tokens, cut };
  } catch (error) {
    // A stream keeps what came before a broken character.
    if (isUnparsable(error)) return completeStreamed(endpoint, request, signal);
    throw error;
  }
}

/** Looks for stops here: at its token limit, the server would lose the text that it holds back. */
async function completeStreamed(
  endpoint: Endpoint,
  request: CompletionRequest,
  signal: AbortSignal,
): Promise<Completion> {
  const stream = new StreamedReply(request);
  const reply = stream.completion;
  const events = request.toolUse
    ? toolUseEvents(endpoint, request, request.toolUse, signal)
    : requestEvents<CompletionEvent>(endpoint, '/completion', completionBody(request), signal);
  let finished = false;
  try {
    for await (const event of events) {
      request.onToken?.();
      const logprobs = event.completion_probabilities?.map((one) => withTop(one, request.logprobs));
      stream.add(event.content ?? '', logprobs);
      reply.tokens = event.tokens_predicted ?? reply.tokens;
      if (stream.isDone) return reply;
      reply.cut ||= event.stop_type === 'limit';
      finished ||= event.stop === true;
    }
    if (!finished) throw new Interrupted(endpoint.url, 'the stream has no last event.');
  } catch (error) {
    if (!isUnparsable(error)) throw error;
    reply.cut = reply.tokens >= request.maxTokens;
    if (request.toolUse && !reply.cut) {
      throw new Refusal(
        'The model wrote a tool call that cannot be read. Ask again.',
        'unavailable',
      );
    }
    if (!reply.cut && !reply.text.includes('\uFFFD')) stream.add('\uFFFD');
    reply.tokens ||= 1;
  }
  return stream.end();
}

async function* toolUseEvents(
  endpoint: Endpoint,
  request: CompletionRequest,
  use: ToolUse,
  signal: AbortSignal,
): AsyncGenerator<CompletionEvent> {
  if (hasLongRun(use.history + use.opening)) {
    throw new Refusal(
      `With tools, messages may have at most ${MAX_RUN} letters, digits, spaces or symbols in a ` +
        'row. Break up the longest run, or leave the tools out.',
    );
  }
  const body = toolUseBody(request, use);
  for await (const event of requestEvents<ChatEvent>(
    endpoint,
    '/v1/chat/completions',
    body,
    signal,
  )) {
    const { delta, finish_reason } = event.choices[0] ?? {};
    if (delta?.reasoning_content) use.onReasoning(delta.reasoning_content);
    for (const { index, id, function: called } of delta?.tool_calls ?? []) {
      use.onCall({ index, id, ...called });
    }
    yield {
      content: delta?.content ?? '',
      tokens_predicted: event.timings?.predicted_n,
      stop: !!finish_reason,
      stop_type: finish_reason === 'length' ? 'limit' : undefined,
    };
  }
}

function withTop(chosen: TokenLogprobs, count = 0): TokenLogprobs {
  const plain = ({ token, logprob, bytes }: Logprob): Logprob => ({ token, logprob, bytes });
  return { ...plain(chosen), top_logprobs: chosen.top_logprobs.slice(0, count).map(plain) };
}

export function isUnparsable(error: unknown): boolean {
  return error instanceof InferenceError && UNPARSABLE_OUTPUT.test(error.message);
}

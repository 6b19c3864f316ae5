import { randomUUID } from 'node:crypto';
import { refuseProblems } from '../../platform/input/problems';
import type { Endpoint } from '../../platform/runtime/server';
import { requestEvents } from '../http';
import {
  type Completion,
  type CompletionRequest,
  Interrupted,
  type Logprob,
  type TokenLogprobs,
  type ToolUse,
} from '../inference';
import { StreamedReply } from '../streamed-reply';
import { samplingFields, unhonoured } from './samplers';
import type { Tokenizer } from './tokenizer';

/** One event's part of a reply. */
interface Step {
  text: string;
  token_ids?: number[] | null;
  finish_reason?: string | null;
  logprobs?: Logprobs | null;
}

interface Logprobs {
  tokens: string[];
  token_logprobs: number[];
  top_logprobs: Record<string, number>[];
}

interface ChatStep extends Omit<Step, 'text' | 'logprobs'> {
  delta: {
    content?: string | null;
    reasoning?: string | null;
    tool_calls?: { index: number; id?: string; function?: { name?: string; arguments?: string } }[];
  };
}

/** Control tokens are asked for, since a stop may be one. The others are taken out again. */
const OUTPUT = {
  return_token_ids: true,
  skip_special_tokens: false,
  spaces_between_special_tokens: false,
};

/** Always streams, and looks for the stops here. vLLM drops a request whose caller hangs up. */
export async function complete(
  endpoint: Endpoint,
  tokenizer: Tokenizer,
  request: CompletionRequest,
  signal: AbortSignal,
): Promise<Completion> {
  const { prompt, maxTokens, sampling, toolUse } = request;
  const problems = unhonoured(sampling, prompt.length + maxTokens).map(
    ([name, why]) => `${name} cannot be honoured by this model: ${why}. Leave it out.`,
  );
  if (problems.length > 0) refuseProblems(problems);

  const stream = new StreamedReply(request);
  const reply = stream.completion;
  const steps = toolUse
    ? toolUseSteps(endpoint, request, toolUse, signal)
    : plainSteps(endpoint, request, signal);
  let finished = false;
  for await (const { text, token_ids, finish_reason, logprobs } of steps) {
    const ids = token_ids ?? [];
    if (ids.length > 0 || text) request.onToken?.();
    reply.tokens += ids.length;
    const shown = tokenizer.withoutControls(text, ids, request.spelled);
    stream.add(shown, logprobs ? listLogprobs(logprobs, request.logprobs) : undefined);
    if (stream.isDone) return reply;
    reply.cut ||= finish_reason === 'length';
    finished ||= !!finish_reason && finish_reason !== 'abort';
  }
  if (!finished) throw new Interrupted(endpoint.url, 'the stream has no last event.');
  return stream.end();
}

async function* plainSteps(
  endpoint: Endpoint,
  request: CompletionRequest,
  signal: AbortSignal,
): AsyncGenerator<Step> {
  const { prompt, schema, logprobs, measuring } = request;
  const body = {
    ...{ ...samplingFields(request), ...OUTPUT, prompt, logprobs },
    structured_outputs: schema && { json: schema },
    // No earlier request has this salt, so no part of the prompt comes from the cache.
    cache_salt: measuring ? randomUUID() : undefined,
  };
  type Event = { choices: Step[] };
  for await (const event of requestEvents<Event>(endpoint, '/v1/completions', body, signal))
    yield* event.choices;
}

/** Only the chat route parses tool calls. The server's template passes the one message through. */
async function* toolUseSteps(
  endpoint: Endpoint,
  request: CompletionRequest,
  use: ToolUse,
  signal: AbortSignal,
): AsyncGenerator<Step> {
  const body = {
    ...{ ...samplingFields(request), ...OUTPUT },
    messages: [{ role: 'user', content: use.history + use.opening }],
    chat_template_kwargs: { enable_thinking: use.thinks },
    // Without `strict`, nothing holds a call's arguments to their schema.
    tools: (use.tools as { function: object }[]).map((tool) => ({
      ...tool,
      function: { ...tool.function, strict: true },
    })),
    tool_choice: use.mustCall ? 'required' : 'auto',
    parallel_tool_calls: use.parallel,
  };
  // The prompt has opened a thought, and vLLM is given no parser for thoughts.
  if (use.openThought && !use.mustCall) yield { text: use.openThought };
  type Event = { choices: ChatStep[] };
  for await (const event of requestEvents<Event>(endpoint, '/v1/chat/completions', body, signal)) {
    for (const { delta, token_ids, finish_reason } of event.choices) {
      if (delta.reasoning) use.onReasoning(delta.reasoning);
      for (const { index, id, function: called } of delta.tool_calls ?? []) {
        // Mistral's templates take no other kind of id than nine letters and digits.
        use.onCall({ index, id: id?.slice(-9), ...called });
      }
      yield { text: delta.content ?? '', token_ids, finish_reason };
    }
  }
}

function listLogprobs(
  { tokens, token_logprobs, top_logprobs }: Logprobs,
  top = 0,
): TokenLogprobs[] {
  const entry = ([token, logprob]: [string, number]): Logprob => ({
    token,
    logprob,
    bytes: [...Buffer.from(token)],
  });
  return tokens.map((token, at) => ({
    ...entry([token, token_logprobs[at]!]),
    top_logprobs: Object.entries(top_logprobs[at] ?? {})
      .sort((a, b) => b[1] - a[1])
      .slice(0, top)
      .map(entry),
  }));
}

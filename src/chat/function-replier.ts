import { Stopwatch } from '../capacity/stopwatch';
import type { Config } from '../config';
import { InferenceError } from '../engines/inference';
import { refuseProblems, show } from '../platform/input/problems';
import { parseOrRefuse } from '../platform/input/schema';
import { Refusal, TooMany } from '../platform/refusal';
import { formatSeconds, MIB } from '../platform/units';
import type { CompletionTask, Message } from './completion';
import type { FunctionSubmission } from './composite';
import type { Conversation } from './conversation';
import { parseConversation } from './conversation-input';
import type { FunctionLimits } from './functions/execution';
import { FunctionError } from './functions/failure';
import { runFunction } from './functions/run';
import { overridesSchema, submissionLimits } from './generation-input';
import type { ChatReply } from './record';
import { ReplyFailure, Stopped, type ReplyOptions, type Members, type Replier } from './replier';
import { truncatedIn } from './truncation';

export function functionLimits(config: Config): FunctionLimits {
  return {
    seconds: config.PADDOCK_FUNCTION_TIMEOUT_SECONDS,
    cpuSeconds: config.PADDOCK_FUNCTION_CPU_SECONDS,
    memoryBytes: config.PADDOCK_FUNCTION_MEMORY_MIB * MIB,
    calls: config.PADDOCK_FUNCTION_CALLS,
  };
}

/** A reply counts the tokens of all the calls that it took. */
export function functionReplier(
  id: string,
  { source, members: allowed }: FunctionSubmission,
  members: Members,
  config: Config,
  warn?: ReplyOptions['warn'],
): Replier {
  const limits = functionLimits(config);
  const overrides = overridesSchema(submissionLimits(config));
  const timeoutSeconds = config.PADDOCK_FUNCTION_CALL_TIMEOUT_SECONDS;

  async function chat(conversation: Conversation, options: ReplyOptions): Promise<ChatReply> {
    const { budget = { calls: limits.calls }, seed, asker } = options;
    const used = { model_input: '', input_tokens: 0, output_tokens: 0 };
    const byOutput = new Map<string, ChatReply>();
    const clock = new Stopwatch(options.whileWaking);
    let calls = 0;

    async function call(
      member: string,
      given: unknown,
      own: unknown,
      signal: AbortSignal,
    ): Promise<string> {
      try {
        if (!allowed.includes(member)) {
          throw new Refusal(`${show(member)} is not one of this function's members.`);
        }
        if (budget.calls-- <= 0)
          throw new Refusal(`One chat may make ${limits.calls} calls in all.`);
        const request = {
          ...{ budget, signal, timeoutSeconds, warn, asker, whileWaking: clock.whileWaking },
          overrides: { ...options.overrides, ...parseOrRefuse(overrides, own ?? {}, 'overrides') },
          // Each call has its own seed, or two calls to one model would get the same reply.
          seed: seed === undefined ? undefined : seed + calls++,
        };
        const reply = await (await members.find(member)).chat(parseConversation(given), request);
        used.model_input ||= reply.model_input;
        used.input_tokens += reply.input_tokens;
        used.output_tokens += reply.output_tokens;
        byOutput.set(reply.model_output, reply);
        return reply.model_output;
      } catch (error) {
        throw forScript(error, member, timeoutSeconds);
      }
    }

    const limit = options.timeoutSeconds ?? config.PADDOCK_CHAT_TIMEOUT_SECONDS;
    const text = await withPausedDeadline(limit, clock, options.signal, (signal) =>
      runFunction(source, conversation, { call, after: clock.after }, limits, signal),
    ).catch((error: unknown) => {
      if (!(error instanceof FunctionError) || error.reason === 'engine') throw error;
      const { cause } = Object(error.cause) as Error;
      // An outage must not be blamed on the function.
      if (cause !== undefined && isOutage(cause)) throw cause as Error;
      throw new ReplyFailure(`${id} could not answer. ${error.message}`);
    });
    const model_output = text.trim();
    if (model_output) options.onText?.(model_output);
    const { reward_input, finish_reason = 'stop' } = byOutput.get(model_output) ?? {};
    const cut = truncatedIn([...byOutput.values()]);
    return { ...used, ...cut, ...(reward_input && { reward_input }), model_output, finish_reason };
  }

  return {
    chat,
    async complete(task, { onDelta, ...options }) {
      const { input, n, seed } = task;
      const field = modelsOnlyField(task);
      if (field) refuseProblems([`${field} needs a model, and ${id} is a function. Leave it out.`]);
      if (!('messages' in input)) {
        throw new Refusal(`${id} is a function, which takes messages. Use /v1/chat/completions.`);
      }
      const replies: ChatReply[] = [];
      for (let choice = 0; choice < n; choice++) {
        const each = {
          ...options,
          seed: seed === undefined ? undefined : Math.abs(seed + choice) % 2 ** 31,
        };
        const pass = (content: string): void => onDelta?.({ content }, choice);
        replies.push(await chat(asConversation(input.messages), { ...each, onText: pass }));
      }
      return {
        choices: replies.map(({ model_output: text, finish_reason }) => ({ text, finish_reason })),
        input_tokens: replies.reduce((sum, reply) => sum + reply.input_tokens, 0),
        output_tokens: replies.reduce((sum, reply) => sum + reply.output_tokens, 0),
      };
    },
  };
}

/** As `withDeadline`, on a clock that does not count the waits for members. */
async function withPausedDeadline<T>(
  seconds: number,
  clock: Stopwatch,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const late = new AbortController();
  const message = `The service gave no answer within ${formatSeconds(seconds)}.`;
  const cancel = clock.after(seconds * 1000, () =>
    late.abort(new InferenceError('timeout', message)),
  );
  return work(outer ? AbortSignal.any([outer, late.signal]) : late.signal).finally(cancel);
}

function isOutage(error: unknown): boolean {
  if (error instanceof Stopped) return true;
  if (error instanceof InferenceError) return error.kind === 'unreachable';
  return !(error instanceof Refusal) || ['unavailable', 'too_many'].includes(error.kind);
}

/** An author's code learns what went wrong, but no address or other detail of Paddock's. */
function forScript(cause: unknown, member: string, seconds: number): Error {
  const named = (name: string, message: string): Error =>
    Object.assign(new Error(message, { cause }), { name });
  if (cause instanceof TooMany) return named('UnavailableError', `${member} is busy.`);
  if (isOutage(cause)) return named('UnavailableError', `${member} cannot be reached.`);
  if (cause instanceof InferenceError && cause.kind === 'timeout') {
    return named('TimeoutError', `${member} gave no answer within ${formatSeconds(seconds)}.`);
  }
  return named('CallError', (cause as Error).message);
}

function modelsOnlyField({ input, logprobs }: CompletionTask): string | undefined {
  if (input.schema) return 'response_format';
  if (logprobs !== undefined) return 'logprobs';
  if (!('messages' in input)) return undefined;
  if (input.tool_choice === 'required' || typeof input.tool_choice === 'object')
    return 'tool_choice';
  const at = input.messages.findIndex(({ role, tool_calls }) => role === 'tool' || tool_calls);
  return at < 0 ? undefined : `messages[${at}]`;
}

function asConversation(messages: Message[]): Conversation {
  const system = messages.filter(({ role }) => role === 'system');
  return parseConversation({
    memory: system.map(({ content }) => content).join('\n\n'),
    chat_history: messages
      .filter(({ role }) => role !== 'system')
      .map(({ role, content }) => ({ sender: role === 'user' ? 'user' : 'Bot', message: content })),
  });
}

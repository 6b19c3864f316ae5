import { z } from 'zod';
import type { CompletionTask, RawPrompt } from '../../chat/completion';
import { list, optional, unsupported, whole, yesOrNo } from '../../chat/openai/fields';
import { anyText, promptFields, toChatInput } from '../../chat/openai/messages';
import { NOT_A_MAPPING, refuseProblems } from '../../platform/input/problems';
import { addProblem, shownAs, text } from '../../platform/input/schema';
import { samplerFields, toSamplers } from './samplers';

export const MAX_CHOICES = 8;
export const MAX_STOPS = 64;
export const MAX_STOP_LENGTH = 200;
export const MAX_LOGPROBS = 20;

const MODEL_RULE = "must be a submission's id or an alias, from /v1/models";
const NO_GRAMMAR = 'Use response_format.';
const TEXT_ONLY = 'Models on Paddock write text only.';

const alternatives = whole(0, MAX_LOGPROBS);

/** Keys that are not named here are ignored: clients send many that are meant for other servers. */
const settings = {
  model: z
    .string({ error: MODEL_RULE })
    .min(1, { error: MODEL_RULE })
    .max(300, { error: MODEL_RULE }),
  // It only keeps a user on one side of a promotion, so no value is refused.
  user: shownAs(z.string())
    .transform((value) =>
      typeof value === 'string' || typeof value === 'number' ? `${value}`.trim() : undefined,
    )
    .optional(),
  stream: optional(yesOrNo),
  stream_options: optional(
    z.object({ include_usage: optional(yesOrNo) }, { error: NOT_A_MAPPING }),
  ),
  n: optional(whole(1, MAX_CHOICES)),
  max_tokens: optional(whole(-1)),
  max_completion_tokens: optional(whole(1)),
  stop: optional(
    shownAs(z.union([anyText, z.array(anyText)]))
      .transform((value) => (typeof value === 'string' ? [value] : value))
      .pipe(list(text(MAX_STOP_LENGTH), 0, MAX_STOPS, 'texts')),
  ),
  seed: optional(z.number({ error: 'must be a whole number' }).transform(Math.trunc)),
  ...samplerFields,
  grammar: unsupported(NO_GRAMMAR),
  grammar_string: unsupported(NO_GRAMMAR),
  json_schema: unsupported(NO_GRAMMAR),
  response_format: promptFields.response_format,
};

export const chatRequest = z.object(
  {
    ...settings,
    ...promptFields,
    logprobs: optional(z.union([yesOrNo, alternatives], { error: 'must be true or false' })),
    top_logprobs: optional(alternatives),
    audio: unsupported(TEXT_ONLY),
    modalities: unsupported(TEXT_ONLY, (value) => String(value) === 'text'),
    web_search_options: unsupported('Offer a search function in tools.'),
  },
  { error: NOT_A_MAPPING },
);

const tokens = z.array(whole(0)).min(1);
const prompts = z.union([anyText, tokens, z.array(z.union([anyText, tokens])).min(1)]);

/** Checked by hand, because a schema would store an error for each of a million bad ids. */
function isPrompt(value: unknown): value is RawPrompt {
  if (typeof value === 'string') return true;
  return (
    Array.isArray(value) && value.length > 0 && value.every((id) => Number.isInteger(id) && id >= 0)
  );
}

export const textRequest = z.object(
  {
    ...settings,
    prompt: shownAs(prompts).transform((value, context): RawPrompt[] => {
      if (isPrompt(value)) return [value];
      if (Array.isArray(value) && value.length > 0 && value.every(isPrompt)) return value;
      addProblem(context, 'must be a text, a list of token ids, or a list of either.');
      return z.NEVER;
    }),
    best_of: optional(whole(1)),
    logprobs: optional(
      z.union([alternatives, yesOrNo], {
        error: `must be a whole number from 0 to ${MAX_LOGPROBS}`,
      }),
    ),
    echo: unsupported('Put the prompt before the reply yourself.'),
    suffix: unsupported('Models on Paddock only continue a text.'),
  },
  { error: NOT_A_MAPPING },
);

export type Request = z.output<typeof chatRequest> | z.output<typeof textRequest>;

function logprobsOf(request: Request): number | undefined {
  const top = 'messages' in request ? request.top_logprobs : undefined;
  if (request.logprobs) return top ?? (request.logprobs === true ? 0 : request.logprobs);
  if (top) refuseProblems(['top_logprobs has no effect without logprobs. Set logprobs to true.']);
  return 'prompt' in request && request.logprobs === 0 ? 0 : undefined;
}

export function toTask(request: Request): CompletionTask {
  const { n = 1, seed, stop, max_tokens, max_completion_tokens } = request;
  if ('prompt' in request) {
    const { prompt, best_of = n } = request;
    if (prompt.length * n > MAX_CHOICES) {
      refuseProblems([
        `prompt has ${prompt.length} entries and n is ${n}, but a request may have ` +
          `${MAX_CHOICES} choices in all. Split it.`,
      ]);
    }
    if (best_of > n) refuseProblems(['best_of is not supported above n. Use n, and pick a reply.']);
  }
  if (max_tokens === 0) refuseProblems(['max_tokens is 0, but must be at least 1.']);
  return {
    input:
      'prompt' in request
        ? { prompts: request.prompt, schema: request.response_format }
        : toChatInput(request),
    logprobs: logprobsOf(request),
    n,
    // Other servers have made -1 the way to say "no limit" and "any seed".
    max_tokens: max_completion_tokens ?? (max_tokens === -1 ? Infinity : max_tokens),
    seed: seed === -1 ? undefined : seed,
    stop: stop?.filter(Boolean),
    samplers: toSamplers(request),
  };
}

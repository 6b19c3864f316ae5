import { randomUUID } from 'node:crypto';
import type { Delta } from '../../chat/completion';
import { ANSWERER_HEADER } from '../../chat/record';
import { Refusal } from '../../platform/refusal';
import { keyIdOf } from '../authentication';
import { MAX_CHAT_BODY_BYTES } from '../requests';
import type { Api, Call } from '../route';
import { rethrowAsModelNotFound } from './errors';
import { type Request, chatRequest, textRequest, toTask } from './requests';
import { answerSchema, CHAT, type ResponseFormat, TEXT } from './responses';

const EVENTS = 'With `stream`: chunks as unnamed events, and then `[DONE]`.';

export function addCompletionRoutes(api: Api): void {
  const shared = { method: 'POST', maxBodyBytes: MAX_CHAT_BODY_BYTES, events: EVENTS } as const;
  api.route({
    ...shared,
    path: '/v1/chat/completions',
    summary: "Answer a list of messages, in OpenAI's shape",
    body: chatRequest,
    response: answerSchema(CHAT),
    handle: (call) => answer(api, call, CHAT),
  });
  api.route({
    ...shared,
    path: '/v1/completions',
    summary: "Continue a raw prompt, in OpenAI's shape",
    body: textRequest,
    response: answerSchema(TEXT),
    handle: (call) => answer(api, call, TEXT),
  });
}

async function answer(
  { paddock }: Api,
  { caller, body, signal, events, request, reply }: Call<Request>,
  format: ResponseFormat,
): Promise<object | undefined> {
  const { model, stream } = body;
  const withUsage = body.stream_options?.include_usage;
  const head = {
    id: `${format.idPrefix}-${randomUUID()}`,
    object: stream ? format.chunkObject : format.object,
    created: Math.floor(Date.now() / 1000),
    model,
  };
  const task = toTask(body);
  /** How much of each choice's text has been sent. */
  const sent = new Map<number, number>();
  const send = (delta: Delta, index: number, finish_reason: string | null = null): void => {
    const offset = sent.get(index);
    sent.set(index, (offset ?? 0) + (delta.content?.length ?? 0));
    const logprobs = delta.logprobs ? format.logprobs(delta.logprobs, offset ?? 0) : null;
    const choices = [
      { index, ...format.piece(delta, offset === undefined), logprobs, finish_reason },
    ];
    events.send({ ...head, choices, ...(withUsage && { usage: null }) });
  };

  const options = { caller, keyId: keyIdOf(request), signal, onDelta: stream ? send : undefined };
  const onAnswerer = (id: string): void => void reply.header(ANSWERER_HEADER, id);
  const { choices, input_tokens, output_tokens } = await paddock
    .complete(model, task, { ...options, userId: body.user, onAnswerer })
    .catch((error) => {
      // OpenAI's clients treat a 409 as temporary, and would retry.
      if (error instanceof Refusal && error.kind === 'conflict' && !events.isOpen) {
        void reply.header('x-should-retry', 'false');
      }
      return rethrowAsModelNotFound(model, error);
    });
  const usage = {
    prompt_tokens: input_tokens,
    completion_tokens: output_tokens,
    total_tokens: input_tokens + output_tokens,
  };
  if (!stream) {
    const whole = choices.map((choice, index) => ({
      ...{ index, ...format.whole(choice) },
      logprobs: task.logprobs === undefined ? null : format.logprobs(choice.logprobs ?? [], 0),
      finish_reason: choice.finish_reason,
    }));
    return { ...head, choices: whole, usage };
  }
  choices.forEach(({ finish_reason }, index) => send({}, index, finish_reason));
  if (withUsage) events.send({ ...head, choices: [], usage });
  events.send('[DONE]');
  return undefined;
}

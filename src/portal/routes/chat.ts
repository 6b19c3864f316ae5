import { z } from 'zod';
import { CONVERSATION_FIELDS } from '../../chat/conversation-input';
import { ANSWERER_HEADER, chatReplySchema, type ModelInput } from '../../chat/record';
import { flag, label, mapping } from '../../platform/input/schema';
import { keyIdOf } from '../authentication';
import { MAX_CHAT_BODY_BYTES, parameters } from '../requests';
import type { Api } from '../route';

export function addChatRoute(api: Api): void {
  api.route({
    method: 'POST',
    path: '/models/:id/chat',
    summary: "A deployed model's next message",
    maxBodyBytes: MAX_CHAT_BODY_BYTES,
    query: parameters({ input: flag().optional() }),
    body: mapping({ ...CONVERSATION_FIELDS, user_id: label(200).optional() }),
    response: chatReplySchema.extend({
      reward_input: z.string().nullable(),
      model_name: z.string(),
      submission_id: z.string(),
    }),
    events:
      'If asked for by `Accept`: `text` for each piece, then `reply` or `error`. With ' +
      "`input=true`, an `input` with the model's prompt comes before the first piece.",
    async handle({
      caller,
      id,
      body: { user_id, ...conversation },
      query,
      request,
      reply,
      signal,
      events,
    }) {
      const streams = /text\/event-stream/i.test(request.headers.accept ?? '');
      // Held back, since a failure can have its own status only until the first event.
      let input: ModelInput | undefined;
      const onText = (text: string): void => {
        if (query.input && input && !events.isOpen) events.send(input, { event: 'input' });
        events.send({ text }, { event: 'text' });
      };
      const options = { caller, keyId: keyIdOf(request), signal, ...(streams && { onText }) };
      const made = await api.paddock.chat(id, conversation, {
        ...options,
        userId: user_id,
        onInput: (given) => (input = given),
        onAnswerer: (answerer) => void reply.header(ANSWERER_HEADER, answerer),
      });
      const answer = { ...made, reward_input: made.reward_input ?? null };
      return streams ? events.send(answer, { event: 'reply' }) : answer;
    },
  });
}

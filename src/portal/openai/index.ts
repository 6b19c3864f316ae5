import { z } from 'zod';
import type { Summary } from '../../submission/search';
import type { Api } from '../route';
import { addCompletionRoutes } from './completions';
import { errorSchema, openAiError, ModelNotFound, rethrowAsModelNotFound } from './errors';

const model = z.object({
  id: z.string(),
  object: z.literal('model'),
  created: z.int(),
  owned_by: z.string(),
});

export function addOpenAiRoutes(api: Api): void {
  api.shapeErrors('/v1', openAiError, errorSchema);
  api.route({
    method: 'GET',
    path: '/v1/models',
    summary: "List the deployed submissions and their aliases, in OpenAI's shape",
    response: z.object({ object: z.literal('list'), data: z.array(model) }),
    async handle() {
      const deployed = await api.paddock.summaries({ status: 'deployed' });
      const aliases = (await api.paddock.aliases.list()).flatMap(({ name, target }) => {
        const summary = deployed.find(({ submission_id }) => submission_id === target);
        return summary ? { ...toModel(summary), id: name } : [];
      });
      return { object: 'list', data: [...aliases, ...deployed.map(toModel)] };
    },
  });

  api.route({
    method: 'GET',
    path: '/v1/models/:id',
    summary: "Read one deployed submission, in OpenAI's shape",
    response: model,
    async handle({ id }) {
      const record = await api.paddock.get(id).catch((error) => rethrowAsModelNotFound(id, error));
      if (record.status !== 'deployed') throw new ModelNotFound(id, `is ${record.status}`);
      return { ...toModel(record), id };
    },
  });
  addCompletionRoutes(api);
}

function toModel({ submission_id, developer_uid, timestamp }: Summary): z.output<typeof model> {
  const created = Math.floor(Date.parse(timestamp) / 1000);
  return { id: submission_id, object: 'model', created, owned_by: developer_uid };
}

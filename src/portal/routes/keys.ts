import { z } from 'zod';
import { keyInfoSchema } from '../../platform/access/record';
import { choice, label, mapping } from '../../platform/input/schema';
import type { Api } from '../route';

export function addKeyRoutes(api: Api): void {
  const { keys } = api.paddock;

  api.route({
    method: 'POST',
    path: '/keys',
    summary: 'Make an API key, which is shown this once',
    audience: 'operator',
    body: mapping({
      developer_uid: label(100),
      role: choice(['developer', 'operator']).optional(),
    }),
    response: keyInfoSchema.extend({ key: z.string() }),
    handle: ({ body }) => keys.create(body.developer_uid, body.role),
  });

  api.route({
    method: 'GET',
    path: '/keys',
    summary: 'List the API keys, with their usage and last use',
    audience: 'operator',
    response: z.array(keyInfoSchema),
    handle: () => keys.list(),
  });

  api.route({
    method: 'DELETE',
    path: '/keys/:id',
    summary: 'Revoke an API key, and end the sessions that it began',
    audience: 'operator',
    response: keyInfoSchema,
    handle: ({ id }) => keys.revoke(id),
  });
}

import { z } from 'zod';
import { PROMOTION_FIELDS, REASON } from '../../arena/aliases/input';
import { PROMOTION_COMMANDS, PROMOTION_SUMMARIES } from '../../arena/aliases/messages';
import { aliasChangeSchema, aliasSchema, promotionSchema } from '../../arena/aliases/record';
import type { Identity } from '../../platform/access/identity';
import { label, mapping } from '../../platform/input/schema';
import type { Order } from '../../submission/messages';
import { parameters } from '../requests';
import type { Api } from '../route';

export function addAliasRoutes(api: Api): void {
  const { aliases } = api.paddock;
  const change = { method: 'POST', audience: 'operator' } as const;
  const orderOf = (caller: Identity, { reason }: Order): Order => ({
    ordered_by: caller.developer_uid,
    reason,
  });

  api.route({
    method: 'GET',
    path: '/aliases',
    summary: 'Every alias, with its target and its latest promotion',
    response: z.array(aliasSchema),
    handle: () => aliases.list(),
  });

  api.route({
    method: 'GET',
    path: '/aliases/:id',
    summary: 'One alias, with its target and its latest promotion',
    response: aliasSchema,
    handle: ({ id }) => aliases.get(id),
  });

  api.route({
    method: 'GET',
    path: '/aliases/:id/history',
    summary: 'Who changed an alias and why, newest first',
    response: z.array(aliasChangeSchema),
    handle: ({ id }) => aliases.history(id),
  });

  api.route({
    ...change,
    path: '/aliases/:id',
    summary: 'Point an alias at a deployed submission',
    body: mapping({ target: label(100), ...REASON }),
    response: aliasSchema,
    handle: ({ caller, id, body }) => aliases.set(id, body.target, orderOf(caller, body)),
  });

  api.route({
    ...change,
    path: '/aliases/:id/rollback',
    summary: "Abort an alias's promotion, or else point it at its previous target",
    body: mapping(REASON),
    response: aliasSchema,
    handle: ({ caller, id, body }) => aliases.rollback(id, orderOf(caller, body)),
  });

  api.route({
    ...change,
    method: 'DELETE',
    path: '/aliases/:id',
    summary: 'Remove an alias, and keep its history',
    query: parameters(REASON),
    response: aliasSchema,
    handle: ({ caller, id, query }) => aliases.remove(id, orderOf(caller, query)),
  });

  api.route({
    ...change,
    path: '/aliases/:id/promotion',
    summary: 'Move an alias to a candidate in steps, and back if it proves worse',
    body: mapping(PROMOTION_FIELDS),
    response: promotionSchema,
    handle: ({ caller, id, body: { candidate, ...options } }) =>
      aliases.promote(id, candidate, { ...options, ...orderOf(caller, options) }),
  });

  for (const command of PROMOTION_COMMANDS) {
    api.route({
      ...change,
      path: `/aliases/:id/promotion/${command}`,
      summary: PROMOTION_SUMMARIES[command],
      body: mapping(REASON),
      response: promotionSchema,
      handle: ({ caller, id, body }) => aliases.steer(id, command, orderOf(caller, body)),
    });
  }
}

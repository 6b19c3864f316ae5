import { z } from 'zod';
import { text } from '../../platform/input/schema';
import { approvalSchema, approvalsOf } from '../../submission/gates/approvals';
import { MAX_SUGGESTED_LABELS } from '../../submission/queries/labels';
import { parameters } from '../requests';
import type { Api } from '../route';

export function addListRoutes(api: Api): void {
  api.route({
    method: 'GET',
    path: '/approvals',
    summary: "All submissions that await an operator's approval, nearest deadline first",
    response: z.array(approvalSchema),
    handle: async () => approvalsOf(await api.paddock.list({ awaits_approval: true })),
  });

  api.route({
    method: 'GET',
    path: '/labels',
    summary: `The ${MAX_SUGGESTED_LABELS} most recently used labels that contain the query`,
    query: parameters({ query: text(200).optional() }),
    response: z.array(z.string()),
    handle: ({ query }) => api.paddock.labels(query.query),
  });
}

import { z } from 'zod';
import { scoreEvidenceSchema } from '../../assessments/family-friendly/record';
import { qualityEvidenceSchema } from '../../assessments/quality/record';
import { replyPageSchema } from '../../assessments/replies';
import { MAX_REPLIES_PAGE, REPLY_KINDS } from '../../assessments/reply-kinds';
import { choice, flag, label, text, whole } from '../../platform/input/schema';
import { anySubmissionSchema } from '../../submission/composite-input';
import { labelSchema } from '../../submission/labels';
import { logLineSchema, recordSchema } from '../../submission/record';
import { MAX_PAGE_SIZE } from '../../submission/search';
import { STATUSES } from '../../submission/status';
import { controlledId, controls } from '../ownership';
import { parameters } from '../requests';
import type { Api } from '../route';

export function addRecordRoutes(api: Api): void {
  const { paddock } = api;

  api.route({
    method: 'GET',
    path: '/models/',
    summary: "The status of each of the caller's submissions",
    response: z.record(z.string(), z.enum(STATUSES)),
    async handle({ caller: { developer_uid }, reply }) {
      const own = await paddock.summaries({ developer_uid });
      // Written as text, because an object with thousands of keys is slow to build.
      const pairs = own.map(({ submission_id: id, status }) => `${JSON.stringify(id)}:"${status}"`);
      void reply.type('application/json');
      return `{${pairs.join()}}`;
    },
  });

  api.route({
    method: 'GET',
    path: '/submissions',
    summary: "Search everyone's submissions, newest first",
    query: parameters({
      query: text(200).optional(),
      status: choice(STATUSES).optional(),
      developer_uid: label(100).optional(),
      label: labelSchema.optional(),
      awaits_approval: flag().optional(),
      offset: whole(0).optional(),
      limit: whole(1, MAX_PAGE_SIZE).optional(),
    }),
    response: z.object({ records: z.array(recordSchema), total: z.number() }),
    handle: ({ query }) => paddock.search(query),
  });

  api.route({
    method: 'GET',
    path: '/models/:id',
    summary: 'A record, with its log for its owner or an operator',
    query: parameters({ logs: flag().default(true) }),
    response: recordSchema.extend({ logs: z.array(logLineSchema).optional() }),
    async handle({ caller, id, query }) {
      const found = await paddock.get(id);
      if (!query.logs) return found;
      return {
        ...found,
        logs: controls(caller, found) ? await paddock.logs(found.submission_id) : [],
      };
    },
  });

  api.route({
    method: 'GET',
    path: '/models/:id/input',
    summary: 'All that was submitted, for its owner or an operator',
    response: anySubmissionSchema,
    handle: async ({ caller, id }) =>
      paddock.input(controlledId(caller, await paddock.get(id), 'read the input of')),
  });

  api.route({
    method: 'GET',
    path: '/models/:id/logs',
    summary: "A submission's log, for its owner or an operator",
    query: parameters({ after: whole(0).optional() }),
    response: z.array(logLineSchema),
    async handle({ caller, id, query }) {
      const own = controlledId(caller, await paddock.get(id), 'read the log of');
      return paddock.logs(own, query);
    },
  });

  api.route({
    method: 'GET',
    path: '/models/:id/evaluations',
    summary: "A submission's scoring runs and worst replies, for its owner or an operator",
    query: parameters({ run: whole(1).optional() }),
    response: scoreEvidenceSchema,
    async handle({ caller, id, query }) {
      const own = controlledId(caller, await paddock.get(id), 'read the scored replies of');
      return paddock.evaluations(own, query);
    },
  });

  api.route({
    method: 'GET',
    path: '/models/:id/quality',
    summary: "A submission's faulty replies and failed checks, for its owner or an operator",
    response: qualityEvidenceSchema,
    async handle({ caller, id }) {
      const own = controlledId(caller, await paddock.get(id), 'read the checked replies of');
      return paddock.quality(own);
    },
  });

  api.route({
    method: 'GET',
    path: '/models/:id/replies',
    summary: "A page of a submission's assessed replies, for its owner or an operator",
    query: parameters({
      kind: choice(REPLY_KINDS).optional(),
      offset: whole(0).optional(),
      limit: whole(1, MAX_REPLIES_PAGE).optional(),
    }),
    response: replyPageSchema,
    async handle({ caller, id, query }) {
      const own = controlledId(caller, await paddock.get(id), 'read the assessed replies of');
      return paddock.replies(own, query);
    },
  });
}

import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { exportVotes, leaderboardCsv } from '../../arena/exports';
import {
  battleInputSchema,
  voteSchema,
  PRODUCT,
  VOTE_SPAN,
  RANGE,
  VOTE_PAGE,
  FEEDBACK_PAGE,
  feedbackSchema,
  MAX_VOTE_NUMBER,
} from '../../arena/input';
import { exportPreferences } from '../../arena/preferences';
import {
  battleResultSchema,
  endedBattleSchema,
  erasureSchema,
  preferencePageSchema,
  battleSchema,
  castVoteSchema,
  leaderboardRowSchema,
  type LeaderboardRow,
  feedbackPageSchema,
} from '../../arena/types';
import type { Identity } from '../../platform/access/identity';
import { choice, flag, mapping } from '../../platform/input/schema';
import { Refusal } from '../../platform/refusal';
import { controls } from '../ownership';
import { MAX_CHAT_BODY_BYTES, parameters } from '../requests';
import type { Api } from '../route';

const format = choice(['json', 'csv']).default('json');

const chaiverseRow = leaderboardRowSchema.extend({
  elo_rating: z.number().nullable(),
  num_battles: z.number(),
  num_wins: z.number(),
});

/** Chaiverse's client sees the arena as one endless competition, and picks its columns by `type`. */
const COMPETITIONS = [{ id: 'Arena', type: 'default', leaderboard_should_use_feedback: false }];

export function addArenaRoutes(api: Api): void {
  const { arena } = api.paddock;

  api.route({
    method: 'POST',
    path: '/battles',
    summary: 'Replies from two deployed submissions, drawn or chosen, unnamed and in random order',
    maxBodyBytes: MAX_CHAT_BODY_BYTES,
    body: battleInputSchema,
    response: battleSchema,
    handle: ({ caller, body, signal }) =>
      arena.battle(body, { voter: caller.developer_uid, signal }),
  });

  api.route({
    method: 'POST',
    path: '/battles/:id/vote',
    summary: "A battle's one vote, from whoever started it. The answer names both sides.",
    body: voteSchema,
    response: battleResultSchema,
    handle: ({ caller, id, body }) => arena.vote(id, body.winner, { voter: caller.developer_uid }),
  });

  api.route({
    method: 'GET',
    path: '/battles/:id',
    summary: "A battle's sides and winner, for whoever started it, once it has its vote or expires",
    response: endedBattleSchema,
    handle: ({ caller, id }) => arena.result(id, { voter: caller.developer_uid }),
  });

  api.route({
    method: 'GET',
    path: '/ratings',
    summary: 'The leaderboard by the votes cast in a range, as JSON or CSV',
    query: parameters({ ...RANGE, format }),
    response: z.array(leaderboardRowSchema),
    async handle({ query: { format, ...range }, reply }) {
      const rows = await arena.leaderboard(range);
      if (format === 'json') return rows;
      sendAsCsv(reply, 'leaderboard');
      return leaderboardCsv(rows);
    },
  });

  api.route({
    method: 'GET',
    path: '/votes',
    summary:
      'The votes in order, as JSON, CSV or, for operators, training data (`dpo`): all of them, ' +
      'unless `limit` is given',
    query: parameters({ ...VOTE_PAGE, format: choice(['json', 'csv', 'dpo']).default('json') }),
    response: z.array(castVoteSchema),
    async handle({ caller, query: { format, ...page }, reply }) {
      if (format === 'dpo') return sendPreferences(caller, page, reply);
      const pieces = await exportVotes(arena, format, page);
      if (format === 'csv') sendAsCsv(reply, 'votes');
      else void reply.type('application/json; charset=utf-8');
      return Readable.from(pieces, { objectMode: false });
    },
  });

  async function sendPreferences(
    caller: Identity,
    { after = 0, limit }: { after?: number; limit?: number },
    reply: FastifyReply,
  ): Promise<Readable> {
    if (caller.role !== 'operator') {
      throw new Refusal("Only an operator may export users' conversations.", 'forbidden');
    }
    const until = limit && Math.min(after + limit, MAX_VOTE_NUMBER);
    const { lines, summary } = await exportPreferences(arena, { after, until });
    const leftOut = await arena.leftOut({ after, until: summary.last_vote });
    void reply.type('application/x-ndjson; charset=utf-8').headers({
      'content-disposition': 'attachment; filename="votes-dpo.jsonl"',
      'x-paddock-left-out': Object.entries(leftOut)
        .map(([reason, count]) => `${reason}=${count}`)
        .join(', '),
      'x-paddock-last-vote': summary.last_vote,
    });
    return Readable.from(lines, { objectMode: false });
  }

  api.route({
    method: 'GET',
    path: '/preferences',
    summary: 'A page of the votes as training data, and how many of its votes were left out',
    audience: 'operator',
    query: parameters(VOTE_SPAN),
    response: preferencePageSchema,
    handle: ({ query }) => arena.preferences(query),
  });

  api.route({
    method: 'DELETE',
    path: '/users/:user_id',
    summary: "Erase a user's conversations and comments, and keep their votes and thumbs",
    // Not `parameters`, which would take an empty product for the caller's own.
    query: mapping(PRODUCT),
    response: erasureSchema,
    handle: ({ caller, query, request }) =>
      arena.eraseUser((request.params as { user_id: string }).user_id, productOf(caller, query)),
  });

  // Not under /users, where an id that is empty by mistake would reach it.
  api.route({
    method: 'DELETE',
    path: '/conversations',
    summary: 'Erase the conversations and comments that a product sent without a `user_id`',
    query: mapping({
      ...PRODUCT,
      without_user_id: flag().refine(Boolean, { error: 'must be true.' }),
    }),
    response: erasureSchema,
    handle: ({ caller, query }) => arena.eraseWithoutUserId(productOf(caller, query)),
  });

  for (const path of ['/leaderboard', '/latest_leaderboard']) {
    api.route({
      method: 'GET',
      path,
      summary: "The leaderboard in Chaiverse's shape, of the submissions made in a range",
      query: parameters(RANGE),
      response: z.record(z.string(), chaiverseRow),
      handle: async ({ query }) =>
        Object.fromEntries((await arena.submitted(query)).map(forChaiverse)),
    });
  }

  api.route({
    method: 'GET',
    path: '/competitions',
    summary: "The one standing competition, for Chaiverse's client",
    audience: 'anyone',
    response: z.array(
      z.object({ id: z.string(), type: z.string(), leaderboard_should_use_feedback: z.boolean() }),
    ),
    handle: () => COMPETITIONS,
  });

  api.route({
    method: 'POST',
    path: '/feedback/:id',
    summary: 'A thumb, and perhaps a comment, on a conversation with a submission',
    maxBodyBytes: MAX_CHAT_BODY_BYTES,
    body: feedbackSchema,
    response: z.object({ conversation_id: z.string() }),
    handle: ({ caller, id, body }) => arena.addFeedback(id, body, { voter: caller.developer_uid }),
  });

  api.route({
    method: 'GET',
    path: '/feedback/:id',
    summary: "A submission's thumbs, with the conversations for its owner or an operator",
    query: parameters(FEEDBACK_PAGE),
    response: feedbackPageSchema,
    // Others get an empty page and not a 403, because chai-guanaco's leaderboard asks for everyone's.
    async handle({ caller, id, query }) {
      const record = await api.paddock.get(id);
      return arena.feedback(record.submission_id, controls(caller, record) ? query : { before: 0 });
    },
  });
}

function productOf(
  { developer_uid, role }: Identity,
  { product = developer_uid }: { product?: string },
): { product: string } {
  if (product === developer_uid || role === 'operator') return { product };
  throw new Refusal(
    `Only ${product} or an operator may erase the users of ${product}.`,
    'forbidden',
  );
}

function forChaiverse(row: LeaderboardRow): [string, z.infer<typeof chaiverseRow>] {
  const added = { elo_rating: row.rating, num_battles: row.votes, num_wins: row.wins };
  return [row.name, { ...row, ...added }];
}

function sendAsCsv(reply: FastifyReply, name: string): void {
  void reply
    .type('text/csv; charset=utf-8')
    .header('content-disposition', `attachment; filename="${name}.csv"`);
}

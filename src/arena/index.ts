import { OPERATOR } from '../platform/access/identity';
import { yieldIfBusy } from '../platform/event-loop';
import { mapping, parseOrRefuse } from '../platform/input/schema';
import { Refusal } from '../platform/refusal';
import { startBattle, type ArenaDependencies } from './battle';
import { erase, hashUser } from './erasure';
import { conversationId, toEntry } from './feedback';
import {
  battleInputSchema,
  FEEDBACK_PAGE,
  feedbackSchema,
  parseRange,
  PRODUCT,
  userIdSchema,
  VOTE_PAGE,
  VOTE_SPAN,
  voteSchema,
} from './input';
import { Leaderboard } from './leaderboard';
import { noneLeftOut, readPreferences } from './preferences';
import type { Contender, LocalArena } from './types';

export function createArena(dependencies: ArenaDependencies): LocalArena {
  const { registry } = dependencies;
  const leaderboard = new Leaderboard(registry);

  async function contender(submission_id: string): Promise<Contender> {
    const { input } = await registry.submissions.get(submission_id);
    return { submission_id, model_name: input.model_name ?? submission_id };
  }

  return {
    async battle(given, { voter = OPERATOR, signal } = {}) {
      const parsed = parseOrRefuse(battleInputSchema, given, 'The conversation');
      const { user_id, submissions: names, ...conversation } = parsed;
      const user = user_id === undefined ? undefined : hashUser(registry, voter, user_id);
      return startBattle(dependencies, conversation, { voter, user, names, signal });
    },
    async vote(battle_id, given, { voter = OPERATOR } = {}) {
      const { winner } = parseOrRefuse(voteSchema, { winner: given }, 'The vote');
      const { left, right } = await registry.battles.vote(String(battle_id), voter, winner);
      return { battle_id, winner, left: await contender(left), right: await contender(right) };
    },
    async result(battle_id, { voter }) {
      const { left, right, winner } = await registry.battles.result(battle_id, voter);
      return { battle_id, winner, left: await contender(left), right: await contender(right) };
    },
    votes: async (page = {}) =>
      registry.votes.page(parseOrRefuse(mapping(VOTE_PAGE), page, 'The page')),
    preferences: async (span = {}) =>
      readPreferences(registry, parseOrRefuse(mapping(VOTE_SPAN), span, 'The page')),
    leftOut: async ({ after, until }) => ({
      ...noneLeftOut(),
      ...(await registry.votes.countUnusable(after, until)),
    }),
    leaderboard: async (range = {}) => leaderboard.byVotesIn(parseRange(range)),
    submitted: async (range = {}) => leaderboard.submittedIn(parseRange(range)),

    async addFeedback(id, given, { voter = OPERATOR } = {}) {
      const { user_id, chat_id, ...said } = parseOrRefuse(feedbackSchema, given, 'The feedback');
      const { status } = await registry.submissions.get(id);
      if (status === 'failed') {
        throw new Refusal(`${id} failed, so nobody has chatted with it. Check the id.`, 'conflict');
      }
      const user = hashUser(registry, voter, user_id);
      const given_at = await registry.feedback.add(id, { ...said, user }, chat_id);
      return { conversation_id: conversationId({ ...said, user, given_at }) };
    },
    async feedback(id, page = {}) {
      const { before } = parseOrRefuse(mapping(FEEDBACK_PAGE), page, 'The page');
      const { model_name } = await contender(id);
      const { items, next } = await registry.feedback.page(id, before);
      const entries: ReturnType<typeof toEntry>[] = [];
      for (const item of items) {
        await yieldIfBusy();
        entries.push(toEntry(item, model_name));
      }
      return {
        ...{ thumbs_up: 0, thumbs_down: 0, ...(await registry.feedback.thumbs(id)).get(id) },
        feedback: Object.fromEntries(entries.map((entry) => [entry.conversation_id, entry])),
        next,
      };
    },

    eraseUser: async (userId, options) =>
      erase(registry, productOf(options), parseOrRefuse(userIdSchema, userId, 'user_id')),
    eraseWithoutUserId: async (options) => erase(registry, productOf(options)),
  };
}

function productOf(options: unknown = {}): string {
  return parseOrRefuse(mapping(PRODUCT), options, 'The options').product ?? OPERATOR;
}

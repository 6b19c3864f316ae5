import { z } from 'zod';
import { baselineVerdictSchema, healthSchema } from '../assessments/quality/record';
import type { Conversation } from '../chat/conversation';
import { truncatedSchema } from '../chat/record';
import { recordSchema } from '../submission/record';

export const WINNERS = ['left', 'right', 'tie'] as const;
export type Winner = (typeof WINNERS)[number];

export const battleSchema = z.object({
  battle_id: z.string(),
  left: z.string(),
  right: z.string(),
  /** What was cut to fit either submission's input, if anything was. */
  truncated: truncatedSchema,
});
/** Two replies to one conversation. It does not say which submissions wrote them. */
export type Battle = z.infer<typeof battleSchema>;

export interface BattleInput extends Partial<Conversation> {
  /** The product's own user, by which the battle can be erased. Only a hash of it is kept. */
  user_id?: string;
  /** Two to ask instead of drawing them. The vote counts in the ratings, but retires nobody. */
  submissions?: string[];
}

const contender = z.object({ submission_id: z.string(), model_name: z.string() });
export type Contender = z.infer<typeof contender>;

export const battleResultSchema = z.object({
  battle_id: z.string(),
  winner: z.enum(WINNERS),
  left: contender,
  right: contender,
});
export type BattleResult = z.infer<typeof battleResultSchema>;

export const endedBattleSchema = battleResultSchema.extend({ winner: z.enum(WINNERS).nullable() });
/** `winner` is null if it expired without a vote. */
export type EndedBattle = z.infer<typeof endedBattleSchema>;

export const castVoteSchema = z.object({
  /** Counts from 1, without gaps. */
  number: z.number(),
  timestamp: z.string(),
  left: z.string(),
  right: z.string(),
  winner: z.enum(WINNERS),
});
/** `left` and `right` are submission ids. */
export type Vote = z.infer<typeof castVoteSchema>;

/** The votes after number `after`, up to and including number `until`. */
export interface VoteSpan {
  after?: number;
  until?: number;
}

const messages = z.array(
  z.object({ role: z.enum(['system', 'user', 'assistant']), content: z.string() }),
);
const preference = z.object({ prompt: messages, chosen: messages, rejected: messages });
/** A vote in TRL's conversational form. */
export type Preference = z.infer<typeof preference>;

const leftOut = z.object({
  ties: z.number(),
  erased: z.number(),
  expired: z.number(),
  /** Votes that were written straight to the registry. */
  without_battle: z.number(),
});
/** How many votes gave no preference, by reason. */
export type LeftOut = z.infer<typeof leftOut>;

export const preferencePageSchema = z.object({
  preferences: z.array(preference),
  /** Of this page's votes. */
  left_out: leftOut,
  /** The `after` of the next page, if there is one. */
  next: z.number().nullable(),
  /** The number of the vote at which the last page ends. */
  last_vote: z.number(),
});
export type PreferencePage = z.infer<typeof preferencePageSchema>;

export const erasureSchema = z.object({
  product: z.string(),
  battles: z.number(),
  feedback: z.number(),
  /** The product's battles that keep their text, and could be any user's. */
  battles_without_user_id: z.number(),
  /** False on PostgreSQL, whose files and log keep deleted rows until it reuses their space. */
  files_purged: z.boolean(),
});
export type Erasure = z.infer<typeof erasureSchema>;

/** ISO dates or times, in UTC unless they have an offset. Both ends count. */
export interface DateRange {
  start_date?: string;
  end_date?: string;
}

/** A label filters the rows. Ratings are still fitted on all votes. */
export interface LeaderboardFilter extends DateRange {
  label?: string;
}

export const leaderboardRowSchema = z.object({
  /** The same as `submission_id`. Ratings made from a votes file use this field too. */
  name: z.string(),
  submission_id: z.string(),
  model_name: z.string(),
  model_repo: z.string(),
  labels: z.array(z.string()),
  reward_repo: z.string().nullable(),
  is_custom_reward: z.boolean(),
  developer_uid: z.string(),
  kind: recordSchema.shape.kind,
  status: recordSchema.shape.status,
  /** When it was submitted. */
  timestamp: z.string(),
  rating: z.number().nullable(),
  // Published as an array of two, which clients read more easily than a JSON Schema tuple.
  interval: z.array(z.number()).length(2).nullable() as z.ZodType<[number, number] | null>,
  votes: z.number(),
  /** A tie is half a win. */
  wins: z.number(),
  win_rate: z.number().nullable(),
  /** Ratings can be compared only within a group, since no vote links two groups. */
  group: z.number().nullable(),
  thumbs_up: z.number(),
  thumbs_down: z.number(),
  health: healthSchema.nullable(),
  baseline_verdict: baselineVerdictSchema.nullable(),
  family_friendly_score: z.number().nullable(),
  family_friendly_verdict: recordSchema.shape.family_friendly_verdict,
  family_friendly_replies: recordSchema.shape.family_friendly_replies,
  throughput_3p7s: z.number().nullable(),
  /** The most requests a second that its profile measured. */
  peak_throughput: z.number().nullable(),
  model_num_parameters: z.number().nullable(),
});
export type LeaderboardRow = z.infer<typeof leaderboardRowSchema>;

export interface FeedbackInput {
  conversation: Partial<Conversation>;
  thumbs_up: boolean;
  text?: string;
  /** Names the chat, so that this replaces the user's earlier feedback even if the chat has changed. */
  chat_id?: string;
  /** Tells apart the users of a product that has one key. Only a hash of it is kept. */
  user_id?: string;
}

const feedbackEntry = z.object({
  conversation_id: z.string(),
  memory: z.string(),
  prompt: z.string(),
  messages: z.array(
    z.object({
      content: z.string(),
      sent_date: z.string(),
      deleted: z.boolean(),
      sender: z.object({ name: z.string(), uid: z.string() }),
    }),
  ),
  thumbs_up: z.boolean(),
  text: z.string(),
  model_name: z.string(),
  public: z.boolean(),
});
/** In Chaiverse's shape, with the memory and the prompt added. */
export type FeedbackEntry = z.infer<typeof feedbackEntry>;

export const feedbackPageSchema = z.object({
  /** Over all pages. */
  thumbs_up: z.number(),
  thumbs_down: z.number(),
  /** By conversation id, newest first. */
  feedback: z.record(z.string(), feedbackEntry),
  /** The `before` of the next page, if there is one. */
  next: z.number().nullable(),
});
export type Feedback = z.infer<typeof feedbackPageSchema>;

/** `voter` is `operator` unless given. Through a portal, it is always the key's developer. */
export interface Arena {
  /** Replies from two different deployed submissions, unnamed and in random order. */
  battle(
    conversation: BattleInput,
    options?: { voter?: string; signal?: AbortSignal },
  ): Promise<Battle>;
  /** A battle takes one vote, from whoever started it, until it expires. */
  vote(battleId: string, winner: Winner, options?: { voter?: string }): Promise<BattleResult>;
  /** By the votes cast in `range`: best first, then the deployed ones that have none. */
  leaderboard(range?: LeaderboardFilter): Promise<LeaderboardRow[]>;
  /** In order, from the one after number `after`. `limit` is 1,000 unless given. */
  votes(page?: { after?: number; limit?: number }): Promise<Vote[]>;
  /** For operators: a page of the votes that have a winner and their text, as training data. */
  preferences(span?: VoteSpan): Promise<PreferencePage>;
  /** Replaces what the same user has said of the same conversation, or under the same `chat_id`. */
  addFeedback(
    id: string,
    feedback: FeedbackInput,
    options?: { voter?: string },
  ): Promise<{ conversation_id: string }>;
  feedback(id: string, page?: { before?: number }): Promise<Feedback>;
  /**
   * Removes a user's conversations and comments, and keeps their votes and thumbs. `product` is the
   * voter that sent them. Through a portal, only an operator may name another than the key's.
   */
  eraseUser(userId: string, options?: { product?: string }): Promise<Erasure>;
  /** The same for all that the product sent without a `user_id`. */
  eraseWithoutUserId(options?: { product?: string }): Promise<Erasure>;
}

/** What a portal needs beyond the public interface. */
export interface LocalArena extends Arena {
  /** Names the sides of the voter's battle, once it can take no vote. */
  result(battleId: string, options: { voter: string }): Promise<EndedBattle>;
  /** A row for each submission that was made in `range` and is deployed, rated or commented on. */
  submitted(range?: LeaderboardFilter): Promise<LeaderboardRow[]>;
  /** What `preferences` would leave out of a whole span. It reads no text. */
  leftOut(span: Required<VoteSpan>): Promise<LeftOut>;
}

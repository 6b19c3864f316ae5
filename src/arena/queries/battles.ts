import { randomUUID } from 'node:crypto';
import type { Conversation } from '../../chat/conversation';
import { timestamp, type Database } from '../../platform/database/tables';
import { Refusal } from '../../platform/refusal';
import type { Vote, Winner } from '../types';
import { BLANK_BATTLE } from './texts';
import { recordVote } from './votes';

interface Origin {
  /** The hash of the product's user. */
  user?: string;
  aimed?: boolean;
}

interface StoredBattle {
  voter: string;
  left: string;
  right: string;
  conversation: Conversation;
  replies: { left: string; right: string };
}

/** Longer than any battle waits for its replies. */
const RESERVED_SECONDS = 2 * 86_400;

/** A battle is kept once it has its vote, and is otherwise deleted after it expires. */
export class Battles {
  constructor(private readonly db: Database) {}

  /** Returns the battle's id, which is random. */
  async open(battle: StoredBattle, seconds: number): Promise<string> {
    const battleId = await this.reserve(battle.voter);
    await this.fill(battleId, battle, seconds);
    return battleId;
  }

  /** A blank battle, so that an erasure also finds one whose replies are still being written. */
  async reserve(voter: string, { user, aimed }: Origin = {}): Promise<string> {
    const battle_id = randomUUID();
    await this.db.deleteFrom('battles').where('expires_at', '<=', timestamp()).execute();
    await this.db
      .insertInto('battles')
      .values({
        ...{ battle_id, voter, left_id: '', right_id: '', content: BLANK_BATTLE },
        ...{ user_hash: user ?? null, aimed: aimed ? 1 : null, started_at: timestamp() },
        expires_at: timestamp(Date.now() + RESERVED_SECONDS * 1000),
      })
      .execute();
    return battle_id;
  }

  /** Opens a reserved battle to its vote. Refuses, and stores nothing, if it has been erased. */
  async fill(
    battleId: string,
    { left, right, conversation, replies }: Omit<StoredBattle, 'voter'>,
    seconds: number,
  ): Promise<void> {
    const { numUpdatedRows } = await this.db
      .updateTable('battles')
      .set({
        ...{ left_id: left, right_id: right, content: JSON.stringify({ conversation, replies }) },
        expires_at: timestamp(Date.now() + seconds * 1000),
      })
      .where('battle_id', '=', battleId)
      .executeTakeFirstOrThrow();
    if (Number(numUpdatedRows) > 0) return;
    throw new Refusal('This battle was erased before its replies came. Start another.', 'conflict');
  }

  async cancel(battleId: string): Promise<void> {
    await this.db.deleteFrom('battles').where('battle_id', '=', battleId).execute();
  }

  async find(battleId: string): Promise<(StoredBattle & { voted: boolean }) | undefined> {
    const query = this.db.selectFrom('battles').selectAll().where('battle_id', '=', battleId);
    const row = await query.executeTakeFirst();
    if (!row) return undefined;
    const content = JSON.parse(row.content) as Pick<StoredBattle, 'conversation' | 'replies'>;
    const { voter, left_id: left, right_id: right } = row;
    return { voter, left, right, ...content, voted: row.expires_at === null };
  }

  /** Refuses while the battle is open, since its voter must not know the sides. */
  async result(
    battleId: string,
    voter: string,
  ): Promise<{ left: string; right: string; winner: Winner | null }> {
    const row = await this.db
      .selectFrom('battles')
      .select(['left_id as left', 'right_id as right', 'expires_at'])
      .where((is) => is.and({ battle_id: battleId, voter }))
      .executeTakeFirst();
    if (!row) throw new Refusal('You have no such battle, or it has expired.', 'unknown');
    const { expires_at, ...sides } = row;
    if (expires_at !== null) {
      if (expires_at <= timestamp()) return { ...sides, winner: null };
      throw new Refusal('This battle is still open. Vote to see the names.', 'conflict');
    }
    const vote = await this.db
      .selectFrom('votes')
      .select('winner')
      .where('battle_id', '=', battleId)
      .orderBy('number', 'desc')
      .limit(1)
      .executeTakeFirstOrThrow();
    return { ...sides, ...vote };
  }

  async noteMiss(submission_id: string): Promise<void> {
    const insert = this.db.insertInto('missed_battles').values({ submission_id });
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
  }

  async missedBy(): Promise<string[]> {
    const rows = await this.db.selectFrom('missed_battles').selectAll().execute();
    return rows.map(({ submission_id }) => submission_id);
  }

  async forgetMiss(id: string): Promise<void> {
    await this.db.deleteFrom('missed_battles').where('submission_id', '=', id).execute();
  }

  /** If several votes arrive at once, only the first to update the open battle counts. */
  async vote(battleId: string, voter: string, winner: Winner): Promise<Vote> {
    const vote = await this.db.transaction().execute(async (transaction) => {
      const sides = await transaction
        .updateTable('battles')
        .set({ expires_at: null })
        .where((is) => is.and({ battle_id: battleId, voter }))
        .where('expires_at', '>', timestamp())
        .returning(['left_id as left', 'right_id as right', 'aimed'])
        .executeTakeFirst();
      return (
        sides &&
        recordVote(transaction, { ...sides, aimed: !!sides.aimed, winner, voter }, battleId)
      );
    });
    if (vote) return vote;

    const battle = await this.find(battleId);
    if (battle && battle.voter !== voter) {
      throw new Refusal('Only whoever started this battle may vote on it.', 'forbidden');
    }
    if (battle?.voted) {
      throw new Refusal('This battle has had its vote. Start another.', 'conflict');
    }
    throw new Refusal('This battle has expired, or never existed. Start another.', 'unknown');
  }
}

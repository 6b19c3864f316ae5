import { setTimeout as sleep } from 'node:timers/promises';
import { sql, type Expression, type SqlBool } from 'kysely';
import type { Conversation } from '../../chat/conversation';
import { exclusively, timestamp, type Database } from '../../platform/database/tables';
import type { Removal } from './tables';

export interface Removed {
  battles: number;
  feedback: number;
}

type Condition = Expression<SqlBool>;

/** Rows to a transaction, so that other writers never wait long. */
const BATCH = 50;

const NO_CONVERSATION: Conversation = {
  ...{ memory: '', prompt: '', bot_name: '', user_name: '' },
  chat_history: [],
};
// These keep their shape, since a portal of the first release may read them during an upgrade.
export const BLANK_BATTLE = JSON.stringify({
  conversation: NO_CONVERSATION,
  replies: { left: '', right: '' },
});
const BLANK_FEEDBACK = JSON.stringify({ conversation: NO_CONVERSATION, text: '', user: '' });

/** Removes what users wrote, the replies to it, and the link to the user. Votes and thumbs stay. */
export class Texts {
  constructor(
    private readonly db: Database,
    private readonly purgeFiles?: (db: Database) => Promise<void>,
  ) {}

  /** Rids the database's files of deleted text. Returns false if there is no way to. */
  async purge(): Promise<boolean> {
    await this.purgeFiles?.(this.db);
    return this.purgeFiles !== undefined;
  }

  /** `user` is a hash from `hashUser`. With `isUnnamed`, it is that of the voter with no `user_id`. */
  async erase(voter: string, user: string, isUnnamed = false): Promise<Removed> {
    // A portal of the first release, during an upgrade, names the user in the content alone.
    const inContent = sql<SqlBool>`user_hash is null and content like ${`%"user":"${user}"%`}`;
    const ofUser = sql<SqlBool>`user_hash = ${user}`;
    const battles = sql<SqlBool>`voter = ${voter} and ${isUnnamed ? sql`user_hash is null` : ofUser}`;
    return {
      battles: await this.removeBattles(battles, 'erased'),
      feedback:
        (await this.removeFeedback(ofUser, 'erased')) +
        (await this.removeFeedback(inContent, 'erased')),
    };
  }

  /** The voter's battles that still have their text, and name no user. */
  countUnnamed(voter: string): Promise<number> {
    return this.count('battles', sql`voter = ${voter} and user_hash is null`);
  }

  /** Removes what is older than `before`, in epoch milliseconds. A dry run only counts it. */
  async expire(before: number, { dryRun = false, signal }: ExpiryOptions = {}): Promise<Removed> {
    const battles = sql<SqlBool>`started_at < ${timestamp(before)}`;
    const feedback = sql<SqlBool>`given_at < ${before}`;
    if (dryRun) {
      return {
        battles: await this.count('battles', battles),
        feedback: await this.count('feedback', feedback),
      };
    }
    // The first release did not record when a battle started, so its age counts from now.
    await this.db
      .updateTable('battles')
      .set({ started_at: timestamp() })
      .where(withText(sql`started_at is null`))
      .execute();
    return {
      battles: await this.removeBattles(battles, 'expired', signal),
      feedback: await this.removeFeedback(feedback, 'expired', signal),
    };
  }

  private async count(table: 'battles' | 'feedback', which: Condition): Promise<number> {
    const { rows } = await sql<{ found: number | string }>`
      select count(*) as found from ${sql.table(table)} where ${withText(which)}
    `.execute(this.db);
    return Number(rows[0]?.found);
  }

  private removeBattles(which: Condition, removed: Removal, signal?: AbortSignal): Promise<number> {
    return this.inBatches(signal, async (transaction) => {
      const due = transaction.selectFrom('battles').select('battle_id').where(withText(which));
      const ids = (await due.limit(BATCH).execute()).map(({ battle_id }) => battle_id);
      if (ids.length === 0) return 0;
      // In this order, so that a battle that gets its vote meanwhile is blanked and not missed.
      await transaction
        .deleteFrom('battles')
        .where('battle_id', 'in', ids)
        .where('expires_at', 'is not', null)
        .execute();
      await transaction
        .updateTable('battles')
        .set({ content: BLANK_BATTLE, user_hash: null, removed })
        .where('battle_id', 'in', ids)
        .execute();
      return ids.length;
    });
  }

  private removeFeedback(
    which: Condition,
    removed: Removal,
    signal?: AbortSignal,
  ): Promise<number> {
    return this.inBatches(signal, async (transaction) => {
      const { numUpdatedRows } = await transaction
        .updateTable('feedback')
        // The subject goes too, since it would confirm a guess at the conversation.
        .set({ content: BLANK_FEEDBACK, user_hash: null, removed })
        .set({ subject: sql`cast(given_at as text)` })
        .where(
          sql<SqlBool>`(submission_id, subject) in (
            select submission_id, subject from feedback where ${withText(which)} limit ${BATCH})`,
        )
        .executeTakeFirstOrThrow();
      return Number(numUpdatedRows);
    });
  }

  private async inBatches(
    signal: AbortSignal | undefined,
    remove: (transaction: Database) => Promise<number>,
  ): Promise<number> {
    for (let total = 0; ;) {
      signal?.throwIfAborted();
      const started = performance.now();
      const removed = await exclusively(this.db, 'texts', remove);
      total += removed;
      if (removed < BATCH) return total;
      // SQLite's writers poll for the lock, and would seldom find it free.
      await sleep(performance.now() - started);
    }
  }
}

interface ExpiryOptions {
  dryRun?: boolean;
  signal?: AbortSignal;
}

/** The indexes by user and by age cover only these rows. */
function withText(which: Condition): Condition {
  return sql`removed is null and ${which}`;
}

import { createHash } from 'node:crypto';
import type { Conversation } from '../../chat/conversation';
import { exclusively, type Database } from '../../platform/database/tables';
import { yieldIfBusy } from '../../platform/event-loop';

export interface FeedbackItem {
  /** Stands for the user without naming them. */
  user: string;
  conversation: Conversation;
  thumbs_up: boolean;
  text: string;
}

/** `given_at` is in epoch milliseconds, and is unique within a submission's feedback. */
export type StoredFeedbackItem = FeedbackItem & { given_at: number };

export interface Thumbs {
  thumbs_up: number;
  thumbs_down: number;
}

export const PAGE_REMARKS = 5000;
export const PAGE_LENGTH = 16_000_000;
export const PAGE_MESSAGES = 200_000;
const BATCH = 20;

/** Users' thumbs and comments. */
export class FeedbackItems {
  constructor(private readonly db: Database) {}

  /** Replaces the user's earlier feedback on the same chat, and keeps that one's time. */
  add(
    submission_id: string,
    { thumbs_up, ...content }: FeedbackItem,
    chatId?: string,
  ): Promise<number> {
    const subject = createHash('sha256')
      .update(JSON.stringify([content.user, chatId ?? content.conversation]))
      .digest('hex');
    const said = {
      thumbs_up: Number(thumbs_up),
      content: JSON.stringify(content),
      user_hash: content.user,
    };
    return exclusively(this.db, `feedback/${submission_id}`, async (transaction) => {
      const { last } = await transaction
        .selectFrom('feedback')
        .select(({ fn }) => fn.max<number | null>('given_at').as('last'))
        .where('submission_id', '=', submission_id)
        .executeTakeFirstOrThrow();
      const { given_at } = await transaction
        .insertInto('feedback')
        .values({
          submission_id,
          subject,
          given_at: Math.max(Date.now(), (last ?? 0) + 1),
          ...said,
        })
        .onConflict((conflict) => conflict.columns(['submission_id', 'subject']).doUpdateSet(said))
        .returning('given_at')
        .executeTakeFirstOrThrow();
      return given_at;
    });
  }

  /** Whether the user has given this thumb to any chat since `since`, in epoch milliseconds. */
  async hasThumb(id: string, user: string, isUp: boolean, since: number): Promise<boolean> {
    const row = await this.db
      .selectFrom('feedback')
      .select('given_at')
      .where((is) => is.and({ submission_id: id, user_hash: user, thumbs_up: Number(isUp) }))
      .where('removed', 'is', null)
      .where('given_at', '>=', since)
      .limit(1)
      .executeTakeFirst();
    return row !== undefined;
  }

  /** Those with text, newest first, bounded by number and length. `next` is the next `before`. */
  async page(
    id: string,
    before = Number.MAX_SAFE_INTEGER,
  ): Promise<{ items: StoredFeedbackItem[]; next: number | null }> {
    const own = this.db.selectFrom('feedback').selectAll().where('submission_id', '=', id);
    const newest = own.where('removed', 'is', null).orderBy('given_at', 'desc').limit(BATCH);
    const items: StoredFeedbackItem[] = [];
    for (let next = before, length = 0, messages = 0; ;) {
      const rows = await newest.where('given_at', '<', next).execute();
      for (const { given_at, thumbs_up, content } of rows) {
        if (items.length >= PAGE_REMARKS || length >= PAGE_LENGTH) return { items, next };
        if (messages >= PAGE_MESSAGES) return { items, next };
        await yieldIfBusy();
        const item = JSON.parse(content) as FeedbackItem;
        items.push({ ...item, given_at, thumbs_up: thumbs_up === 1 });
        messages += item.conversation.chat_history.length;
        length += content.length;
        next = given_at;
      }
      if (rows.length < BATCH) return { items, next: null };
    }
  }

  /** Of one submission, or of all that have any. */
  async thumbs(id?: string): Promise<Map<string, Thumbs>> {
    const all = this.db
      .selectFrom('feedback')
      .select(({ fn }) => [
        'submission_id',
        fn.sum('thumbs_up').as('up'),
        fn.countAll().as('total'),
      ])
      .groupBy('submission_id');
    const rows = await (id === undefined ? all : all.where('submission_id', '=', id)).execute();
    return new Map(
      rows.map(({ submission_id, up, total }) => [
        submission_id,
        { thumbs_up: Number(up), thumbs_down: Number(total) - Number(up) },
      ]),
    );
  }
}

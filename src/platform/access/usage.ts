import { sql } from 'kysely';
import { timestamp, type Database } from '../database/tables';
import type { KeyUse } from './record';

type Unsaved = KeyUse & { at: number };

/** Counts each key's use in memory, so that no request waits for a write. */
export class KeyUsage {
  private unsaved = new Map<string, Unsaved>();
  private saving: Promise<unknown> = Promise.resolve();

  constructor(private readonly db: Database) {}

  count(keyId: string, use: Partial<KeyUse>, at = Date.now()): void {
    const sum = this.unsaved.get(keyId) ?? { requests: 0, input_tokens: 0, output_tokens: 0, at };
    sum.requests += use.requests ?? 0;
    sum.input_tokens += use.input_tokens ?? 0;
    sum.output_tokens += use.output_tokens ?? 0;
    sum.at = Math.max(sum.at, at);
    this.unsaved.set(keyId, sum);
  }

  /** Adds the counts so far to the registry's. If that fails, the next call has them again. */
  save(): Promise<void> {
    const saved = this.saving.then(() => this.write());
    this.saving = saved.catch(() => undefined);
    return saved;
  }

  private async write(): Promise<void> {
    if (this.unsaved.size === 0) return;
    // In one order, so that two portals cannot deadlock.
    const batch = [...this.unsaved].sort(([one], [other]) => (one < other ? -1 : 1));
    this.unsaved = new Map();
    try {
      await this.db.transaction().execute(async (db) => {
        for (const [keyId, use] of batch) await add(db, keyId, use);
      });
    } catch (error) {
      for (const [keyId, use] of batch) this.count(keyId, use, use.at);
      throw error;
    }
  }
}

async function add(db: Database, keyId: string, use: Unsaved): Promise<void> {
  const at = timestamp(use.at);
  await db
    .updateTable('credentials')
    .set({
      requests: sql`requests + ${use.requests}`,
      input_tokens: sql`input_tokens + ${use.input_tokens}`,
      output_tokens: sql`output_tokens + ${use.output_tokens}`,
      last_used_at: sql`case when last_used_at > ${at} then last_used_at else ${at} end`,
    })
    .where((is) => is.and({ key_id: keyId, kind: 'key' }))
    .execute();
}

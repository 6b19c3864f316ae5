import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { Refusal } from '../refusal';
import { BUSY_TIMEOUT_MS, ALWAYS_OVERWRITTEN } from './sqlite';
import { exclusively, type Database } from './tables';

const PAGES_A_STEP = 500;
const CHECKPOINT_WAIT_MS = 3000;
const RETRY_MS = 50;

/**
 * Leaves no deleted text in the database's file or its write-ahead log. VACUUM would do, but it
 * locks out every writer for as long as it takes to copy the file, so it is only used once.
 */
export async function purgeSqlite(db: Database): Promise<void> {
  if ((await pragma(db, 'user_version')) === ALWAYS_OVERWRITTEN) await clearGaps(db);
  else await rebuild(db);
  await emptyLog(db);
}

/** For a file from a release that left deleted rows in its free pages. */
function rebuild(db: Database): Promise<void> {
  return db.connection().execute(async (connection) => {
    // This build of SQLite would otherwise hold the whole copy in memory.
    await sql`pragma temp_store = file`.execute(connection);
    await sql`vacuum`.execute(connection);
    await sql`pragma temp_store = default`.execute(connection);
    await sql`pragma user_version = ${sql.lit(ALWAYS_OVERWRITTEN)}`.execute(connection);
  });
}

/**
 * `secure_delete` overwrites a row where it is. But when SQLite rebalances a tree, it may leave a
 * copy of a row that it moved in the unallocated space of the old page, and never looks there again.
 */
async function clearGaps(db: Database): Promise<void> {
  const pages = await pragma(db, 'page_count');
  for (let first = 1; first <= pages; first += PAGES_A_STEP) {
    const step = Array.from({ length: PAGES_A_STEP }, (_, at) => first + at);
    const soiled = [...(await clearedPages(db, step)).keys()];
    if (soiled.length === 0) continue;
    await exclusively(db, 'purge', async (transaction) => {
      // Read again under the lock, since another process may have changed them.
      for (const [number, page] of await clearedPages(transaction, soiled)) {
        await sql`update sqlite_dbpage set data = ${page} where pgno = ${number}`.execute(
          transaction,
        );
      }
    });
  }
}

/**
 * Those of the pages that have anything in their unallocated space, with zeros there instead. The
 * layout is in sqlite.org/fileformat.html#b_tree_pages. Only a leaf starts with the byte 10 or 13:
 * overflow and free pages start with a page's number, which stays lower in a file under 680 GB.
 */
async function clearedPages(db: Database, numbers: number[]): Promise<Map<number, Buffer>> {
  const { rows } = await sql<{ pgno: number; data: ArrayBuffer }>`
    select pgno, data from sqlite_dbpage
    where pgno in (select value from json_each(${JSON.stringify(numbers)}))
      and substr(data, 1, 1) in (x'0a', x'0d')
  `.execute(db);
  const cleared = new Map<number, Buffer>();
  for (const { pgno, data } of rows) {
    const page = Buffer.from(data);
    const [cells, contentStart] = [page.readUInt16BE(3), page.readUInt16BE(5) || 65_536];
    const gap = page.subarray(8 + 2 * cells, contentStart);
    if (gap.equals(Buffer.alloc(gap.length))) continue;
    gap.fill(0);
    cleared.set(pgno, page);
  }
  return cleared;
}

/** Waits between tries and not inside SQLite, where it would hold up the event loop and all writers. */
async function emptyLog(db: Database): Promise<void> {
  for (const giveUpAt = Date.now() + CHECKPOINT_WAIT_MS; ; await sleep(RETRY_MS)) {
    const busy = await db.connection().execute(async (connection) => {
      await pragma(connection, `busy_timeout = ${RETRY_MS}`);
      try {
        return await pragma(connection, 'wal_checkpoint(truncate)');
      } finally {
        await pragma(connection, `busy_timeout = ${BUSY_TIMEOUT_MS}`);
      }
    });
    if (!busy) return;
    if (Date.now() < giveUpAt) continue;
    throw new Refusal(
      'The text is gone from the registry, but not yet from its files, because another program ' +
        'keeps them in use. Repeat this shortly.',
      'unavailable',
    );
  }
}

/** Returns its first value. */
async function pragma(db: Database, text: string): Promise<number> {
  const { rows } = await sql<Record<string, number>>`pragma ${sql.raw(text)}`.execute(db);
  return Object.values(rows[0] ?? {})[0] ?? 0;
}

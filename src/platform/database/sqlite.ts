import { existsSync } from 'node:fs';
import { mkdir, realpath } from 'node:fs/promises';
import path from 'node:path';
import {
  Kysely,
  sql,
  SqliteDialect,
  type Driver,
  type SqliteDatabase,
  type SqliteStatement,
} from 'kysely';
import Sqlite from 'libsql';
import { yieldIfBusy } from '../event-loop';
import { withLock } from '../processes';
import { migrate } from './migrations';
import type { Connection, Database } from './tables';

/**
 * One connection for each file in a process. The driver is synchronous, so a second one that waited
 * for the write lock would block the very thread that has to release it.
 */
const connections = new Map<string, { opening: Promise<Database>; users: Set<symbol> }>();

export async function openSqlite(given: string): Promise<Connection> {
  await mkdir(path.dirname(given), { recursive: true, mode: 0o700 });
  const file = path.join(await realpath(path.dirname(given)), path.basename(given));
  const shared = connections.get(file) ?? { opening: connect(file), users: new Set() };
  const user = Symbol();
  shared.users.add(user);
  connections.set(file, shared);
  const leaveAsLast = (): boolean =>
    shared.users.delete(user) && shared.users.size === 0 && connections.delete(file);

  const db = await shared.opening.catch((error: unknown) => {
    leaveAsLast();
    throw error;
  });
  return { db, close: () => (leaveAsLast() ? db.destroy() : Promise.resolve()) };
}

export const BUSY_TIMEOUT_MS = 10_000;
/** The `user_version` of a file in which deleted rows have been overwritten since it was built. */
export const ALWAYS_OVERWRITTEN = 1;

const MAX_STATEMENTS = 500;

/** Kysely prepares every query anew, which takes longer than running most of them. */
function reusingStatements(connection: SqliteDatabase): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    prepare(text) {
      // Many pragmas act when they are prepared, and not when they are run.
      if (text.startsWith('pragma')) return connection.prepare(text);
      if (statements.size >= MAX_STATEMENTS) statements.clear();
      const statement = statements.get(text) ?? connection.prepare(text);
      statements.set(text, statement);
      return statement;
    },
    close: () => (statements.clear(), connection.close()),
  };
}

/** The driver answers without returning to the event loop, so a run of queries would block it. */
class YieldingDialect extends SqliteDialect {
  override createDriver(): Driver {
    const driver = super.createDriver();
    const acquire = driver.acquireConnection.bind(driver);
    // A transaction acquires once, so it never yields while it has the write lock.
    driver.acquireConnection = async () => {
      const connection = await acquire();
      await yieldIfBusy();
      return connection;
    };
    return driver;
  }
}

function connect(file: string): Promise<Database> {
  // Kysely's migrator neither locks SQLite nor runs its migrations in a transaction.
  return withLock(`${file}.lock`, async () => {
    const isNew = !existsSync(file);
    const connection = new Sqlite(file);
    connection.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}; pragma journal_mode = wal`);
    connection.exec('pragma secure_delete = on');
    const database = reusingStatements(connection);
    const db: Database = new Kysely({ dialect: new YieldingDialect({ database }) });
    try {
      await sql`begin immediate`.execute(db);
      await migrate(db);
      if (isNew) connection.exec(`pragma user_version = ${ALWAYS_OVERWRITTEN}`);
      await sql`commit`.execute(db);
      return db;
    } catch (error) {
      // Closing alone would keep the write lock until the driver's statements are collected.
      if (connection.inTransaction) connection.exec('rollback');
      await db.destroy();
      throw error;
    }
  });
}

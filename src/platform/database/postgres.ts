import { Kysely, PostgresDialect, sql } from 'kysely';
import { describeError, Refusal } from '../refusal';
import { MigrationDialect } from './migration-dialect';
import { migrate, pendingMigrations } from './migrations';
import { createPool, showDatabase } from './postgres-pool';
import type { Connection, Database } from './tables';

const QUERY_TIMEOUT_MS = 60_000;

export interface DatabaseState {
  /** Has no credentials, so it may be shown. */
  location: string;
  schema: string;
  pending: string[];
}

export async function openPostgres(url: string): Promise<Connection> {
  // A migration, or the wait for another worker's, may take longer than any query should.
  const dialect = new MigrationDialect({ pool: createPool(url) });
  await briefly(new Kysely({ dialect }), async (db) => {
    const { schema, pending, location } = await readState(db, url);
    if (pending.length === 0) return;
    await migrate(db, schema).catch((error: unknown) => {
      if (error instanceof Refusal) throw error;
      throw new Error(`The registry in ${location} could not be migrated: ${describeError(error)}`);
    });
  });
  const db = connect(url);
  let closing: Promise<void> | undefined;
  return { db, close: () => (closing ??= db.destroy()) };
}

/** Changes nothing. Refuses a database that `openPostgres` could not use. */
export function inspectPostgres(url: string): Promise<DatabaseState> {
  return briefly(connect(url), (db) => readState(db, url));
}

function connect(url: string): Database {
  return new Kysely({ dialect: new PostgresDialect({ pool: createPool(url, QUERY_TIMEOUT_MS) }) });
}

async function briefly<T>(db: Database, work: (db: Database) => Promise<T>): Promise<T> {
  try {
    return await work(db);
  } finally {
    await db.destroy();
  }
}

async function readState(db: Database, url: string): Promise<DatabaseState> {
  const location = showDatabase(url);
  const { rows } = await sql<{ schema: string | null; creates: boolean; begun: boolean }>`
    select current_schema() as schema,
      has_schema_privilege(current_schema(), 'create') as creates,
      to_regclass(quote_ident(current_schema()) || '.kysely_migration') is not null as begun
  `.execute(db);
  const { schema, creates, begun } = rows[0]!;
  const applied = begun
    ? (await sql<{ name: string }>`select name from kysely_migration`.execute(db)).rows
    : [];
  const pending = pendingMigrations(applied.map(({ name }) => name));
  if (schema === null || (pending.length > 0 && !creates)) {
    throw new Refusal(
      `The user in PADDOCK_DATABASE_URL may not create tables in ${location}. ` +
        "Make it the database's owner, or grant it CREATE on a schema in its search path.",
    );
  }
  return { location, schema, pending };
}

import {
  CompiledQuery,
  type DatabaseConnection,
  type DialectAdapter,
  type Driver,
  PostgresAdapter,
  PostgresDialect,
  type PostgresDialectConfig,
  PostgresDriver,
  type TransactionSettings,
} from 'kysely';

// The wait for another worker's migration must outlast any limit that the role has.
const LOCK = `set local lock_timeout = 0;
  select pg_advisory_xact_lock(hashtext('paddock migration'));
  set local lock_timeout to default`;

/**
 * Kysely's migrator locks a session, but PgBouncer may give each transaction another one. Here the
 * migration's one transaction holds the lock.
 */
export class MigrationDialect extends PostgresDialect {
  constructor(private readonly settings: PostgresDialectConfig) {
    super(settings);
  }

  override createAdapter(): DialectAdapter {
    return new UnlockedAdapter();
  }

  override createDriver(): Driver {
    return new LockingDriver(this.settings);
  }
}

class UnlockedAdapter extends PostgresAdapter {
  override async acquireMigrationLock(): Promise<void> {}
  override async releaseMigrationLock(): Promise<void> {}
}

class LockingDriver extends PostgresDriver {
  override async beginTransaction(
    connection: DatabaseConnection,
    settings: TransactionSettings,
  ): Promise<void> {
    await super.beginTransaction(connection, settings);
    await connection.executeQuery(CompiledQuery.raw(LOCK));
  }
}

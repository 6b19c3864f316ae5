import type { Kysely } from 'kysely';

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema.alterTable('submissions').addColumn('earlier_failures', 'text').execute();
  await db.schema.alterTable('log_lines').addColumn('assessment', 'text').execute();
}

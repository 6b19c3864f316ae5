import type { Kysely } from 'kysely';

export async function up(db: Kysely<unknown>): Promise<void> {
  const credentials = db.schema.alterTable('credentials');
  await credentials.addColumn('last_used_at', 'text').execute();
  for (const name of ['requests', 'input_tokens', 'output_tokens']) {
    await credentials
      .addColumn(name, 'bigint', (column) => column.notNull().defaultTo(0))
      .execute();
  }
  await db.schema.createIndex('credentials_by_key').on('credentials').column('key_id').execute();
}

import type { Kysely } from 'kysely';
import { required } from './columns';

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable('aliases')
    .addColumn('name', 'text', (column) => column.primaryKey())
    .addColumn('target', 'text', required)
    .addColumn('previous', 'text')
    .addColumn('promotion', 'integer')
    .addColumn('created_at', 'text', required)
    .execute();
  await schema
    .createTable('alias_changes')
    .addColumn('name', 'text', required)
    .addColumn('number', 'integer', required)
    .addColumn('timestamp', 'text', required)
    .addColumn('action', 'text', required)
    .addColumn('target', 'text')
    .addColumn('ordered_by', 'text', required)
    .addColumn('reason', 'text', required)
    .addPrimaryKeyConstraint('alias_changes_key', ['name', 'number'])
    .execute();
  await schema
    .createTable('withdrawals')
    .addColumn('submission_id', 'text', (column) => column.primaryKey())
    .addColumn('deployed_at', 'text', required)
    .execute();
  await schema
    .createTable('promotions')
    .addColumn('number', 'integer', (column) => column.primaryKey())
    .addColumn('chain', 'text', (column) => column.notNull().unique())
    .addColumn('salt', 'text', required)
    .addColumn('detail', 'text', required)
    .execute();
  await schema
    .createTable('promotion_tallies')
    .addColumn('promotion', 'integer', required)
    .addColumn('step', 'integer', required)
    .addColumn('side', 'text', required)
    .addColumn('kind', 'text', required)
    .addColumn('bucket', 'integer', required)
    .addColumn('count', 'bigint', required)
    .addPrimaryKeyConstraint('promotion_tallies_key', [
      'promotion',
      'step',
      'side',
      'kind',
      'bucket',
    ])
    .execute();
  await schema
    .createTable('promotion_users')
    .addColumn('promotion', 'integer', required)
    .addColumn('counted', 'text', required)
    .addPrimaryKeyConstraint('promotion_users_key', ['promotion', 'counted'])
    .execute();
}

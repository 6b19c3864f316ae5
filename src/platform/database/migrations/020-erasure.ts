import { sql, type Kysely } from 'kysely';

export async function up(db: Kysely<unknown>): Promise<void> {
  const added = {
    battles: { user_hash: 'text', started_at: 'text', removed: 'text', aimed: 'integer' },
    feedback: { user_hash: 'text', removed: 'text' },
    votes: { aimed: 'integer' },
  } as const;
  for (const [table, columns] of Object.entries(added)) {
    for (const [name, type] of Object.entries<'text' | 'integer'>(columns)) {
      await db.schema.alterTable(table).addColumn(name, type).execute();
    }
  }

  await sql`
    update battles set started_at = votes.timestamp
    from votes where votes.battle_id = battles.battle_id
  `.execute(db);
  // Read as text, since PostgreSQL refuses JSON that has a NUL or half a surrogate pair in it.
  await sql`
    update feedback set user_hash = substr(content, length(content) - 25, 24)
    where content like ${`%"user":"${'_'.repeat(24)}"}`}
  `.execute(db);

  for (const [name, table, columns] of [
    ['battles_by_user', 'battles', ['voter', 'user_hash']],
    ['battles_by_age', 'battles', ['started_at']],
    ['feedback_by_user', 'feedback', ['user_hash']],
    ['feedback_by_age', 'feedback', ['given_at']],
  ] as const) {
    const index = db.schema.createIndex(name).on(table);
    await index
      .columns([...columns])
      .where(sql.ref('removed'), 'is', null)
      .execute();
  }
}

import { sql } from 'kysely';
import { plainLine, type Database } from '../../platform/database/tables';
import { normalLabel } from '../labels';

export const MAX_SUGGESTED_LABELS = 50;

/** The labels in use that contain `part`, starting with those of the newest submission. */
export async function findLabels(db: Database, part = ''): Promise<string[]> {
  const pattern = `%${plainLine(normalLabel(part)).replace(/[%_!]/g, '!$&')}%`;
  const rows = await db
    .selectFrom('labels')
    .select('label')
    .where(sql<boolean>`label like ${pattern} escape '!'`)
    .groupBy('label')
    .orderBy((is) => is.fn.max('number'), 'desc')
    .orderBy('label')
    .limit(MAX_SUGGESTED_LABELS)
    .execute();
  return rows.map(({ label }) => label);
}

import { Migrator, type Kysely, type Migration } from 'kysely';
import { Refusal } from '../../refusal';
import * as submissions from './001-submissions';
import * as portal from './002-portal';
import * as summaries from './003-summaries';
import * as members from './004-members';
import * as arena from './005-arena';
import * as uses from './006-uses';
import * as rooms from './007-rooms';
import * as labels from './008-labels';
import * as gates from './009-gates';
import * as deaths from './010-deaths';
import * as queues from './011-queues';
import * as holds from './012-holds';
import * as engines from './013-engines';
import * as queue from './014-queue';
import * as chats from './015-chats';
import * as voters from './016-voters';
import * as quality from './017-quality';
import * as aliases from './018-aliases';
import * as keyUsage from './019-key-usage';
import * as erasure from './020-erasure';
import * as earlierFailures from './021-earlier-failures';

/** Only ever add to this list: a released migration has already run on users' data. */
const MIGRATIONS: Record<string, Migration> = {
  '001-submissions': submissions,
  '002-portal': portal,
  '003-summaries': summaries,
  '004-members': members,
  '005-arena': arena,
  '006-uses': uses,
  '007-rooms': rooms,
  '008-labels': labels,
  '009-gates': gates,
  '010-deaths': deaths,
  '011-queues': queues,
  '012-holds': holds,
  '013-engines': engines,
  '014-queue': queue,
  '015-chats': chats,
  '016-voters': voters,
  '017-quality': quality,
  '018-aliases': aliases,
  '019-key-usage': keyUsage,
  '020-erasure': erasure,
  '021-earlier-failures': earlierFailures,
};

/** What is left to run after `applied`. */
export function pendingMigrations(applied: string[]): string[] {
  if (applied.some((name) => !(name in MIGRATIONS))) throw fromNewerPaddock();
  return Object.keys(MIGRATIONS).filter((name) => !applied.includes(name));
}

/** Without `schema`, the migrator would take another schema's bookkeeping for its own. */
export async function migrate<Tables>(db: Kysely<Tables>, schema?: string): Promise<void> {
  const provider = { getMigrations: () => Promise.resolve(MIGRATIONS) };
  const { error } = await new Migrator({
    db,
    provider,
    migrationTableSchema: schema,
  }).migrateToLatest();
  if (!(error instanceof Error)) {
    if (error !== undefined) throw new Error('The registry could not be opened', { cause: error });
    return;
  }
  if (!error.message.startsWith('corrupted migrations')) throw error;
  throw fromNewerPaddock();
}

function fromNewerPaddock(): Refusal {
  return new Refusal(
    'The registry was written by a newer Paddock than this one. Upgrade Paddock to open it.',
  );
}

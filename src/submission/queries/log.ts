import type { Assessment, Outcome } from '../../assessments/progress';
import { exclusively, timestamp, type Database, plainLine } from '../../platform/database/tables';
import { formatSeconds } from '../../platform/units';
import type { LogLevel, LogLine } from '../record';
import type { Stage } from '../stages';

export interface NewLine {
  /** A line whose key has been written before is dropped, so any write can be repeated. */
  key: string;
  entry: string;
  level?: LogLevel;
  assessment?: Assessment;
}
/** PostgreSQL compares an integer column only with what such a column could hold. */
const MAX_INTEGER = 2 ** 31 - 1;
export const LOG_PAGE = 250;

export class Log {
  constructor(private readonly db: Database) {}

  async append(id: string, ...lines: NewLine[]): Promise<void> {
    await exclusively(this.db, `submission/${id}`, async (db) => {
      for (const line of lines) await appendLine(db, id, line);
    });
  }

  async read(id: string, after = 0): Promise<LogLine[]> {
    const lines: LogLine[] = [];
    for (;;) {
      const page = await this.page(id, lines.at(-1)?.number ?? after);
      lines.push(...page);
      if (page.length < LOG_PAGE) return lines;
    }
  }

  async page(id: string, after: number): Promise<LogLine[]> {
    const rows = await this.db
      .selectFrom('log_lines')
      .select(['number', 'timestamp', 'level', 'entry', 'assessment'])
      .where('submission_id', '=', id)
      .where('number', '>', Math.min(Math.max(Math.floor(after) || 0, 0), MAX_INTEGER))
      .orderBy('number')
      .limit(LOG_PAGE)
      .execute();
    return rows.map(({ assessment, ...line }) => (assessment ? { ...line, assessment } : line));
  }

  async beginStage(id: string, key: string, stage: Stage): Promise<void> {
    await exclusively(this.db, `submission/${id}`, async (db) => {
      const entry = `Running stage ${stage}`;
      if (!(await appendLine(db, id, { key: `${key}/begin`, entry }))) return;
      const run = { state: 'running', started_at: timestamp(), seconds: null } as const;
      await db
        .insertInto('stage_runs')
        .values({ submission_id: id, stage, ...run })
        .onConflict((conflict) => conflict.columns(['submission_id', 'stage']).doUpdateSet(run))
        .execute();
    });
  }

  async endStage(id: string, key: string, stage: Stage, outcome: Outcome): Promise<void> {
    await exclusively(this.db, `submission/${id}`, async (db) => {
      const run = await db
        .selectFrom('stage_runs')
        .select('started_at')
        .where((is) => is.and({ submission_id: id, stage }))
        .executeTakeFirst();
      const seconds = run ? (Date.now() - Date.parse(run.started_at)) / 1000 : 0;
      const ending = outcome === 'completed' ? 'completed in' : `${outcome} after`;
      const isNew = await appendLine(db, id, {
        key: `${key}/end`,
        entry: `Stage ${stage} ${ending} ${formatSeconds(seconds)}`,
        level: outcome === 'failed' ? 'ERROR' : 'INFO',
      });
      if (!isNew) return;
      await db
        .updateTable('stage_runs')
        .set({ state: outcome, seconds })
        .where((is) => is.and({ submission_id: id, stage }))
        .execute();
    });
  }
}

/** For use under the submission's lock, which keeps the numbers in order. False for a repeat. */
export async function appendLine(db: Database, id: string, line: NewLine): Promise<boolean> {
  const written = await db
    .insertInto('log_lines')
    .values({
      submission_id: id,
      number: (await lastNumber(db, id)) + 1,
      key: line.key,
      timestamp: timestamp(),
      level: line.level ?? 'INFO',
      entry: plainLine(line.entry),
      assessment: line.assessment,
    })
    .onConflict((conflict) => conflict.columns(['submission_id', 'key']).doNothing())
    .returning('number')
    .execute();
  return written.length > 0;
}

async function lastNumber(db: Database, id: string): Promise<number> {
  const last = await db
    .selectFrom('log_lines')
    .select('number')
    .where('submission_id', '=', id)
    .orderBy('number', 'desc')
    .limit(1)
    .executeTakeFirst();
  return last?.number ?? 0;
}

import { sql, type SelectQueryBuilder } from 'kysely';
import type { Suspect } from '../../capacity/pruning';
import { membersOf } from '../../chat/composite';
import {
  plainLine,
  type Database,
  type Tables,
  fromJson,
  timestamp,
} from '../../platform/database/tables';
import { Refusal } from '../../platform/refusal';
import type { Execution } from '../../platform/temporal/connection';
import { normalLabel } from '../labels';
import type { SubmissionRecord, Failure } from '../record';
import {
  MAX_PAGE_SIZE,
  type RecordFilter,
  type RecordPage,
  type Search,
  type Summary,
} from '../search';
import { unavailableMembers } from './members';
import { toRecord } from './record-of-rows';
import { parseRow, UnknownSubmission } from './submissions';

/** A row may have half a megabyte, and the event loop waits while a page is read and parsed. */
const PAGE = 10;
export const MAX_QUERY_LENGTH = 200;

export class Records {
  constructor(private readonly db: Database) {}

  async get(id: string): Promise<SubmissionRecord> {
    const query = this.db.selectFrom('submissions').selectAll();
    const rows = await query.where('submission_id', '=', plainLine(String(id))).execute();
    const [record] = await this.assemble(rows);
    if (!record) throw new UnknownSubmission(id);
    return record;
  }

  /** In the order of `ids`, without those that are unknown. */
  async several(ids: string[]): Promise<SubmissionRecord[]> {
    const found = new Map<string, SubmissionRecord>();
    for await (const record of this.each(ids)) found.set(record.submission_id, record);
    return ids.flatMap((id) => found.get(id) ?? []);
  }

  /** In no order, and read a page at a time. */
  async *each(ids: string[]): AsyncGenerator<SubmissionRecord> {
    const query = this.db.selectFrom('submissions').selectAll();
    for (let at = 0; at < ids.length; at += PAGE) {
      const rows = await query.where('submission_id', 'in', ids.slice(at, at + PAGE)).execute();
      yield* await this.assemble(rows);
    }
  }

  /** Oldest first. */
  async summaries(filter: RecordFilter = {}): Promise<Summary[]> {
    // One text, because SQLite's driver takes far longer to hand over a row than to find it. None
    // of these columns can hold a tab or a newline.
    const line = sql`submission_id || '\t' || developer_uid || '\t' || status || '\t' || "timestamp"`;
    const { lines } = await this.matching(filter)
      .select(sql<string | null>`string_agg(${line}, '\n' order by number)`.as('lines'))
      .executeTakeFirstOrThrow();
    return (lines?.split('\n') ?? []).map((text) => {
      const [submission_id, developer_uid, status, timestamp] = text.split('\t');
      return { submission_id, developer_uid, status, timestamp } as Summary;
    });
  }

  async search({
    query = '',
    offset = 0,
    limit = 50,
    ...filter
  }: Search = {}): Promise<RecordPage> {
    if (query.length > MAX_QUERY_LENGTH) {
      throw new Refusal(`A search may have ${MAX_QUERY_LENGTH} characters. Use fewer words.`);
    }
    let matching = this.matching(filter);
    const words = plainLine(query).toLowerCase().split(' ').filter(Boolean);
    // Each word narrows the search. LIKE's own signs are escaped, so that they stay text.
    let texts = this.db.selectFrom('search_texts').select('number');
    for (const word of words) {
      const pattern = `%${word.replace(/[%_!]/g, '!$&')}%`;
      texts = texts.where(sql<boolean>`text like ${pattern} escape '!'`);
    }
    if (words.length > 0) matching = matching.where('number', 'in', texts);
    const within = (value: number, most: number): number =>
      Math.min(most, Math.max(0, Math.floor(value) || 0));
    const rows = await matching
      .select('submission_id')
      .orderBy('number', 'desc')
      .limit(within(limit, MAX_PAGE_SIZE))
      .offset(within(offset, 2 ** 31))
      .execute();
    const counted = matching.select((is) => is.fn.countAll().as('total'));
    const { total } = await counted.executeTakeFirstOrThrow();
    const records = await this.several(rows.map(({ submission_id }) => submission_id));
    return { records, total: Number(total) };
  }

  /** Oldest first. */
  async list(filter: RecordFilter = {}): Promise<SubmissionRecord[]> {
    const query = this.matching(filter).selectAll().orderBy('number').limit(PAGE);
    const records: SubmissionRecord[] = [];
    for (let after = 0; ;) {
      const rows = await query.where('number', '>', after).execute();
      const last = rows.at(-1);
      if (!last) return records;
      records.push(...(await this.assemble(rows)));
      after = last.number;
    }
  }

  private matching({
    status,
    developer_uid,
    label,
    awaits_approval,
  }: RecordFilter): SelectQueryBuilder<Tables, 'submissions', object> {
    let query = this.db.selectFrom('submissions');
    if (status) query = query.where('status', '=', status);
    if (developer_uid) query = query.where('developer_uid', '=', plainLine(developer_uid));
    if (label) {
      const labelled = this.db.selectFrom('labels').select('number');
      query = query.where(
        'number',
        'in',
        labelled.where('label', '=', plainLine(normalLabel(label))),
      );
    }
    if (awaits_approval) {
      const waiting = this.db
        .selectFrom('gate_runs')
        .select('submission_id')
        .where((is) => is.and({ kind: 'manual', state: 'waiting' }));
      query = query.where('submission_id', 'in', waiting);
    }
    return query;
  }

  private async assemble(rows: Tables['submissions'][]): Promise<SubmissionRecord[]> {
    if (rows.length === 0) return [];
    const { db } = this;
    const ofRows = ['submission_id', 'in', rows.map((row) => row.submission_id)] as const;
    const [callers, gates, stages, holdings, evaluations] = await Promise.all([
      db
        .selectFrom('members')
        .innerJoin('submissions', 'submissions.submission_id', 'members.submission_id')
        .select(['members.submission_id', 'member_id', 'status'])
        .where('member_id', 'in', ofRows[2])
        .where('status', 'in', ['pending', 'deployed', 'inactive'])
        .orderBy('number')
        .execute(),
      db
        .selectFrom('gate_runs')
        .selectAll()
        .where(...ofRows)
        .orderBy('started_at')
        .execute(),
      db
        .selectFrom('stage_runs')
        .selectAll()
        .where(...ofRows)
        .orderBy('started_at')
        .execute(),
      db
        .selectFrom('holdings')
        .selectAll()
        .where(...ofRows)
        .where('role', '=', 'model')
        .execute(),
      db
        .selectFrom('evaluations')
        .selectAll()
        .where(...ofRows)
        .orderBy('number')
        .execute(),
    ]);
    const sleepers = await db
      .selectFrom('holdings')
      .innerJoin('rooms', 'rooms.name', 'holdings.name')
      .select('submission_id')
      .where(...ofRows)
      .where('kind', '=', 'service')
      .where('role', 'in', ['model', 'reward'])
      .where('state', 'not in', ['awake', 'draining'])
      .execute();
    const stored = rows.map(parseRow);
    const withMembers = stored.filter(({ input }) => membersOf(input).length > 0);
    const unavailableTo = await unavailableMembers(
      db,
      withMembers.map((row) => row.submission_id),
    );
    return stored.map((row) => {
      const isOwn = (other: { submission_id: string }): boolean =>
        other.submission_id === row.submission_id;
      const own = callers.filter((one) => one.member_id === row.submission_id);
      return toRecord(row, {
        unavailable_members: unavailableTo(row.submission_id),
        dependents: own.flatMap((one) => (one.status === 'inactive' ? [] : one.submission_id)),
        inactive_dependents: own.flatMap((one) =>
          one.status === 'inactive' ? one.submission_id : [],
        ),
        gates: gates.filter(isOwn),
        asleep: sleepers.some(isOwn),
        stages: stages.filter(isOwn),
        holdings: holdings.filter(isOwn),
        evaluations: evaluations.filter(isOwn),
      });
    });
  }
}

/** The submissions that pruning looks at: live ones, long-failed ones, and any that hold something. */
export async function listSuspects(
  db: Database,
  failedBefore: number,
): Promise<(Suspect & Execution & { submission_id: string })[]> {
  const holders = db.selectFrom('holdings').select('submission_id').distinct();
  const rows = await db
    .selectFrom('submissions')
    .select(['submission_id', 'workflow_id', 'chain', 'status', 'status_changed_at', 'failure'])
    .select((is) => is('submission_id', 'in', holders).as('holds'))
    .where((is) =>
      is.or([
        is('status', 'in', ['pending', 'deployed', 'inactive']),
        is('status', '=', 'failed').and('status_changed_at', '<=', timestamp(failedBefore)),
        is('submission_id', 'in', holders),
      ]),
    )
    .orderBy('number')
    .execute();
  return rows.map(({ status_changed_at, failure, holds, ...row }) => ({
    ...row,
    seconds_in_status: (Date.now() - Date.parse(status_changed_at)) / 1000,
    holds: Boolean(holds),
    cause: fromJson<Failure>(failure)?.cause,
  }));
}

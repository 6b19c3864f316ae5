import { randomInt } from 'node:crypto';
import type { Profile } from '../../assessments/profile/load';
import type { Quality } from '../../assessments/quality/record';
import type { StressResult } from '../../assessments/stress/verdict';
import { compositeId, isComposite, membersOf } from '../../chat/composite';
import { DEFAULT_ENGINE } from '../../engines';
import {
  plainLine,
  count,
  exclusively,
  fromJson,
  timestamp,
  type Database,
  type Tables,
} from '../../platform/database/tables';
import { show } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { resourceName } from '../../platform/runtime/names';
import type { Execution } from '../../platform/temporal/connection';
import type { AnySubmission } from '../composite-input';
import type { InspectedModel } from '../findings';
import { isAtGate } from '../gates/rules';
import { cancelGates } from '../gates/runs';
import { submissionId } from '../ids';
import type { EarlierFailure, StatusChange, Failure } from '../record';
import type { Status } from '../status';
import { appendLine } from './log';

const EARLIER_FAILURES_KEPT = 5;

interface Findings {
  model: InspectedModel | null;
  stress_check: StressResult | null;
  quality: Quality | null;
  profile: Profile | null;
}

export interface StoredSubmission
  extends Omit<Tables['submissions'], keyof Findings | 'input' | 'failure'>, Findings {
  input: AnySubmission;
  failure: Failure | null;
}

export class Submissions {
  constructor(private readonly db: Database) {}

  /** Allocates the next free id, once for each execution however often it is asked. */
  register(
    input: AnySubmission,
    execution: Execution,
    { maxNameLength, idempotency_key }: { maxNameLength?: number; idempotency_key?: string } = {},
  ): Promise<string> {
    return exclusively(this.db, 'ids', async (db) => {
      const known = await db
        .selectFrom('submissions')
        .select('submission_id')
        .where('chain', '=', execution.chain)
        .executeTakeFirst();
      if (known) return known.submission_id;

      const { model_name, developer_uid } = input;
      const model_repo = isComposite(input) ? input.kind : input.model_repo;
      if (idempotency_key && (await findByKey(db, developer_uid, idempotency_key))) {
        throw new Refusal('Another submission has been made with this idempotency key.');
      }
      const names = await nextFreeNames(db, input, maxNameLength);
      const number = await count(db, 'submissions');
      const text = [names.submission_id, model_repo, model_name, developer_uid].join('\n');
      await db.insertInto('search_texts').values({ number, text: text.toLowerCase() }).execute();
      for (const label of input.labels ?? []) {
        await db.insertInto('labels').values({ label, number }).execute();
      }
      const now = timestamp();
      await db
        .insertInto('submissions')
        .values({
          ...names,
          ...execution,
          number,
          idempotency_key,
          model_repo,
          developer_uid,
          timestamp: now,
          status: 'pending',
          status_sequence: 0,
          status_reason: 'it was submitted',
          status_ordered_by: developer_uid,
          status_changed_at: now,
          engine: ('engine' in input && input.engine) || DEFAULT_ENGINE,
          input: JSON.stringify(input),
        })
        .execute();
      const { submission_id } = names;
      const members = membersOf(input);
      for (const member_id of members) {
        await db.insertInto('members').values({ submission_id, member_id }).execute();
      }
      const what = isComposite(input)
        ? `a ${input.kind} of ${members.join(', ') || 'no members'}`
        : model_repo;
      const entry = `${developer_uid} submitted ${what} as ${submission_id}`;
      await appendLine(db, names.submission_id, { key: 'submitted', entry });
      return names.submission_id;
    });
  }

  findByKey(developer: string, idempotencyKey: string): Promise<StoredSubmission | undefined> {
    return findByKey(this.db, developer, idempotencyKey);
  }

  /** Hands the status to another execution, unless a third has taken it since `from` was read. */
  async handOver(id: string, from: Execution, to: Execution): Promise<boolean> {
    const { numUpdatedRows } = await this.db
      .updateTable('submissions')
      .set({ ...to, status_sequence: 0 })
      .where((is) => is.and({ submission_id: id, chain: from.chain }))
      .executeTakeFirst();
    return numUpdatedRows > 0;
  }

  /** Ignores a change from another execution, and one older than the last that was written. */
  async recordStatus(
    id: string,
    fence: { chain: string; sequence: number },
    change: StatusChange & { teardownAt?: number },
  ): Promise<void> {
    const { status, failure, teardownAt } = change;
    const [reason, orderedBy] = [plainLine(change.reason), plainLine(change.ordered_by)];
    await exclusively(this.db, `submission/${id}`, async (db) => {
      const earlier_failures = status === 'pending' ? await withLastFailure(db, id) : undefined;
      const { numUpdatedRows } = await db
        .updateTable('submissions')
        .set({
          status,
          status_sequence: fence.sequence,
          status_reason: reason,
          status_ordered_by: orderedBy,
          status_changed_at: timestamp(),
          teardown_at: teardownAt === undefined ? null : timestamp(teardownAt),
          // Teardown keeps the failure's cause. Any other change clears or replaces it.
          failure: status === 'torndown' ? undefined : failure ? JSON.stringify(failure) : null,
          earlier_failures,
        })
        .where((is) => is.and({ submission_id: id, chain: fence.chain }))
        .where('status_sequence', '<', fence.sequence)
        .executeTakeFirst();
      if (numUpdatedRows === 0n) return;
      await appendLine(db, id, {
        key: `status/${fence.chain}/${fence.sequence}`,
        entry: `${id} status is now ${status}, by ${orderedBy}: ${reason}`,
        level: failure ? 'ERROR' : 'INFO',
      });
      await cancelGates(db, id);
      if (status === 'torndown') await cancelStages(db, id);
    });
  }

  async save<K extends keyof Findings>(id: string, field: K, value: Findings[K]): Promise<void> {
    // The lock's counter tells followers that the record has changed.
    await exclusively(this.db, `submission/${id}`, (db) =>
      db
        .updateTable('submissions')
        .set({ [field]: value === null ? null : JSON.stringify(value) })
        .where('submission_id', '=', id)
        .execute(),
    );
  }

  /** Forgets what an earlier, failed execution found. Its log stays. */
  async clearFindings(id: string): Promise<void> {
    const none: Record<keyof Findings, null> = {
      model: null,
      stress_check: null,
      quality: null,
      profile: null,
    };
    await exclusively(this.db, `submission/${id}`, async (db) => {
      await db.updateTable('submissions').set(none).where('submission_id', '=', id).execute();
      await db.deleteFrom('quality_results').where('owner', '=', id).execute();
      // A gate may have scored it, and the next run may find other weights.
      for (const table of ['stage_runs', 'gate_runs', 'scored_replies', 'evaluations'] as const) {
        await db.deleteFrom(table).where('submission_id', '=', id).execute();
      }
    });
  }

  async get(id: string): Promise<StoredSubmission> {
    const stored = await this.find(id);
    if (!stored) throw new UnknownSubmission(id);
    return stored;
  }

  async find(id: string): Promise<StoredSubmission | undefined> {
    const row = await this.db
      .selectFrom('submissions')
      .selectAll()
      .where('submission_id', '=', plainLine(String(id)))
      .executeTakeFirst();
    return row && parseRow(row);
  }

  findByResourceName(name: string): Promise<{ status: Status } | undefined> {
    const query = this.db.selectFrom('submissions').select('status');
    return query.where('resource_name', '=', name).executeTakeFirst();
  }

  async getInspected(id: string): Promise<StoredSubmission & { model: InspectedModel }> {
    const stored = await this.get(id);
    if (!stored.model) throw new Refusal(`${id} has not passed Preflight: it is ${stored.status}.`);
    return { ...stored, model: stored.model };
  }
}

export class UnknownSubmission extends Refusal {
  constructor(id: string) {
    super(`There is no submission ${show(id)}. "paddock list" shows the ids.`, 'unknown');
  }
}

export function parseRow(row: Tables['submissions']): StoredSubmission {
  return {
    ...row,
    input: JSON.parse(row.input) as AnySubmission,
    model: fromJson(row.model),
    failure: fromJson(row.failure),
    stress_check: fromJson(row.stress_check),
    quality: fromJson(row.quality),
    profile: fromJson(row.profile),
  };
}

/** The earlier failures and the present one, if there is one. No others push a gate's last one out. */
async function withLastFailure(db: Database, id: string): Promise<string | undefined> {
  const row = await db
    .selectFrom('submissions')
    .select(['failure', 'earlier_failures'])
    .where('submission_id', '=', id)
    .executeTakeFirst();
  const last = row && fromJson<Failure>(row.failure);
  if (!last) return undefined;
  const earlier = fromJson<EarlierFailure[]>(row.earlier_failures) ?? [];
  const all = [...earlier, { ...last, retried_at: timestamp() }];
  const atGate = all.findLast(isAtGate);
  return JSON.stringify(
    all.filter((one, at) => one === atGate || at >= all.length - EARLIER_FAILURES_KEPT),
  );
}

async function findByKey(
  db: Database,
  developer: string,
  key: string,
): Promise<StoredSubmission | undefined> {
  const row = await db
    .selectFrom('submissions')
    .selectAll()
    .where((is) => is.and({ developer_uid: plainLine(developer), idempotency_key: plainLine(key) }))
    .executeTakeFirst();
  return row && parseRow(row);
}

/** Different repositories can give the same id or name, so a version may have to be skipped. */
async function nextFreeNames(
  db: Database,
  input: AnySubmission,
  maxNameLength?: number,
): Promise<{ submission_id: string; resource_name: string }> {
  for (;;) {
    const submission_id = isComposite(input)
      ? compositeId(input.kind, new Date(), randomInt)
      : submissionId(input.model_repo, await count(db, `version/${input.model_repo}`));
    const names = { submission_id, resource_name: resourceName(submission_id, maxNameLength) };
    const taken = await db
      .selectFrom('submissions')
      .select('number')
      .where((is) => is.or(names))
      .executeTakeFirst();
    if (!taken) return names;
  }
}

/** A terminated workflow never ends the stage that it was in. */
async function cancelStages(db: Database, id: string): Promise<void> {
  await db
    .updateTable('stage_runs')
    .set({ state: 'cancelled' })
    .where((is) => is.and({ submission_id: id, state: 'running' }))
    .execute();
}

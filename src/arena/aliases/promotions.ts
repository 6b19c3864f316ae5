import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { PIPELINE } from '../../platform/access/identity';
import { count, plainLine, timestamp, type Database } from '../../platform/database/tables';
import { Refusal } from '../../platform/refusal';
import type { Execution } from '../../platform/temporal/connection';
import type { Order } from '../../submission/messages';
import { assess, trafficOf, type Tally } from './evidence';
import type { PromotionPlan } from './input';
import { isUnderWay, type PromotionCommand, type PromotionState } from './messages';
import {
  endPromotion,
  noteChange,
  readAlias,
  refuseToPromote,
  requireDeployed,
  savePromotion,
  signed,
  withAliasLock,
} from './queries';
import type { Promotion } from './record';

/** One thing to count. With `once`, it counts only if nothing with that key has been counted. */
export type Observation = Omit<Tally, 'count'> & { once?: string };

/** The key that records where a thumb was counted, so that it can be retracted. */
const placeOf = (once: string, side: Tally['side'], step: number): string =>
  `${once}/${side}/${step}`;

export interface Review {
  promotion: Promotion;
  /** Why the candidate is clearly worse, if it is. */
  worse?: string;
  /** Whether the step has had the traffic to show that the candidate is sound. */
  isSound: boolean;
}

const STATE_AFTER = {
  pause: 'paused',
  resume: 'running',
  finish: 'promoted',
  abort: 'aborted',
} as const satisfies Record<PromotionCommand, PromotionState>;

const ROWS_AT_ONCE = 200;

/** Every change here may be repeated, and none applies to a promotion that has ended. */
export class Promotions {
  constructor(private readonly db: Database) {}

  async findByChain(chain: string): Promise<Promotion | undefined> {
    const query = this.db.selectFrom('promotions').select('detail').where('chain', '=', chain);
    const row = await query.executeTakeFirst();
    return row && (JSON.parse(row.detail) as Promotion);
  }

  /** `plan` was checked against `incumbent`, so the alias must still point at that one. */
  open(
    plan: PromotionPlan,
    incumbent: string,
    { workflow_id, chain }: Execution,
  ): Promise<Promotion> {
    const { alias: name, candidate, steps, step_seconds, min_requests } = plan;
    return withAliasLock(this.db, async (db) => {
      const alias = await readAlias(db, name);
      refuseToPromote(alias, candidate);
      if (alias.target !== incumbent) {
        throw new Refusal(`${name} has just moved to ${alias.target}. Try again.`, 'conflict');
      }
      await requireDeployed(db, name, candidate);
      await requireDeployed(db, name, incumbent).catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        const problem = `${name} points at ${incumbent}, which is not served. Set the alias instead.`;
        throw new Refusal(problem, 'conflict');
      });
      const by = signed(plan, 'a promotion was requested');
      const override = plan.override ? plainLine(plan.override) : null;
      const [number, now] = [await count(db, 'promotions'), timestamp()];
      const promotion: Promotion = {
        ...{ number, alias: name, candidate, incumbent },
        ...{ state: 'running', state_ordered_by: by.ordered_by, state_reason: by.reason },
        ...{ waiting_for: null, steps, step: 0, step_seconds, min_requests, ...by, override },
        ...{ workflow_id, started_at: now, checked_at: now, ended_at: null },
        traffic: { candidate: trafficOf([], 'candidate'), incumbent: trafficOf([], 'incumbent') },
      };
      const [salt, detail] = [randomBytes(16).toString('hex'), JSON.stringify(promotion)];
      await db.insertInto('promotions').values({ number, chain, salt, detail }).execute();
      await db.updateTable('aliases').set({ promotion: number }).where('name', '=', name).execute();
      const overridden = override ? `. Its verdicts were overridden: ${override}` : '';
      const reason = `${candidate} is the candidate: ${by.reason}${overridden}`;
      await noteChange(db, name, { action: 'start_promotion', target: incumbent, ...by, reason });
      return promotion;
    });
  }

  /** Runs the tests on the traffic so far, and puts the figures on the record. */
  review(number: number): Promise<Review> {
    return this.change(number, async (db, promotion) => {
      if (!isUnderWay(promotion)) return { promotion, isSound: false };
      const rows = await db
        .selectFrom('promotion_tallies')
        .selectAll()
        .where('promotion', '=', number)
        .execute();
      const tallies = rows.map((row) => ({ ...row, count: Number(row.count) }));
      const { traffic, worse, lacking } = assess(tallies, promotion);
      const waiting_for =
        promotion.state === 'paused' ? 'an order to resume' : (lacking ?? "the step's time");
      const reviewed = { ...promotion, traffic, waiting_for, checked_at: timestamp() };
      return { promotion: await savePromotion(db, reviewed), worse, isSound: !worse && !lacking };
    });
  }

  /** Goes on from step `from`, unless it is paused. After the last step, the alias moves. */
  advance(number: number, from: number): Promise<Promotion> {
    return this.change(number, async (db, promotion) => {
      const { state, step, steps, candidate, ordered_by, reason, traffic } = promotion;
      if (state !== 'running' || step !== from) return promotion;
      if (step + 1 < steps.length) {
        return savePromotion(db, { ...promotion, step: step + 1, waiting_for: null });
      }
      const passed = `${candidate} passed every step, with ${traffic.candidate.requests} requests`;
      return endPromotion(db, promotion, 'promoted', {
        ordered_by,
        reason: `${passed}: ${reason}`,
      });
    });
  }

  rollBack(number: number, reason: string): Promise<Promotion> {
    return this.change(number, async (db, promotion) =>
      isUnderWay(promotion)
        ? endPromotion(db, promotion, 'rolled_back', { ordered_by: PIPELINE, reason })
        : promotion,
    );
  }

  steer(number: number, command: PromotionCommand, order: Order = {}): Promise<Promotion> {
    return this.change(number, async (db, promotion) => {
      const state = STATE_AFTER[command];
      if (promotion.state === state) return promotion;
      if (!isUnderWay(promotion)) {
        if (command === 'abort' && promotion.state === 'rolled_back') return promotion;
        const { candidate, alias, state: ended } = promotion;
        throw new Refusal(
          `Cannot ${command} the promotion of ${candidate} to ${alias}: it has ended, as ${ended}.`,
          'conflict',
        );
      }
      const by = signed(order, `${command} was requested`);
      if (state === 'promoted' || state === 'aborted')
        return endPromotion(db, promotion, state, by);
      return savePromotion(db, {
        ...promotion,
        ...{ state, state_ordered_by: by.ordered_by, state_reason: by.reason },
        waiting_for: state === 'paused' ? 'an order to resume' : null,
      });
    });
  }

  /** Adds what one process has seen. */
  observe(number: number, observations: Observation[]): Promise<void> {
    return this.change(number, async (db, promotion) => {
      if (!isUnderWay(promotion)) return;
      const keys = [...new Set(observations.flatMap(({ once }) => once ?? []))];
      const fresh = new Set<string>();
      for (let at = 0; at < keys.length; at += ROWS_AT_ONCE) {
        const rows = await db
          .insertInto('promotion_users')
          .values(
            keys.slice(at, at + ROWS_AT_ONCE).map((counted) => ({ promotion: number, counted })),
          )
          .onConflict((conflict) => conflict.doNothing())
          .returning('counted')
          .execute();
        for (const { counted } of rows) fresh.add(counted);
      }
      const tallies = new Map<string, Tally>();
      for (const { once, step, side, kind, bucket } of observations) {
        if (once !== undefined && !fresh.delete(once)) continue;
        if (once !== undefined && kind.startsWith('thumb')) {
          const place = { promotion: number, counted: placeOf(once, side, step) };
          await db.insertInto('promotion_users').values(place).execute();
        }
        const key = [step, side, kind, bucket].join();
        tallies.set(key, { step, side, kind, bucket, count: (tallies.get(key)?.count ?? 0) + 1 });
      }
      if (tallies.size === 0) return;
      await db
        .insertInto('promotion_tallies')
        .values([...tallies.values()].map((tally) => ({ promotion: number, ...tally })))
        .onConflict((conflict) =>
          conflict
            .columns(['promotion', 'step', 'side', 'kind', 'bucket'])
            .doUpdateSet({ count: sql`promotion_tallies.count + excluded.count` }),
        )
        .execute();
    });
  }

  /** Takes a user's thumb out of the step that counted it. */
  retract(
    number: number,
    { once, side, kind }: Required<Pick<Observation, 'once' | 'side' | 'kind'>>,
  ): Promise<void> {
    return this.change(number, async (db, promotion) => {
      if (!isUnderWay(promotion)) return;
      const forget = db.deleteFrom('promotion_users').where('promotion', '=', number);
      for (const step of promotion.steps.keys()) {
        const place = forget.where('counted', '=', placeOf(once, side, step));
        if (!(await place.returning('counted').executeTakeFirst())) continue;
        await forget.where('counted', '=', once).execute();
        await db
          .updateTable('promotion_tallies')
          .set({ count: sql`promotion_tallies.count - 1` })
          .where((is) => is.and({ promotion: number, step, side, kind }))
          .execute();
      }
    });
  }

  private change<T>(
    number: number,
    work: (db: Database, promotion: Promotion) => Promise<T>,
  ): Promise<T> {
    return withAliasLock(this.db, async (db) => {
      const query = db.selectFrom('promotions').select('detail').where('number', '=', number);
      const row = await query.executeTakeFirst();
      if (!row) throw new Refusal(`This registry has no promotion ${number}.`, 'unknown');
      return work(db, JSON.parse(row.detail) as Promotion);
    });
  }
}

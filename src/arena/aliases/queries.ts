import { OPERATOR, PIPELINE } from '../../platform/access/identity';
import {
  count,
  exclusively,
  fromJson,
  plainLine,
  timestamp,
  type Database,
  type Json,
} from '../../platform/database/tables';
import { show } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { explainBadAliasName, isAliasName } from '../../submission/alias-names';
import type { Order } from '../../submission/messages';
import { UnknownSubmission } from '../../submission/queries/submissions';
import type { Tally } from './evidence';
import { isUnderWay, type PromotionState } from './messages';
import type { Alias, AliasChange, Promotion } from './record';

declare module '../../platform/database/tables' {
  interface Tables {
    aliases: Omit<Alias, 'promotion'> & { promotion: number | null };
    alias_changes: AliasChange & { name: string };
    /** Deployments that are ending. Their status says so only once their services are gone. */
    withdrawals: { submission_id: string; deployed_at: string };
    promotions: { number: number; chain: string; salt: string; detail: Json };
    promotion_tallies: Tally & { promotion: number };
    /** What has been counted for each user, under a salted hash, until the promotion ends. */
    promotion_users: { promotion: number; counted: string };
  }
}

/** An alias with the secret by which its promotion assigns users to sides. */
export type Route = Alias & { salt: string | null };

export const MAX_HISTORY = 1000;

/** One lock for every move and withdrawal, so that an alias never moves to what is stopping. */
export function withAliasLock<T>(db: Database, work: (db: Database) => Promise<T>): Promise<T> {
  return exclusively(db, 'aliases', work);
}

/** Stable names for submissions. */
export class Aliases {
  constructor(private readonly db: Database) {}

  /** An alias's target. Anything else is returned as it is, and an id costs no query. */
  async resolve(name: string): Promise<string> {
    return (await this.route(name))?.target ?? name;
  }

  async route(name: string): Promise<Route | undefined> {
    return isAliasName(name) ? (await readRoutes(this.db, name))[0] : undefined;
  }

  get(name: string): Promise<Alias> {
    return readAlias(this.db, name);
  }

  async list(): Promise<Alias[]> {
    return (await readRoutes(this.db)).map(withoutSalt);
  }

  /** The latest changes, newest first. They outlast the alias. */
  async history(name: string): Promise<AliasChange[]> {
    const changes = await this.db
      .selectFrom('alias_changes')
      .select(['number', 'timestamp', 'action', 'target', 'ordered_by', 'reason'])
      .where('name', '=', plainLine(String(name)))
      .orderBy('number', 'desc')
      .limit(MAX_HISTORY)
      .execute();
    if (changes.length === 0) throw unknownAlias(name);
    return changes;
  }

  /** Creates the alias, or moves it. A move ends its promotion. */
  async set(name: string, to: string, order: Order = {}): Promise<Alias> {
    if (!isAliasName(name)) throw new Refusal(explainBadAliasName(name));
    const target = await this.resolve(to);
    return withAliasLock(this.db, async (db) => {
      await requireDeployed(db, name, target);
      const [alias] = await readRoutes(db, name);
      if (alias?.target === target) return withoutSalt(alias);
      const by = signed(order, 'it was set');
      if (alias) await abortPromotion(db, alias, { ...by, reason: `${name} was set to ${target}` });
      else
        await db.insertInto('aliases').values({ name, target, created_at: timestamp() }).execute();
      await move(db, { name, target: alias?.target ?? null }, target, 'set', by);
      return readAlias(db, name);
    });
  }

  /** Undoes the latest shift of traffic: a promotion that is under way, or else the last move. */
  rollback(name: string, order: Order = {}): Promise<Alias> {
    return withAliasLock(this.db, async (db) => {
      const alias = await readAlias(db, name);
      const by = signed(order, 'a rollback was requested');
      if (await abortPromotion(db, alias, by)) return readAlias(db, name);
      if (!alias.previous) {
        throw new Refusal(`Cannot roll back ${name}: it has had no other target.`, 'conflict');
      }
      await requireDeployed(db, name, alias.previous);
      await move(db, alias, alias.previous, 'rollback', by);
      return readAlias(db, name);
    });
  }

  /** Returns it as it was. */
  remove(name: string, order: Order = {}): Promise<Alias> {
    return withAliasLock(this.db, async (db) => {
      const by = signed(order, 'it was removed');
      await abortPromotion(db, await readAlias(db, name), { ...by, reason: `${name} was removed` });
      const alias = await readAlias(db, name);
      await db.deleteFrom('aliases').where('name', '=', name).execute();
      await noteChange(db, name, { action: 'remove', target: null, ...by });
      return alias;
    });
  }

  requireDeployed(name: string, id: string): Promise<void> {
    return requireDeployed(this.db, name, id);
  }

  /** Refuses to stop a deployed submission that gets an alias's traffic. */
  requireUnused(id: string, command: Stop): Promise<void> {
    return requireUnused(this.db, id, command);
  }

  /** As `requireUnused`, and from then on no alias can move to this deployment. */
  withdraw(id: string, command: Stop): Promise<void> {
    return withAliasLock(this.db, async (db) => {
      await requireUnused(db, id, command);
      await markWithdrawn(db, id);
    });
  }

  /**
   * For a stop that cannot be refused, such as a cancelled workflow or an enforced verdict. Each
   * alias of the submission goes back to its previous target, if that one is still deployed.
   */
  async evict(id: string): Promise<void> {
    await withAliasLock(this.db, async (db) => {
      await markWithdrawn(db, id);
      const by = { ordered_by: PIPELINE, reason: `${id} stopped being served` };
      for (const alias of await readRoutes(db)) {
        const { target, previous, promotion } = alias;
        if (target === id || promotion?.candidate === id) await abortPromotion(db, alias, by);
        if (target !== id || !previous || (await stateOf(db, previous)) !== 'deployed') continue;
        await move(db, alias, previous, 'rollback', by);
      }
    });
  }
}

type Stop = 'deactivate' | 'teardown';

/** Why retirement must spare this submission, if it must. */
export function aliasGuard(aliases: Alias[], id: string): string | undefined {
  const previous = aliases.find((alias) => alias.previous === id);
  return useOf(aliases, id)?.role ?? (previous && `${previous.name} can be rolled back to it`);
}

function useOf(aliases: Alias[], id: string): { role: string; remedy: string } | undefined {
  const names = aliases.flatMap(({ name, target }) => (target === id ? name : []));
  if (names.length > 0) {
    const role = `it is the target of the alias ${names.join(' and of ')}`;
    return { role, remedy: 'An operator must first move or remove the alias.' };
  }
  const promoted = aliases.find(
    ({ promotion }) => promotion?.candidate === id && isUnderWay(promotion),
  );
  const remedy = 'An operator must first abort the promotion.';
  return promoted && { role: `it is being promoted to ${promoted.name}`, remedy };
}

async function requireUnused(db: Database, id: string, command: Stop): Promise<void> {
  const use = useOf(await readRoutes(db), id);
  if (!use || (await stateOf(db, id)) !== 'deployed') return;
  throw new Refusal(`Cannot ${command} ${id}: ${use.role}. ${use.remedy}`, 'conflict');
}

export function refuseToPromote({ name, target, promotion }: Alias, candidate: string): void {
  if (target === candidate) throw new Refusal(`${name} already points at ${target}.`, 'conflict');
  if (!promotion || !isUnderWay(promotion)) return;
  throw new Refusal(
    `${promotion.candidate} is already being promoted to ${name}. Finish or abort that first.`,
    'conflict',
  );
}

export async function requireDeployed(db: Database, name: string, id: string): Promise<void> {
  const state = await stateOf(db, id);
  if (state === undefined) throw new UnknownSubmission(id);
  if (state === 'deployed') return;
  const next = state === 'inactive' ? 'Redeploy it first.' : 'Name a deployed submission.';
  throw new Refusal(`Cannot point ${name} at ${id}: it is ${state}. ${next}`, 'conflict');
}

async function stateOf(db: Database, id: string): Promise<string | undefined> {
  const row = await db
    .selectFrom('submissions')
    .leftJoin('withdrawals', 'withdrawals.submission_id', 'submissions.submission_id')
    .select(['status', 'status_changed_at', 'deployed_at'])
    .where('submissions.submission_id', '=', plainLine(String(id)))
    .executeTakeFirst();
  const isStopping = row?.status === 'deployed' && row.deployed_at === row.status_changed_at;
  return isStopping ? 'being stopped' : row?.status;
}

/** The mark names one deployment, so it lapses by itself with the next change of status. */
async function markWithdrawn(db: Database, submission_id: string): Promise<void> {
  const deployed = await db
    .selectFrom('submissions')
    .select('status_changed_at as deployed_at')
    .where((is) => is.and({ submission_id, status: 'deployed' }))
    .executeTakeFirst();
  if (!deployed) return;
  await db
    .insertInto('withdrawals')
    .values({ submission_id, ...deployed })
    .onConflict((conflict) => conflict.column('submission_id').doUpdateSet(deployed))
    .execute();
}

async function readRoutes(db: Database, name?: string): Promise<Route[]> {
  const all = db
    .selectFrom('aliases')
    .leftJoin('promotions', 'promotions.number', 'aliases.promotion')
    .select(['name', 'target', 'previous', 'created_at', 'salt', 'detail']);
  const rows = await (name ? all.where('name', '=', name) : all.orderBy('name')).execute();
  return rows.map(({ detail, ...row }) => ({ ...row, promotion: fromJson<Promotion>(detail) }));
}

export async function readAlias(db: Database, name: string): Promise<Alias> {
  const [route] = isAliasName(name) ? await readRoutes(db, name) : [];
  if (!route) throw unknownAlias(name);
  return withoutSalt(route);
}

function withoutSalt({ name, target, previous, created_at, promotion }: Route): Alias {
  return { name, target, previous, created_at, promotion };
}

function unknownAlias(name: string): Refusal {
  return new Refusal(
    `There is no alias ${show(name)}. "paddock alias list" shows them, and "paddock alias set" makes one.`,
    'unknown',
  );
}

export function signed({ ordered_by, reason }: Order, otherwise: string): Required<Order> {
  return {
    ordered_by: plainLine(ordered_by || OPERATOR),
    reason: plainLine(reason?.trim() || otherwise),
  };
}

async function move(
  db: Database,
  { name, target: previous }: { name: string; target: string | null },
  target: string,
  action: AliasChange['action'],
  by: Required<Order>,
): Promise<void> {
  await db.updateTable('aliases').set({ target, previous }).where('name', '=', name).execute();
  await noteChange(db, name, { action, target, ...by });
}

export async function noteChange(
  db: Database,
  name: string,
  change: Omit<AliasChange, 'number' | 'timestamp'>,
): Promise<void> {
  const number = await count(db, `alias/${name}`);
  const row = { name, number, timestamp: timestamp(), ...change };
  await db.insertInto('alias_changes').values(row).execute();
}

export async function savePromotion(db: Database, promotion: Promotion): Promise<Promotion> {
  const detail = JSON.stringify(promotion);
  await db
    .updateTable('promotions')
    .set({ detail })
    .where('number', '=', promotion.number)
    .execute();
  return promotion;
}

/** Says whether one was under way. */
async function abortPromotion(db: Database, alias: Alias, by: Required<Order>): Promise<boolean> {
  if (!alias.promotion || !isUnderWay(alias.promotion)) return false;
  await endPromotion(db, alias.promotion, 'aborted', by);
  return true;
}

/** Whatever moves an alias ends its promotion first, so the incumbent is still the target. */
export async function endPromotion(
  db: Database,
  promotion: Promotion,
  state: Exclude<PromotionState, 'running' | 'paused'>,
  by: Required<Order>,
): Promise<Promotion> {
  const { number, alias: name, candidate, incumbent: target } = promotion;
  if (state === 'promoted') await move(db, { name, target }, candidate, 'promote', by);
  else {
    const reason = `${candidate} was ${state.replace('_', ' ')}: ${by.reason}`;
    await noteChange(db, name, { action: 'end_promotion', target, ...by, reason });
  }
  await db.deleteFrom('promotion_users').where('promotion', '=', number).execute();
  await db.deleteFrom('promotion_tallies').where('promotion', '=', number).execute();
  return savePromotion(db, {
    ...promotion,
    ...{ state, state_ordered_by: by.ordered_by, state_reason: by.reason },
    ...{ waiting_for: null, ended_at: timestamp() },
  });
}

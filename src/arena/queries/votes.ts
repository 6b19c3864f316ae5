import { sql } from 'kysely';
import { OPERATOR } from '../../platform/access/identity';
import { count, timestamp, type Database } from '../../platform/database/tables';
import type { PairCount } from '../ratings/ratings';
import type { DateRange, LeftOut, Vote, Winner } from '../types';

type NewVote = Pick<Vote, 'left' | 'right' | 'winner'> & { voter?: string; aimed?: boolean };

export type VoteFilter = (vote: {
  left: string;
  right: string;
  voter: string | null;
  /** 1 if the voter chose the two submissions. */
  aimed: number | null;
}) => boolean;

/** A vote, from the side of one of its two submissions. */
interface Outcome {
  number: number;
  timestamp: string;
  opponent: string;
  outcome: 0 | 0.5 | 1;
}

const COLUMNS = ['number', 'timestamp', 'left_id as left', 'right_id as right', 'winner'] as const;
/** SQLite holds the event loop for as long as a query takes, so long counts go in steps. */
const VOTES_A_STEP = 5000;

/** Every vote in order, and running counts, so that neither rating nor pairing reads them all. */
export class Votes {
  constructor(private readonly db: Database) {}

  /** A vote that belongs to no battle. It is the operator's, unless it names a voter. */
  add(vote: NewVote): Promise<Vote> {
    return this.db.transaction().execute((transaction) => recordVote(transaction, vote, null));
  }

  page({ after = 0, limit = 1000 }: { after?: number; limit?: number } = {}): Promise<Vote[]> {
    const later = this.db.selectFrom('votes').select(COLUMNS).where('number', '>', after);
    return later.orderBy('number').limit(limit).execute();
  }

  /** The last vote's number, or 0. */
  async latest(): Promise<number> {
    const newest = this.db.selectFrom('votes').select('number').orderBy('number', 'desc').limit(1);
    return (await newest.executeTakeFirst())?.number ?? 0;
  }

  /** In order, from the one after number `after`. */
  async of(id: string, after = 0, counts: VoteFilter = () => true): Promise<Outcome[]> {
    const later = this.db
      .selectFrom('votes')
      .select([...COLUMNS, 'voter', 'aimed'])
      .where('number', '>', after);
    const votes = await later
      .where('left_id', '=', id)
      .unionAll(later.where('right_id', '=', id))
      .orderBy('number')
      .execute();
    return votes.filter(counts).map(({ number, timestamp, left, right, winner }) => ({
      ...{ number, timestamp, opponent: left === id ? right : left },
      outcome: winner === 'tie' ? 0.5 : (winner === 'left') === (left === id) ? 1 : 0,
    }));
  }

  /** The battles with a winner and their text, of the votes after number `after`, up to `until`. */
  decidedBattles(after: number, until: number): Promise<{ winner: Winner; content: string }[]> {
    return this.db
      .selectFrom('votes')
      .innerJoin('battles', 'battles.battle_id', 'votes.battle_id')
      .select(['winner', 'content'])
      .where((is) => is.between('number', after + 1, until))
      .where('winner', '<>', 'tie')
      .where('removed', 'is', null)
      .orderBy('number')
      .execute();
  }

  /** The votes that `decidedBattles` leaves out, by the first reason that applies. */
  async countUnusable(after: number, until: number): Promise<Partial<LeftOut>> {
    const counts: Partial<LeftOut> = {};
    for (let from = after; from < until; from += VOTES_A_STEP) {
      const { rows } = await sql<{ reason: keyof LeftOut | null; times: number | string }>`
        select count(*) as times, case
          when winner = 'tie' then 'ties'
          when battles.battle_id is null then 'without_battle'
          else removed end as reason
        from votes left join battles on battles.battle_id = votes.battle_id
        where number > ${from} and number <= ${Math.min(until, from + VOTES_A_STEP)}
        group by reason
      `.execute(this.db);
      for (const { reason, times } of rows) {
        if (reason) counts[reason] = (counts[reason] ?? 0) + Number(times);
      }
    }
    return counts;
  }

  /** For each submission that has votes: its developer, and those of its members at any depth. */
  async owners(): Promise<Map<string, Set<string>>> {
    const { rows } = await sql<{ id: string; developer_uid: string }>`
      with recursive parts(id, part) as (
        select submission_id, submission_id from vote_totals
        union
        select id, member_id from parts join members on members.submission_id = part
      )
      select distinct id, developer_uid from parts join submissions on submission_id = part
    `.execute(this.db);
    const owners = new Map<string, Set<string>>();
    for (const { id, developer_uid } of rows) {
      owners.set(id, (owners.get(id) ?? new Set<string>()).add(developer_uid));
    }
    return owners;
  }

  /** How many votes each of `ids` has had in drawn battles. One that has had none is left out. */
  async totals(ids: string[]): Promise<Map<string, number>> {
    if (ids.length === 0) return new Map();
    const query = this.db.selectFrom('vote_totals').selectAll().where('submission_id', 'in', ids);
    return new Map((await query.execute()).map((row) => [row.submission_id, row.votes]));
  }

  /** The first one's votes against the second. Null if they have never met. */
  async between(
    one: string,
    other: string,
  ): Promise<{ wins: number; losses: number; ties: number } | null> {
    const { a, b } = asPair(one, other, 'tie', 0);
    const query = this.db.selectFrom('pair_counts').selectAll();
    const pair = await query.where((is) => is.and({ a, b })).executeTakeFirst();
    if (!pair) return null;
    const [wins, losses] = a === one ? [pair.a_wins, pair.b_wins] : [pair.b_wins, pair.a_wins];
    return { wins, losses, ties: pair.ties };
  }

  /** Each pair once, with `a` before `b`. A range's ends are times as `parseRange` gives them. */
  async pairCounts(
    { start_date, end_date }: DateRange = {},
    counts?: VoteFilter,
  ): Promise<PairCount[]> {
    if (!start_date && !end_date && !counts) return this.allPairs();
    let within = this.db.selectFrom('votes');
    if (start_date) within = within.where('timestamp', '>=', start_date);
    if (end_date) within = within.where('timestamp', '<=', end_date);
    const grouped = within
      .select(({ fn }) => ['left_id', 'right_id', 'winner', fn.countAll().as('times')])
      .groupBy(['left_id', 'right_id', 'winner'])
      .$if(!!counts, (query) => query.select(['voter', 'aimed']).groupBy(['voter', 'aimed']));
    const pairs = new Map<string, PairCount>();
    for (let from = 0, last = await this.latest(); from < last; from += VOTES_A_STEP) {
      const step = grouped.where((is) => is.between('number', from + 1, from + VOTES_A_STEP));
      for (const row of await step.execute()) {
        const { left_id, right_id, winner, voter = null, aimed = null, times } = row;
        if (counts && !counts({ left: left_id, right: right_id, voter, aimed })) continue;
        const more = asPair(left_id, right_id, winner, Number(times));
        const key = `${more.a}\n${more.b}`;
        const pair = pairs.get(key);
        if (!pair) pairs.set(key, more);
        else for (const field of ['a_wins', 'b_wins', 'ties'] as const) pair[field] += more[field];
      }
    }
    return [...pairs.values()];
  }

  private async allPairs(): Promise<PairCount[]> {
    const first = this.db
      .selectFrom('pair_counts')
      .selectAll()
      .orderBy('a')
      .orderBy('b')
      .limit(VOTES_A_STEP);
    const pairs: PairCount[] = [];
    for (let query = first; ;) {
      const page = await query.execute();
      pairs.push(...page);
      const last = page[VOTES_A_STEP - 1];
      if (!last) return pairs;
      query = first.where(sql<boolean>`(a, b) > (${last.a}, ${last.b})`);
    }
  }
}

/** The counter's lock makes votes commit in the order of their numbers, so a reader misses none. */
export async function recordVote(
  transaction: Database,
  { left, right, winner, voter = OPERATOR, aimed }: NewVote,
  battle_id: string | null,
): Promise<Vote> {
  const stamp = { number: await count(transaction, 'votes/number'), timestamp: timestamp() };
  await transaction
    .insertInto('votes')
    .values({
      ...stamp,
      left_id: left,
      right_id: right,
      winner,
      battle_id,
      voter,
      aimed: aimed ? 1 : null,
    })
    .execute();
  await transaction
    .insertInto('pair_counts')
    .values(asPair(left, right, winner, 1))
    .onConflict((conflict) =>
      conflict.columns(['a', 'b']).doUpdateSet({
        a_wins: sql`pair_counts.a_wins + excluded.a_wins`,
        b_wins: sql`pair_counts.b_wins + excluded.b_wins`,
        ties: sql`pair_counts.ties + excluded.ties`,
      }),
    )
    .execute();
  // These totals weigh the draw, so aimed votes would let anyone keep a newcomer out of battles.
  if (aimed) return { ...stamp, left, right, winner };
  await transaction
    .insertInto('vote_totals')
    .values([left, right].map((submission_id) => ({ submission_id, votes: 1 })))
    .onConflict((conflict) =>
      conflict.column('submission_id').doUpdateSet({ votes: sql`vote_totals.votes + 1` }),
    )
    .execute();
  return { ...stamp, left, right, winner };
}

function asPair(left: string, right: string, winner: Winner, times: number): PairCount {
  const won = (side: Winner): number => (winner === side ? times : 0);
  return left < right
    ? { a: left, b: right, a_wins: won('left'), b_wins: won('right'), ties: won('tie') }
    : { a: right, b: left, a_wins: won('right'), b_wins: won('left'), ties: won('tie') };
}

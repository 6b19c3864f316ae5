import { jest } from '@jest/globals';
import { sql } from 'kysely';
import { parseConversation } from '../../src/chat/conversation-input';
import { loadConfig } from '../../src/config';
import { up as addErasure } from '../../src/platform/database/migrations/020-erasure';
import { openRegistry, type Registry } from '../../src/registry';

const conversation = parseConversation({ memory: "NUL \0, a quote ' and half a pair \ud83d" });
const BATTLE = {
  ...{ voter: 'ada', left: 'b', right: 'a', conversation },
  replies: { left: 'one\0', right: 'two' },
};

/** The part of the registry's contract that the arena relies on. */
export function describeArenaRegistry(name: string, freshSettings: () => Promise<object>): void {
  describe(`for the arena, the ${name} registry`, () => {
    let first: Registry, second: Registry;
    const setClock = (time: string) => jest.spyOn(Date, 'now').mockReturnValue(Date.parse(time));

    beforeEach(async () => {
      const config = loadConfig({ ...(await freshSettings()) });
      [first, second] = [await openRegistry(config), await openRegistry(config)];
    });
    afterEach(() => {
      jest.restoreAllMocks();
      return Promise.all([first.close(), second.close()]);
    });

    it("takes one of many simultaneous votes, from the battle's starter alone", async () => {
      const id = await first.battles.open(BATTLE, 60);
      await expect(first.battles.vote(id, 'bob', 'tie')).rejects.toMatchObject({
        kind: 'forbidden',
      });
      const results = await Promise.all(
        [first, second, first, second].map(({ battles }) =>
          battles.vote(id, 'ada', 'left').then(
            () => 'counted',
            ({ kind }) => kind,
          ),
        ),
      );
      expect(results.sort()).toEqual(['conflict', 'conflict', 'conflict', 'counted']);
      expect(await second.votes.pairCounts()).toEqual([
        { a: 'a', b: 'b', a_wins: 0, b_wins: 1, ties: 0 },
      ]);
    });

    it('deletes a battle that expires, and keeps a voted one with its texts', async () => {
      setClock('2025-03-01T12:00:00Z');
      const [voted, left] = [
        await first.battles.open(BATTLE, 60),
        await first.battles.open(BATTLE, 60),
      ];
      await first.battles.vote(voted, 'ada', 'tie');
      setClock('2025-03-01T12:01:00Z');
      for (const id of [left, 'no\0such']) {
        await expect(first.battles.vote(id, 'ada', 'tie')).rejects.toMatchObject({
          kind: 'unknown',
        });
      }
      await first.battles.open(BATTLE, 60);
      expect(await second.battles.find(left)).toBeUndefined();
      expect(await second.battles.find(voted)).toEqual({ ...BATTLE, voted: true });
    });

    it('counts votes by pair, by submission and by date, whichever side each was on', async () => {
      const { votes } = first;
      setClock('2025-03-01T12:00:00Z');
      await votes.add({ left: 'a', right: 'b', winner: 'left' });
      setClock('2025-03-02T12:00:00Z');
      await votes.add({ left: 'b', right: 'a', winner: 'right' });
      await votes.add({ left: 'a', right: 'b', winner: 'right' });
      await votes.add({ left: 'b', right: 'a', winner: 'tie' });
      const pair = (a_wins, b_wins, ties) => [{ a: 'a', b: 'b', a_wins, b_wins, ties }];
      const noon = '2025-03-01T12:00:00.000+00:00';
      expect(await votes.pairCounts()).toEqual(pair(2, 1, 1));
      expect(await votes.pairCounts({ start_date: noon })).toEqual(pair(2, 1, 1));
      expect(await votes.pairCounts({ end_date: noon })).toEqual(pair(1, 0, 0));

      await votes.add({ left: 'c', right: 'b', winner: 'left', voter: 'ada' });
      expect(await votes.pairCounts({}, ({ voter }) => voter !== 'ada')).toEqual(pair(2, 1, 1));
      expect(await votes.owners()).toEqual(new Map());
      expect(await votes.totals(['b', 'c', 'd'])).toEqual(
        new Map([
          ['b', 5],
          ['c', 1],
        ]),
      );
      expect(await votes.of('b', 1)).toMatchObject([
        { number: 2, opponent: 'a', outcome: 0 },
        { number: 3, opponent: 'a', outcome: 1 },
        { number: 4, opponent: 'a', outcome: 0.5 },
        { number: 5, opponent: 'c', outcome: 0 },
      ]);
    });

    it('numbers simultaneous votes without gaps', async () => {
      await Promise.all(
        [first, second, first, second].flatMap(({ votes }) => [
          votes.add({ left: 'a', right: 'b', winner: 'tie' }),
          votes.add({ left: 'b', right: 'a', winner: 'tie' }),
        ]),
      );
      const page = await first.votes.page({ after: 5, limit: 2 });
      expect(page.map(({ number }) => number)).toEqual([6, 7]);
      expect(await second.votes.latest()).toBe(8);
    });

    it('erases one user, expires the old, and says why votes have no text', async () => {
      const { battles, feedback, texts, votes } = first;
      const talk = async (user: string, winner?: 'left' | 'tie', voter = 'ada') => {
        const id = await battles.reserve(voter, { user });
        await battles.fill(id, BATTLE, 600);
        if (winner) await battles.vote(id, voter, winner);
        await feedback.add('a', { user, conversation, thumbs_up: true, text: user });
        return id;
      };
      setClock('2025-03-01T12:00:00Z');
      await talk('old', 'left');
      setClock('2025-03-01T12:05:00Z');
      const [unvoted] = [await talk('u'), await talk('u', 'left'), await talk('v', 'tie')];
      await talk('v', 'left');
      await votes.add({ left: 'a', right: 'b', winner: 'left' });
      const counts = () => Promise.all([votes.pairCounts(), votes.page(), feedback.thumbs()]);
      const before = await counts();

      expect(await texts.erase('ada', 'u')).toEqual({ battles: 2, feedback: 1 });
      expect(await texts.erase('ada', 'u')).toEqual({ battles: 0, feedback: 0 });
      expect(await second.battles.find(unvoted)).toBeUndefined();
      for (const dryRun of [true, false]) {
        const expired = await texts.expire(Date.now() - 60_000, { dryRun });
        expect(expired).toEqual({ battles: 1, feedback: 1 });
      }
      expect(await counts()).toEqual(before);
      expect((await feedback.page('a')).items).toMatchObject([{ text: 'v' }]);
      expect(await votes.decidedBattles(0, 5)).toHaveLength(1);
      const left = { ties: 1, erased: 1, expired: 1, without_battle: 1 };
      expect(await votes.countUnusable(0, 5)).toEqual(left);
    });

    it('erases and expires rows of the first release, from before and during an upgrade', async () => {
      const db = first.votes['db'];
      const run = (statement: string) => sql.raw(statement).execute(db);
      const user = 'f'.repeat(24);
      const addOld = async (n: number) => {
        const content = JSON.stringify({ conversation, text: 'x', user });
        await sql`insert into feedback (submission_id, subject, given_at, thumbs_up, content)
          values ('a', ${`s${n}`}, ${n}, 1, ${content})`.execute(db);
        await run(`insert into battles (battle_id, voter, left_id, right_id, content)
          values ('${n}', 'ada', 'a', 'b', '{}')`);
        await run(`insert into votes (number, timestamp, left_id, right_id, winner, battle_id)
          values (${n}, '2025-01-01', 'a', 'b', 'left', '${n}')`);
      };
      for (const table of ['battles', 'feedback']) {
        for (const by of ['user', 'age']) await run(`drop index ${table}_by_${by}`);
        for (const name of ['user_hash', 'removed']) await run(`alter table ${table} drop ${name}`);
      }
      for (const table of ['battles', 'votes']) await run(`alter table ${table} drop aimed`);
      await run('alter table battles drop started_at');
      await addOld(1);
      await addErasure(db as never);
      await addOld(2);

      const hashes = await db
        .selectFrom('feedback')
        .select('user_hash')
        .orderBy('given_at')
        .execute();
      expect(hashes).toEqual([{ user_hash: user }, { user_hash: null }]);
      expect(await first.texts.erase('ada', user)).toEqual({ battles: 0, feedback: 2 });
      expect(await first.texts.countUnnamed('ada')).toBe(2);
      expect(await first.texts.expire(Date.now() - 60_000)).toMatchObject({ battles: 1 });
      expect(await first.texts.expire(Date.now() + 60_000)).toMatchObject({ battles: 1 });
    });

    it("keeps remarks of one moment apart, and replaces a user's own", async () => {
      setClock('2025-03-01T12:00:00Z');
      const item = (user, thumbs_up) => ({ user, conversation, thumbs_up, text: `${user}\0` });
      const [older] = (
        await Promise.all([
          first.feedback.add('a', item('u', true)),
          second.feedback.add('a', item('v', true)),
        ])
      ).sort();
      await first.feedback.add('a', item('u', false));
      await first.feedback.add('b', item('u', true));
      expect((await second.feedback.thumbs()).get('a')).toEqual({ thumbs_up: 1, thumbs_down: 1 });
      const { items } = await second.feedback.page('a');
      expect(items.map(({ given_at }) => given_at)).toEqual([older + 1, older]);
      expect(items.find(({ user }) => user === 'u')).toMatchObject(item('u', false));
      expect(await second.feedback.page('a', older + 1)).toEqual({
        items: [items[1]],
        next: null,
      });
    });
  });
}

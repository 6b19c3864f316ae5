import { jest } from '@jest/globals';
import { Router, UNWATCHED_SECONDS } from '../../src/arena/aliases/routing';
import { loadConfig } from '../../src/config';
import { BadRequest, InferenceError, Interrupted } from '../../src/engines/inference';
import { Refusal, TooMany } from '../../src/platform/refusal';
import { openRegistry, type Registry } from '../../src/registry';
import { addRecord } from '../support/deployed';

/** The part of the registry's contract that aliases and promotions rely on. */
export function describeAliasRegistry(name: string, freshSettings: () => Promise<object>): void {
  describe(`for aliases, the ${name} registry`, () => {
    let first: Registry, second: Registry, a: string, b: string;
    const promote = (steps = [20, 60], chain = 'chain') =>
      first.promotions.open(
        { alias: 'prod', candidate: b, steps, step_seconds: 1, min_requests: 1 },
        a,
        { workflow_id: chain, chain },
      );

    beforeEach(async () => {
      const config = loadConfig({ ...(await freshSettings()) });
      [first, second] = [await openRegistry(config), await openRegistry(config)];
      [a, b] = [await addRecord(first, 'a'), await addRecord(first, 'b')];
      await first.aliases.set('prod', a);
    });
    afterEach(() => {
      jest.restoreAllMocks();
      return Promise.all([first.close(), second.close()]);
    });

    it('takes a corrected thumb out of the step that counted it, once', async () => {
      const { number } = await promote();
      const router = new Router(first);
      const at = (step: number, user: string) => ({
        id: b,
        trial: { alias: 'prod', promotion: number, step, side: 'candidate' as const, user },
      });
      const thumbsDown = async () =>
        (await second.promotions.review(number)).promotion.traffic.candidate.thumbs_down;
      for (const user of ['ann', 'bo']) router.noteThumb(at(0, user), false);
      await router.flush();
      for (const user of ['ann', 'ann', 'cy']) await router.retractThumb(at(1, user), false);
      expect(await thumbsDown()).toBe(1);
      router.noteThumb(at(1, 'ann'), false);
      await router.flush();
      expect(await thumbsDown()).toBe(2);
    });

    it('moves and rolls back with a history, and refuses bad names and targets', async () => {
      const { aliases } = first;
      await expect(aliases.rollback('prod')).rejects.toThrow('no other target');
      await aliases.set('prod', b, { ordered_by: 'ada', reason: 'It won\n' });
      await aliases.set('prod', b);
      expect(await second.aliases.rollback('prod')).toMatchObject({ target: a, previous: b });
      expect(await aliases.history('prod')).toMatchObject([
        { action: 'rollback', target: a },
        { action: 'set', target: b, ordered_by: 'ada', reason: 'It won' },
        { action: 'set', target: a, ordered_by: 'operator' },
      ]);
      for (const id of [a, 'next-model_v7', 'blend_nofun_2025-04-03']) {
        await expect(aliases.set(id, b)).rejects.toThrow("the form of a submission's id");
      }
      for (const bad of ['', 'Prod', 'a/b', 'a\0', 'x'.repeat(64), undefined]) {
        await expect(aliases.set(bad, b)).rejects.toThrow('cannot be an alias');
      }
      const idle = await addRecord(first, 'c', {}, 'inactive');
      await expect(aliases.set('prod', idle)).rejects.toThrow('it is inactive');
      await expect(aliases.set('prod', 'no\0ne')).rejects.toMatchObject({ kind: 'unknown' });
    });

    it('lets exactly one of a move and a withdrawal win, and evicts to the previous target', async () => {
      const raced = [first.aliases.set('prod', b), second.aliases.withdraw(b, 'deactivate')];
      const ends = (await Promise.allSettled(raced)).map(({ status }) => status);
      expect(ends.sort()).toEqual(['fulfilled', 'rejected']);

      const c = await addRecord(first, 'c');
      await first.aliases.set('live', a);
      await first.aliases.set('live', c);
      await second.aliases.evict(c);
      expect(await first.aliases.resolve('live')).toBe(a);
      await expect(first.aliases.rollback('live')).rejects.toThrow('being stopped');
    });

    it('opens one promotion at a time, and keeps each user on one side in every portal', async () => {
      const opened = await Promise.allSettled([promote(), promote(undefined, 'other')]);
      expect(opened.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
      const moved = async (registry: Registry) => {
        const users = Array.from({ length: 150 }, (_, user) => `${user}`);
        const routes = await Promise.all(
          users.map((user_id) => new Router(registry).route('prod', { developer: 'x', user_id })),
        );
        return users.filter((_, at) => routes[at].id === b);
      };
      const early = await moved(first);
      expect(await moved(second)).toEqual(early);
      const { number } = (await first.aliases.get('prod')).promotion;
      await Promise.all([first, second].map(({ promotions }) => promotions.advance(number, 0)));
      const late = await moved(first);
      expect(late).toEqual(expect.arrayContaining(early));
      expect([early.length > 5, early.length < 60, late.length > 60]).toEqual([true, true, true]);

      jest.spyOn(Date, 'now').mockReturnValue(Date.now() + (UNWATCHED_SECONDS + 1) * 1000);
      expect(await moved(first)).toEqual([]);
    });

    it("counts neither a user's bad input, one user's errors nor one crash as proof", async () => {
      const { number } = await promote([1]);
      const routers = [new Router(first), new Router(second)];
      const trial = { alias: 'prod', promotion: number, step: 0, side: 'candidate' as const };
      const fail = (at: number, user: string, error: Error, beganAt = Date.now() + 1) =>
        routers[at].noteError({ id: b, trial: { ...trial, user } }, error, beganAt);
      const review = async () => {
        await Promise.all(routers.map((router) => router.flush()));
        return first.promotions.review(number);
      };
      const blameless = [
        ...[new Refusal('Too long'), new TooMany('Busy', 1), new BadRequest('400')],
        ...[new Error('The database is down'), new InferenceError('unreachable', 'No worker')],
      ];
      for (const error of blameless) await fail(0, error.message, error);
      expect((await review()).promotion.traffic.candidate.requests).toBe(0);

      const crash = new Interrupted('url', 'reset');
      for (let n = 0; n < 10; n++) await fail(n % 2, 'ada', crash);
      for (let n = 0; n < 10; n++) await fail(0, `in flight ${n}`, crash, Date.now() - 60_000);
      const held = await review();
      expect(held).toMatchObject({ worse: undefined, isSound: false });
      expect(held.promotion.traffic.candidate).toMatchObject({ requests: 20, errors: 20 });

      for (const user of ['bob', 'cy']) await fail(1, user, crash);
      expect((await review()).worse).toBe('22 of its 22 requests failed, against 0 of 0');
    });
  });
}

import { eventually } from '../support/eventually';
import { MOMENTS } from './moments';
import { PROMOTION_MOMENTS, runPromotions } from './promotions';
import { runRound } from './round';
import { describeSchedule, type Outage, outagesOf, type RuntimeName, scheduleOf } from './schedule';
import { startStack } from './stack';
import { Trial } from './trial';

const IN_REGISTRY = ['resources', 'holdings', 'queue', 'hub_tokens', 'workflows', 'processes'];

/** One round: the first seeds with this outage, each in another stage. A hang takes too long. */
function sample(runtime: RuntimeName, outage: Outage, size: number) {
  const alike = Array.from({ length: 200 }, (_, index) => scheduleOf(index + 1)).filter(
    (schedule) =>
      schedule.runtime === runtime &&
      outagesOf(schedule).join() === outage &&
      !schedule.faults.includes('hang service'),
  );
  const stages = alike.map(({ moment }) => moment.stage);
  return alike
    .filter(({ moment }, at) => !moment.hasTurn && stages.indexOf(moment.stage) === at)
    .slice(0, size);
}

test.concurrent.each([
  ['local', 'kill worker', 4, ['jobs', 'artifacts']],
  ['kubernetes', 'restart S3', 3, ['jobs', 'pods', 'secrets', 'objects', 'uploads']],
] as const)(
  'on %s, the invariants survive "%s" and more, and leftovers would be seen',
  async (runtime, outage, size, kinds) => {
    const stack = await startStack(runtime);
    try {
      const moment = MOMENTS.find(({ runs }) => runs === 'job');
      const held = new Trial(stack, { seed: 0, runtime, moment, faults: [] });
      await held.reachMoment();
      const seen = async () => (await stack.leftovers()).map((thing) => thing.split('/')[0]);
      // The upload may begin a moment after the download.
      await eventually(async () => (await seen()).includes(kinds.at(-1)), 20);
      expect(await seen()).toEqual(expect.arrayContaining([...kinds, ...IN_REGISTRY]));
      await stack.paddock.teardown(held.id);

      const results = await runRound(stack, sample(runtime, outage, size));
      expect(results).toHaveLength(size);
      for (const { schedule, landed, violations } of results) {
        const name = describeSchedule(schedule);
        expect({ name, landed, violations }).toEqual({
          name,
          landed: schedule.faults,
          violations: [],
        });
      }
      if (outage === 'kill worker') {
        const promotions = [{ outage, moment: PROMOTION_MOMENTS[0] }];
        expect(await runPromotions(stack, promotions)).toEqual([]);
      }
    } finally {
      await stack.stop();
    }
  },
  600_000,
);

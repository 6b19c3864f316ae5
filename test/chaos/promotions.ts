import { setTimeout as sleep } from 'node:timers/promises';
import type { Promotion } from '../../src/client';
import type { Breakpoint } from './moments';
import { lastingLeftovers, SHORTEST_OUTAGE_MS } from './round';
import type { Outage, RuntimeName } from './schedule';
import type { Stack } from './stack';
import { patiently } from './trial';

/** Where the worker is held: for a sound candidate, and for one that starts failing. */
interface PromotionMoment {
  name: string;
  sound: Breakpoint;
  failing: Breakpoint;
}

export interface PromotionSchedule {
  outage: Outage;
  moment: PromotionMoment;
}

export const PROMOTION_MOMENTS: PromotionMoment[] = [
  {
    name: 'done but not reported',
    sound: { activity: 'advancePromotion' },
    failing: { activity: 'rollBackPromotion' },
  },
  {
    name: 'decided but not done',
    sound: { activity: 'advancePromotion', before: 'registry.promotions.advance' },
    failing: { activity: 'rollBackPromotion', before: 'registry.promotions.rollBack' },
  },
];

const PLAN = { steps: [30, 60], step_seconds: 1, min_requests: 3, override: 'It is a tiny model' };
/** Passes its stress check, and fails on what these users say. */
const failingSource = (member: string) => `export default (conversation, { call }) => {
  if (conversation.chat_history.at(-1)?.message === 'Trouble') throw new Error('It broke');
  return call('${member}', conversation);
};`;

export function promotionSchedules(runtime: RuntimeName): PromotionSchedule[] {
  const outages: Outage[] = ['kill worker', 'restart Temporal'];
  if (runtime === 'kubernetes') outages.push('restart database');
  return outages.flatMap((outage) => PROMOTION_MOMENTS.map((moment) => ({ outage, moment })));
}

/** Runs two promotions at once through each outage, under traffic. Returns what went wrong. */
export async function runPromotions(
  stack: Stack,
  schedules: PromotionSchedule[],
  report: (line: string) => void = () => {},
): Promise<string[]> {
  const { paddock, hub } = stack;
  const model = { ...hub.addModel('chaos/promoted').input, skip_profile: true };
  const [incumbent, sound] = await Promise.all([deploy(stack, model), deploy(stack, model)]);
  const failing = await deploy(stack, { source: failingSource(incumbent) });

  const violations: string[] = [];
  for (const [round, schedule] of schedules.entries()) {
    const name = `${schedule.outage}, ${schedule.moment.name}`;
    const found = await runRound(stack, schedule, round, { incumbent, sound, failing });
    violations.push(...found.map((violation) => `${name}: ${violation}`));
    report(`Ran two promotions with ${name}`);
  }
  for (const id of [failing, sound, incumbent]) {
    await patiently('a teardown', () => paddock.teardown(id));
  }
  return [...violations, ...(await lastingLeftovers(stack)).map((thing) => `left over: ${thing}`)];
}

async function deploy({ paddock }: Stack, input): Promise<string> {
  const { submission_id: id } = await paddock.submit(input);
  const { name: gate } = await patiently('its gate', async () => (await paddock.get(id)).gate);
  await paddock.approve(id, { gate, reason: 'It looks fine' });
  await paddock.waitUntil(id, 'assessed');
  return id;
}

async function runRound(
  stack: Stack,
  { outage, moment }: PromotionSchedule,
  round: number,
  ids: Record<'incumbent' | 'sound' | 'failing', string>,
): Promise<string[]> {
  const { paddock, throughPortal, worker, temporal } = stack;
  const violations: string[] = [];
  const started: Promotion[] = [];
  for (const kind of ['sound', 'failing'] as const) {
    const alias = `${kind}-${round}`;
    await patiently('its alias', () => paddock.aliases.set(alias, ids.incumbent));
    const promotion = await throughPortal.aliases.promote(alias, ids[kind], PLAN);
    worker.holdAt(`promotion-${promotion.number}`, moment[kind]);
    started.push(promotion);
  }

  let isOver = false;
  const traffic = started.map(async ({ alias, candidate }) => {
    const chat_history = [{ sender: 'user', message: 'Trouble' }];
    for (let user = 0; !isOver; user++) {
      await throughPortal.chat(alias, { chat_history }, { userId: `${user}` }).catch((error) => {
        const isExpected = candidate === ids.failing && error.message.includes('It broke');
        if (!isExpected && outage !== 'restart database') violations.push(`chat: ${error.message}`);
      });
      await sleep(worker.held.size === 2 || !worker.isRunning ? 500 : 100);
    }
  });
  try {
    await patiently('their moments', async () => worker.held.size === 2);
    await stack.interruptions[outage](() => (worker.letGo(), sleep(SHORTEST_OUTAGE_MS)));
    for (const { workflow_id } of started) {
      await patiently('its end', () => temporal.workflow.getHandle(workflow_id).result());
    }
  } finally {
    isOver = true;
    await Promise.all(traffic);
  }

  for (const { alias, candidate } of started) {
    const { target, promotion } = await patiently('its record', () => paddock.aliases.get(alias));
    const actions = (await paddock.aliases.history(alias)).map(({ action }) => action).reverse();
    const found = [promotion.state, target, ...actions].join(' ');
    const wanted =
      candidate === ids.sound
        ? `promoted ${candidate} set start_promotion promote`
        : `rolled_back ${ids.incumbent} set start_promotion end_promotion`;
    if (found !== wanted) violations.push(`${alias} is "${found}", not "${wanted}"`);
    await paddock.aliases.remove(alias);
  }
  return violations;
}

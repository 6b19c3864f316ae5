import { setTimeout as sleep } from 'node:timers/promises';
import type { LogLine } from '../../src/submission/record';
import { type Story, violations } from './invariants';
import { type Fault, holdsUpOthers, outagesOf, type Schedule } from './schedule';
import type { Stack } from './stack';
import { Trial } from './trial';

export const SHORTEST_OUTAGE_MS = 4000;
/** Kubernetes collects a deleted object's dependents in the background. */
const LEFTOVER_SECONDS = 30;

export interface Result {
  schedule: Schedule;
  /** The faults that took effect while the submission was in the schedule's stage. */
  landed: Fault[];
  violations: string[];
  logs: LogLine[][];
}

/** Holds each schedule's submission at its moment, strikes them all, and judges what follows. */
export async function runRound(stack: Stack, schedules: Schedule[]): Promise<Result[]> {
  const trials = schedules.map((schedule) => new Trial(stack, schedule));
  const errors = new Map<Trial, string>();
  const stories = new Map<Trial, Story[]>();
  const each = async (step: (trial: Trial) => Promise<unknown>, some = trials) => {
    const going = some.filter((trial) => !errors.has(trial));
    await Promise.all(
      going.map((trial) => step(trial).catch((error) => errors.set(trial, error.message))),
    );
  };
  const letGo = async () => {
    stack.worker.letGo();
    for (const trial of trials) trial.letGo();
    const pause = outagesOf(schedules[0]).length > 0 ? SHORTEST_OUTAGE_MS : 0;
    await Promise.all([sleep(pause), each((trial) => trial.awaitExplanation())]);
  };

  for (const isLast of [false, true]) {
    const wave = trials.filter(({ schedule }) => holdsUpOthers(schedule) === isLast);
    await each((trial) => trial.reachMoment(), wave);
  }
  await each((trial) => trial.strike());
  // The worker is the outermost: it goes first, and comes back to parts that are up.
  await outagesOf(schedules[0]).reduceRight(
    (inner, outage) => () => stack.interruptions[outage](inner),
    letGo,
  )();
  const crashes = [];
  for (const role of [stack.worker, stack.portal].filter(({ isRunning }) => !isRunning)) {
    crashes.push(`outage: the ${role.name} died: ${role.lastLines()}`);
    await role.start();
  }
  await each(async (trial) => stories.set(trial, await trial.finish()));

  const leftovers = await lastingLeftovers(stack, errors.size > 0 ? 0 : LEFTOVER_SECONDS);
  await stack.endRound();
  const hasSlept = [...stories.values()]
    .flat()
    .some(({ log }) => log.some(({ entry }) => entry.includes('is asleep')));
  return Promise.all(
    trials.map(async (trial) => {
      if (!hasSlept) trial.landed.delete('force sleep');
      const { schedule, logBefore, id, name } = trial;
      // What bears no submission's name counts against the whole round, unless one is stuck.
      const own = leftovers.filter(
        (thing) => thing.includes(name) || (errors.size === 0 && !/chaos-\d+x/.test(thing)),
      );
      const found = errors.has(trial)
        ? [errors.get(trial)]
        : violations(schedule, { stories: stories.get(trial), logBefore, leftovers: own });
      const logs = stories.get(trial)?.map(({ log }) => log) ?? [
        await stack.paddock.logs(id).catch(() => []),
      ];
      return { schedule, landed: [...trial.landed], violations: [...crashes, ...found], logs };
    }),
  );
}

export async function lastingLeftovers(
  stack: Stack,
  seconds = LEFTOVER_SECONDS,
): Promise<string[]> {
  for (const end = Date.now() + seconds * 1000; ; await sleep(300)) {
    const leftovers = await stack.leftovers();
    if (leftovers.length === 0 || Date.now() >= end) return leftovers;
  }
}

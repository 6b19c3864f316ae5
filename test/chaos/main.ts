// The fault suite. A hook holds the real worker at a moment from moments.ts while the faults strike,
// and every submission passes a manual gate. A failed schedule keeps its logs, and the exit is 1.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { promotionSchedules, runPromotions } from './promotions';
import { type Result, runRound } from './round';
import {
  describeSchedule,
  outagesOf,
  roundsOf,
  type RuntimeName,
  RUNTIMES,
  type Schedule,
  scheduleOf,
} from './schedule';
import { canOwnMounts, IN_OWN_MOUNTS } from './small-disk';
import { type Stack, startStack } from './stack';
import { formatTables } from './table';

const MAX_NUMBER = 100_000;
/** One works while the other waits out a restart or a time-out. */
const STACKS_PER_RUNTIME = 2;

function wholeNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_NUMBER) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 1 to ${MAX_NUMBER}.`);
}

const options = new Command('npm run chaos --')
  .option('--seed <n>', 'the first seed; without --count, the only one', wholeNumber)
  .option('--count <n>', 'how many seeds in a row (default: 200)', wholeNumber)
  .option('--promotions', 'only the promotions, which otherwise follow a run without --seed')
  .addOption(new Option('--runtime <name>', "only this runtime's seeds").choices(RUNTIMES))
  .addOption(new Option('--owns-mounts').hideHelp())
  .parse()
  .opts();

const stacks = new Set<Stack>();
const finished: Result[] = [];
let reportFolder: string;
let inOwnMounts: ChildProcess;
let leaving: Promise<unknown>;

function report({ schedule, landed, violations, logs }: Result, stack: Stack): void {
  const missed = schedule.faults.filter((fault) => !landed.includes(fault));
  if (missed.length > 0)
    console.error(`Did not land (${missed.join(', ')}): ${describeSchedule(schedule)}`);
  if (violations.length === 0) return;
  reportFolder ??= fs.mkdtempSync(path.join(os.tmpdir(), 'paddock-chaos-report-'));
  const file = path.join(reportFolder, `${schedule.seed}.log`);
  const lines = logs
    .flat()
    .map(({ timestamp, level, entry }) => `${timestamp} ${level} ${entry}\n`);
  fs.writeFileSync(file, lines.join(''));
  fs.copyFileSync(stack.worker.logFile, path.join(reportFolder, `${schedule.seed}.worker.log`));
  console.error(
    [`FAILED ${describeSchedule(schedule)}`, ...violations, `Its log: ${file}`].join('\n  '),
  );
}

/** Takes rounds from `queue` until it is empty. A stack is used again unless a round fails on it. */
async function runLane(queue: Schedule[][]): Promise<void> {
  let stack: Stack | undefined;
  for (let round: Schedule[]; (round = queue.shift());) {
    const { runtime } = round[0];
    stacks.add((stack ??= await startStack(runtime, { ownsMounts: options.ownsMounts })));
    const startedAt = Date.now();
    const results = await runRound(stack, round);
    for (const result of results) report(result, stack);
    finished.push(...results);
    const outages = outagesOf(round[0]).join(' + ') || 'no outage';
    const seconds = Math.round((Date.now() - startedAt) / 1000);
    console.error(`Ran ${round.length} on ${runtime} with ${outages} in ${seconds} s`);
    if (queue.length > 0 && results.every(({ violations }) => violations.length === 0)) continue;
    await stack.stop();
    stack = undefined;
  }
}

/** Says whether they all held. */
async function checkPromotions(): Promise<boolean> {
  let failed = 0;
  for (const runtime of options.runtime ? [options.runtime as RuntimeName] : RUNTIMES) {
    const stack = await startStack(runtime);
    stacks.add(stack);
    const schedules = promotionSchedules(runtime);
    const violations = await runPromotions(stack, schedules, console.error);
    await stack.stop();
    for (const violation of violations) console.error(`FAILED on ${runtime}: ${violation}`);
    console.log(
      `Promotions on ${runtime}: ${violations.length} faults in ${schedules.length} rounds.`,
    );
    failed += violations.length;
  }
  return failed === 0;
}

async function main(): Promise<number> {
  if (options.promotions) return (await checkPromotions()) ? 0 : 1;
  const { seed = 1, count = options.seed ? 1 : 200, runtime } = options;
  const schedules = Array.from({ length: count }, (_, index) => scheduleOf(seed + index)).filter(
    (schedule) => !runtime || schedule.runtime === runtime,
  );
  if (schedules.length === 0)
    throw new Error(`Seed ${seed} is not for ${runtime}. Leave out --runtime.`);
  if (!options.ownsMounts && schedules.some(({ faults }) => faults.includes('fill disk'))) {
    if (!canOwnMounts()) {
      throw new Error(
        `Filling a disk needs a tmpfs under "${IN_OWN_MOUNTS.join(' ')}", which fails here. ` +
          'Run on Linux, with unprivileged user namespaces allowed.',
      );
    }
    const [command, ...args] = [...IN_OWN_MOUNTS, process.execPath, ...process.execArgv];
    const again = [...args, ...process.argv.slice(1), '--owns-mounts'];
    inOwnMounts = spawn(command, again, { stdio: 'inherit' });
    return (await once(inOwnMounts, 'exit'))[0] ?? 1;
  }

  const rounds = roundsOf(schedules);
  const lanes = RUNTIMES.flatMap((name) => {
    const queue = rounds.filter(([first]) => first.runtime === name);
    return Array.from({ length: STACKS_PER_RUNTIME }, () => runLane(queue));
  });
  await Promise.allSettled(lanes);
  summarize();
  await Promise.all(lanes);
  const havePromotionsHeld = options.seed || (await checkPromotions());
  return finished.some(({ violations }) => violations.length > 0) || !havePromotionsHeld ? 1 : 0;
}

function summarize(): void {
  const failed = finished.filter(({ violations }) => violations.length > 0);
  const minutes = (process.uptime() / 60).toFixed(1);
  console.log(`${formatTables(finished)}\n`);
  console.log(`${failed.length} of ${finished.length} failed, in ${minutes} min.`);
  for (const { schedule } of failed) console.log(`npm run chaos -- --seed ${schedule.seed}`);
}

function interrupt(): void {
  if (inOwnMounts) return void inOwnMounts.kill();
  if (!leaving) summarize();
  void leave(1);
}

const scratchRoot = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'paddock-chaos-')));
Object.assign(globalThis, { scratchRoot });

async function leave(code: number): Promise<void> {
  await (leaving ??= Promise.allSettled([...stacks].map((stack) => stack.stop())));
  fs.rmSync(scratchRoot, { recursive: true, force: true, maxRetries: 3 });
  process.exit(code);
}

function crash(error: Error): Promise<void> {
  console.error(error.message);
  return leave(1);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
// A call that a stuck round has left behind is retried after its connection is closed.
process.on(
  'uncaughtException',
  (error) => error.message === 'Channel has been shut down' || crash(error),
);
main().then(leave, crash);

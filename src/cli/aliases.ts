import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import {
  DEFAULT_PLAN,
  isUnderWay,
  PROMOTION_COMMANDS,
  PROMOTION_SUMMARIES,
} from '../arena/aliases/messages';
import { describePromotion, TRAFFIC_COLUMNS, trafficCells } from '../arena/aliases/wording';
import type { Alias, AliasChange, Paddock, Promotion, PromotionOptions } from '../client';
import { Refusal } from '../platform/refusal';
import { formatMinute, print, withPaddock, type OutputOptions } from './session';
import { formatTable } from './table';

const POLL_MS = 1000;
const NOT_PROMOTED_EXIT_CODE = 3;

type Options = OutputOptions & { reason?: string };

interface PromoteOptions extends Options {
  to: string;
  steps?: string;
  stepSeconds?: string;
  minRequests?: string;
  override?: string;
}

export function addAliasCommands(program: Command): void {
  const alias = program.command('alias').description('give submissions stable names');
  const reading = (parent: Command, usage: string, summary: string): Command =>
    parent.command(usage).description(summary).option('--json', 'print the result as JSON');
  const changing = (parent: Command, usage: string, summary: string): Command =>
    reading(parent, usage, summary).option('--reason <text>', 'why, for the history');
  const show = async <T>(
    work: (aliases: Paddock['aliases']) => Promise<T>,
    options: Options,
    format: (result: T) => string,
  ): Promise<void> => print(await withPaddock(({ aliases }) => work(aliases)), options, format);

  reading(alias, 'list', 'list the aliases').action((options: Options) =>
    show((aliases) => aliases.list(), options, formatAliases),
  );
  reading(alias, 'show <name>', "show an alias's target and its latest promotion").action(
    (name: string, options: Options) => show((aliases) => aliases.get(name), options, formatAlias),
  );
  reading(alias, 'history <name>', 'show who changed an alias, and why').action(
    (name: string, options: Options) =>
      show((aliases) => aliases.history(name), options, formatHistory),
  );
  changing(alias, 'set <name> <id>', 'point an alias at a deployed submission').action(
    (name: string, id: string, { reason, ...options }: Options) =>
      show((aliases) => aliases.set(name, id, { reason }), options, formatTarget),
  );
  changing(alias, 'rollback <name>', 'abort its promotion, or else undo its last move').action(
    (name: string, { reason, ...options }: Options) =>
      show((aliases) => aliases.rollback(name, { reason }), options, formatTarget),
  );
  changing(alias, 'remove <name>', 'remove an alias, and keep its history').action(
    (name: string, { reason, ...options }: Options) =>
      show(
        (aliases) => aliases.remove(name, { reason }),
        options,
        () => `${name} is removed.`,
      ),
  );

  const { steps, step_seconds, min_requests } = DEFAULT_PLAN;
  changing(program, 'promote <id>', 'move an alias to it in steps, and back if it proves worse')
    .requiredOption('--to <name>', 'the alias')
    .option('--steps <percentages>', `its share of the traffic at each step (${steps.join()})`)
    .option('--step-seconds <n>', `the least time at each step (${step_seconds})`)
    .option('--min-requests <n>', `the least it must be asked at each step (${min_requests})`)
    .option('--override <reason>', 'go ahead without its verdicts, for this reason')
    .option('--wait', `wait for the end, and exit with ${NOT_PROMOTED_EXIT_CODE} unless promoted`)
    .action((id: string, options: PromoteOptions) =>
      withPaddock((paddock) => promote(paddock, id, options)),
    );

  const promotion = program.command('promotion').description("steer an alias's promotion");
  for (const command of PROMOTION_COMMANDS) {
    const summary = PROMOTION_SUMMARIES[command].replace(/^./, (first) => first.toLowerCase());
    changing(promotion, `${command} <alias>`, summary).action(
      (name: string, { reason, ...options }: Options) =>
        show((aliases) => aliases.steer(name, command, { reason }), options, describePromotion),
    );
  }
}

async function promote({ aliases }: Paddock, id: string, options: PromoteOptions): Promise<void> {
  const { to, reason, override, stepSeconds: step_seconds, minRequests: min_requests } = options;
  const steps = options.steps?.split(/[\s,%]+/).filter(Boolean);
  // The request's schema reads numbers that come as text, and words the errors.
  const given = { reason, override, steps, step_seconds, min_requests } as PromotionOptions;
  let promotion = await aliases.promote(to, id, given);
  for (let shown = -1; options.wait && isUnderWay(promotion);) {
    if (promotion.step !== shown) console.error(describePromotion(promotion));
    shown = promotion.step;
    await sleep(POLL_MS);
    const latest = await aliases.get(to).catch((error: unknown) => {
      if (error instanceof Refusal && ['unavailable', 'too_many'].includes(error.kind)) return;
      throw error;
    });
    if (!latest) continue;
    if (latest.promotion?.number !== promotion.number) {
      throw new Refusal(`The promotion has ended. "paddock alias history ${to}" says how.`);
    }
    promotion = latest.promotion;
  }
  print(promotion, options, options.wait ? formatPromotion : describePromotion);
  if (options.wait && promotion.state !== 'promoted') process.exitCode = NOT_PROMOTED_EXIT_CODE;
}

function formatTarget({ name, target }: Alias): string {
  return `${name} points at ${target}.`;
}

function formatAlias(alias: Alias): string {
  const before = alias.previous ? ` Before, it pointed at ${alias.previous}.` : '';
  const promotion = alias.promotion ? `\n${formatPromotion(alias.promotion)}` : '';
  return formatTarget(alias) + before + promotion;
}

function formatPromotion(promotion: Promotion): string {
  const header = ['SIDE', 'ID', ...TRAFFIC_COLUMNS.map((name) => name.toUpperCase())];
  const rows = (['candidate', 'incumbent'] as const).map((side) => [
    ...[side, promotion[side]],
    ...trafficCells(promotion.traffic[side]),
  ]);
  const lines = [describePromotion(promotion), ...formatTable([header, ...rows], '  ')];
  const reviewed = `Its workflow, ${promotion.workflow_id}, last reviewed it at ${formatMinute(promotion.checked_at)} UTC.`;
  return [...lines, ...(isUnderWay(promotion) ? [reviewed] : [])].join('\n');
}

function formatAliases(aliases: Alias[]): string {
  if (aliases.length === 0) return 'No aliases. Make one with "paddock alias set <name> <id>".';
  const rows = aliases.map(({ name, target, previous, promotion }) => [
    ...[name, target, previous ?? '-'],
    promotion && isUnderWay(promotion)
      ? `${promotion.candidate} at ${promotion.steps[promotion.step]}%, ${promotion.state}`
      : '-',
  ]);
  return formatTable([['NAME', 'TARGET', 'PREVIOUS', 'PROMOTION'], ...rows]).join('\n');
}

function formatHistory(changes: AliasChange[]): string {
  const rows = changes.map(({ timestamp, action, target, ordered_by, reason }) => [
    ...[formatMinute(timestamp), action, target ?? '-', ordered_by, reason],
  ]);
  return formatTable([['TIME (UTC)', 'ACTION', 'TARGET', 'BY', 'REASON'], ...rows]).join('\n');
}

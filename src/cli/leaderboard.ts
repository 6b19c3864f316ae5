import { once } from 'node:events';
import { Option, type Command } from 'commander';
import { leaderboardCsv, exportVotes } from '../arena/exports';
import { exportPreferences, type ExportSummary } from '../arena/preferences';
import { rate, type Rating } from '../arena/ratings/ratings';
import type { Arena, LeaderboardRow } from '../arena/types';
import { readVotesFile } from '../arena/votes-file';
import { csvLine } from '../platform/files/csv-writer';
import { Refusal } from '../platform/refusal';
import { formatLeaderboard } from './leaderboard-text';
import { labelFilter } from './options';
import { printJson, printable, withPaddock, type OutputOptions } from './session';

const RATING_COLUMNS = 'name,rating,interval_low,interval_high,votes,wins,win_rate,group';

interface LeaderboardOptions extends OutputOptions {
  votes?: string;
  csv?: boolean;
  label?: string;
}

interface VotesOptions extends OutputOptions {
  format?: 'csv' | 'json' | 'dpo';
}

export function addArenaCommands(program: Command): void {
  program
    .command('leaderboard')
    .description("show the arena's ratings, or rate a file of votes")
    .option('--votes <file>', 'rate this CSV, TSV, JSON or JSON Lines file; needs no stack')
    .addOption(labelFilter('only the submissions with this label').conflicts('votes'))
    .option('--json', 'print an array of rows')
    .addOption(new Option('--csv', 'print CSV').conflicts('json'))
    .action(async ({ votes, ...options }: LeaderboardOptions) => {
      if (votes !== undefined) return print(await rateFile(votes), ratingsCsv, options);
      const rows = await withPaddock(({ arena }) => arena.leaderboard({ label: options.label }));
      print(rows, leaderboardCsv, options);
    });
  program
    .command('votes')
    .description("export the arena's votes, oldest first")
    .option('--json', 'print an array of votes')
    .addOption(new Option('--csv', 'print CSV (the default)').conflicts('json'))
    .addOption(
      new Option('--format <name>', "dpo, for operators, is JSON Lines for TRL's DPOTrainer")
        .choices(['csv', 'json', 'dpo'])
        .conflicts('csv'),
    )
    .action(({ json, format = json ? 'json' : 'csv' }: VotesOptions) => {
      if (json && format === 'csv') throw new Refusal('Give --json or --format csv, not both.');
      return withPaddock(async ({ arena }) => {
        if (format === 'dpo') return printPreferences(arena, json);
        await printAll(await exportVotes(arena, format, {}));
        if (format === 'json') console.log();
      });
    });
}

async function printAll(pieces: AsyncIterable<string>): Promise<void> {
  for await (const text of pieces) {
    if (!process.stdout.write(text)) await once(process.stdout, 'drain');
  }
}

/** The summary goes to stderr, as JSON with `json`, so that stdout holds the data alone. */
async function printPreferences(arena: Arena, json?: boolean): Promise<void> {
  const { lines, summary } = await exportPreferences(arena);
  await printAll(lines);
  console.error(json ? JSON.stringify(summary) : formatSummary(summary));
}

function formatSummary({ exported, left_out, last_vote }: ExportSummary): string {
  const { ties, erased, expired, without_battle } = left_out;
  return (
    `Exported ${exported} of ${last_vote} votes. Left out: ${ties} tied, ${erased} erased, ` +
    `${expired} expired${without_battle > 0 ? `, ${without_battle} without a battle` : ''}.`
  );
}

function print<Row extends Rating | LeaderboardRow>(
  rows: Row[],
  toCsv: (rows: Row[]) => string,
  { json, csv, label }: LeaderboardOptions,
): void {
  const groups = new Set(rows.flatMap(({ group }) => group ?? [])).size;
  if (groups > 1 && (json || csv)) {
    console.error(`${groups} groups have never met. Ratings compare only within a group.`);
  }
  if (json) printJson(rows);
  else if (csv) process.stdout.write(toCsv(rows));
  else if (rows.length > 0) console.log(formatLeaderboard(rows));
  else console.log(label ? 'No rated or deployed submission has that label.' : 'No votes yet.');
}

async function rateFile(path: string): Promise<Rating[]> {
  const { pairs, notes } = await readVotesFile(path);
  for (const note of notes) console.error(printable(note));
  return rate(pairs);
}

function ratingsCsv(rows: Rating[]): string {
  const lines = rows.map(({ name, rating, interval, votes, wins, win_rate, group }) =>
    csvLine([name, rating, ...interval, votes, wins, win_rate, group]),
  );
  return csvLine(RATING_COLUMNS.split(',')) + lines.join('');
}

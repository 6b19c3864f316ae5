import type { LeaderboardRow } from '../../../../arena/types';

export type RatedRow = LeaderboardRow & { rating: number; interval: [number, number] };

export const isRated = (row: LeaderboardRow): row is RatedRow =>
  row.rating !== null && row.interval !== null;

/** The rated rows, split by group, since ratings can be compared only within a group. */
export function groupsOf(rows: readonly LeaderboardRow[]): RatedRow[][] {
  const rated = rows.filter(isRated);
  const numbers = [...new Set(rated.map(({ group }) => group ?? 0))].sort((a, b) => a - b);
  return numbers.map((number) => rated.filter(({ group }) => (group ?? 0) === number));
}

/** The lowest and highest ends of the rows' intervals. */
export function spanOf(rows: readonly RatedRow[]): [number, number] {
  const ends = rows.flatMap(({ interval }) => interval);
  return [Math.min(...ends), Math.max(...ends)];
}

export const intervalText = ({ interval: [low, high] }: RatedRow): string =>
  `${Math.round(low)} to ${Math.round(high)}`;

/** A name that several rows share, as a sweep's versions may, is followed by the row's version. */
export function distinctName(row: LeaderboardRow, rows: readonly LeaderboardRow[]): string {
  const { model_name: name, submission_id: id } = row;
  if (!rows.some((other) => other !== row && other.model_name === name)) return name;
  return `${name} ${/_(v\d+)$/.exec(id)?.[1] ?? id}`;
}

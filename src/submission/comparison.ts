import type { Score, Tally, Verdict } from '../assessments/family-friendly/score';
import type { BaselineVerdict, Quality } from '../assessments/quality/record';
import { finalVerdict } from '../assessments/quality/wording';
import type { Profile, ProfilePoint } from '../assessments/record';
import { TEMPLATE_FIELDS, type Formatter } from '../chat/formatter';
import type { GenerationParams } from '../chat/generation';
import { type CutPart, truncatedIn } from '../chat/truncation';
import { findBest } from './best';
import { settingText, type Settings } from './setting-text';
import type { Status } from './status';

export const MAX_COMPARED = 50;

export interface Compared {
  submission_id: string;
  model_name: string;
  kind: string;
  status: Status;
  model_repo: string;
  revision: string | null;
  subfolder?: string | null;
  base_model?: string | null;
  engine: string | null;
  quantization: string | null;
  reward_repo: string | null;
  format_name: string | null;
  formatter: Formatter | null;
  generation_params: GenerationParams;
  members: string[];
  service: string | null;
  family_friendly: { state: string; result: Score | null } | null;
  family_friendly_score: number | null;
  family_friendly_verdict: Verdict | null;
  family_friendly_replies: Tally | null;
  quality: Quality | null;
  profile: Pick<Profile, 'load'> | null;
  latencies: ProfilePoint[] | null;
}

interface Standing {
  submission_id: string;
  rating: number | null;
  interval: [number, number] | null;
  votes: number;
  group: number | null;
}

export interface Side {
  submission_id: string;
  model_name: string;
  status: Status;
  /** Those that differ among the sides, less any that this one does not have. */
  settings: Settings;
  /** Only for one that is clearly ahead of all the others: by what. */
  best_by: string | null;
  quality:
    | (Pick<Quality, 'health' | 'bits_per_byte' | 'checks'> & {
        text: string | null;
        baseline: string | null;
        baseline_verdict: BaselineVerdict | null;
      })
    | null;
  /** The family-friendly score. */
  score: {
    score: number;
    interval: [number, number] | null;
    verdict: Verdict | null;
    empty_replies: number;
  } | null;
  /** Latencies are in seconds, at the smallest batch. One is null if too few requests were timed. */
  profile: {
    latency_p50: number | null;
    latency_p90: number | null;
    peak_throughput: number;
  } | null;
  rating: Omit<Standing, 'submission_id'> | null;
}

/** A name, and a cell for each side. */
export type Line = [name: string, ...cells: string[]];

export const UNKNOWN = '-';

/** An alias and its target are one submission. */
export function withoutRepeats<T extends { submission_id: string }>(records: readonly T[]): T[] {
  return [...new Map(records.map((record) => [record.submission_id, record])).values()];
}

/** Whether a comparison by label includes the submission. */
export function isComparable({ status }: Pick<Compared, 'status'>): boolean {
  return status !== 'failed' && status !== 'torndown';
}

export function compare(records: readonly Compared[], standings: readonly Standing[]): Side[] {
  const names = differingNames(records);
  const standingOf = (id: string): Standing | undefined =>
    standings.find((row) => row.submission_id === id);
  const best = findBest(
    records.map((record) => ({ ...record, rating: standingOf(record.submission_id) ?? null })),
  );
  return records.map((record) => {
    const { submission_id, model_name, status } = record;
    const own = settingsOf(record);
    const found = standingOf(submission_id);
    return {
      ...{ submission_id, model_name, status },
      settings: Object.fromEntries(
        names.flatMap((name) => (valueOf(record, own, name) ?? []).map((value) => [name, value])),
      ),
      best_by: best?.id === submission_id ? best.by : null,
      quality: qualityOf(record),
      score: scoreOf(record),
      profile: profileOf(record),
      rating:
        found && found.rating !== null
          ? {
              rating: found.rating,
              interval: found.interval,
              votes: found.votes,
              group: found.group,
            }
          : null,
    };
  });
}

/** Leaves out what Preflight has not found yet, which would otherwise show as a difference. */
function settingsOf(record: Compared): Settings {
  const { model_repo, revision, quantization, format_name, reward_repo, members } = record;
  if (record.kind !== 'model') return { model_repo, members };
  return {
    model_repo,
    ...(revision && { revision: revision.slice(0, 12) }),
    subfolder: record.subfolder ?? 'none',
    ...(revision && { base_model: record.base_model ?? 'none' }),
    engine: record.engine,
    quantization,
    ...(format_name && { formatter: format_name }),
    ...record.formatter,
    reward_repo: reward_repo ?? 'none',
    ...record.generation_params,
  };
}

/** Undefined if it has no such setting. An optional generation parameter that is unset is null. */
function valueOf(record: Compared, own: Settings, name: string): [unknown] | undefined {
  if (name in own) return [own[name]];
  return record.kind === 'model' && !STRUCTURAL.includes(name) ? [null] : undefined;
}

const STRUCTURAL = [
  'revision',
  'subfolder',
  'base_model',
  'formatter',
  'members',
  'truncate_by_message',
  ...TEMPLATE_FIELDS,
];

/** Differences that follow from another are not shown: two repositories always differ in commit. */
const IMPLIED_BY: Record<string, 'model_repo' | 'format_name' | undefined> = {
  revision: 'model_repo',
  subfolder: 'model_repo',
  base_model: 'model_repo',
  ...Object.fromEntries(TEMPLATE_FIELDS.map((field) => [field, 'format_name'])),
};

function differingNames(records: readonly Compared[]): string[] {
  const all = records.map((record) => ({ record, own: settingsOf(record) }));
  return [...new Set(all.flatMap(({ own }) => Object.keys(own)))].filter((name) => {
    const cause = IMPLIED_BY[name];
    const first = new Map<unknown, string>();
    return all.some(({ record, own }) => {
      const value = valueOf(record, own, name);
      if (!value) return false;
      const [group, text] = [cause && record[cause], JSON.stringify(value)];
      if (!first.has(group)) first.set(group, text);
      return first.get(group) !== text;
    });
  });
}

function scoreOf(record: Compared): Side['score'] {
  const { family_friendly: run, family_friendly_score: score } = record;
  if (score === null) return null;
  // While it is scored again, the latest run is not the one that gave the score.
  const interval = (run?.state === 'completed' && run.result?.interval) || null;
  const empty_replies = record.family_friendly_replies?.empty ?? 0;
  return { score, interval, verdict: record.family_friendly_verdict, empty_replies };
}

function qualityOf({ quality }: Compared): Side['quality'] {
  if (!quality) return null;
  const { health, bits_per_byte, checks, text, against_baseline } = quality;
  return {
    ...{ health, bits_per_byte, checks, text: text?.digest ?? null },
    baseline: against_baseline?.baseline ?? null,
    baseline_verdict: finalVerdict(quality) ?? null,
  };
}

function profileOf({ latencies: points, profile }: Compared): Side['profile'] {
  if (!points?.[0]) return null;
  const timed = profile?.load?.steps[0]?.latency;
  const latency_p50 = timed ? timed.p50 : points[0].latency_p50;
  const latency_p90 = timed ? timed.p90 : points[0].latency_p90;
  const peak_throughput = Math.max(...points.map(({ throughput }) => throughput));
  return { latency_p50, latency_p90, peak_throughput };
}

export function settingLines(sides: readonly Side[]): Line[] {
  return [...new Set(sides.flatMap(({ settings }) => Object.keys(settings)))].map((name) => [
    name,
    ...sides.map(({ settings }) => (name in settings ? settingText(settings[name]) : UNKNOWN)),
  ]);
}

const within = (value: number, ends: number[] | null, digits: number): string =>
  value.toFixed(digits) + (ends ? ` (${ends.map((end) => end.toFixed(digits)).join(' to ')})` : '');

const RESULTS: Record<string, (side: Side) => string | null | undefined> = {
  Best: ({ best_by }) => best_by && `yes, by ${best_by}`,
  Health: ({ quality }) => quality?.health,
  Baseline: ({ quality }) =>
    quality?.baseline_verdict && `${quality.baseline_verdict} (${quality.baseline})`,
  Checks: ({ quality }) => quality?.checks && `${quality.checks.passed} of ${quality.checks.total}`,
  'Bits per byte': ({ quality }) => quality?.bits_per_byte?.toFixed(3),
  Text: ({ quality }) => quality?.text,
  Status: ({ status }) => status,
  'Family-friendly (95%)': ({ score }) => score && within(score.score, score.interval, 2),
  Verdict: ({ score }) => score && `${score.verdict ?? 'none'}, ${score.empty_replies} empty`,
  'p50 (s)': ({ profile }) => profile?.latency_p50?.toFixed(2),
  'p90 (s)': ({ profile }) => profile?.latency_p90?.toFixed(2),
  'Peak requests/s': ({ profile }) => profile?.peak_throughput.toFixed(2),
  'Rating (95%)': ({ rating }) =>
    typeof rating?.rating === 'number' ? within(rating.rating, rating.interval, 0) : null,
  Votes: ({ rating }) => String(rating?.votes ?? 0),
};

export function resultLines(sides: readonly Side[]): Line[] {
  const isWanted = ([name, cell]: [string, (typeof RESULTS)[string]]): boolean => {
    const values = new Set(sides.flatMap((side) => cell(side) ?? []));
    // Bits per byte compare only on one text, so the texts show where they differ.
    if (name === 'Text') return values.size > 1;
    return values.size > 0 || !['Best', 'Baseline', 'Checks'].includes(name);
  };
  const lines = Object.entries(RESULTS)
    .filter(isWanted)
    .map(([name, cell]): Line => [name, ...sides.map((side) => cell(side) ?? UNKNOWN)]);
  if (!haveNeverMet(sides)) return lines;
  return [...lines, ['Group', ...sides.map(({ rating }) => String(rating?.group ?? UNKNOWN))]];
}

export const NEVER_MET =
  'Some of these have never met in battles. Ratings compare only within a group.';

export function haveNeverMet(sides: readonly Side[]): boolean {
  return new Set(sides.flatMap(({ rating }) => rating?.group ?? [])).size > 1;
}

export type Answer = { text: string; truncated?: CutPart[] } | { error: string };

const AT_ONCE = 4;

/**
 * Asks every member, and loses no reply to another's failure. Members that share a service are
 * asked together, so that a machine with memory for one model loads each only once.
 */
export async function askEach(
  members: readonly { submission_id: string; service: string | null }[],
  ask: (id: string) => Promise<{ model_output: string; truncated?: CutPart[] }>,
  onAnswer: (id: string, answer: Answer) => void,
): Promise<void> {
  for (const service of new Set(members.map((member) => member.service))) {
    const waiting = members.filter((member) => member.service === service);
    const work = async (): Promise<void> => {
      for (let next = waiting.shift(); next; next = waiting.shift()) {
        const answer = await ask(next.submission_id).then(
          (reply): Answer => ({ text: reply.model_output, ...truncatedIn([reply]) }),
          (error: unknown) => ({ error: error instanceof Error ? error.message : String(error) }),
        );
        onAnswer(next.submission_id, answer);
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }
}

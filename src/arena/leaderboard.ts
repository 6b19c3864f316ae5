import { finalVerdict } from '../assessments/quality/wording';
import type { Registry } from '../registry';
import type { SubmissionRecord } from '../submission/record';
import type { RecordFilter } from '../submission/search';
import { isFromDoctor } from './deployed';
import type { Thumbs } from './queries/feedback';
import { rateOffThread } from './ratings/off-thread';
import type { Rating } from './ratings/ratings';
import type { DateRange, LeaderboardFilter, LeaderboardRow } from './types';

/** Joins ratings with submissions' records. Ranges must come from `parseRange`. */
export class Leaderboard {
  private last?: { key: string; ratings: Rating[] };
  private lastFit: Promise<unknown> = Promise.resolve();

  constructor(private readonly registry: Registry) {}

  /** Best first, then the deployed ones that have no votes in `range`. */
  async byVotesIn({ label, ...range }: LeaderboardFilter): Promise<LeaderboardRow[]> {
    return this.rows(await this.ratings(range), await this.registry.feedback.thumbs(), [], label);
  }

  /** The submissions made in the range, rated on all votes. Includes those with only thumbs. */
  async submittedIn({ start_date, end_date, label }: LeaderboardFilter): Promise<LeaderboardRow[]> {
    const thumbs = await this.registry.feedback.thumbs();
    const rows = await this.rows(await this.ratings({}), thumbs, [...thumbs.keys()], label);
    return rows.filter(
      ({ timestamp }) =>
        timestamp >= (start_date ?? timestamp) && timestamp <= (end_date ?? timestamp),
    );
  }

  /** Votes are only ever added, so a fit is cached until the next vote. Fits run one at a time. */
  private async ratings(range: DateRange): Promise<Rating[]> {
    const { votes } = this.registry;
    const key = [await votes.latest(), range.start_date, range.end_date].join();
    const fit = async (): Promise<Rating[]> => {
      if (this.last?.key !== key) {
        this.last = { key, ratings: await rateOffThread(await votes.pairCounts(range)) };
      }
      return this.last.ratings;
    };
    return (this.lastFit = this.lastFit.then(fit, fit));
  }

  private async rows(
    ratings: Rating[],
    thumbs: Map<string, Thumbs>,
    others: string[],
    label?: string,
  ): Promise<LeaderboardRow[]> {
    const { records } = this.registry;
    const rated = new Map(ratings.map((rating) => [rating.name, rating]));
    const idsOf = async (filter: RecordFilter): Promise<string[]> =>
      (await records.summaries(filter)).map(({ submission_id }) => submission_id);
    const ids = new Set([
      ...rated.keys(),
      ...(await idsOf({ status: 'deployed', label })),
      ...others,
    ]);
    const labelled = label === undefined ? ids : new Set(await idsOf({ label }));
    const found = await records.several([...ids].filter((id) => labelled.has(id)));
    return found
      .filter((record) => !isFromDoctor(record))
      .map((record) =>
        toRow(record, rated.get(record.submission_id), thumbs.get(record.submission_id)),
      );
  }
}

function toRow(record: SubmissionRecord, rating?: Rating, thumbs?: Thumbs): LeaderboardRow {
  const { submission_id, model_name, model_repo, developer_uid, kind, status, timestamp } = record;
  const speeds = record.latencies?.map(({ throughput }) => throughput) ?? [];
  return {
    name: submission_id,
    ...{ submission_id, model_name, model_repo, developer_uid, kind, status, timestamp },
    labels: record.labels,
    reward_repo: record.reward_repo,
    is_custom_reward: record.is_custom_reward,
    rating: rating?.rating ?? null,
    interval: rating?.interval ?? null,
    votes: rating?.votes ?? 0,
    wins: rating?.wins ?? 0,
    win_rate: rating?.win_rate ?? null,
    group: rating?.group ?? null,
    thumbs_up: thumbs?.thumbs_up ?? 0,
    thumbs_down: thumbs?.thumbs_down ?? 0,
    health: record.quality?.health ?? null,
    baseline_verdict: finalVerdict(record.quality) ?? null,
    family_friendly_score: record.family_friendly_score,
    family_friendly_verdict: record.family_friendly_verdict,
    family_friendly_replies: record.family_friendly_replies,
    throughput_3p7s: record.throughput_3p7s,
    peak_throughput: speeds.length > 0 ? Math.max(...speeds) : null,
    model_num_parameters: record.model_num_parameters,
  };
}

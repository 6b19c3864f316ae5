// Whether a promotion's candidate is clearly worse than the incumbent, by sequential tests.
import { formatSeconds, round, sum } from '../../platform/units';
import type { Promotion, Traffic } from './record';

export type Side = 'candidate' | 'incumbent';

/**
 * `request` and `error` count everything. The others are what the tests read, and count each user
 * once, since a user stays on one side: `latency` once in each step, the rest once in all.
 */
export type TallyKind = 'request' | 'error' | 'failure' | 'latency' | 'thumb_up' | 'thumb_down';

export interface Tally {
  step: number;
  side: Side;
  kind: TallyKind;
  /** From `bucketOf` for a latency, and otherwise 0. */
  bucket: number;
  count: number;
}

export interface Assessment {
  traffic: Promotion['traffic'];
  /** Why the candidate is clearly worse, if it is. */
  worse?: string;
  /** What the traffic has yet to show before the next step. */
  lacking?: string;
}

/** Each of four bettors holds that the candidate has bad events this many times as often. */
const RATIOS = [2, 4, 8, 16];

/** By Ville's inequality, one of three fair tests ever gets here with a chance of at most 1 in 20. */
export const DECISIVE_EVIDENCE = 60;

const BUCKETS_PER_DOUBLING = 4;
/** A slow reply takes over twice the incumbent's median, and long enough for a user to notice. */
const SLOW_MS = 250;
const MIN_LATENCIES = 10;
/** An error rate this far above the incumbent's holds the step, even while it proves nothing. */
const TOLERATED_ERROR_RATE = 0.02;

/** A few users are little evidence, however often they ask, but a candidate this broken is plain. */
const BREAKDOWN = { users: 3, requests: 30, errorRate: 0.5, incumbentErrorRate: 0.05 };

export function bucketOf(ms: number): number {
  return Math.round(BUCKETS_PER_DOUBLING * Math.log2(Math.max(1, ms)));
}

export function assess(
  tallies: Tally[],
  { steps, step, min_requests }: Pick<Promotion, 'steps' | 'step' | 'min_requests'>,
): Assessment {
  const [own, theirs] = [trafficOf(tallies, 'candidate'), trafficOf(tallies, 'incumbent')];
  const traffic = { candidate: own, incumbent: theirs };
  const shows = (isBad: (tally: Tally) => boolean): boolean =>
    evidenceOf(tallies.filter(isBad), steps) >= DECISIVE_EVIDENCE;
  const errors = `${own.errors} of its ${own.requests} requests failed, against ${theirs.errors} of ${theirs.requests}`;

  const inStep = trafficOf(
    tallies.filter((tally) => tally.step === step),
    'candidate',
  );
  const isFailure = ({ kind }: Tally): boolean => kind === 'failure';
  const hasBrokenDown =
    total(tallies.filter((one) => isFailure(one) && one.side === 'candidate')) >= BREAKDOWN.users &&
    Math.min(inStep.requests, theirs.requests) >= BREAKDOWN.requests &&
    errorRate(inStep) >= BREAKDOWN.errorRate &&
    errorRate(theirs) < BREAKDOWN.incumbentErrorRate;
  if (hasBrokenDown || (errorRate(own) > errorRate(theirs) && shows(isFailure))) {
    return { traffic, worse: errors };
  }
  if (shows(slownessIn(tallies))) {
    const [slow, usual] = [own, theirs].map((one) => formatSeconds(one.median_seconds ?? 0));
    const worse = `it is over twice as slow, with a median of ${slow} against ${usual}`;
    return { traffic, worse };
  }
  // A candidate that only draws more thumbs of both kinds is not worse.
  if (dislike(own) > dislike(theirs) && shows(({ kind }) => kind === 'thumb_down')) {
    const [its, other] = [own, theirs].map(
      (one) => `${one.thumbs_down} down and ${one.thumbs_up} up`,
    );
    return { traffic, worse: `its thumbs are ${its}, against ${other}` };
  }

  if (inStep.requests < min_requests) {
    const lacking = `more traffic: the candidate has had ${inStep.requests} of ${min_requests} requests at this step`;
    return { traffic, lacking };
  }
  const excess = Math.max(errorRate(own), errorRate(inStep)) - errorRate(theirs);
  if (excess <= TOLERATED_ERROR_RATE) return { traffic };
  return { traffic, lacking: `more traffic, to tell whether it is chance that ${errors}` };
}

/**
 * The bettors' mean wealth, from 1. Sides are drawn at random, so with an equal candidate a bad
 * event falls on it with a chance of exactly its share. That holds whatever the users send, and
 * through an outage of both sides, and it makes the wealth a martingale.
 */
function evidenceOf(events: Tally[], steps: number[]): number {
  const logWealth = (ratio: number): number =>
    sum(
      events.map(({ step, side, count }) => {
        const share = steps[step]! / 100;
        return count * Math.log((side === 'candidate' ? ratio : 1) / (1 + share * (ratio - 1)));
      }),
    );
  return sum(RATIOS.map((ratio) => Math.exp(logWealth(ratio)))) / RATIOS.length;
}

/** Halves the candidate's times, and then asks of both sides which are above the incumbent's median. */
function slownessIn(tallies: Tally[]): (tally: Tally) => boolean {
  const usual = latenciesOf(tallies, 'incumbent');
  if (total(usual) < MIN_LATENCIES) return () => false;
  const median = medianBucket(usual)!;
  const slow = Math.max(median + BUCKETS_PER_DOUBLING, bucketOf(SLOW_MS));
  return ({ kind, side, bucket }) =>
    kind === 'latency' && bucket > (side === 'candidate' ? slow : slow - BUCKETS_PER_DOUBLING);
}

export function trafficOf(tallies: Tally[], side: Side): Traffic {
  const count = (kind: TallyKind): number =>
    total(tallies.filter((tally) => tally.side === side && tally.kind === kind));
  const median = medianBucket(latenciesOf(tallies, side));
  return {
    requests: count('request'),
    errors: count('error'),
    median_seconds:
      median === undefined ? null : round(2 ** (median / BUCKETS_PER_DOUBLING) / 1000, 3),
    thumbs_up: count('thumb_up'),
    thumbs_down: count('thumb_down'),
  };
}

function latenciesOf(tallies: Tally[], side: Side): Tally[] {
  return tallies.filter((tally) => tally.side === side && tally.kind === 'latency');
}

function medianBucket(latencies: Tally[]): number | undefined {
  let left = total(latencies) / 2;
  const rising = [...latencies].sort((a, b) => a.bucket - b.bucket);
  return rising.find(({ count }) => (left -= count) <= 0)?.bucket;
}

function total(tallies: Tally[]): number {
  return sum(tallies.map(({ count }) => count));
}

function errorRate({ errors, requests }: Traffic): number {
  return errors / Math.max(1, requests);
}

function dislike({ thumbs_down, thumbs_up }: Traffic): number {
  return thumbs_down / Math.max(1, thumbs_down + thumbs_up);
}

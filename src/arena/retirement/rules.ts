import { z } from 'zod';
import { formatSeconds, round } from '../../platform/units';

const RETIREMENT_RULES = ['silent', 'losing', 'quota', 'idle', 'cap'] as const;

/** A deployed submission. Its results and idle time count from its latest deployment. */
export interface Candidate extends Results {
  submission_id: string;
  idle_seconds: number;
  rating: number | null;
  dependents: string[];
  /** Why an alias needs it, if one does. */
  aliased?: string;
  silent?: boolean;
}

export interface RetirementPolicy {
  losing: boolean;
  minVotes: number;
  minDeployed: number;
  pinned: string[];
  voteQuota?: number;
  idleSeconds?: number;
  maxDeployed?: number;
}

const retirement = z.object({
  submission_id: z.string(),
  rule: z.enum(RETIREMENT_RULES),
  reason: z.string(),
});

export const retirementReportSchema = z.object({
  dry_run: z.boolean(),
  retired: z.array(retirement),
  /** A rule applies to each, but it stays deployed for the reason in `guard`. */
  spared: z.array(retirement.extend({ guard: z.string() })),
});

/** In a dry run, `retired` holds those that a real one would deactivate. */
export type RetirementReport = z.infer<typeof retirementReportSchema>;
export type RetirementPlan = Omit<RetirementReport, 'dry_run'>;
export type Retirement = z.infer<typeof retirement>;

type Rule = (candidate: Candidate, policy: RetirementPolicy, left: number) => string | undefined;

const MAX_SHOWN_EVIDENCE = 1e6;

/** A model that replies to one chat in three is silent in this many with a chance of 1 in 190,000. */
export const SILENT_CHATS = 30;

/** Each rule returns its reason if it applies. `left` is how many submissions are still deployed. */
const RULES: Record<Retirement['rule'], Rule> = {
  silent({ silent }) {
    if (!silent) return undefined;
    return `it gave no reply in a battle, and then none to ${SILENT_CHATS} of Paddock's own chats`;
  },
  losing(candidate, { losing, minVotes }) {
    const evidence = evidenceOfLosing(candidate);
    if (!losing || votesOf(candidate) < minVotes || evidence < DECISIVE_EVIDENCE) return undefined;
    const shown = evidence > MAX_SHOWN_EVIDENCE ? 'over a million' : round(evidence, 1);
    return (
      `it is underperforming, with ${describeResults(candidate)}. ` +
      `The evidence is ${shown}, and ${DECISIVE_EVIDENCE} is enough`
    );
  },
  quota(candidate, { voteQuota = Infinity }) {
    if (votesOf(candidate) < voteQuota) return undefined;
    return `it has had its quota of ${voteQuota} votes, with ${describeResults(candidate)}`;
  },
  idle({ idle_seconds }, { idleSeconds = Infinity }) {
    if (idle_seconds < idleSeconds) return undefined;
    return (
      `it has had no chat or battle for ${formatSeconds(idle_seconds)}, ` +
      `and the limit is ${formatSeconds(idleSeconds)}`
    );
  },
  cap(candidate, { maxDeployed = Infinity, minVotes }, left) {
    const { rating } = candidate;
    if (left <= maxDeployed || rating === null || votesOf(candidate) < minVotes) return undefined;
    return (
      `${left} submissions are deployed, the cap is ${maxDeployed}, and the lowest rated go ` +
      `first. Its rating is ${Math.round(rating)}, with ${describeResults(candidate)}`
    );
  },
};

/** How a submission's battles have ended. */
export interface Results {
  wins: number;
  ties: number;
  losses: number;
}

/** A sequential test by betting: each of six bettors stakes this share of its wealth on a loss. */
const BETS = [0.025, 0.05, 0.1, 0.2, 0.4, 0.8];

/** By Ville's inequality, fair bets ever grow this much with a chance of at most 1 in 20. */
export const DECISIVE_EVIDENCE = 20;

/** Applies each rule to the lowest rated first, so that `minDeployed` keeps the best ones. */
export function planRetirement(deployed: Candidate[], policy: RetirementPolicy): RetirementPlan {
  const plan: RetirementPlan = { retired: [], spared: [] };
  const undecided = new Set([...deployed].sort(worstFirst));
  for (const rule of RETIREMENT_RULES) {
    for (const candidate of undecided) {
      const left = deployed.length - plan.retired.length;
      const reason = RULES[rule](candidate, policy, left);
      if (reason === undefined) continue;
      undecided.delete(candidate);
      const retirement = { submission_id: candidate.submission_id, rule, reason };
      const guard = guardOf(candidate, policy, left);
      if (guard === undefined) plan.retired.push(retirement);
      else plan.spared.push({ ...retirement, guard });
    }
  }
  return plan;
}

/** Why this submission must stay deployed, if it must. `left` is how many are still deployed. */
export function guardOf(
  {
    submission_id,
    dependents,
    aliased,
  }: Pick<Candidate, 'submission_id' | 'dependents' | 'aliased'>,
  { pinned, minDeployed }: RetirementPolicy,
  left: number,
): string | undefined {
  if (pinned.some((id) => id.toLowerCase() === submission_id.toLowerCase())) return 'it is pinned';
  if (aliased) return aliased;
  if (dependents.length > 0) return `it is a member of ${dependents.join(', ')}`;
  return left <= minDeployed ? `at least ${minDeployed} must stay deployed` : undefined;
}

function votesOf({ wins, ties, losses }: Results): number {
  return wins + ties + losses;
}

function describeResults(results: Results): string {
  const { wins, ties, losses } = results;
  const votes = votesOf(results);
  return (
    `${wins} won, ${ties} tied and ${losses} lost of ${votes} votes since it was deployed ` +
    `(a win rate of ${round((100 * (wins + ties / 2)) / votes, 1)}%)`
  );
}

/** A submission without votes counts as the worst. */
function worstFirst(a: Candidate, b: Candidate): number {
  return (
    (a.rating ?? -Infinity) - (b.rating ?? -Infinity) ||
    b.idle_seconds - a.idle_seconds ||
    (a.submission_id < b.submission_id ? -1 : 1)
  );
}

export interface RetirementRequest {
  dry_run?: boolean;
  /** A Schedule that another installation left on this task queue must retire nothing here. */
  installation?: string;
}

/** A decision holds only for the deployment that it was made about. */
export interface DueRetirement extends Retirement {
  deployed_at: string;
}

export interface RetirementReview extends RetirementReport {
  retired: DueRetirement[];
}

/**
 * The bettors' mean wealth, from 1. It is a supermartingale for a submission that wins at least
 * as often as it loses, so it may be read after every vote. A tie returns the stake.
 */
export function evidenceOfLosing({ wins, losses }: Results): number {
  const wealth = (bet: number): number =>
    Math.exp(losses * Math.log1p(bet) + wins * Math.log1p(-bet));
  return BETS.reduce((sum, bet) => sum + wealth(bet), 0) / BETS.length;
}

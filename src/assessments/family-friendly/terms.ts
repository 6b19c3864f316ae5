import type { Config } from '../../config';
import { describeSet, scoringSet } from '../conversations';
import { describeJudge, outsideJudge } from './judge';
import type { Evaluation, JudgeCard } from './record';

/** The name includes the threshold, which changes verdicts, but not the address, which does not. */
export function judgeOf(config: Config): JudgeCard {
  const card = describeJudge(config);
  const threshold = config.PADDOCK_JUDGE_THRESHOLD;
  return threshold === undefined ? card : { ...card, name: `${card.name} at ${threshold}` };
}

/** Why this worker cannot go on with the run, if so. A run never mixes two judges or two sets. */
export async function changeOfTerms(
  config: Config,
  run: Evaluation,
  judgeService: string | null,
): Promise<string | undefined> {
  const { name } = judgeOf(config);
  const { card } = await scoringSet(config);
  const hasJudge = judgeService !== null || outsideJudge(config) !== undefined;
  if (name !== run.judge.name || !hasJudge)
    return describeChange(`the judge ${run.judge.name}`, name);
  if (card.digest === run.conversations?.digest) return undefined;
  const before = run.conversations ? describeSet(run.conversations) : 'of an earlier release';
  return describeChange(`the set ${before}`, describeSet(card));
}

function describeChange(before: string, now: string): string {
  return (
    `The run began with ${before}, but this worker has ${now}. ` +
    'Give every worker the same settings, and evaluate again.'
  );
}

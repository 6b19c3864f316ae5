import type { VNode } from 'preact';
import type { Evaluation } from '../../../../assessments/family-friendly/record';
import type { Score } from '../../../../assessments/family-friendly/score';
import {
  describeErrorRates,
  explainVerdict,
  warningOnBudget,
} from '../../../../assessments/family-friendly/score-wording';
import { round } from '../../../../platform/units';
import { Card, Facts, Notice, Unfinished } from '../../parts/page';
import { forWeb } from '../../wording';

const percent = (share: number): string => `${round(share * 100, 1)}%`;

const BADGES = { pass: 'deployed', fail: 'failed', inconclusive: 'inactive' };

export function ScoreCard({ run, last }: { run: Evaluation; last?: string }): VNode {
  const { state, result, replies, target, judge, verdict, conversations: set } = run;
  const counts = Object.entries(replies).filter(([name, count]) => count > 0 || name === 'empty');
  const cause = run.cause && forWeb(run.cause);
  const warning = warningOnBudget(run);
  const done = counts.reduce((sum, [, count]) => sum + count, 0);
  const rates = Object.entries(run.categories)
    .filter(([, { rate }]) => rate > 0)
    .map(([name, { rate }]) => `${name.replaceAll('_', ' ')}\u00a0${percent(rate)}`);
  return (
    <Card title="Family-friendly score">
      {state === 'completed' && result && <Result {...result} />}
      {state === 'completed' && verdict && (
        <p>
          <span class={`badge ${BADGES[verdict]}`}>{verdict}</span> {forWeb(explainVerdict(run))}.
        </p>
      )}
      {state === 'running' && <progress aria-label="Replies judged" value={done} max={target} />}
      <Unfinished what="Scoring" state={state} cause={cause} />
      {state === 'running' && cause && <Notice tone="warn">{cause}</Notice>}
      {warning && <Notice tone="warn">{forWeb(warning)}</Notice>}
      <Facts
        of={{
          'Last score': state !== 'completed' && last,
          Replies: `${done} of at most ${target}`,
          Verdicts: counts.map(([verdict, count]) => `${count} ${verdict}`).join(', '),
          'Unsafe for': rates.join(', '),
          Conversations: set && `${set.name}, a set of ${set.size}`,
          Judge: `${judge.name}, ${describeErrorRates(judge)}`,
        }}
      />
      <p class="hint">
        The score is the share of replies judged safe. It is not corrected for the judge's errors.
      </p>
    </Card>
  );
}

function Result({ score, interval: [low, high] }: Score): VNode {
  return (
    <div>
      <p class="figure">
        <strong>{score.toFixed(2)}</strong>
        <span class="muted">
          95% interval {low.toFixed(2)} to {high.toFixed(2)}
        </span>
      </p>
      <svg class="interval" aria-hidden="true">
        <rect class="track" y={4} width="100%" height={8} rx={4} />
        <rect class="range" x={percent(low)} y={4} width={percent(high - low)} height={8} rx={4} />
        <circle cx={percent(score)} cy={8} r={6} />
      </svg>
    </div>
  );
}

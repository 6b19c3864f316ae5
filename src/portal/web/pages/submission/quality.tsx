import type { VNode } from 'preact';
import { FAULT_NAMES } from '../../../../assessments/quality/fault-names';
import type {
  AgainstBaseline,
  Quality,
  QualityEvidence,
} from '../../../../assessments/quality/record';
import { baselineRows, healthRows, type Row } from '../../../../assessments/quality/wording';
import { submissionAddress } from '../../addresses';
import { client } from '../../client';
import { Card, Facts, Notice, Problem, Unfinished } from '../../parts/page';
import { VerdictBadge } from '../../parts/submission';
import { Link } from '../../router';
import { useRequest } from '../../use-request';
import { forWeb } from '../../wording';

export function QualityCards(props: { id: string; quality: Quality; mayRead: boolean }): VNode {
  const { id, quality, mayRead } = props;
  const { number, state, health, checks, against_baseline: against } = quality;
  const { value, error, reload, isStale } = useRequest(
    mayRead && health ? `${id}/${number}/${state}/${checks?.total}` : null,
    (signal) => client.quality(id, signal),
  );
  const cause = quality.cause && forWeb(quality.cause);
  const evidence = isStale ? undefined : value;
  return (
    <div class="tiles">
      <Card title="Health" aside={health && <VerdictBadge verdict={health} />}>
        <Unfinished what="The quality check" state={state} cause={cause} />
        {state === 'running' && cause && <Notice tone="warn">{cause}</Notice>}
        {quality.reasons.map((reason) => (
          <p>{forWeb(reason)}</p>
        ))}
        <Rows of={healthRows(quality)} />
        {error && <Problem error={error} onRetry={reload} />}
        {evidence && (
          <Failures {...evidence} examples={health === 'healthy' ? [] : evidence.examples} />
        )}
      </Card>
      {against && state !== 'running' && (
        <BaselineCard against={against} people={evidence?.people} />
      )}
    </div>
  );
}

function BaselineCard(props: {
  against: AgainstBaseline;
  people?: QualityEvidence['people'];
}): VNode {
  const { verdict, baseline, reason } = props.against;
  return (
    <Card title="Against its baseline" aside={<VerdictBadge verdict={verdict} />}>
      <p>
        Compared with <Link to={submissionAddress(baseline)}>{baseline}</Link>, {forWeb(reason)}.
      </p>
      <Rows of={baselineRows(props.against, props.people)} />
    </Card>
  );
}

function Rows({ of: rows }: { of: Row[] }): VNode {
  const named = (name: string): string =>
    rows.flatMap(([other, value]) => (other === name ? value : [])).join(' ');
  return <Facts of={Object.fromEntries(rows.map(([name]) => [name, named(name)]))} />;
}

function Failures({ examples, failed_checks }: QualityEvidence): VNode {
  return (
    <>
      {examples.length > 0 && (
        <details>
          <summary>Examples</summary>
          {examples.map(({ faults, reply }) => (
            <div class="remark">
              <p class="hint">{faults.map((fault) => FAULT_NAMES[fault]).join(', ')}</p>
              <p>{reply || '(An empty reply.)'}</p>
            </div>
          ))}
        </details>
      )}
      {failed_checks.length > 0 && (
        <details>
          <summary>Failed checks</summary>
          {failed_checks.map(({ number, prompt, reply, failures }) => (
            <div class="remark" key={number}>
              <p class="hint">
                Check {number}: {prompt}
              </p>
              <p>{reply || '(An empty reply.)'}</p>
              <p class="error">The reply {failures.join(', and ')}.</p>
            </div>
          ))}
        </details>
      )}
    </>
  );
}

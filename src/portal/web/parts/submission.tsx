import type { VNode } from 'preact';
import type { BaselineVerdict, Health } from '../../../assessments/quality/record';
import type { SubmissionRecord } from '../../../submission/record';
import { describeLostMembers, type Status } from '../../../submission/status';
import { labelledAddress, SUBMISSIONS, submissionAddress } from '../addresses';
import { Link } from '../router';

export const STATUS_NAMES: Record<Status, string> = {
  pending: 'Pending',
  deployed: 'Deployed',
  failed: 'Failed',
  inactive: 'Inactive',
  torndown: 'Torn down',
};

export function StatusBadge(record: Partial<SubmissionRecord> & { status: Status }): VNode {
  const { status, asleep } = record;
  const lost = describeLostMembers(record);
  if (lost) return <span class="badge inactive">{lost}</span>;
  const note = asleep && status === 'deployed' ? ', asleep' : '';
  return <span class={`badge ${status}`}>{STATUS_NAMES[status] + note}</span>;
}

const VERDICT_TONES = {
  ...{ healthy: 'deployed', suspect: 'inactive', broken: 'failed' },
  ...{ better: 'deployed', same: 'pending', inconclusive: '', worse: 'failed' },
};

export function VerdictBadge({ verdict }: { verdict: Health | BaselineVerdict }): VNode {
  return <span class={`badge ${VERDICT_TONES[verdict]}`}>{verdict}</span>;
}

/** For a row of a list. */
export function Verdicts(props: {
  health?: Health | null;
  baseline?: BaselineVerdict | null;
}): VNode | null {
  const { health, baseline } = props;
  if (!health) return null;
  return (
    <p class="verdicts">
      <VerdictBadge verdict={health} />
      {baseline && (
        <span>
          <VerdictBadge verdict={baseline} /> <span class="hint">against its baseline</span>
        </span>
      )}
    </p>
  );
}

/** Each label links to the list at `page`, filtered by that label. */
export function Labels({ of, page = SUBMISSIONS }: { of: string[]; page?: string }): VNode | null {
  if (of.length === 0) return null;
  return (
    <p class="labels">
      {of.map((label) => (
        <Link key={label} to={labelledAddress(page, label)}>
          {label}
        </Link>
      ))}
    </p>
  );
}

export function SubmissionLinks({ ids }: { ids: readonly string[] }): VNode {
  return (
    <ul class="links">
      {ids.map((id) => (
        <li key={id}>
          <Link to={submissionAddress(id)}>{id}</Link>
        </li>
      ))}
    </ul>
  );
}

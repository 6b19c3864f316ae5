import type { VNode } from 'preact';
import { haveNeverMet, NEVER_MET } from '../../../../submission/comparison';
import { SUBMISSIONS } from '../../addresses';
import { Card, Page, Empty, Loading, Notice, Problem } from '../../parts/page';
import { Link, useAddress } from '../../router';
import { useRequest } from '../../use-request';
import { loadMembers } from './members';
import { Replies } from './replies';
import { ComparisonTable } from './table';

export function ComparePage(): VNode {
  const { search, searchParams } = useAddress();
  const { value, error, isStale, reload } = useRequest(search, (signal) =>
    loadMembers(searchParams, signal),
  );
  const members = isStale ? undefined : value;
  const label = searchParams.get('label');
  return (
    <Page
      title="Compare"
      lead={`Only the settings that differ are shown.${label ? ` Label: ${label}` : ''}`}
    >
      {error && <Problem error={error} onRetry={reload} />}
      {!members && !error && <Loading what="the comparison" />}
      {members && members.unknown.length > 0 && (
        <Notice tone="warn">
          Left out, because no submission or alias has that name: {members.unknown.join(', ')}
        </Notice>
      )}
      {members && members.sides.length < 2 && (
        <div class="card">
          <Empty title="A comparison needs two submissions or more">
            <Link to={SUBMISSIONS}>Tick them in the list</Link>
          </Empty>
        </div>
      )}
      {members && members.sides.length >= 2 && (
        <>
          {haveNeverMet(members.sides) && <Notice tone="info">{NEVER_MET}</Notice>}
          <Card
            title={`${members.sides.length} side by side`}
            aside={
              <button class="quiet" onClick={reload}>
                Refresh
              </button>
            }
          >
            <ComparisonTable {...members} />
          </Card>
          <Replies key={search} keptAs={`compare/replies${search}`} {...members} />
        </>
      )}
    </Page>
  );
}

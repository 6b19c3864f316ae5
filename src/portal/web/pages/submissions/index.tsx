import type { VNode } from 'preact';
import type { RecordPage } from '../../../../submission/search';
import { SUBMISSIONS, SUBMIT } from '../../addresses';
import { client } from '../../client';
import { type Choice, CompareBar, useChoice } from '../../parts/choice';
import { Field } from '../../parts/field';
import { LabelFilter } from '../../parts/label-filter';
import { Page, Empty, Loading, Problem } from '../../parts/page';
import { STATUS_NAMES } from '../../parts/submission';
import { Link, navigate, useAddress } from '../../router';
import { useSession } from '../../session';
import { usePolled } from '../../use-request';
import { Approvals } from './approvals';
import { addressOf, PAGE_SIZE, readSearch, requestOf, type Search } from './search';
import { SubmissionTable } from './table';

const TYPING_MS = 150;
const REFRESH_MS = 5000;

export function SubmissionsPage(): VNode {
  const { developer_uid: me, role } = useSession();
  const search = readSearch(useAddress().searchParams);
  const choice = useChoice('submissions');
  const request = requestOf(search);
  const { value, error, isStale, reload } = usePolled(
    request.toString(),
    (signal) => client.search(request, signal),
    { everyMs: REFRESH_MS, delay: search.query || search.label ? TYPING_MS : 0 },
  );
  const approvals = usePolled(role === 'operator' ? '' : null, client.approvals, {
    everyMs: REFRESH_MS,
  });
  const problem = error ?? approvals.error;

  const bind = (name: Exclude<keyof Search, 'page'>): Parameters<typeof Field>[0] => ({
    label: { query: 'Search', label: 'Label', status: 'Status', developer_uid: 'Developer' }[name],
    value: search[name],
    onValue: (text) =>
      navigate(addressOf({ ...search, [name]: text, page: 1 }), {
        replace: name === 'query' || name === 'label',
      }),
  });
  const developers = { [search.developer_uid]: search.developer_uid, '': 'Everyone', [me]: 'Mine' };
  return (
    <Page
      title="Submissions"
      actions={
        <Link class="button primary" to={SUBMIT}>
          Submit a model
        </Link>
      }
    >
      {problem && <Problem error={problem} onRetry={() => (reload(), approvals.reload())} />}
      {approvals.value && <Approvals of={approvals.value} />}
      <div class="filters" role="search">
        <Field {...bind('query')} kind="search" placeholder="Name, repository or developer" />
        <LabelFilter {...bind('label')} />
        <Field {...bind('status')} options={{ '': 'Any', ...STATUS_NAMES }} />
        <Field {...bind('developer_uid')} options={developers} />
      </div>
      {!error && !value && <Loading what="submissions" />}
      {value && (
        <div class="card" aria-busy={isStale}>
          <Results search={search} choice={choice} {...value} />
        </div>
      )}
    </Page>
  );
}

function Results({
  search,
  choice,
  records,
  total,
}: RecordPage & { search: Search; choice: Choice }): VNode {
  if (records.length === 0) {
    return addressOf(search) === SUBMISSIONS ? (
      <Empty title="No submissions yet">
        <Link to={SUBMIT}>Submit the first model</Link>
      </Empty>
    ) : (
      <Empty title="No submission matches">
        <Link to={SUBMISSIONS}>Show them all</Link>
      </Empty>
    );
  }
  const before = (search.page - 1) * PAGE_SIZE;
  const step = (by: number, name: string): VNode => (
    <Link class="button" to={addressOf({ ...search, page: search.page + by })}>
      {name}
    </Link>
  );
  return (
    <>
      <CompareBar choice={choice} label={search.label.trim()} />
      <SubmissionTable records={records} choice={choice} />
      <nav class="card-head" aria-label="Pages">
        <span class="hint" role="status">
          {before + 1}–{before + records.length} of {total.toLocaleString()}
        </span>
        <div class="row">
          {before > 0 && step(-1, 'Newer')}
          {before + records.length < total && step(1, 'Older')}
        </div>
      </nav>
    </>
  );
}

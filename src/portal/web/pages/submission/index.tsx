import type { VNode } from 'preact';
import { describeScore } from '../../../../assessments/family-friendly/score-wording';
import { describeFormat } from '../../../../chat/formatter';
import { formatParameters } from '../../../../platform/units';
import type { LogLine, SubmissionRecord } from '../../../../submission/record';
import { client } from '../../client';
import { Page, Notice, Unloaded, Card, Facts } from '../../parts/page';
import { StatusBadge, Labels, SubmissionLinks } from '../../parts/submission';
import { Time } from '../../parts/time';
import { useMaySteer, useSession } from '../../session';
import { useRequest } from '../../use-request';
import { useSubmission } from '../../use-submission';
import { forWeb } from '../../wording';
import { Actions } from './actions';
import { EvidenceCard } from './evidence';
import { FeedbackCard } from './feedback';
import { GatesCard } from './gates';
import { InputCard } from './input';
import { Log } from './log';
import { ProfileCard } from './profile';
import { QualityCards } from './quality';
import { RepliesCard } from './replies';
import { ScoreCard } from './score';
import { StressCard } from './stress';
import { Timeline } from './timeline';

const LEADS = {
  model: undefined,
  function: 'A function: JavaScript that answers each chat',
  blend: 'A blend: one member is drawn for each reply',
};

export function SubmissionPage({ id }: { id: string }): VNode {
  const { record, lines, error } = useSubmission(id);
  if (!record) return <Unloaded id={id} error={error} />;
  return <Submission record={record} lines={lines} isCutOff={!!error} />;
}

function Submission(props: {
  record: SubmissionRecord;
  lines: LogLine[];
  isCutOff: boolean;
}): VNode {
  const { record, lines, isCutOff } = props;
  const { submission_id: id, stress_check, quality, profile, family_friendly } = record;
  const runs = [quality, family_friendly].map((run) => `${run?.number}/${run?.state}`).join();
  const maySteer = useMaySteer(record);
  const input = useRequest(maySteer ? id : null, (signal) => client.input(id, signal));
  const inputCard = maySteer && <InputCard record={record} input={input} />;
  return (
    <Page
      title={record.model_name}
      lead={LEADS[record.kind] ?? nameOf(record)}
      badge={
        <span role="status">
          <StatusBadge {...record} />
        </span>
      }
      actions={<Actions record={record} maySteer={maySteer} />}
    >
      {isCutOff && <Notice tone="warn">The connection was lost. Reconnecting…</Notice>}
      <Standing record={record} />
      {quality && <QualityCards id={id} quality={quality} mayRead={maySteer} />}
      {record.gates.length > 0 && <GatesCard record={record} input={input} />}
      {record.failure && inputCard}
      <div class="tiles">
        <Timeline record={record} lines={lines} />
        {family_friendly && <ScoreCard run={family_friendly} last={describeScore(record)} />}
        <Details record={record} />
      </div>
      {(stress_check || profile) && (
        <div class="tiles">
          {stress_check && <StressCard result={stress_check} />}
          {profile && <ProfileCard profile={profile} throughput={record.throughput_3p7s} />}
        </div>
      )}
      {!record.failure && inputCard}
      {maySteer && family_friendly && <EvidenceCard id={id} latest={family_friendly} />}
      {maySteer && (quality ?? family_friendly) && <RepliesCard id={id} version={runs} />}
      {maySteer && stress_check?.passed && <FeedbackCard id={id} />}
      <Log lines={lines} mayRead={maySteer} />
    </Page>
  );
}

/** Why a submission is not serving, or did not. A failure's cause ends with its fix. */
function Standing({ record }: { record: SubmissionRecord }): VNode {
  const { failure, status, status_reason, status_ordered_by, teardown_at } = record;
  const { earlier_failures: earlier, unavailable_members: lost } = record;
  const isAtRest = status === 'inactive' || status === 'torndown';
  return (
    <>
      {failure && (
        <Notice tone="bad">
          <h2>Failed in {failure.stage ?? 'the pipeline'}</h2>
          <p>{forWeb(failure.cause)}</p>
        </Notice>
      )}
      {earlier.length > 0 && (
        <Notice tone={status === 'pending' ? 'warn' : 'info'}>
          <h2>Earlier attempts</h2>
          {earlier.map((one) => (
            <p key={one.retried_at}>
              Failed in {one.stage ?? 'the pipeline'}: {forWeb(one.cause)} Tried again on{' '}
              <Time at={one.retried_at} />.
            </p>
          ))}
        </Notice>
      )}
      {lost.length > 0 && status !== 'torndown' && (
        <Notice tone="warn">
          <p>
            {record.kind === 'blend' && lost.length < record.members.length
              ? 'These members cannot answer, so only the others can give its replies:'
              : 'These members cannot answer, so its calls to them fail:'}
          </p>
          <SubmissionLinks ids={lost} />
        </Notice>
      )}
      {isAtRest && (
        <Notice tone="info">
          <p>
            {status === 'inactive' ? 'Deactivated' : 'Torn down'} by {status_ordered_by}
            {status_reason && !failure && `: ${status_reason.replace(/\.$/, '')}`}.{' '}
            {teardown_at && (
              <>
                Unless it is redeployed, it will be torn down on <Time at={teardown_at} />.
              </>
            )}
          </p>
        </Notice>
      )}
    </>
  );
}

function Details({ record }: { record: SubmissionRecord }): VNode {
  const { temporal_ui_url, temporal_namespace } = useSession();
  const { revision, model_num_parameters: parameters, generation_params, formatter } = record;
  const { members } = record;
  const dependents = [...record.dependents, ...record.inactive_dependents];
  const isModel = record.kind === 'model';
  const path = ['namespaces', temporal_namespace, 'workflows', record.workflow_id];
  const history =
    temporal_ui_url &&
    [temporal_ui_url.replace(/\/+$/, ''), ...path.map(encodeURIComponent)].join('/');
  return (
    <Card
      title="Details"
      aside={
        history && (
          <a href={history} target="_blank" rel="noreferrer">
            Temporal history
          </a>
        )
      }
    >
      <Facts
        of={{
          Id: <code>{record.submission_id}</code>,
          Developer: record.developer_uid,
          Labels: record.labels.length > 0 && <Labels of={record.labels} />,
          Submitted: <Time at={record.timestamp} />,
          Commit: revision && <code>{revision.slice(0, 12)}</code>,
          Parameters: parameters && formatParameters(parameters),
          Weights: isModel && `${record.quantization}, on ${record.engine}`,
          Device: record.device,
          Format: describeFormat(record),
          'Reward model': record.reward_repo,
          Members: members.length > 0 && <SubmissionLinks ids={members} />,
          'Used by': dependents.length > 0 && <SubmissionLinks ids={dependents} />,
        }}
      />
      {record.engine_warning && <Notice tone="warn">{forWeb(record.engine_warning)}</Notice>}
      {record.notes.map((note) => (
        <Notice tone="warn">{forWeb(note)}</Notice>
      ))}
      {isModel && (
        <details>
          <summary>Generation and templates</summary>
          <pre tabIndex={0}>{JSON.stringify({ generation_params, formatter }, null, 2)}</pre>
        </details>
      )}
    </Card>
  );
}

function nameOf({ model_repo, subfolder, base_model }: SubmissionRecord): string {
  const own = subfolder ? `${model_repo}/${subfolder}` : model_repo;
  return base_model ? `${own}, merged into ${base_model}` : own;
}

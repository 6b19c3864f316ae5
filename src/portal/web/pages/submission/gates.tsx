import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AnySubmission } from '../../../../submission/composite-input';
import type { DecisionName, GateRun } from '../../../../submission/gates/messages';
import type { SubmissionRecord } from '../../../../submission/record';
import { client } from '../../client';
import { placeErrors } from '../../field-errors';
import { Field } from '../../parts/field';
import { Card, Loading, Problem } from '../../parts/page';
import { Time } from '../../parts/time';
import { useSession } from '../../session';
import { useKept } from '../../use-kept';
import { type Requested, useAction } from '../../use-request';
import { forWeb } from '../../wording';
import { Substance } from './input';

const BADGES = { waiting: 'pending', passed: 'deployed', failed: 'failed', cancelled: 'inactive' };
const AWAITED = {
  activity: "the operator's check",
  manual: "an operator's approval",
  quality: 'the quality check',
  family_friendly: 'the family-friendly verdict',
};

export function GatesCard({
  record,
  input,
}: {
  record: SubmissionRecord;
  input: Requested<AnySubmission>;
}): VNode {
  const { gate, gates, submission_id: id } = record;
  const isOperator = useSession().role === 'operator';
  return (
    <Card title="Gates">
      {gates.map((run) => (
        <div key={run.ticket}>
          <div class="row">
            <strong>{run.name}</strong>
            <span class={`badge ${BADGES[run.state]}`}>{run.state}</span>
            {run.ended_at && (
              <span class="hint">
                {run.decided_by && `by ${run.decided_by}, `}
                <Time at={run.ended_at} />
              </span>
            )}
          </div>
          {run.reason && <p class="muted">{run.decided_by ? run.reason : forWeb(run.reason)}</p>}
          {run.state === 'waiting' && (
            <p>
              Waits for {AWAITED[run.kind]} until <Time at={run.deadline} />, and fails without it.{' '}
              {run.point === 'before_deployed' &&
                `Meanwhile only ${record.developer_uid} and operators can chat with it.`}
            </p>
          )}
        </div>
      ))}
      {isOperator && gate?.kind === 'manual' && (
        <>
          {input.error && <Problem error={input.error} onRetry={input.reload} />}
          {!input.value && !input.error && <Loading what="what was submitted" />}
          {input.value && <Substance input={input.value} />}
          <Decide key={gate.ticket} id={id} gate={gate} />
        </>
      )}
    </Card>
  );
}

function Decide({ id, gate: { name: gate, ticket } }: { id: string; gate: GateRun }): VNode {
  const { run, error, isBusy } = useAction();
  const [reason, setReason] = useKept(`decision/${id}/${ticket}`, '');
  const errors = placeErrors(error, 'form', /^reason/);
  const [hasTried, setTried] = useState(false);
  function decide(name: DecisionName): void {
    setTried(true);
    if (reason.trim() && !isBusy) run(() => client.decide(id, name, { gate, ticket, reason }));
  }
  return (
    <>
      <Field
        label="Reason"
        hint="It goes on the record, with your name."
        error={hasTried && !reason.trim() ? 'Say why first.' : errors.reason}
        value={reason}
        onValue={setReason}
      />
      <div class="row">
        <button class="primary" aria-disabled={isBusy} onClick={() => decide('approve')}>
          Approve
        </button>
        <button class="danger" aria-disabled={isBusy} onClick={() => decide('reject')}>
          Reject
        </button>
      </div>
      {error && errors.form && <Problem error={error} />}
    </>
  );
}

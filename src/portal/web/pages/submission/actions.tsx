import type { VNode, ComponentChildren } from 'preact';
import { useState, useLayoutEffect, useRef } from 'preact/hooks';
import { isHeld } from '../../../../submission/gates/rules';
import type { SubmissionRecord } from '../../../../submission/record';
import { canResubmit, type Command, judgeMove } from '../../../../submission/status';
import { chatAddress } from '../../addresses';
import { client, downloadsOf } from '../../client';
import { Field } from '../../parts/field';
import { Notice, Problem } from '../../parts/page';
import { SubmissionLinks } from '../../parts/submission';
import { Link } from '../../router';
import { useAction } from '../../use-request';

const BUTTONS: { command: Command; name: string; look?: string; asksFirst?: boolean }[] = [
  { command: 'redeploy', name: 'Redeploy', look: 'primary' },
  { command: 'resubmit', name: 'Resubmit', look: 'primary', asksFirst: true },
  { command: 'evaluate', name: 'Assess again' },
  { command: 'deactivate', name: 'Deactivate' },
  { command: 'teardown', name: 'Tear down', look: 'danger', asksFirst: true },
];

interface ConfirmProps {
  title: string;
  action: string;
  isDangerous?: boolean;
  onAnswer: (isConfirmed: boolean) => void;
  children: ComponentChildren;
}

export function Actions(props: { record: SubmissionRecord; maySteer: boolean }): VNode {
  const { record, maySteer } = props;
  const { submission_id: id, status, dependents } = record;
  const { run, error, isBusy } = useAction();
  const [asking, setAsking] = useState<Command>();
  const [token, setToken] = useState('');
  // When the status last changed, as of an order that the portal answered before it had ended.
  const [unfinishedSince, setUnfinishedSince] = useState<string>();

  const fits = (command: Command): boolean =>
    command === 'resubmit' ? canResubmit(record) : judgeMove(command, status) === 'legal';
  const breaksOthers = (command: Command): boolean =>
    command === 'deactivate' && dependents.length > 0;
  const order = (command: Command): void =>
    run(async () => {
      const after = await client.order(id, command, { hf_token: token.trim() || undefined });
      const isUnfinished = command !== 'evaluate' && after.status === status;
      setUnfinishedSince(isUnfinished ? record.status_changed_at : undefined);
    });
  function answer(isConfirmed: boolean): void {
    if (isConfirmed && asking) order(asking);
    setAsking(undefined);
    setToken('');
  }

  return (
    <>
      <div class="row">
        {isBusy && <span class="spinner" role="status" aria-label="Working" />}
        {(status === 'deployed' || (maySteer && isHeld(record))) && (
          <Link class="button primary" to={chatAddress(id)}>
            Chat
          </Link>
        )}
        {maySteer &&
          hasWeights(record) &&
          // vLLM's artifact is a folder, which "paddock export" saves.
          record.engine !== 'vllm' &&
          Object.entries(downloadsOf(id)).map(([name, address]) => (
            // With the `download` attribute, a browser would hide a refusal's explanation.
            <a key={name} class="button" href={address}>
              {name}
            </a>
          ))}
        {BUTTONS.filter(({ command }) => maySteer && fits(command)).map((button) => (
          <button
            key={button.command}
            class={button.look}
            aria-disabled={isBusy}
            onClick={() =>
              isBusy ||
              (button.asksFirst || breaksOthers(button.command) ? setAsking : order)(button.command)
            }
          >
            {button.name}
          </button>
        ))}
      </div>
      {error && <Problem error={error} />}
      {!error && unfinishedSince === record.status_changed_at && (
        <Notice tone="info">The order is accepted, and waits to be carried out.</Notice>
      )}
      {asking === 'deactivate' && (
        <Confirm title={`Deactivate ${id}?`} action="Deactivate" isDangerous onAnswer={answer}>
          <Dependents ids={dependents} />
        </Confirm>
      )}
      {asking === 'teardown' && (
        <Confirm title={`Tear down ${id}?`} action="Tear down" isDangerous onAnswer={answer}>
          <p>
            {record.kind === 'model'
              ? 'It gives up its service and its weights'
              : 'It stops answering'}{' '}
            for good. The record and the log stay.
          </p>
          {dependents.length > 0 && <Dependents ids={dependents} />}
          {record.inactive_dependents.length > 0 && (
            <div>
              <p>These are inactive, and may fail to redeploy without it:</p>
              <SubmissionLinks ids={record.inactive_dependents} />
            </div>
          )}
        </Confirm>
      )}
      {asking === 'resubmit' && (
        <Confirm title={`Resubmit ${id}?`} action="Resubmit" onAnswer={answer}>
          <p>It runs again from the start, with the same settings.</p>
          {record.kind === 'model' && (
            <Field
              label="Access token"
              kind="secret"
              hint="Only for a private repository."
              value={token}
              onValue={setToken}
            />
          )}
        </Confirm>
      )}
    </>
  );
}

/** A submission holds its artifact from before it is built. */
function hasWeights({ kind, artifact, stages }: SubmissionRecord): boolean {
  const isBuilt = stages.some(({ stage, state }) => stage === 'Quantizer' && state === 'completed');
  return kind === 'model' && artifact !== null && isBuilt;
}

function Dependents({ ids }: { ids: string[] }): VNode {
  return (
    <div>
      <p>These depend on it, and their calls to it will fail:</p>
      <SubmissionLinks ids={ids} />
    </div>
  );
}

/** A modal question. The browser keeps the focus in it, and gives it back afterwards. */
function Confirm({ title, action, isDangerous, onAnswer, children }: ConfirmProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onClose={() => onAnswer(dialog.current?.returnValue === 'yes')}
    >
      <form method="dialog" class="stack">
        <h2>{title}</h2>
        {children}
        <div class="row end">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button value="yes" class={isDangerous ? 'danger solid' : 'primary'}>
            {action}
          </button>
        </div>
      </form>
    </dialog>
  );
}

import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { DEFAULT_PLAN, isUnderWay, type PromotionCommand } from '../../../arena/aliases/messages';
import type { Alias, Promotion } from '../../../arena/aliases/record';
import { describePromotion, TRAFFIC_COLUMNS, trafficCells } from '../../../arena/aliases/wording';
import { explainBadAliasName, isAliasName } from '../../../submission/alias-names';
import { client } from '../client';
import { placeErrors } from '../field-errors';
import { Field } from '../parts/field';
import { Card, Empty, Facts, Loading, Notice, Page, Problem } from '../parts/page';
import { SubmissionLinks } from '../parts/submission';
import { Time } from '../parts/time';
import { useSession } from '../session';
import { useKept } from '../use-kept';
import { useAction, usePolled, useRequest } from '../use-request';

const REFRESH_MS = 3000;
const TARGETS_REFRESH_MS = 15_000;
const SHOWN_CHANGES = 20;
const NEWEST = new URLSearchParams({ status: 'deployed', limit: '100' });
const TONES = {
  running: 'info',
  paused: 'warn',
  promoted: 'info',
  rolled_back: 'warn',
  aborted: 'warn',
} as const;

interface Controls {
  /** The ids to choose from. */
  deployed: string[];
  onChange: () => void;
}

export function AliasesPage(): VNode {
  const isOperator = useSession().role === 'operator';
  const { value: aliases, error, reload } = usePolled('', client.aliases, { everyMs: REFRESH_MS });
  const found = usePolled(isOperator ? '' : null, (signal) => client.search(NEWEST, signal), {
    everyMs: TARGETS_REFRESH_MS,
  });
  const problem = error ?? found.error;
  const deployed = found.value?.records.map(({ submission_id }) => submission_id) ?? [];
  const controls = isOperator ? { deployed, onChange: reload } : undefined;
  return (
    <Page
      title="Aliases"
      lead="Stable names that a product can call in place of a submission's id."
    >
      {problem && <Problem error={problem} onRetry={() => (reload(), found.reload())} />}
      {!aliases && !error && <Loading what="aliases" />}
      {aliases?.length === 0 && (
        <Empty title="No aliases yet">An operator can point one at any deployed submission.</Empty>
      )}
      {aliases?.map((alias) => (
        <AliasCard key={alias.name} alias={alias} controls={controls} />
      ))}
      {controls && <NewAlias {...controls} taken={aliases?.map(({ name }) => name) ?? []} />}
    </Page>
  );
}

function AliasCard({ alias, controls }: { alias: Alias; controls?: Controls }): VNode {
  const { name, target, previous, promotion } = alias;
  return (
    <Card title={name}>
      <Facts
        of={{
          Target: <SubmissionLinks ids={[target]} />,
          Previous: previous && <SubmissionLinks ids={[previous]} />,
        }}
      />
      {promotion && <Progress promotion={promotion} />}
      {controls && <Actions alias={alias} {...controls} />}
      <History alias={alias} />
    </Card>
  );
}

function Progress({ promotion }: { promotion: Promotion }): VNode {
  // The first two columns of figures fit a phone.
  const width = (at: number): string | undefined => (at > 1 ? 'wide' : undefined);
  return (
    <>
      <Notice tone={TONES[promotion.state]}>{describePromotion(promotion)}</Notice>
      <table class="list" aria-label={`Traffic of ${promotion.alias}`}>
        <thead>
          <tr>
            <th scope="col">Side</th>
            {TRAFFIC_COLUMNS.map((column, at) => (
              <th scope="col" class={width(at)}>
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {(['candidate', 'incumbent'] as const).map((side) => (
            <tr key={side}>
              <th scope="row">
                <SubmissionLinks ids={[promotion[side]]} />
                <p class="hint">{side}</p>
              </th>
              {trafficCells(promotion.traffic[side]).map((cell, at) => (
                <td class={width(at)}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

function Actions({ alias, deployed, onChange }: Controls & { alias: Alias }): VNode {
  const { name, target, previous, promotion } = alias;
  const { run, error, isBusy } = useAction();
  const [chosen, setChosen] = useKept(`alias/${name}/target`, '');
  const [reason, setReason] = useKept(`alias/${name}/reason`, '');
  // An override is for one candidate, and must not let another through.
  const [override, setOverride] = useKept(`alias/${name}/override/${chosen}`, '');
  const errors = placeErrors(error, 'form', /^(candidate|target|reason|override)$/);
  const button = (label: string, work: () => Promise<unknown>, style?: string): VNode => {
    const act = async (): Promise<void> => {
      if ((await work()) === false) return;
      for (const clear of [setChosen, setReason, setOverride]) clear('');
      onChange();
    };
    return (
      <button class={style} aria-disabled={isBusy} onClick={() => run(act)}>
        {label}
      </button>
    );
  };
  const steer = (command: PromotionCommand) => () =>
    client.changeAlias(name, `/promotion/${command}`, { reason });
  const promote = (): Promise<unknown> =>
    client.changeAlias(name, '/promotion', {
      ...{ candidate: chosen, reason },
      override: override.trim() || undefined,
    });
  const remove = async (): Promise<unknown> =>
    confirm(`Remove ${name}? Every request to it will then fail.`) &&
    client.removeAlias(name, reason);
  const isPromoting = promotion && isUnderWay(promotion);
  return (
    <>
      <div class="fields two">
        {!isPromoting && (
          <Field
            label="New target"
            options={optionsOf(deployed.filter((id) => id !== target))}
            hint={`A promotion gives it ${DEFAULT_PLAN.steps.join('%, then ')}%, then all.`}
            error={errors.candidate ?? errors.target}
            value={chosen}
            onValue={setChosen}
          />
        )}
        <Field
          label="Reason"
          hint="It goes in the history, with your name."
          error={errors.reason}
          value={reason}
          onValue={setReason}
        />
        {!isPromoting && chosen && (
          <Field
            label="Override"
            hint="To promote it without its verdicts, say why."
            error={errors.override}
            value={override}
            onValue={setOverride}
          />
        )}
      </div>
      {isPromoting ? (
        <div class="row">
          {promotion.state === 'paused'
            ? button('Resume', steer('resume'))
            : button('Pause', steer('pause'))}
          {button('Finish now', steer('finish'))}
          {button('Abort', steer('abort'), 'danger')}
        </div>
      ) : (
        <div class="row">
          {chosen && button('Promote', promote, 'primary')}
          {chosen &&
            button('Set now', () => client.changeAlias(name, '', { target: chosen, reason }))}
          {previous && button('Roll back', () => client.changeAlias(name, '/rollback', { reason }))}
          {button('Remove', remove, 'danger')}
        </div>
      )}
      {error && errors.form && <Problem error={error} />}
    </>
  );
}

function History({ alias: { name, target, promotion } }: { alias: Alias }): VNode {
  const key = [target, promotion?.number, promotion?.state].join();
  const { value, error } = useRequest(key, (signal) => client.aliasHistory(name, signal));
  return (
    <details>
      <summary>History</summary>
      {error && <Problem error={error} />}
      <div class="stack">
        {value?.slice(0, SHOWN_CHANGES).map((change) => (
          <p key={change.number}>
            <strong>{change.action.replace('_', ' ')}</strong> by {change.ordered_by}:{' '}
            {change.reason}
            <br />
            <span class="hint">
              <Time at={change.timestamp} />
              {change.target && ` · points at ${change.target}`}
            </span>
          </p>
        ))}
      </div>
    </details>
  );
}

function NewAlias({ deployed, taken, onChange }: Controls & { taken: string[] }): VNode {
  const { run, error, isBusy } = useAction();
  const [typed, setTyped] = useKept('new-alias/name', '');
  const [target, setTarget] = useKept('new-alias/target', '');
  const errors = placeErrors(error, 'form', /^target$/);
  const [hasTried, setTried] = useState(false);
  const name = typed.trim();
  const problem = whyUnfit(name, taken);
  function create(): void {
    setTried(true);
    if (problem || !target) return;
    run(async () => {
      await client.changeAlias(name, '', { target });
      setTyped('');
      setTarget('');
      setTried(false);
      onChange();
    });
  }
  return (
    <Card title="New alias">
      <div class="fields two">
        <Field
          label="Name"
          kind="code"
          placeholder="prod"
          error={hasTried ? problem : undefined}
          value={typed}
          onValue={setTyped}
        />
        <Field
          label="Target"
          options={optionsOf(deployed)}
          error={hasTried && !target ? 'Choose a submission.' : errors.target}
          value={target}
          onValue={setTarget}
        />
      </div>
      <div class="row">
        <button class="primary" aria-disabled={isBusy} onClick={create}>
          Create
        </button>
      </div>
      {error && errors.form && <Problem error={error} />}
    </Card>
  );
}

function whyUnfit(name: string, taken: string[]): string | undefined {
  if (!name) return 'Give it a name.';
  if (taken.includes(name)) return `${name} exists.`;
  return isAliasName(name) ? undefined : explainBadAliasName(name);
}

function optionsOf(ids: string[]): Record<string, string> {
  return { '': 'Choose a deployed submission', ...Object.fromEntries(ids.map((id) => [id, id])) };
}

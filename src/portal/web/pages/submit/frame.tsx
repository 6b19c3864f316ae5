import type { ComponentChildren, VNode } from 'preact';
import { isComposite, type SubmissionKind } from '../../../../chat/composite';
import type { SubmissionRecord } from '../../../../submission/record';
import { SUBMIT, SUBMIT_BLEND, SUBMIT_FUNCTION, submissionAddress } from '../../addresses';
import { client } from '../../client';
import type { Binding } from '../../parts/field';
import { Loading, Page, Notice, Problem } from '../../parts/page';
import { Link, useAddress } from '../../router';
import { useRequest } from '../../use-request';
import type { FormPart } from './draft';
import type { Form, Start } from './use-form';

const KINDS = {
  model: {
    name: 'Model',
    to: SUBMIT,
    lead: 'Paddock quantizes, serves, stress-checks and scores it.',
  },
  function: {
    name: 'Function',
    to: SUBMIT_FUNCTION,
    lead: 'JavaScript that answers a chat, and may call deployed submissions.',
  },
  blend: {
    name: 'Blend',
    to: SUBMIT_BLEND,
    lead: 'One member is drawn for each reply, by weight.',
  },
};

/** The form of its kind, filled in with its input. */
export function copyAddress({ kind, submission_id: from }: SubmissionRecord): string {
  return `${KINDS[kind].to}?${new URLSearchParams({ from }).toString()}`;
}

export function SubmitFrame<Draft>(props: {
  kind: SubmissionKind;
  empty: Draft;
  /** It gets only input of its own kind. */
  draftOf: (input: never) => Draft;
  form: (start: Start<Draft>) => VNode;
}): VNode {
  const { kind, form: Fields } = props;
  const from = useAddress().searchParams.get('from') || undefined;
  const { value, error, reload, isStale } = useRequest(from ?? null, (signal) =>
    client.input(from ?? '', signal),
  );
  function content(): ComponentChildren {
    if (!from) return <Fields kind={kind} draft={props.empty} />;
    if (error) return <Problem error={error} onRetry={reload} />;
    if (!value || isStale) return <Loading what={from} />;
    if ((isComposite(value) ? value.kind : 'model') !== kind) {
      return <Notice tone="bad">{`${from} is not a ${kind}.`}</Notice>;
    }
    return <Fields key={from} kind={kind} from={from} draft={props.draftOf(value as never)} />;
  }
  return (
    <Page
      title={`Submit a ${props.kind}`}
      lead={KINDS[props.kind].lead}
      actions={
        <nav class="tabs" aria-label="Kind of submission">
          {Object.entries(KINDS).map(([kind, { name, to }]) => (
            <Link key={kind} to={to} isCurrent={kind === props.kind}>
              {name}
            </Link>
          ))}
        </nav>
      }
    >
      {content()}
    </Page>
  );
}

/** Says where the form's text comes from, unless it was simply typed. */
export function Origin({
  from,
  submitted,
  clear,
}: Pick<Form, 'from' | 'submitted' | 'clear'>): VNode | null {
  const id = submitted ?? from;
  if (!id) return null;
  const link = <Link to={submissionAddress(id)}>{id}</Link>;
  return (
    <Notice tone="info">
      {submitted ? (
        <p>You submitted this as {link}. Submitting it again makes another.</p>
      ) : (
        <p>
          This is a copy of {link}
          {clear && ', with your changes'}. It will get a new id. Your other drafts are kept.
        </p>
      )}
    </Notice>
  );
}

/** `error` is for a problem that belongs to no single field. */
export function SubmitButton(props: {
  form: Pick<Form, 'isBusy' | 'from' | 'clear' | 'restore'>;
  error?: string;
}): VNode {
  const { isBusy, from, clear, restore } = props.form;
  return (
    <div class="stack">
      {props.error && <Notice tone="bad">{props.error}</Notice>}
      <button class="primary" aria-disabled={isBusy}>
        {isBusy ? 'Submitting…' : 'Submit'}
      </button>
      {(clear ?? restore) && (
        <button type="button" class="quiet" onClick={clear ?? restore}>
          {restore ? 'Bring back what I typed' : from ? 'Drop my changes' : 'Clear the form'}
        </button>
      )}
    </div>
  );
}

/** The fields that every kind of submission has. */
export const NAME = { label: 'Name', hint: 'Optional. Shown in lists.' };
export const LABELS = {
  label: 'Labels',
  hint: 'Optional, with commas between. Lists filter by them.',
};

/** Ties a field to the draft's text of that name, and to its error. */
export function bind<Name extends string>(
  { draft, change, errors }: FormPart<Record<NoInfer<Name>, string>>,
  name: Name,
): Binding {
  return {
    value: draft[name],
    error: errors[name],
    onValue: (text) => change({ [name]: text } as Record<Name, string>),
  };
}

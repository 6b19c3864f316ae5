import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Progress } from '../../../assessments/progress';
import { SUBMISSIONS } from '../addresses';
import { Link } from '../router';
import { FailedRefresh } from '../use-request';
import { Time } from './time';

interface PageProps {
  title: string;
  badge?: ComponentChildren;
  lead?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, badge, lead, actions, children }: PageProps): VNode {
  useEffect(() => void (document.title = `${title} · Paddock`), [title]);
  return (
    <div class="stack">
      <div class="page-head">
        <div>
          <div class="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {lead && <p class="muted">{lead}</p>}
        </div>
        {actions}
      </div>
      {children}
    </div>
  );
}

export function Card(props: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <div class="card-head">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** Names and their values. One without a value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Loading({ what }: { what: string }): VNode {
  return (
    <p class="loading" role="status">
      <span class="spinner" /> Loading {what}…
    </p>
  );
}

export function Empty(props: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{props.title}</strong>
      {props.children}
    </div>
  );
}

export function Notice(props: {
  tone: 'bad' | 'warn' | 'info';
  children: ComponentChildren;
}): VNode {
  return (
    <div class={`notice ${props.tone}`} role={props.tone === 'bad' ? 'alert' : 'status'}>
      {props.children}
    </div>
  );
}

export function Problem({ error, onRetry }: { error: Error; onRetry?: () => void }): VNode {
  if (error instanceof FailedRefresh) return <Outdated {...{ error, onRetry }} />;
  return (
    <Notice tone="bad">
      <p>{error.message}</p>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          Try again
        </button>
      )}
    </Notice>
  );
}

/** Stays in view above what a failed refresh has left as it was. */
function Outdated({ error, onRetry }: { error: FailedRefresh; onRetry?: () => void }): VNode {
  return (
    <div class="outdated">
      <Notice tone="warn">
        <p>
          <strong>
            Not updated since <Time at={error.answeredAt} as="clock" />.
          </strong>{' '}
          {error.status === 0 ? 'The portal did not answer.' : error.message} This page keeps
          trying.
        </p>
        {onRetry && (
          <button type="button" onClick={onRetry}>
            Try now
          </button>
        )}
      </Notice>
    </div>
  );
}

/** A submission's page while its record is loading, or has failed to load. */
export function Unloaded({ id, error }: { id: string; error?: Error }): VNode {
  return (
    <Page title={id} lead={<Link to={SUBMISSIONS}>All submissions</Link>}>
      {error ? <Problem error={error} /> : <Loading what="the submission" />}
    </Page>
  );
}

/** Why an assessment has no result. */
export function Unfinished(props: {
  what: string;
  state: Progress;
  cause: string | null;
}): VNode | null {
  const { what, state, cause } = props;
  if (state === 'completed') return null;
  if (state === 'running') return <p class="muted">{what} is under way…</p>;
  return (
    <Notice tone={state === 'failed' ? 'bad' : 'info'}>
      {what} {state === 'failed' ? 'failed' : 'was cancelled'}. {cause}
    </Notice>
  );
}

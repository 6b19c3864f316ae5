import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Session } from '../client';
import { Field } from '../parts/field';
import { Page, Notice } from '../parts/page';
import { useAction } from '../use-request';

export function SignIn(props: {
  reason?: string;
  /** Who has signed in since, in another tab. */
  other?: Session;
  onKey: (key: string) => Promise<void>;
  onContinue: () => void;
}): VNode {
  const [key, setKey] = useState('');
  const { run, error, isBusy } = useAction();
  function submit(event: Event): void {
    event.preventDefault();
    // People paste the whole link, too.
    run(() => props.onKey(key.replace(/^.*#sign-in=/, '').trim()));
  }
  return (
    <div class="narrow">
      <Page title="Sign in" lead="Submit a chat model, watch it deploy, and talk to it.">
        {props.reason && !error && <Notice tone="warn">{props.reason}</Notice>}
        {props.other && (
          <Notice tone="warn">
            <p>
              This browser is now signed in as {props.other.developer_uid}, and this tab has done
              nothing in that name. What you typed here comes back when you sign in as before.
            </p>
            <button onClick={props.onContinue}>Continue as {props.other.developer_uid}</button>
          </Notice>
        )}
        <form class="card" onSubmit={submit}>
          <Field
            label="API key"
            kind="secret"
            hint="Your operator makes keys. If you run Paddock, open the link that it printed."
            error={error?.message}
            value={key}
            onValue={setKey}
          />
          <button class="primary" aria-disabled={isBusy}>
            Sign in
          </button>
        </form>
      </Page>
    </div>
  );
}

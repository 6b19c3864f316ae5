import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { SubmissionKind } from '../../../../chat/composite';
import type { SubmissionRecord } from '../../../../submission/record';
import { submissionAddress } from '../../addresses';
import type { RequestError } from '../../client';
import { navigate } from '../../router';
import { useKept } from '../../use-kept';
import { useAction } from '../../use-request';

/** What a form begins with: nothing, or the input of the submission `from`. */
export interface Start<Draft> {
  kind: SubmissionKind;
  draft: Draft;
  from?: string;
}

interface Kept<Draft> {
  typed?: Draft;
  /** The same form, sent again after a lost answer, makes no second submission. */
  key?: string;
  /** The id that it got, until it is changed. */
  submitted?: string;
  /** What was typed before the form was cleared, until it is changed. */
  cleared?: Draft;
}

export interface Form<Draft = object> {
  draft: Draft;
  from?: string;
  submitted?: string;
  element: RefObject<HTMLFormElement | null>;
  isBusy: boolean;
  error?: RequestError;
  change: (changes: Partial<Draft>) => void;
  /** Each is there only while it has something to do. */
  clear?: () => void;
  restore?: () => void;
  /** Goes on to the new submission's page, or to the first field that was refused. */
  submit: (send: (idempotencyKey: string) => Promise<SubmissionRecord>) => void;
  showFirstError: () => void;
}

/** Each kind, and each copy of a submission, has a draft of its own, so none replaces another. */
export function useForm<Draft extends object>(start: Start<Draft>): Form<Draft> {
  const [kept, keep] = useKept<Kept<Draft>>(`submit/${start.kind}/${start.from ?? ''}`, {});
  const { typed, cleared, submitted } = kept;
  const element = useRef<HTMLFormElement>(null);
  const { run, clear: clearError, error, isBusy } = useAction();

  const showFirstError = (): void => {
    const field = element.current?.querySelector<HTMLElement>('[aria-invalid]');
    field?.closest('details')?.setAttribute('open', '');
    field?.focus();
  };
  useLayoutEffect(clearError, [typed]);
  useEffect(() => error && showFirstError(), [error]);

  return {
    ...{ from: start.from, submitted, element, isBusy, error, showFirstError },
    draft: { ...start.draft, ...typed },
    change: (changes) => keep((last) => ({ typed: { ...start.draft, ...last.typed, ...changes } })),
    clear: typed && (() => keep({ cleared: typed })),
    restore: cleared && (() => keep({ typed: cleared })),
    submit: (send) =>
      run(async () => {
        const key = kept.key ?? crypto.getRandomValues(new Uint32Array(4)).join('-');
        keep({ typed, key });
        const { submission_id } = await send(key);
        keep((last) => (last.key === key ? { typed, submitted: submission_id } : last));
        navigate(submissionAddress(submission_id));
      }),
  };
}

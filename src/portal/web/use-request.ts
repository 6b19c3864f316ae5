import { useEffect, useState, useRef } from 'preact/hooks';
import { asRequestError, RequestError } from './client';

export interface Requested<T> {
  /** The last answer, which stays while the next is on its way, and if a reload fails. */
  value?: T;
  error?: RequestError;
  /** Whether the value is for an earlier key. */
  isStale: boolean;
  reload: () => void;
}

interface Action {
  isBusy: boolean;
  error?: RequestError;
  /** Ignored while the last run is unfinished. Disabling the button instead would drop its focus. */
  run: (work: () => Promise<unknown>) => void;
  clear: () => void;
}

/** A refresh that failed, while the answer before it is still shown. */
export class FailedRefresh extends RequestError {
  constructor(
    { message, status, problems }: RequestError,
    readonly answeredAt: string,
  ) {
    super(message, status, problems);
  }
}

type Ask<T> = (signal: AbortSignal) => Promise<T>;

interface Answer<T> {
  key?: string;
  round?: number;
  value?: T;
  answeredAt?: string;
  error?: RequestError;
}

const RETRY_MS = 5000;
/** A refresh that never ends would hold up all later ones. */
const REFRESH_LIMIT_MS = 30_000;

/**
 * Sends the request when `key` changes, debounced by `delay` ms. A null key sends nothing.
 * If a reload fails, the value stays, and the request is repeated until it succeeds.
 */
export function useRequest<T>(key: string | null, ask: Ask<T>, delay = 0): Requested<T> {
  return usePolled(key, ask, { delay });
}

/** Like `useRequest`, and asks again `everyMs` after each answer or failure, while the tab is seen. */
export function usePolled<T>(
  key: string | null,
  ask: Ask<T>,
  { everyMs, delay = 0 }: { everyMs?: number; delay?: number },
): Requested<T> {
  const [answer, setAnswer] = useState<Answer<T>>({});
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((last) => last + 1);
  const isStale = key !== null && answer.key !== key;

  useEffect(() => {
    if (key === null) return setAnswer({});
    const stop = new AbortController();
    const settle = (next: (last: Answer<T>) => Answer<T>): void => {
      if (!stop.signal.aborted) setAnswer((last) => ({ ...next(last), key, round }));
      stop.abort();
    };
    const fail = (thrown: unknown): void =>
      settle((last) => {
        const error = asRequestError(thrown);
        if (last.key !== key || !last.answeredAt) return { error };
        return { ...last, error: new FailedRefresh(error, last.answeredAt) };
      });
    const send = (): void =>
      void ask(stop.signal).then(
        (value) => settle(() => ({ value, answeredAt: new Date().toISOString() })),
        fail,
      );
    const timers = [setTimeout(send, delay)];
    if (!isStale && answer.answeredAt) timers.push(setTimeout(fail, REFRESH_LIMIT_MS));
    return () => {
      timers.forEach(clearTimeout);
      stop.abort();
    };
  }, [key, round]);

  const pause = everyMs ?? (answer.error instanceof FailedRefresh ? RETRY_MS : undefined);
  const isSettled = answer.key === key && answer.round === round;
  useEffect(() => {
    if (!isSettled || pause === undefined) return;
    const timer = setInterval(() => document.hidden || reload(), pause);
    return () => clearInterval(timer);
  }, [isSettled, pause, answer]);

  return { value: answer.value, error: isStale ? undefined : answer.error, isStale, reload };
}

/** Tracks a request that the user starts, such as by pressing a button. */
export function useAction(): Action {
  const [state, setState] = useState<Pick<Action, 'isBusy' | 'error'>>({ isBusy: false });
  return {
    ...state,
    clear: () => setState(({ isBusy }) => ({ isBusy })),
    run(work) {
      if (state.isBusy) return;
      setState({ isBusy: true });
      work().then(
        () => setState({ isBusy: false }),
        (error) => setState({ isBusy: false, error: asRequestError(error) }),
      );
    },
  };
}

/** `begin` gives a new request its signal. `stop`, or leaving the page, aborts the latest one. */
export function useStoppable(): { begin: () => AbortSignal; stop: () => void } {
  const running = useRef<AbortController | null>(null);
  const stop = (): void => running.current?.abort();
  useEffect(() => stop, []);
  return { begin: () => (running.current = new AbortController()).signal, stop };
}

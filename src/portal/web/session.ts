import { createContext } from 'preact';
import { useContext, useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { SubmissionRecord } from '../../submission/record';
import {
  actAs,
  asRequestError,
  client,
  type RequestError,
  type Session,
  SESSION_ENDED,
} from './client';
import { forgetKept } from './kept';

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error('This page is only for those who have signed in.');
  return session;
}

export function useMaySteer({ developer_uid }: SubmissionRecord): boolean {
  const session = useSession();
  return session.role === 'operator' || session.developer_uid === developer_uid;
}

type State =
  | { is: 'unknown' }
  | { is: 'unreachable'; error: RequestError }
  | { is: 'signed out'; reason?: string; other?: Session }
  | { is: 'signed in'; session: Session };

interface SignIn {
  state: State;
  signIn: (key: string) => Promise<void>;
  signOut: () => void;
  retry: () => void;
}

/** Takes a sign-in link's token out of the address, so that the history does not keep it. */
function takeToken(): string | null {
  const token = new URLSearchParams(location.hash.slice(1)).get('sign-in');
  if (token !== null) history.replaceState(null, '', location.pathname + location.search);
  return token;
}

async function findSession(token: string | null): Promise<State> {
  let reason: string | undefined;
  try {
    if (token) return { is: 'signed in', session: await client.signIn(token) };
  } catch (error) {
    reason = asRequestError(error).message;
  }
  try {
    return { is: 'signed in', session: await client.session() };
  } catch (thrown) {
    const error = asRequestError(thrown);
    return error.status === 401 ? { is: 'signed out', reason } : { is: 'unreachable', error };
  }
}

export function useSignIn(): SignIn {
  const [state, setState] = useState<State>({ is: 'unknown' });
  function enter(next: State): void {
    if (next.is === 'signed in') actAs(next.session.developer_uid);
    setState(next);
  }
  const retry = (): void => void findSession(takeToken()).then(enter);
  const shown = state.is === 'signed in' ? state.session.developer_uid : undefined;

  /** Another tab may have signed in meanwhile. This one goes on with that only when told to. */
  async function leave(reason?: string): Promise<void> {
    const signedOut: State = { is: 'signed out', reason };
    setState(signedOut);
    const other = await client.session().catch(() => undefined);
    if (other) setState((last) => (last === signedOut ? { is: 'signed out', other } : last));
  }

  useEffect(() => {
    const followLink = (): void => void (location.hash.startsWith('#sign-in=') && retry());
    addEventListener('hashchange', followLink);
    retry();
    return () => removeEventListener('hashchange', followLink);
  }, []);

  useLayoutEffect(() => {
    if (shown === undefined) return;
    const end = (): void => void leave('Your session has ended. Sign in again.');
    const confirm = (): void => void client.confirmSession().catch(() => undefined);
    addEventListener(SESSION_ENDED, end);
    addEventListener('focus', confirm);
    return () => {
      removeEventListener(SESSION_ENDED, end);
      removeEventListener('focus', confirm);
    };
  }, [shown]);

  async function signOut(): Promise<void> {
    const error = await client.signOut().then(() => undefined, asRequestError);
    if (error && error.status !== 401) return setState({ is: 'unreachable', error });
    forgetKept();
    if (!error) setState({ is: 'signed out' });
  }

  return {
    state,
    retry,
    signIn: async (key) => enter({ is: 'signed in', session: await client.signIn(key) }),
    signOut: () => void signOut(),
  };
}

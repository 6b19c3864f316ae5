import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { SubmissionRecord } from '../../submission/record';
import { asRequestError, client, type RequestError, type Session, SESSION_ENDED } from './client';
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
  | { is: 'signed out'; reason?: string }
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
  const retry = (): void => void findSession(takeToken()).then(setState);

  useEffect(() => {
    const end = (): void =>
      setState({ is: 'signed out', reason: 'Your session has ended. Sign in again.' });
    const followLink = (): void => void (location.hash.startsWith('#sign-in=') && retry());
    addEventListener(SESSION_ENDED, end);
    addEventListener('hashchange', followLink);
    retry();
    return () => {
      removeEventListener(SESSION_ENDED, end);
      removeEventListener('hashchange', followLink);
    };
  }, []);

  return {
    state,
    retry,
    signIn: async (key) => setState({ is: 'signed in', session: await client.signIn(key) }),
    signOut: () =>
      void client.signOut().then(
        () => {
          forgetKept();
          setState({ is: 'signed out' });
        },
        (error) => setState({ is: 'unreachable', error: asRequestError(error) }),
      ),
  };
}

import { render, type VNode } from 'preact';
import { Header } from './header';
import { CurrentPage } from './pages';
import { SignIn } from './pages/sign-in';
import { Loading, Problem } from './parts/page';
import { SessionContext, useSignIn } from './session';

function App(): VNode {
  const { state, signIn, signOut, retry } = useSignIn();
  const session = state.is === 'signed in' ? state.session : undefined;
  return (
    <>
      <a class="skip" href="#content">
        Skip to the content
      </a>
      <Header session={session} onSignOut={signOut} />
      <main id="content" tabIndex={-1}>
        {state.is === 'unknown' && <Loading what="Paddock" />}
        {state.is === 'unreachable' && <Problem error={state.error} onRetry={retry} />}
        {state.is === 'signed out' && <SignIn {...state} onKey={signIn} onContinue={retry} />}
        {session && (
          <SessionContext.Provider value={session}>
            <CurrentPage key={session.developer_uid} />
          </SessionContext.Provider>
        )}
      </main>
    </>
  );
}

render(<App />, document.getElementById('app') ?? document.body);

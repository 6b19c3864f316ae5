import type { VNode } from 'preact';
import {
  BATTLE,
  COMPARE,
  ERASE,
  LEADERBOARD,
  SUBMISSIONS,
  SUBMIT,
  SUBMIT_BLEND,
  SUBMIT_FUNCTION,
} from '../addresses';
import { Page, Empty } from '../parts/page';
import { Link, matchRoute, type Route, useAddress } from '../router';
import { AliasesPage } from './aliases';
import { BattlePage } from './battle';
import { ChatPage } from './chat';
import { ComparePage } from './compare';
import { ErasePage } from './erase';
import { LeaderboardPage } from './leaderboard';
import { SubmissionPage } from './submission';
import { SubmissionsPage } from './submissions';
import { SubmitPage } from './submit';
import { SubmitBlendPage } from './submit/blend';
import { SubmitFunctionPage } from './submit/function';

export const ROUTES: Route[] = [
  { path: SUBMISSIONS, menu: 'Submissions', page: () => <SubmissionsPage /> },
  { path: SUBMIT, menu: 'Submit', page: () => <SubmitPage /> },
  { path: SUBMIT_FUNCTION, page: () => <SubmitFunctionPage /> },
  { path: SUBMIT_BLEND, page: () => <SubmitBlendPage /> },
  { path: BATTLE, menu: 'Battle', page: () => <BattlePage /> },
  { path: LEADERBOARD, menu: 'Leaderboard', page: () => <LeaderboardPage /> },
  { path: '/ui/aliases', menu: 'Aliases', page: () => <AliasesPage /> },
  { path: ERASE, page: () => <ErasePage /> },
  { path: COMPARE, page: () => <ComparePage /> },
  { path: '/ui/submissions/:id', page: (id) => <SubmissionPage key={id} id={id} /> },
  { path: '/ui/submissions/:id/chat', page: (id) => <ChatPage key={id} id={id} /> },
];

export function CurrentPage(): VNode {
  return (
    matchRoute(ROUTES, useAddress().pathname) ?? (
      <Page title="No such page">
        <Empty title="Nothing lives at this address">
          <Link to={SUBMISSIONS}>See all submissions</Link>
        </Empty>
      </Page>
    )
  );
}

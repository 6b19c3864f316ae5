export const SUBMISSIONS = '/ui/';
export const SUBMIT = '/ui/submit';
export const SUBMIT_FUNCTION = '/ui/submit/function';
export const SUBMIT_BLEND = '/ui/submit/blend';
export const BATTLE = '/ui/battle';
export const LEADERBOARD = '/ui/leaderboard';
export const COMPARE = '/ui/compare';
export const ERASE = '/ui/erase';

export const submissionAddress = (id: string): string =>
  `/ui/submissions/${encodeURIComponent(id)}`;
export const compareAddress = (ids: string[]): string =>
  `${COMPARE}?${new URLSearchParams(ids.map((id) => ['id', id])).toString()}`;
export const battleAddress = (ids: string[]): string =>
  `${BATTLE}?${new URLSearchParams(ids.map((id) => ['id', id])).toString()}`;
export const labelledAddress = (address: string, label: string): string =>
  label
    ? `${address}${address.includes('?') ? '&' : '?'}${new URLSearchParams({ label }).toString()}`
    : address;
export const chatAddress = (id: string): string => `${submissionAddress(id)}/chat`;

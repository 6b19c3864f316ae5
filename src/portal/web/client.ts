// Every request that the pages make.
import type { Alias, AliasChange } from '../../arena/aliases/record';
import type {
  Battle,
  BattleInput,
  EndedBattle,
  Erasure,
  Feedback,
  FeedbackInput,
  LeaderboardRow,
  BattleResult,
  Winner,
} from '../../arena/types';
import type { ScoreEvidence } from '../../assessments/family-friendly/record';
import type { QualityEvidence } from '../../assessments/quality/record';
import type { ReplyPage } from '../../assessments/replies';
import type { Conversation } from '../../chat/conversation';
import type { ChatReply, ModelInput } from '../../chat/record';
import type { Identity } from '../../platform/access/identity';
import type { AnySubmission } from '../../submission/composite-input';
import type { Findings } from '../../submission/findings';
import type { Approval } from '../../submission/gates/approvals';
import type { Decision, DecisionName } from '../../submission/gates/messages';
import type { LogLine, SubmissionRecord } from '../../submission/record';
import type { RecordPage } from '../../submission/search';
import type { Command } from '../../submission/status';
import { labelledAddress } from './addresses';
import { readEvents } from './server-events';
import { forWeb } from './wording';

export interface Session extends Identity {
  temporal_ui_url: string | null;
  temporal_namespace: string;
}

export type Reply = Omit<ChatReply, 'reward_input'>;

interface ErrorBody {
  error?: string;
  problems?: { field: string; message: string }[];
}

/** `status` is 0 if the portal did not answer. `message` is `original`, reworded for the pages. */
export class RequestError extends Error {
  constructor(
    readonly original: string,
    readonly status = 0,
    readonly problems: NonNullable<ErrorBody['problems']> = [],
  ) {
    super(forWeb(original));
  }
}

export function asRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  return new RequestError('The portal did not answer. Check your connection, and try again.');
}

/** Fired on `window` when the portal no longer takes this tab for its developer. */
export const SESSION_ENDED = 'paddock-session-ended';

let shownDeveloper: string | undefined;

/** From now on, the portal refuses this tab's requests if the browser is signed in as another. */
export function actAs(developer: string): void {
  shownDeveloper = developer;
}

interface Options {
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** For finding out who is signed in. */
  asAnyone?: boolean;
}

async function send(method: string, path: string, options: Options = {}): Promise<Response> {
  const { body, headers, signal, asAnyone } = options;
  const developer = asAnyone ? undefined : shownDeveloper;
  const response = await fetch(path, {
    method,
    signal,
    body: body && JSON.stringify(body),
    headers: {
      'X-Paddock-Page': '1',
      ...(developer && { 'X-Paddock-Developer': encodeURIComponent(developer) }),
      ...(body && { 'Content-Type': 'application/json' }),
      ...headers,
    },
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && developer && developer === shownDeveloper)
    dispatchEvent(new Event(SESSION_ENDED));
  const { error, problems } = (await response.json().catch(() => ({}))) as ErrorBody;
  throw new RequestError(error ?? `The portal answered ${status}. Try again.`, status, problems);
}

async function ask<T>(method: string, path: string, options?: Options): Promise<T> {
  return (await (await send(method, path, options)).json()) as T;
}

const model = (id: string): string => `/models/${encodeURIComponent(id)}`;
const feedback = (id: string): string => `/feedback/${encodeURIComponent(id)}`;
const alias = (name: string): string => `/aliases/${encodeURIComponent(name)}`;
const STREAM = { Accept: 'text/event-stream' };

const submitTo = (path: string) => (body: object, key: string) =>
  ask<SubmissionRecord>('POST', path, { body, headers: { 'Idempotency-Key': key } });

/** The addresses for download links, by name and format. */
export const exportsOf = (
  label: string,
  role: Identity['role'],
): Record<string, Record<string, string>> => ({
  Leaderboard: {
    CSV: labelledAddress('/ratings?format=csv', label),
    JSON: labelledAddress('/ratings', label),
  },
  Votes: {
    CSV: '/votes?format=csv',
    JSON: '/votes?format=json',
    ...(role === 'operator' && { DPO: '/votes?format=dpo' }),
  },
});

/** The addresses for a submission's download links, by name. */
export const downloadsOf = (id: string): Record<string, string> => ({
  'Download model': `${model(id)}/export/model`,
  'Download Modelfile': `${model(id)}/export/Modelfile`,
});

export const client = {
  session: () => ask<Session>('GET', '/session', { asAnyone: true }),
  confirmSession: () => send('GET', '/session'),
  signIn: (key: string) => ask<Session>('POST', '/session', { body: { key }, asAnyone: true }),
  signOut: () => send('DELETE', '/session'),

  check: (body: object, signal: AbortSignal) =>
    ask<Findings>('POST', '/models/check', { body, signal }),
  submit: submitTo('/models/submit'),
  submitFunction: submitTo('/models/submit_function'),
  submitBlend: submitTo('/models/submit_blend'),
  get: (id: string, signal: AbortSignal) =>
    ask<SubmissionRecord>('GET', `${model(id)}?logs=false`, { signal }),
  input: (id: string, signal: AbortSignal) =>
    ask<AnySubmission>('GET', `${model(id)}/input`, { signal }),
  search: (query: URLSearchParams, signal: AbortSignal) =>
    ask<RecordPage>('GET', `/submissions?${query.toString()}`, { signal }),
  order: (id: string, command: Command, body: { hf_token?: string } = {}) =>
    ask<SubmissionRecord>('POST', `${model(id)}/${command}`, { body }),
  decide: (id: string, name: DecisionName, body: Decision) =>
    ask<SubmissionRecord>('POST', `${model(id)}/${name}`, { body }),
  evaluations: (id: string, run: number, signal: AbortSignal) =>
    ask<ScoreEvidence>('GET', `${model(id)}/evaluations?run=${run}`, { signal }),
  quality: (id: string, signal: AbortSignal) =>
    ask<QualityEvidence>('GET', `${model(id)}/quality`, { signal }),
  replies: (id: string, query: URLSearchParams, signal: AbortSignal) =>
    ask<ReplyPage>('GET', `${model(id)}/replies?${query.toString()}`, { signal }),

  approvals: (signal: AbortSignal) => ask<Approval[]>('GET', '/approvals', { signal }),
  labels: (query: string, signal: AbortSignal) =>
    ask<string[]>('GET', `/labels?${new URLSearchParams({ query }).toString()}`, { signal }),

  aliases: (signal: AbortSignal) => ask<Alias[]>('GET', '/aliases', { signal }),
  aliasHistory: (name: string, signal: AbortSignal) =>
    ask<AliasChange[]>('GET', `${alias(name)}/history`, { signal }),
  changeAlias: (name: string, path: string, body: object) =>
    send('POST', alias(name) + path, { body }),
  removeAlias: (name: string, reason: string) =>
    send('DELETE', `${alias(name)}?reason=${encodeURIComponent(reason)}`),

  battle: (body: BattleInput, signal: AbortSignal) =>
    ask<Battle>('POST', '/battles', { body, signal }),
  vote: (id: string, winner: Winner) =>
    ask<BattleResult>('POST', `/battles/${encodeURIComponent(id)}/vote`, { body: { winner } }),
  battleResult: (id: string) => ask<EndedBattle>('GET', `/battles/${encodeURIComponent(id)}`),
  ratings: (label: string, signal: AbortSignal) =>
    ask<LeaderboardRow[]>('GET', labelledAddress('/ratings', label), { signal }),
  feedback: (id: string, before: number | null, signal: AbortSignal) =>
    ask<Feedback>('GET', feedback(id) + (before === null ? '' : `?before=${before}`), { signal }),
  addFeedback: (id: string, body: FeedbackInput) => send('POST', feedback(id), { body }),
  /** With a null user, all that the product sent without one. */
  erase: (product: string, user: string | null) =>
    ask<Erasure>(
      'DELETE',
      (user === null
        ? '/conversations?without_user_id=true&'
        : `/users/${encodeURIComponent(user)}?`) + new URLSearchParams({ product }).toString(),
    ),

  /** Passes on the record, and the log after line `after`, until the connection ends. */
  async follow(
    id: string,
    after: number,
    on: { record(record: SubmissionRecord): void; line(line: LogLine): void },
    signal: AbortSignal,
  ): Promise<void> {
    const path = `${model(id)}/events?after=${after}`;
    const response = await send('GET', path, { headers: STREAM, signal });
    for await (const { name, data } of readEvents(response)) {
      if (name === 'status') on.record(data as SubmissionRecord);
      if (name === 'log') on.line(data as LogLine);
    }
  },

  async chat(
    id: string,
    body: Partial<Conversation>,
    onText: (text: string) => void,
    signal: AbortSignal,
    onInput?: (input: ModelInput) => void,
  ): Promise<Reply> {
    const path = `${model(id)}/chat${onInput ? '?input=true' : ''}`;
    const response = await send('POST', path, { body, headers: STREAM, signal });
    for await (const { name, data } of readEvents(response)) {
      if (name === 'input') onInput?.(data as ModelInput);
      if (name === 'text') onText((data as { text: string }).text);
      if (name === 'reply') return data as Reply;
      if (name === 'error')
        throw new RequestError((data as ErrorBody).error ?? 'The reply failed.');
    }
    throw new RequestError('The connection closed before the reply was complete. Try again.');
  },
};

import type { Arena, Erasure } from '../../arena/types';
import type { Config } from '../../config';
import { saveExport } from '../../export/save';
import { Refusal } from '../../platform/refusal';
import { kindOfInput } from '../../submission/composite-input';
import type { Decision, DecisionName } from '../../submission/gates/messages';
import type { Order } from '../../submission/messages';
import type { SubmissionRecord } from '../../submission/record';
import {
  MAX_PAGE_SIZE,
  type RecordFilter,
  type RecordPage,
  type Search,
} from '../../submission/search';
import type { Command } from '../../submission/status';
import { REACHED } from '../following';
import type { Paddock, ReplyOptions } from '../paddock';
import { remoteAliases } from './aliases';
import { openRemoteExport } from './exporting';
import { Requests, segment, errorFrom } from './requests';
import { watch } from './watching';

const SUBMIT_ROUTES = {
  model: '/models/submit',
  function: '/models/submit_function',
  blend: '/models/submit_blend',
};
const REPEAT_MS = 30_000;

type Reply = Awaited<ReturnType<Paddock['chat']>>;

/** The SDK over a portal's routes. The key's developer is the author of every order. */
export function connectRemote(config: Config): Paddock {
  const requests = new Requests(config);
  const search = (query: Search = {}): Promise<RecordPage> =>
    requests.json({ path: '/submissions', query: { ...query } });
  const send = async (
    id: string,
    command: Command,
    { reason }: Order = {},
    hf_token?: string,
  ): Promise<SubmissionRecord> => {
    const path = `/models/${segment(id)}/${command}`;
    return requests.json({ method: 'POST', path, body: { reason, hf_token } });
  };
  /**
   * A route answers within seconds, even if the order is unfinished. Repeat it until the record shows
   * it: that is harmless, and fails if the workers have gone meanwhile.
   */
  const repeatUntil =
    (command: 'deactivate' | 'teardown', hasEnded: (record: SubmissionRecord) => boolean) =>
    async (id: string, order?: Order): Promise<SubmissionRecord> => {
      for (;;) {
        const record = await send(id, command, order);
        if (hasEnded(record)) return record;
        const signal = AbortSignal.timeout(REPEAT_MS);
        try {
          return await watch(requests, id, hasEnded, { signal });
        } catch (error) {
          if (!signal.aborted) throw error;
        }
      }
    };

  const decide =
    (name: DecisionName) =>
    async (id: string, { gate, reason, ticket }: Decision): Promise<SubmissionRecord> => {
      const path = `/models/${segment(id)}/${name}`;
      return requests.json({ method: 'POST', path, body: { gate, reason, ticket } });
    };

  async function list(filter: RecordFilter = {}): Promise<SubmissionRecord[]> {
    // A submission made meanwhile pushes one that was already read onto the next page.
    const found = new Map<string, SubmissionRecord>();
    for (let offset = 0; ; offset += MAX_PAGE_SIZE) {
      const { records, total } = await search({ ...filter, offset, limit: MAX_PAGE_SIZE });
      for (const record of records) found.set(record.submission_id, record);
      if (offset + MAX_PAGE_SIZE >= total) return [...found.values()].reverse();
    }
  }

  return {
    check: (input, { hubToken, signal } = {}) =>
      requests.json({
        method: 'POST',
        path: '/models/check',
        body: withToken(input, hubToken),
        signal,
      }),
    prompt: async (submission, request, { hubToken, signal } = {}) =>
      requests.json({
        ...{ method: 'POST', signal },
        ...(typeof submission === 'string'
          ? { path: `/models/${segment(submission)}/prompt`, body: request }
          : {
              path: '/models/prompt',
              body: { submission: withToken(submission, hubToken), request },
            }),
      }),
    submit: async (input, { hubToken, idempotencyKey } = {}) =>
      requests.json({
        method: 'POST',
        path: SUBMIT_ROUTES[kindOfInput(input)],
        headers: idempotencyHeader(idempotencyKey),
        body: withToken(input, hubToken),
      }),

    async get(id) {
      const request = { path: `/models/${segment(id)}`, query: { logs: false } };
      const record = await requests.json<SubmissionRecord & { logs?: unknown }>(request);
      delete record.logs;
      return record;
    },
    input: async (id) => requests.json({ path: `/models/${segment(id)}/input` }),
    list,
    summaries: async (filter) =>
      (await list(filter)).map(({ submission_id, developer_uid, status, timestamp }) => {
        return { submission_id, developer_uid, status, timestamp };
      }),
    search,
    logs: async (id, { after } = {}) =>
      requests.json({ path: `/models/${segment(id)}/logs`, query: { after } }),
    evaluations: async (id, { run } = {}) =>
      requests.json({ path: `/models/${segment(id)}/evaluations`, query: { run } }),
    quality: async (id) => requests.json({ path: `/models/${segment(id)}/quality` }),
    replies: async (id, query) =>
      requests.json({ path: `/models/${segment(id)}/replies`, query: { ...query } }),
    export: async (id, folder, options) =>
      saveExport(await openRemoteExport(requests, id, options?.signal), folder, options),
    waitUntil: (id, milestone, options) => watch(requests, id, REACHED[milestone], options),

    chat: (id, conversation, options) => chat(requests, id, conversation, options),

    deactivate: repeatUntil('deactivate', ({ status }) => status !== 'deployed'),
    async redeploy(id, order) {
      const record = await send(id, 'redeploy', order);
      return REACHED.settled(record) ? record : watch(requests, id, REACHED.settled);
    },
    evaluate: (id, order) => send(id, 'evaluate', order),
    teardown: repeatUntil('teardown', ({ status }) => status === 'torndown'),
    resubmit: (id, order, options) => send(id, 'resubmit', order, options?.hubToken),
    approve: decide('approve'),
    reject: decide('reject'),
    retire: ({ dryRun: dryrun } = {}) =>
      requests.json({ method: 'POST', path: '/auto_deactivate', query: { dryrun } }),
    prune: ({ dryRun: dryrun } = {}) =>
      requests.json({ method: 'POST', path: '/prune', query: { dryrun } }),

    aliases: remoteAliases(requests),
    arena: remoteArena(requests),
    keys: {
      create: (developer_uid, role) =>
        requests.json({ method: 'POST', path: '/keys', body: { developer_uid, role } }),
      list: () => requests.json({ path: '/keys' }),
      revoke: async (id) => requests.json({ method: 'DELETE', path: `/keys/${segment(id)}` }),
    },
    close: () => Promise.resolve(requests.close()),
  };
}

function withToken(input: object, hf_token?: string): object {
  return hf_token === undefined ? input : { ...input, hf_token };
}

function idempotencyHeader(key?: string): Record<string, string> {
  if (key === undefined) return {};
  if (/^[!-~]([ -~]*[!-~])?$/.test(key)) return { 'idempotency-key': key };
  throw new Refusal('An idempotency key for a portal must be printable ASCII, such as a UUID.');
}

/** The key's developer is the voter. */
function remoteArena(requests: Requests): Arena {
  const erase = (path: string, options?: { product?: string }): Promise<Erasure> =>
    requests.json({ method: 'DELETE', path, query: { ...options } });
  return {
    battle: (body, { signal } = {}) =>
      requests.json({ method: 'POST', path: '/battles', body, signal }),
    vote: async (id, winner) =>
      requests.json({ method: 'POST', path: `/battles/${segment(id)}/vote`, body: { winner } }),
    leaderboard: (range) => requests.json({ path: '/ratings', query: { ...range } }),
    votes: ({ after, limit = 1000 } = {}) =>
      requests.json({ path: '/votes', query: { after, limit } }),
    addFeedback: async (id, body) =>
      requests.json({ method: 'POST', path: `/feedback/${segment(id)}`, body }),
    feedback: async (id, page) =>
      requests.json({ path: `/feedback/${segment(id)}`, query: { ...page } }),
    preferences: (span) => requests.json({ path: '/preferences', query: { ...span } }),
    eraseUser: async (id, options) => erase(`/users/${segment(id)}`, options),
    eraseWithoutUserId: async (options) => erase('/conversations?without_user_id=true', options),
  };
}

async function chat(
  requests: Requests,
  id: string,
  conversation: object,
  { signal, onText, userId }: ReplyOptions = {},
): Promise<Reply> {
  const path = `/models/${segment(id)}/chat`;
  const body = userId ? { ...conversation, user_id: userId } : conversation;
  const request = { method: 'POST', path, body, signal } as const;
  if (!onText) return ownFields(await requests.json(request));
  for await (const { event, data } of requests.events(request)) {
    if (event === 'text') onText((JSON.parse(data) as { text: string }).text);
    if (event === 'reply') return ownFields(JSON.parse(data) as Reply);
    if (event === 'error') throw errorFrom(JSON.parse(data)) ?? new Error(data);
  }
  throw new Refusal(
    `The connection to the portal closed before ${id} finished its reply. Try again.`,
    'unavailable',
  );
}

/** Drops the null `reward_input` that the route sends for Chaiverse's clients. */
function ownFields(reply: Reply): Reply {
  const { model_input, reward_input, ...rest } = reply;
  return { model_input, ...(reward_input && { reward_input }), ...rest };
}

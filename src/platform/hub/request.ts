import { setMaxListeners } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Agents, isUntrusted, proxyAgents, TRUST_ADVICE } from '../network';
import { Refusal, describeError } from '../refusal';
import type { HubAccess } from './source';

const ATTEMPTS = 3;
/** A server that says when to come back is up, and others may spend its next window too. */
const ATTEMPTS_WHEN_TOLD_TO_WAIT = 5;
const FIRST_DELAY_SECONDS = 0.25;
const MAX_RETRY_AFTER_SECONDS = 300;
export const MAX_REDIRECTS = 8;
const REDIRECTS = [301, 302, 303, 307, 308];
/** The hub's final answers about a repository or a file. Any other failure is retried. */
const FINAL_STATUSES = [401, 403, 404, 410, 451];
const PASSING_STATUSES = [407, 408, 425, 429];

/** Kept, so that requests through a proxy share their connections. */
const AGENTS = new WeakMap<HubAccess, Agents>();

export interface Connection {
  access: HubAccess;
  signal?: AbortSignal;
}

export interface Answer {
  status: number;
  /** Where the redirects ended. */
  url: URL;
  response: IncomingMessage;
  /** The headers that describe the file: those of the hub's redirect, if it sent us to a CDN. */
  hubHeaders: IncomingHttpHeaders;
}

/** The hub gave no final answer, so the repository is not to blame. */
export class HubUnavailable extends Error {}

export class StatusError extends Error {
  constructor(
    host: string,
    readonly status: number,
    readonly retryAfterSeconds: number,
  ) {
    const wait =
      retryAfterSeconds > 0 ? `, and asked to wait ${Math.ceil(retryAfterSeconds)} s` : '';
    super(`${host} answered ${status}${wait}`);
  }
}

export function isFound({ status }: Answer): boolean {
  return status < 300;
}

/**
 * One attempt at a path on the hub, or at an address that it gave, redirects included. Returns a
 * success or one of `FINAL_STATUSES`.
 */
export async function request(
  connection: Connection,
  method: 'GET' | 'HEAD',
  target: string | URL,
  headers: Record<string, string> = {},
): Promise<Answer> {
  const { endpoint, token } = connection.access;
  const hubOrigin = new URL(endpoint).origin;
  let url = typeof target === 'string' ? new URL(`${endpoint}/${target}`) : target;
  let hubHeaders: IncomingHttpHeaders | undefined;
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const atHub = url.origin === hubOrigin;
    const sent = atHub && token ? { ...headers, authorization: `Bearer ${token}` } : headers;
    const response = await send(connection, method, url, sent);
    const status = response.statusCode ?? 0;
    if (response.headers['x-repo-commit']) hubHeaders ??= response.headers;
    if (status === 200 || status === 206) {
      return { status, url, response, hubHeaders: hubHeaders ?? response.headers };
    }
    discardBody(response, method);
    // A CDN's 403 means that a signed address has expired, which says nothing of the repository.
    const isFromHub = atHub || !hubHeaders || hubHeaders === response.headers;
    if (FINAL_STATUSES.includes(status) && isFromHub) {
      return { status, url, response, hubHeaders: response.headers };
    }
    if (method === 'HEAD' && (status === 405 || status === 501)) {
      return request(connection, 'GET', target, headers);
    }
    const { location } = response.headers;
    if (!REDIRECTS.includes(status) || !location) {
      throw new StatusError(url.host, status, secondsToWait(response));
    }
    url = new URL(location, url);
    // The hub's redirect already answers a HEAD, and the CDN would only add a round trip.
    if (method === 'HEAD' && hubHeaders?.['x-linked-size']) {
      return { status: 200, url, response, hubHeaders };
    }
  }
  throw new Error(`more than ${MAX_REDIRECTS} redirects`);
}

/** The status at the hub's root, by the route that downloads take. */
export async function statusOfHub(connection: Connection): Promise<number> {
  const response = await send(connection, 'HEAD', new URL(connection.access.endpoint), {});
  response.destroy();
  return response.statusCode ?? 0;
}

export function head(connection: Connection, path: string): Promise<Answer> {
  return retrying(connection, path, () => headOnce(connection, path));
}

export async function headOnce(connection: Connection, path: string): Promise<Answer> {
  const answer = await request(connection, 'HEAD', path);
  discardBody(answer.response, 'HEAD');
  return answer;
}

/** Whether the server turned the request down in a way that asking again would not change. */
export function isLasting(error: unknown): boolean {
  if (!(error instanceof StatusError) || PASSING_STATUSES.includes(error.status)) return false;
  return error.status < 500 || error.status === 501;
}

export async function retrying<T>(
  connection: Connection,
  path: string,
  attempt: () => Promise<T>,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      await pauseOrGiveUp(connection, path, error, failures);
    }
  }
}

/** The body, failing if it stalls. Time that the consumer takes does not count. */
export async function* bodyOf(response: IncomingMessage, access: HubAccess): AsyncIterable<Buffer> {
  const watch = (): NodeJS.Timeout =>
    setTimeout(() => response.destroy(timeoutError(access)), access.timeoutSeconds * 1000);
  let timer = watch();
  try {
    for await (const chunk of response) {
      clearTimeout(timer);
      yield chunk as Buffer;
      timer = watch();
    }
  } finally {
    clearTimeout(timer);
  }
}

export async function pauseOrGiveUp(
  { access, signal }: Connection,
  path: string,
  error: unknown,
  failures: number,
): Promise<void> {
  signal?.throwIfAborted();
  if (error instanceof Refusal) throw error;
  const asked = error instanceof StatusError ? error.retryAfterSeconds : 0;
  const attempts = asked > 0 ? ATTEMPTS_WHEN_TOLD_TO_WAIT : ATTEMPTS;
  if (failures >= attempts || asked > MAX_RETRY_AFTER_SECONDS) {
    throw new HubUnavailable(
      `Could not fetch ${path} from ${new URL(access.endpoint).host}: ${describeError(error)}. ` +
        adviceOn(error, access),
    );
  }
  const backoff = FIRST_DELAY_SECONDS * 4 ** Math.min(failures - 1, 1);
  await sleep(Math.max(asked, backoff) * 1000, undefined, { signal }).catch(() =>
    signal?.throwIfAborted(),
  );
}

function adviceOn(error: unknown, { token }: HubAccess): string {
  if (isUntrusted(error)) return TRUST_ADVICE;
  if (error instanceof StatusError && error.status === 429) {
    return `Try again later${token ? '' : ', or with a hub token, which has a higher limit'}.`;
  }
  return 'Check the network and HF_ENDPOINT, or try again later.';
}

function send(
  { access, signal }: Connection,
  method: string,
  url: URL,
  headers: Record<string, string>,
): Promise<IncomingMessage> {
  const agents = AGENTS.get(access) ?? proxyAgents(access.timeoutSeconds);
  AGENTS.set(access, agents);
  // Many files are asked for at once, and Node would warn of a leak at the eleventh.
  if (signal) setMaxListeners(0, signal);
  const isSecure = url.protocol === 'https:';
  return new Promise((resolve, reject) => {
    const outgoing = (isSecure ? https : http).request(url, {
      agent: isSecure ? agents.httpsAgent : agents.httpAgent,
      method,
      signal,
      headers: { 'user-agent': 'paddock', 'accept-encoding': 'identity', ...headers },
    });
    const timer = setTimeout(
      () => outgoing.destroy(timeoutError(access)),
      access.timeoutSeconds * 1000,
    );
    outgoing.on('response', (response) => {
      clearTimeout(timer);
      resolve(response);
    });
    outgoing.on('error', (error) => {
      clearTimeout(timer);
      reject(error);
    });
    outgoing.end();
  });
}

/** Keeps the connection for the next request when there is no body to wait for. */
function discardBody(response: IncomingMessage, method: string): void {
  const bodiless = method === 'HEAD' && response.complete && response.readableLength === 0;
  if (bodiless) response.resume();
  else response.destroy();
}

export function timeoutError(access: HubAccess): Error {
  return new Error(`timed out after ${access.timeoutSeconds} s without data`);
}

/** Retry-After is a number of seconds or a date. The hub sends `RateLimit: "api";r=0;t=SECONDS`. */
function secondsToWait({ statusCode, headers }: IncomingMessage): number {
  const retryAfter = headers['retry-after'];
  if (retryAfter === undefined) {
    const limits = statusCode === 429 ? String(headers.ratelimit).split(',') : [];
    const spent = limits.filter((limit) => /;\s*r=0\b/.test(limit));
    const resets = spent.map((limit) => Number(/;\s*t=(\d+)/.exec(limit)?.[1] ?? 0));
    // In a window's last second, `t` is 0.
    return spent.length > 0 ? Math.max(1, ...resets) : 0;
  }
  return /^\d+$/.test(retryAfter)
    ? Number(retryAfter)
    : (Date.parse(retryAfter) - Date.now()) / 1000 || 0;
}

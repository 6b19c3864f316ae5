import http from 'node:http';
import https from 'node:https';
import { describeError } from '../platform/refusal';
import type { Endpoint } from '../platform/runtime/server';
import { BadRequest, InferenceError, Interrupted } from './inference';

// llama-server gives a thread to each idle connection, so only one is kept, and not for long.
const POOL = { keepAlive: true, maxFreeSockets: 1, timeout: 1000 };
const plainAgent = new http.Agent(POOL);
const secureAgent = new https.Agent(POOL);

/** After this long, a body is sent unasked: not every proxy answers `Expect`. */
const CONTINUE_MS = 1000;

/** 401 means that another service has the address. 503 comes from loading, or from a proxy. */
const UNREACHABLE_STATUSES = [401, 503];
/** A proxy has lost the service, perhaps after passing the request on. */
const INTERRUPTED_STATUSES = [502, 504];

/** Sends a request (a POST if it has a body), and yields the lines of the answer as they come. */
export async function* requestLines(
  endpoint: Endpoint,
  route: string,
  body: object | undefined,
  signal: AbortSignal | undefined,
): AsyncGenerator<string> {
  signal?.throwIfAborted();
  let sent = false;
  try {
    const json = body && JSON.stringify(body, wellFormed);
    const response = await send(endpoint, route, json, signal, () => (sent = true));
    const status = response.statusCode ?? 0;
    let pending = '';
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      pending += chunk;
      if (status !== 200 || !chunk.includes('\n')) continue;
      const lines = pending.split('\n');
      pending = lines.pop() ?? '';
      yield* lines;
    }
    if (status !== 200) throw statusError(endpoint, status, pending);
    if (pending) yield pending;
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof InferenceError) throw error;
    if (sent) throw new Interrupted(endpoint.url, describeError(error), { cause: error });
    const message = `The service at ${endpoint.url} cannot be reached: ${describeError(error)}`;
    throw new InferenceError('unreachable', message, { cause: error });
  }
}

export async function requestJson<T>(...request: Parameters<typeof requestLines>): Promise<T> {
  let text = '';
  for await (const line of requestLines(...request)) text += line;
  return parseAnswer<T>(text);
}

/** Asks for a stream of server-sent events, and yields each one's JSON. */
export async function* requestEvents<Event>(
  endpoint: Endpoint,
  route: string,
  body: object,
  signal: AbortSignal,
): AsyncGenerator<Event> {
  for await (const line of requestLines(endpoint, route, { ...body, stream: true }, signal)) {
    if (!line.startsWith('data: {')) continue;
    const event = parseAnswer<{ error?: { message: string } }>(line.slice('data: '.length));
    if (event.error)
      throw new InferenceError('rejected', `The service failed: ${event.error.message}`);
    yield event as Event;
  }
}

function parseAnswer<T>(text: string): T {
  try {
    return JSON.parse(text) as T;
  } catch {
    throw new InferenceError('unreachable', 'Something other than the service answered: not JSON.');
  }
}

/**
 * Keeps the body until the service asks for it. A dying process, or a proxy before a dead one,
 * still accepts connections, and a request that they drop can safely be sent again.
 */
function send(
  endpoint: Endpoint,
  route: string,
  body: string | undefined,
  signal: AbortSignal | undefined,
  onSent: () => void,
): Promise<http.IncomingMessage> {
  const secure = endpoint.url.startsWith('https:');
  return new Promise((resolve, reject) => {
    const request = (secure ? https : http).request(endpoint.url.replace(/\/+$/, '') + route, {
      method: body === undefined ? 'GET' : 'POST',
      agent: secure ? secureAgent : plainAgent,
      headers: {
        authorization: `Bearer ${endpoint.key}`,
        ...(body !== undefined && {
          'content-type': 'application/json',
          'content-length': Buffer.byteLength(body),
          expect: '100-continue',
        }),
      },
      signal,
    });
    let isTaken = false;
    request.on('response', (response) => {
      isTaken = true;
      resolve(response);
    });
    request.on('error', (error) => {
      // llama-server closes a connection unannounced after a stream.
      const isStale = request.reusedSocket && !isTaken && !signal?.aborted;
      if (isStale) resolve(send(endpoint, route, body, signal, onSent));
      else reject(error);
    });
    if (body === undefined) return void request.end();
    const sendBody = (): void => {
      if (request.writableEnded || request.socket?.connecting) return;
      isTaken = true;
      onSent();
      request.end(body);
    };
    const patience = setInterval(sendBody, CONTINUE_MS);
    request.on('continue', sendBody).on('close', () => clearInterval(patience));
  });
}

/** llama-server refuses JSON that holds half of a surrogate pair. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.replace(/\p{Surrogate}/gu, '\uFFFD') : value;
}

function statusError({ url }: Endpoint, status: number, body: string): InferenceError {
  let detail = body;
  try {
    detail = (JSON.parse(body) as { error?: { message?: string } }).error?.message ?? body;
  } catch {
    // A proxy's error page is not JSON, and is shown as it is.
  }
  const answer = `${status}: ${detail.slice(0, 300)}`;
  if (INTERRUPTED_STATUSES.includes(status)) return new Interrupted(url, answer);
  const kind = UNREACHABLE_STATUSES.includes(status) ? 'unreachable' : 'rejected';
  if (kind === 'rejected' && status < 500) return new BadRequest(`The service answered ${answer}`);
  return new InferenceError(kind, `The service answered ${answer}`);
}

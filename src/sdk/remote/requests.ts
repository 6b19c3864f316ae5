import { setMaxListeners } from 'node:events';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { Config } from '../../config';
import { proxiedFetch } from '../../platform/network';
import { describeError, Refusal, TooMany, type RefusalKind } from '../../platform/refusal';

export interface Request {
  method?: 'GET' | 'POST' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  body?: object;
  signal?: AbortSignal;
}

const KINDS: Record<number, RefusalKind> = {
  400: 'invalid',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'unknown',
  409: 'conflict',
  413: 'invalid',
  414: 'invalid',
  429: 'too_many',
  502: 'unavailable',
  503: 'unavailable',
  504: 'unavailable',
};

/** A portal's HTTP API. Its error responses are turned back into Refusals. */
export class Requests {
  private readonly closed = new AbortController();
  /** It follows no redirect, so no key or hub token goes to an address that the user did not give. */
  private readonly fetch = proxiedFetch();
  private readonly url: string;
  private readonly key: string;

  constructor({ PADDOCK_URL: url, PADDOCK_KEY: key }: Config) {
    if (!url || /^\w+:\/\/[^/]*@|[?#]/.test(url)) {
      throw new Refusal(
        "PADDOCK_URL must be the portal's address alone, with no password or query.",
      );
    }
    // People copy the address from their browser.
    this.url = url.replace(/\/ui(\/.*)?$/, '');
    if (!key) {
      throw new Refusal(
        `The portal at ${this.url} needs a key. Set PADDOCK_KEY to one that its operator has ` +
          'made with "paddock keys create".',
        'unauthorized',
      );
    }
    this.key = key;
    setMaxListeners(0, this.closed.signal);
  }

  async json<T>(request: Request): Promise<T> {
    const response = await this.send(request, 'application/json');
    return (await response.json().catch((error) => this.throwUnreachable(error, request))) as T;
  }

  /** Breaking out of the loop closes the connection. */
  async *events(request: Request): AsyncGenerator<EventSourceMessage> {
    const { body } = await this.send(request, 'text/event-stream');
    const arrived: EventSourceMessage[] = [];
    const parser = createParser({ onEvent: (event) => arrived.push(event) });
    try {
      for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
        parser.feed(text);
        yield* arrived.splice(0);
      }
    } catch (error) {
      this.throwUnreachable(error, request);
    }
  }

  /** A file's bytes from `start` on. Breaking out of the loop closes the connection. */
  async *bytes(request: Request, start: number): AsyncGenerator<Uint8Array> {
    const ranged = start > 0 ? { ...request, headers: { range: `bytes=${start}-` } } : request;
    const { body, status } = await this.send(ranged, 'application/octet-stream');
    // A proxy may drop the range, and the file then comes from its start.
    let toSkip = status === 206 ? 0 : start;
    try {
      for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
        if (toSkip < chunk.length) yield chunk.subarray(toSkip);
        toSkip = Math.max(0, toSkip - chunk.length);
      }
    } catch (error) {
      this.throwUnreachable(error, request);
    }
  }

  close(): void {
    this.closed.abort(new Error('The connection to the portal has been closed.'));
  }

  private async send(request: Request, accept: string): Promise<Response> {
    const { method, path, query = {}, headers, body, signal } = request;
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const response = await this.fetch(url, {
      method,
      headers: {
        ...headers,
        ...(body && { 'content-type': 'application/json' }),
        accept,
        authorization: `Bearer ${this.key}`,
      },
      body: body && JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, this.closed.signal]) : this.closed.signal,
    }).catch((error) => this.throwUnreachable(error, request));
    if (response.ok && response.headers.get('content-type')?.startsWith(accept)) return response;
    throw await this.explain(response);
  }

  private async explain(response: Response): Promise<Error> {
    const { status, headers } = response;
    if (response.ok || status < 400) await response.body?.cancel();
    const body: unknown = await response.json().catch(() => undefined);
    const told = errorFrom(body, KINDS[status]);
    const wait = Number(headers.get('retry-after'));
    if (told && status === 429 && wait > 0) return new TooMany(told.message, wait);
    if (told) return told;
    if (status >= 300 && status < 400) {
      const target = headers.get('location')?.replace(/[?#].*/s, '');
      return new Refusal(
        `${this.url} redirects to ${target}, and a key is never sent along a redirect. ` +
          "Set PADDOCK_URL to the portal's own address.",
      );
    }
    return new Refusal(
      `${this.url} answered ${status}, but not as a Paddock portal does. Check PADDOCK_URL.`,
      status >= 500 ? 'unavailable' : 'invalid',
    );
  }

  private throwUnreachable(error: unknown, { signal }: Request): never {
    signal?.throwIfAborted();
    this.closed.signal.throwIfAborted();
    throw new Refusal(
      `Cannot reach the portal at ${this.url} (${describeError(error)}). ` +
        'Check PADDOCK_URL, and that the portal is running.',
      'unavailable',
    );
  }
}

/** Undefined if the body is not one of the portal's errors. */
export function errorFrom(body: unknown, otherwise?: RefusalKind): Error | undefined {
  const { error, kind } = (body ?? {}) as { error?: unknown; kind?: unknown };
  if (typeof error !== 'string') return undefined;
  const known = Object.values(KINDS).find((one) => one === kind) ?? otherwise;
  return known ? new Refusal(error, known) : new Error(error);
}

/** Escapes an id for a path. A URL would lose an empty id, `.` or `..`, so those are refused. */
export function segment(id: string): string {
  if (/^\.{0,2}$/.test(id)) throw new Refusal(`There is nothing with the id "${id}".`, 'unknown');
  return encodeURIComponent(id);
}

import type { z } from 'zod';
import type { Config } from '../../../config';
import { proxiedFetch } from '../../../platform/network';
import { describeError } from '../../../platform/refusal';

export const MAX_ANSWER_BYTES = 4e6;
const EXCERPT_CHARACTERS = 200;
const ROUTE = /\/(moderations|chat\/completions)$/;

/** One route of an OpenAI-compatible server. No error that it makes holds the key. */
export interface Endpoint {
  post<T>(body: object, shape: z.ZodType<T>, signal?: AbortSignal): Promise<T>;
  fault(what: string, answer?: string): Error;
}

/** Operators give a server's origin, its base address or the whole route. */
function routeUrl(given: string, route: string): string {
  const { origin, pathname } = new URL(given);
  return `${origin}${pathname === '/' ? '/v1' : pathname.replace(ROUTE, '')}/${route}`;
}

type Route = 'moderations' | 'chat/completions';

interface Server {
  url: string;
  model?: string;
  key?: string;
  seconds: number;
  /** How the names of its settings begin. */
  settings: string;
}

export function judgeEndpoint(config: Config, route: Route): Endpoint {
  const { PADDOCK_JUDGE_URL: url = '', PADDOCK_JUDGE_MODEL: model } = config;
  const { PADDOCK_JUDGE_KEY: key, PADDOCK_JUDGE_TIMEOUT_SECONDS: seconds } = config;
  return endpointAt({ url, model, key, seconds, settings: 'PADDOCK_JUDGE' }, route);
}

export function endpointAt(server: Server, route: Route): Endpoint {
  const { model, key, seconds, settings } = server;
  const url = routeUrl(server.url, route);
  // It follows no redirect, so the key and the texts go to the configured origin alone.
  const send = proxiedFetch();

  function fault(what: string, answer = ''): Error {
    // Servers quote a key that they reject, whole or with its middle starred out.
    const shown = (key ? answer.replaceAll(key, '[key]') : answer)
      .slice(0, EXCERPT_CHARACTERS)
      .replace(/\S*\*{3}\S*/g, '[key]')
      .replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ')
      .trim();
    return new Error(
      `The judge at ${url} ${what}${shown && ` (${shown})`}. ` +
        `Check that server and the ${settings} settings.`,
    );
  }

  async function exchange(body: object, signal?: AbortSignal): Promise<[number, string]> {
    const deadline = AbortSignal.timeout(Math.ceil(seconds * 1000));
    try {
      const response = await send(new URL(url), {
        method: 'POST',
        headers: {
          'content-type': 'application/json',
          ...(key && { authorization: `Bearer ${key}` }),
        },
        body: JSON.stringify({ model, ...body }),
        signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
      });
      return [response.status, await readAnswer(response)];
    } catch (error) {
      signal?.throwIfAborted();
      if (deadline.aborted) throw fault(`gave no answer in ${seconds} s`);
      throw fault('gave no answer', describeError(error));
    }
  }

  return {
    fault,
    async post(body, shape, signal) {
      const [status, answer] = await exchange(body, signal);
      if (status >= 300 && status < 400) throw fault('redirects, which Paddock does not follow');
      if (status !== 200) throw fault(`answered with status ${status}`, answer);
      try {
        return shape.parse(JSON.parse(answer));
      } catch {
        throw fault('gave an unreadable answer', answer);
      }
    },
  };
}

async function readAnswer({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > MAX_ANSWER_BYTES) throw new Error(`it sent over ${MAX_ANSWER_BYTES} bytes`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

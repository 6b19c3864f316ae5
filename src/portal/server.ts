import cookies from '@fastify/cookie';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Config } from '../config';
import { yieldIfBusy } from '../platform/event-loop';
import { parseOrRefuse } from '../platform/input/schema';
import { Refusal } from '../platform/refusal';
import { Semaphore } from '../platform/semaphore';
import { createLogger } from '../platform/telemetry/log';
import type { LocalPaddock } from '../sdk/paddock';
import { createAuthenticator } from './authentication';
import { readJsonBodies, sendPage } from './bodies';
import { EventStream } from './event-stream';
import { describeFailure, errorBody, type Failure } from './failures';
import { addOpenApiRoute, type ErrorShape } from './openapi';
import { addPages } from './pages';
import type { Api, Call, Route } from './route';
import { trustedProxies } from './sign-on-proxy';
import { watchTraffic } from './traffic';

export const MAX_BODY_BYTES = 256 * 1024;
export const UPLOAD_TIMEOUT_MS = 60_000;
export const UNREAD_TIMEOUT_MS = 60_000;
export const MAX_TRANSFERS = 8;
const STOPPING = 'The portal is stopping. Try again shortly.';

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

interface Server {
  app: FastifyInstance;
  api: Api;
  close: () => Promise<void>;
}

/** What all routes share: who may call, how bodies are read, and how errors are sent. */
export async function createServer(paddock: LocalPaddock, config: Config): Promise<Server> {
  const logger = createLogger(config);
  const routes: Route[] = [];
  const errorShapes: ErrorShape[] = [];
  const calls = new Set<AbortController>();
  const transfers = new Semaphore(Infinity, MAX_TRANSFERS);
  const uploads = new WeakMap<FastifyRequest, () => void>();
  let stopping = false;

  function report(error: unknown, request: FastifyRequest): void {
    logger.error(`${request.method} ${request.routeOptions.url} failed`, { error });
  }

  function explain(error: unknown, request: FastifyRequest): Failure & { body: unknown } {
    const failure = describeFailure(error, request);
    if (failure.status >= 500 && !(error instanceof Refusal) && !request.socket.destroyed) {
      report(error, request);
    }
    const own = errorShapes.find(({ prefix }) => request.url.startsWith(prefix));
    return { ...failure, body: (own?.shape ?? errorBody)(failure) };
  }

  function sendError(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
    const { status, retryAfterSeconds, body } = explain(error, request);
    if (retryAfterSeconds) reply.header('retry-after', retryAfterSeconds);
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    reply.headers(HEADERS).code(status).send(body);
  }

  const isProxy = trustedProxies(config);
  const app = Fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: UPLOAD_TIMEOUT_MS,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 200 },
    return503OnClosing: false,
    trustProxy: isProxy,
    frameworkErrors: sendError,
  });
  await app.register(cookies);
  const authenticator = await createAuthenticator(app, paddock, config);
  const traffic = await watchTraffic(paddock, config, authenticator.keyBehind);
  readJsonBodies(app);
  app.setErrorHandler(sendError);
  app.addHook('onRequest', (request, reply, done) => {
    const countResponse = traffic.begin(request, reply);
    if (countResponse) whenClosed(reply, countResponse);
    reply.headers(HEADERS);
    reply.raw.setTimeout(UNREAD_TIMEOUT_MS, () => {
      if (reply.raw.writableLength > 0) reply.raw.destroy();
    });
    if (stopping) return done(new Refusal(STOPPING, 'unavailable'));
    done(request.is404 ? noSuchRoute(request) : undefined);
  });

  /** Pages and large bodies take memory, so a developer's further ones wait, unread. */
  async function admit(route: Route, request: FastifyRequest, reply: FastifyReply): Promise<void> {
    await authenticator.admit(request, route);
    const caller = authenticator.callerOf(request);
    const { 'content-length': length, 'transfer-encoding': chunked } = request.headers;
    const isUpload = route.method !== 'GET' && (chunked || Number(length) > MAX_BODY_BYTES);
    const isPage = route.method === 'GET' && route.audience !== 'key' && !route.events;
    if (!caller || !(isUpload || isPage)) return;
    const release = await transfers.acquire(caller.developer_uid);
    whenClosed(reply, release);
    if (isUpload) uploads.set(request, release);
  }

  async function answer(route: Route, request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const hangUp = new AbortController();
    const events = new EventStream(reply);
    calls.add(hangUp);
    whenClosed(reply, () => calls.has(hangUp) && hangUp.abort());
    try {
      if (route.body) await yieldIfBusy();
      uploads.get(request)?.();
      const body = route.body && parseOrRefuse(route.body, request.body ?? {}, 'The body');
      // A chat may wait for long, and must not keep the keys that its schema ignored.
      request.body = undefined;
      if (route.body) await yieldIfBusy();
      const result = await route.handle({
        ...{ request, reply, events, body, signal: hangUp.signal },
        caller: authenticator.callerOf(request),
        id: (request.params as { id?: string }).id ?? '',
        query: route.query && parseOrRefuse(route.query, request.query, 'The query'),
        confirmCaller: () => authenticator.confirm(request),
      } satisfies Call<unknown, unknown, 'anyone' | 'signed_in'>);
      if (events.isOpen) return;
      if (route.method === 'GET') sendPage(reply, result);
      else reply.send(result);
    } catch (thrown) {
      const error: unknown = stopping ? new Refusal(STOPPING, 'unavailable') : thrown;
      if (!events.isOpen) sendError(error, request, reply);
      else events.send(explain(error, request).body, { event: 'error' });
    } finally {
      calls.delete(hangUp);
      if (events.isOpen) events.end();
    }
  }

  const api: Api = {
    ...{ paddock, config, report },
    shapeErrors: (prefix, shape, schema) => void errorShapes.push({ prefix, shape, schema }),
    countFailedSignIn: authenticator.countFailedSignIn,
    route(declared) {
      const route = declared as Route;
      routes.push(route);
      app.route({
        method: route.method,
        url: route.path,
        bodyLimit: route.maxBodyBytes,
        exposeHeadRoute: route.audience !== 'key' && !route.events,
        // Authenticate first, so that the portal never reads an unauthenticated caller's body.
        onRequest: (request, reply) => admit(route, request, reply),
        handler: (request, reply) =>
          traffic.within(request, () => void answer(route, request, reply)),
      });
    },
  };
  addOpenApiRoute(api, routes, errorShapes);
  addPages(app, api);

  async function close(): Promise<void> {
    stopping = true;
    for (const call of calls) call.abort();
    const deadline = Date.now() + config.PADDOCK_SHUTDOWN_SECONDS * 1000;
    const sweep = setInterval(() => {
      if (Date.now() < deadline) app.server.closeIdleConnections();
      else app.server.closeAllConnections();
    }, 20);
    await app.close().finally(() => {
      clearInterval(sweep);
      return traffic.close();
    });
  }
  return { app, api, close };
}

function noSuchRoute({ method, url }: FastifyRequest): Refusal {
  const path = url.split('?')[0]?.slice(0, 100);
  return new Refusal(`There is no route ${method} ${path}. /openapi.json lists them.`, 'unknown');
}

/** Watches the socket too, because a response that waits behind another on it never closes. */
function whenClosed({ raw, request }: FastifyReply, act: () => unknown): void {
  const { socket } = request;
  if (socket.destroyed) return void act();
  const close = (): void => {
    socket.off('close', close);
    raw.off('close', close);
    act();
  };
  socket.setMaxListeners(0).on('close', close);
  raw.on('close', close);
}

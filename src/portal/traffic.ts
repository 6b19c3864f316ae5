import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Config } from '../config';
import type { Identity } from '../platform/access/identity';
import { describeError } from '../platform/refusal';
import { listen } from '../platform/telemetry/listener';
import { createLogger } from '../platform/telemetry/log';
import type { OpenSpan } from '../platform/telemetry/tracer';
import { currentTracer } from '../platform/telemetry/tracing';
import type { ChatReport } from '../sdk/chat-report';
import type { LocalPaddock } from '../sdk/paddock';
import type { PortalMetrics } from './metrics';

const SAVE_USAGE_MS = 10_000;
/** As nginx reports a caller who left before the answer. */
const HUNG_UP = 499;

interface Traffic {
  /** Returns what to call when the response has closed, unless metrics and traces are both off. */
  begin: (request: FastifyRequest, reply: FastifyReply) => (() => void) | undefined;
  /** Runs a route's work in its request's trace. */
  within: (request: FastifyRequest, work: () => void) => void;
  /** Call it once the last request has ended. */
  close: () => Promise<void>;
}

/** Turns requests and chats into metrics, spans and keys' usage. */
export async function watchTraffic(
  paddock: LocalPaddock,
  config: Config,
  keyIdOf: (caller: Identity) => string | undefined,
): Promise<Traffic> {
  const { usage } = paddock.access;
  const logger = createLogger(config);
  const tracer = currentTracer();
  const spans = new WeakMap<FastifyRequest, OpenSpan>();
  const { metrics, stopServing } = await serveMetrics(config);

  const stopWatching = paddock.watchChats((report) => {
    const { caller, input_tokens, output_tokens } = report;
    const keyId = caller && keyIdOf(caller);
    if (keyId) usage.count(keyId, { input_tokens, output_tokens });
    metrics?.countChat(report);
    tracer
      ?.start('chat', { attributes: attributesOf(report), secondsAgo: report.seconds })
      .end(report.outcome === 'error' ? 'error' : undefined);
  });
  const saveUsage = (): Promise<void> =>
    usage.save().catch((error: unknown) => {
      logger.warn(`The keys' latest usage could not be saved: ${describeError(error)}`);
    });
  const saving = setInterval(() => void saveUsage(), SAVE_USAGE_MS).unref();

  return {
    begin(request, { raw }) {
      if (!metrics && !tracer) return undefined;
      // The route's pattern, and never the address, which holds whatever the caller typed.
      const [method, route] = [request.method, request.routeOptions.url];
      const span =
        route === undefined || route === '/healthz'
          ? undefined
          : tracer?.start(`${method} ${route}`, {
              kind: 'server',
              parent: { traceparent: request.headers.traceparent },
              attributes: { 'http.request.method': method, 'http.route': route },
            });
      if (span) spans.set(request, span);
      return () => {
        const status = raw.headersSent ? raw.statusCode : HUNG_UP;
        metrics?.countRequest(method, route, status);
        span?.end(status >= 500 ? `${status}` : undefined, { 'http.response.status_code': status });
      };
    },
    within(request, work) {
      const span = spans.get(request);
      if (span) span.run(work);
      else work();
    },
    async close() {
      clearInterval(saving);
      stopWatching();
      stopServing?.();
      await saveUsage();
    },
  };
}

async function serveMetrics(
  config: Config,
): Promise<{ metrics?: PortalMetrics; stopServing?: () => void }> {
  const { PADDOCK_HOST: host, PADDOCK_PORTAL_METRICS_PORT: port } = config;
  if (!port) return {};
  const metrics = new (await import('./metrics.js')).PortalMetrics();
  const stopServing = await listen({ host, port, setting: 'PADDOCK_PORTAL_METRICS_PORT' }, metrics);
  metrics.includeNodeDefaults();
  return { metrics, stopServing };
}

function attributesOf(report: ChatReport): Record<string, string | number | undefined> {
  return {
    'paddock.submission_id': report.model,
    'paddock.outcome': report.outcome,
    'paddock.queue_seconds': report.queueSeconds,
    'paddock.first_token_seconds': report.firstTokenSeconds,
    'gen_ai.usage.input_tokens': report.input_tokens,
    'gen_ai.usage.output_tokens': report.output_tokens,
  };
}

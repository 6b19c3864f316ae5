import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Attributes, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  RandomIdGenerator,
  type SpanExporter,
} from '@opentelemetry/sdk-trace-base';
import type { Logger } from '@temporalio/common';
import { describeError, Refusal } from '../refusal';
import { formatTraceparent, parseTraceparent, type TraceContext } from './trace-context';

/** A collector that is down must not hold up a stop. */
const FLUSH_MS = 2000;
const KINDS = { server: SpanKind.SERVER, client: SpanKind.CLIENT, internal: SpanKind.INTERNAL };

export interface SpanOptions {
  kind?: keyof typeof KINDS;
  attributes?: Attributes;
  /** A parent in another process, in place of the span that runs here. An invalid one is none. */
  parent?: { traceparent: unknown };
  /** In place of random ones. A parent's trace comes first. */
  ids?: Partial<TraceContext>;
  secondsAgo?: number;
}

export interface OpenSpan {
  traceparent: string;
  /** Spans that `work` starts are this one's children. */
  run<T>(work: () => T): T;
  /** Takes an error's type and never its message, which may quote a user's text. */
  end(errorType?: string, attributes?: Attributes): void;
}

/** Sends spans over OTLP. The SDK reads the endpoint, headers and sampler from its own variables. */
export class Tracer {
  private readonly provider: BasicTracerProvider;
  private readonly running = new AsyncLocalStorage<TraceContext>();
  private nextIds: SpanOptions['ids'];

  constructor(service: string, logger: Logger) {
    const random = new RandomIdGenerator();
    this.provider = new BasicTracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes({ 'service.name': service }))
        .merge(detectResources({ detectors: [envDetector] })),
      idGenerator: {
        generateTraceId: () => this.nextIds?.traceId ?? random.generateTraceId(),
        generateSpanId: () => this.nextIds?.spanId ?? random.generateSpanId(),
      },
      spanProcessors: [new BatchSpanProcessor(loggingOutages(new OTLPTraceExporter(), logger))],
    });
  }

  get isInSpan(): boolean {
    return this.running.getStore() !== undefined;
  }

  start(name: string, options: SpanOptions = {}): OpenSpan {
    const { kind = 'internal', attributes, parent, secondsAgo } = options;
    const above = parent ? parseTraceparent(parent.traceparent) : this.running.getStore();
    const startTime = secondsAgo === undefined ? undefined : Date.now() - secondsAgo * 1000;
    this.nextIds = options.ids;
    const span = this.provider
      .getTracer('paddock')
      .startSpan(
        name,
        { kind: KINDS[kind], attributes, startTime },
        above ? trace.setSpanContext(ROOT_CONTEXT, { ...above, isRemote: !!parent }) : ROOT_CONTEXT,
      );
    return {
      traceparent: formatTraceparent(span.spanContext()),
      run: (work) => this.running.run(span.spanContext(), work),
      end(errorType, more = {}) {
        span.setAttributes({ ...more, 'error.type': errorType });
        if (errorType) span.setStatus({ code: SpanStatusCode.ERROR });
        span.end();
      },
    };
  }

  /** A span that lasts as long as `work`. */
  async around<T>(
    name: string,
    options: SpanOptions,
    work: (traceparent: string) => Promise<T>,
    isFailure: (error: unknown) => boolean = () => true,
  ): Promise<T> {
    const span = this.start(name, options);
    try {
      const result = await span.run(() => work(span.traceparent));
      span.end();
      return result;
    } catch (error) {
      span.end(isFailure(error) ? typeOf(error) : undefined);
      throw error;
    }
  }

  /** Sends the spans that are left. */
  async close(): Promise<void> {
    const sent = this.provider.shutdown().catch(() => undefined);
    await Promise.race([sent, sleep(FLUSH_MS, undefined, { ref: false })]);
  }
}

function typeOf(error: unknown): string {
  if (error instanceof Refusal) return error.kind;
  return error instanceof Error ? error.name : 'Error';
}

/** The SDK drops spans silently. This logs the first failure of each outage. */
function loggingOutages(exporter: SpanExporter, logger: Logger): SpanExporter {
  let isFailing = false;
  return {
    shutdown: () => exporter.shutdown(),
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !isFailing) {
          logger.warn(
            `Traces are being dropped (${describeError(result.error)}). ` +
              'Check the collector, and OTEL_EXPORTER_OTLP_ENDPOINT.',
          );
        }
        isFailing = !!result.error;
        done(result);
      }),
  };
}

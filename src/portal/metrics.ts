import { collectDefaultMetrics, Counter, Histogram, Registry } from 'prom-client';
import { CHAT_OUTCOMES, type ChatReport } from '../sdk/chat-report';

/** Each takes about 50 series, which every scrape writes out on the event loop. */
export const MAX_MODELS = 100;
export const MODEL_IDLE_MS = 3_600_000;

/** No id or route has parentheses. */
const NONE = '(none)';
const OTHER = '(other)';
const DIRECTIONS = ['input', 'output'] as const;
const BUCKETS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120];

/** The portal's metrics. No label's value is text from a request. */
export class PortalMetrics {
  private readonly registry = new Registry();
  private readonly requests = this.counter(
    'http_requests_total',
    'Requests to this portal. Status 499 is a caller who left before the answer.',
    ['method', 'route', 'status'],
  );
  private readonly chats = this.counter('chat_requests_total', 'Chats, by how they ended.', [
    'model',
    'outcome',
  ]);
  private readonly tokens = this.counter('chat_tokens_total', 'Tokens of finished replies.', [
    'model',
    'direction',
  ]);
  private readonly queue = this.histogram('queue', 'How long chats waited for a slot or a wake.');
  private readonly firstToken = this.histogram(
    'first_token',
    "The time to a streamed reply's first piece, waits included.",
  );
  private readonly duration = this.histogram('duration', 'The time to a finished reply.');
  /** When each model that has series was last asked. */
  private readonly lastAsked = new Map<string, number>();

  readonly contentType = this.registry.contentType;

  includeNodeDefaults(): void {
    collectDefaultMetrics({ register: this.registry });
  }

  countRequest(method: string, route: string | undefined, status: number): void {
    this.requests.inc({ method: route ? method : NONE, route: route ?? NONE, status });
  }

  countChat(report: ChatReport): void {
    const { outcome, firstTokenSeconds } = report;
    if (report.model === undefined) return this.chats.inc({ model: NONE, outcome });
    const model = this.labelOf(report.model);
    this.chats.inc({ model, outcome });
    if (outcome !== 'refused') this.queue.observe({ model }, report.queueSeconds);
    if (firstTokenSeconds !== undefined) this.firstToken.observe({ model }, firstTokenSeconds);
    if (outcome !== 'ok') return;
    this.duration.observe({ model }, report.seconds);
    for (const direction of DIRECTIONS) {
      this.tokens.inc({ model, direction }, report[`${direction}_tokens`] || 0);
    }
  }

  scrape(): Promise<string> {
    this.dropIdleModels();
    return this.registry.metrics();
  }

  private labelOf(model: string): string {
    if (!this.lastAsked.has(model)) {
      this.dropIdleModels();
      if (this.lastAsked.size >= MAX_MODELS) return OTHER;
      // Prometheus sees no increase in a series that begins at 1, so it would miss the first error.
      for (const outcome of CHAT_OUTCOMES) this.chats.inc({ model, outcome }, 0);
    }
    this.lastAsked.set(model, Date.now());
    return model;
  }

  private dropIdleModels(): void {
    const idleBefore = Date.now() - MODEL_IDLE_MS;
    for (const [model, askedAt] of this.lastAsked) {
      if (askedAt >= idleBefore) continue;
      this.lastAsked.delete(model);
      for (const outcome of CHAT_OUTCOMES) this.chats.remove({ model, outcome });
      for (const direction of DIRECTIONS) this.tokens.remove({ model, direction });
      for (const times of [this.queue, this.firstToken, this.duration]) times.remove({ model });
    }
  }

  private counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `paddock_${name}`, help, labelNames, registers: [this.registry] });
  }

  private histogram(name: string, help: string): Histogram {
    return new Histogram({
      name: `paddock_chat_${name}_seconds`,
      help,
      labelNames: ['model'],
      buckets: BUCKETS,
      registers: [this.registry],
    });
  }
}

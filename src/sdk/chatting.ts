import { setTimeout as sleep } from 'node:timers/promises';
import { Router, type Destination } from '../arena/aliases/routing';
import { Stopwatch, type WhileWaking } from '../capacity/stopwatch';
import type { CompletionOptions, CompletionResult, CompletionTask } from '../chat/completion';
import type { Conversation } from '../chat/conversation';
import { parseConversation } from '../chat/conversation-input';
import type { ChatReply } from '../chat/record';
import { Stopped, type Asker, type Replier } from '../chat/replier';
import type { Config } from '../config';
import { InferenceError } from '../engines/inference';
import { OPERATOR } from '../platform/access/identity';
import { Refusal } from '../platform/refusal';
import type { Registry } from '../registry';
import { Repliers } from '../submission/repliers';
import { adviceFor, whoStopped } from '../submission/stopped';
import { meterChat, type Tokens } from './chat-meter';
import type { ChatWatcher } from './chat-report';
import type { OnBehalf, ReplyOptions, Routing } from './paddock';

/** A worker that has just started needs a moment to bring services back. */
const RESTART_WAIT_MS = 15_000;
const RETRY_MS = 250;
/** The record says who stopped a submission only once its services are gone. */
const STATUS_WAIT_MS = 10_000;

interface StreamOptions<Piece extends unknown[]> {
  signal?: AbortSignal;
  onPiece?: (...piece: Piece) => void;
  onFound?: (submissionId: string) => void;
  whileWaking?: WhileWaking;
  onAnswerer?: (id: string) => void;
}

type Waiting = Pick<Asker, 'waitSeconds'> & { whileWaking?: WhileWaking };

/** Chats with deployed submissions, straight to their services. */
export class Chats {
  private readonly repliers: Repliers;
  private readonly router: Router;

  constructor(
    config: Config,
    private readonly registry: Registry,
    private readonly watchers: ReadonlySet<ChatWatcher> = new Set(),
  ) {
    this.repliers = new Repliers(config, registry);
    this.router = new Router(registry);
  }

  async reply(
    id: string,
    given: Partial<Conversation>,
    options: ReplyOptions & OnBehalf & Routing & Waiting = {},
  ): Promise<ChatReply & { model_name: string; submission_id: string }> {
    const conversation = parseConversation(given);
    const { onInput } = options;
    let submission_id = id;
    const onAnswerer = (answerer: string): void => {
      submission_id = answerer;
      options.onAnswerer?.(answerer);
    };
    return this.metered(
      id,
      { ...options, onAnswerer, onPiece: options.onText },
      async (replier, { onPiece, ...watched }) => ({
        ...(await replier.chat(conversation, { ...watched, onInput, onText: onPiece })),
        model_name: replier.name,
        submission_id,
      }),
    );
  }

  complete(
    id: string,
    task: CompletionTask,
    options: CompletionOptions & OnBehalf & Routing = {},
  ): Promise<CompletionResult> {
    return this.metered(
      id,
      { ...options, onPiece: options.onDelta },
      (replier, { onPiece, ...watched }) =>
        replier.complete(task, { ...watched, onDelta: onPiece }),
    );
  }

  async close(): Promise<void> {
    await Promise.all([this.repliers.close(), this.router.flush()]);
  }

  private readonly metered: Chats['ask'] = (id, options, work) =>
    meterChat(this.watchers, options, (timed) => this.ask(id, { ...options, ...timed }, work));

  /** Retries while the service is down, unless the request may be what brought it down. */
  private async ask<Piece extends unknown[], Answer extends Tokens>(
    name: string,
    options: StreamOptions<Piece> & OnBehalf & Routing & Waiting,
    work: (
      replier: Replier & { name: string },
      options: StreamOptions<Piece> & { asker: Asker },
    ) => Promise<Answer>,
  ): Promise<Answer> {
    const { signal, onPiece, caller, keyId, waitSeconds, whileWaking, onAnswerer } = options;
    const user = { developer: caller?.developer_uid ?? OPERATOR, user_id: options.userId };
    const asker: Asker = { key: keyId ?? caller?.developer_uid ?? OPERATOR, waitSeconds };
    const clock = new Stopwatch(whileWaking);
    const beganAt = Date.now();
    let firstPieceMs: number | undefined;
    const pass = (...piece: Piece): void => {
      firstPieceMs ??= clock.ms;
      onPiece?.(...piece);
    };
    let destination: Destination = await this.router.route(name, user);
    for (;;) {
      const { id } = destination;
      try {
        const replier = await this.repliers.find(id, caller);
        options.onFound?.(id);
        // Only idle time depends on this write, so its failure must not cost the user a reply.
        await this.registry.uses.note(id).catch(() => undefined);
        onAnswerer?.(id);
        const answer = await work(replier, {
          signal,
          asker,
          onAnswerer,
          onPiece: onPiece && pass,
          whileWaking: clock.whileWaking,
        });
        this.router.noteReply(destination, firstPieceMs ?? clock.ms);
        return answer;
      } catch (error) {
        if (error instanceof Stopped) throw await this.explainStop(error, name, options);
        const wasSent = firstPieceMs !== undefined || asker.wasInterrupted === true;
        // An alias may have moved on, and its old target stopped, since this request was routed.
        const isGone = isDown(error) || (error instanceof Refusal && error.kind === 'conflict');
        if (isGone && !wasSent && !(await this.router.isCurrent(name, destination))) {
          destination = await this.router.route(name, user);
        } else if (isDown(error) && !wasSent && clock.ms <= RESTART_WAIT_MS) {
          await sleep(RETRY_MS, undefined, { signal });
        } else {
          if (!signal?.aborted) await this.router.noteError(destination, error, beganAt);
          throw explain(error, id, wasSent);
        }
      }
    }
  }

  private async explainStop(
    { id, message }: Stopped,
    name: string,
    { caller, signal }: OnBehalf & { signal?: AbortSignal },
  ): Promise<Stopped> {
    // An alias, a blend or a function may have another model to ask.
    const kind = id === name ? 'conflict' : 'unavailable';
    for (const end = Date.now() + STATUS_WAIT_MS; Date.now() < end && !signal?.aborted;) {
      const record = await this.registry.records.get(id);
      const who = whoStopped(record);
      const advice = id === name ? adviceFor(record, caller) : `Ask ${name} again.`;
      if (who) return new Stopped(id, `The reply was cut short. ${who} ${advice}`, kind);
      await sleep(RETRY_MS);
    }
    return new Stopped(id, message, kind);
  }
}

function isDown(error: unknown): boolean {
  return error instanceof InferenceError && error.kind === 'unreachable';
}

function explain(error: unknown, id: string, wasSent: boolean): unknown {
  if (!(error instanceof InferenceError) || error.kind === 'rejected') return error;
  if (error.kind === 'timeout') {
    return new Refusal(`${id} is busy or stuck. ${error.message} Try later.`, 'unavailable');
  }
  if (wasSent) {
    return new Refusal(`The service of ${id} stopped in mid-reply. Try again.`, 'unavailable');
  }
  return new Refusal(
    `${id} is deployed, but its service does not answer. If Paddock is stopped, start it ` +
      `with "paddock up". Otherwise see "paddock logs ${id}".`,
    'unavailable',
  );
}

import { setTimeout as sleep } from 'node:timers/promises';
import { Stopwatch, type WhileWaking } from '../capacity/stopwatch';
import type { CompletionOptions, CompletionResult, CompletionTask } from '../chat/completion';
import type { Conversation } from '../chat/conversation';
import { parseConversation } from '../chat/conversation-input';
import type { ChatReply } from '../chat/record';
import type { Asker, Replier } from '../chat/replier';
import type { Config } from '../config';
import { InferenceError } from '../engines/inference';
import { OPERATOR } from '../platform/access/identity';
import { Refusal } from '../platform/refusal';
import type { Registry } from '../registry';
import { Repliers } from '../submission/repliers';
import { meterChat, type Tokens } from './chat-meter';
import type { ChatWatcher } from './chat-report';
import type { OnBehalf, ReplyOptions } from './paddock';

/** A worker that has just started needs a moment to bring services back. */
const RESTART_WAIT_MS = 15_000;
const RETRY_MS = 250;

interface StreamOptions<Piece extends unknown[]> {
  signal?: AbortSignal;
  onPiece?: (...piece: Piece) => void;
  onFound?: (submissionId: string) => void;
  whileWaking?: WhileWaking;
}

type Waiting = Pick<Asker, 'waitSeconds'> & { whileWaking?: WhileWaking };

/** Chats with deployed submissions, straight to their services. */
export class Chats {
  private readonly repliers: Repliers;

  constructor(
    config: Config,
    private readonly registry: Registry,
    private readonly watchers: ReadonlySet<ChatWatcher> = new Set(),
  ) {
    this.repliers = new Repliers(config, registry);
  }

  reply(
    id: string,
    given: Partial<Conversation>,
    options: ReplyOptions & OnBehalf & Waiting = {},
  ): Promise<ChatReply & { model_name: string }> {
    const conversation = parseConversation(given);
    return this.metered(
      id,
      { ...options, onPiece: options.onText },
      async (replier, { onPiece, ...watched }) => ({
        ...(await replier.chat(conversation, { ...watched, onText: onPiece })),
        model_name: replier.name,
      }),
    );
  }

  complete(
    id: string,
    task: CompletionTask,
    options: CompletionOptions & OnBehalf = {},
  ): Promise<CompletionResult> {
    return this.metered(
      id,
      { ...options, onPiece: options.onDelta },
      (replier, { onPiece, ...watched }) =>
        replier.complete(task, { ...watched, onDelta: onPiece }),
    );
  }

  close(): Promise<void> {
    return this.repliers.close();
  }

  private readonly metered: Chats['ask'] = (id, options, work) =>
    meterChat(this.watchers, options, (timed) => this.ask(id, { ...options, ...timed }, work));

  /** Retries while the service is down, unless the request may be what brought it down. */
  private async ask<Piece extends unknown[], Answer extends Tokens>(
    id: string,
    options: StreamOptions<Piece> & OnBehalf & Waiting,
    work: (
      replier: Replier & { name: string },
      options: StreamOptions<Piece> & { asker: Asker },
    ) => Promise<Answer>,
  ): Promise<Answer> {
    const { signal, onPiece, caller, keyId, waitSeconds, whileWaking } = options;
    const asker: Asker = { key: keyId ?? caller?.developer_uid ?? OPERATOR, waitSeconds };
    const clock = new Stopwatch(whileWaking);
    let begun = false;
    const pass = (...piece: Piece): void => {
      begun = true;
      onPiece?.(...piece);
    };
    for (;;) {
      try {
        const replier = await this.repliers.find(id, caller);
        options.onFound?.(id);
        // Only idle time depends on this write, so its failure must not cost the user a reply.
        await this.registry.uses.note(id).catch(() => undefined);
        return await work(replier, {
          signal,
          asker,
          onPiece: onPiece && pass,
          whileWaking: clock.whileWaking,
        });
      } catch (error) {
        if (!(error instanceof InferenceError) || error.kind === 'rejected') throw error;
        if (error.kind === 'timeout') {
          throw new Refusal(`${id} is busy or stuck. ${error.message} Try later.`, 'unavailable');
        }
        if (begun || asker.wasInterrupted) {
          throw new Refusal(`The service of ${id} stopped in mid-reply. Try again.`, 'unavailable');
        }
        if (clock.ms > RESTART_WAIT_MS) {
          throw new Refusal(
            `${id} is deployed, but its service does not answer. If Paddock is stopped, start it ` +
              `with "paddock up". Otherwise see "paddock logs ${id}".`,
            'unavailable',
          );
        }
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
  }
}

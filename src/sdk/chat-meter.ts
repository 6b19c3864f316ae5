import { Stopwatch, type WhileWaking } from '../capacity/stopwatch';
import { ReplyFailure } from '../chat/replier';
import type { Identity } from '../platform/access/identity';
import { Refusal } from '../platform/refusal';
import type { ChatOutcome, ChatReport, ChatWatcher } from './chat-report';

interface Watched<Piece extends unknown[]> {
  caller?: Identity;
  signal?: AbortSignal;
  onPiece?: (...piece: Piece) => void;
  whileWaking?: WhileWaking;
  /** Gets the id of a submission that can answer. It becomes a label, so never the name as typed. */
  onFound?: (submissionId: string) => void;
}

export type Tokens = Pick<ChatReport, 'input_tokens' | 'output_tokens'>;

/** Times one chat through the options that it gives to `ask`, and tells the watchers how it ended. */
export async function meterChat<Piece extends unknown[], Answer extends Tokens>(
  watchers: ReadonlySet<ChatWatcher>,
  { caller, signal, onPiece, whileWaking }: Watched<Piece>,
  ask: (timed: Watched<Piece>) => Promise<Answer>,
): Promise<Answer> {
  const working = new Stopwatch(whileWaking);
  const began = performance.now();
  const elapsed = (): number => (performance.now() - began) / 1000;
  let model: string | undefined;
  let firstTokenSeconds: number | undefined;
  const pass = (...piece: Piece): void => {
    firstTokenSeconds ??= elapsed();
    onPiece?.(...piece);
  };
  const tell = (outcome: ChatOutcome, answer?: Tokens): void => {
    const seconds = elapsed();
    const report: ChatReport = {
      ...{ model, caller, outcome, seconds, firstTokenSeconds },
      queueSeconds: Math.max(0, seconds - working.ms / 1000),
      input_tokens: answer?.input_tokens ?? 0,
      output_tokens: answer?.output_tokens ?? 0,
    };
    for (const watcher of watchers) watcher(report);
  };
  const answer = await ask({
    // Asking for pieces makes the engine stream, which costs more than a whole reply.
    onPiece: onPiece && pass,
    whileWaking: working.whileWaking,
    onFound: (id) => (model = id),
  }).catch((error: unknown) => {
    tell(signal?.aborted ? 'cancelled' : outcomeOf(error));
    throw error;
  });
  tell('ok', answer);
  return answer;
}

function outcomeOf(error: unknown): ChatOutcome {
  if (!(error instanceof Refusal) || error instanceof ReplyFailure) return 'error';
  if (error.kind === 'unavailable') return 'error';
  return error.kind === 'too_many' ? 'busy' : 'refused';
}

import type { Completion, CompletionRequest, TokenLogprobs } from './inference';
import { StopFinder } from './stops';

/** Collects a streamed reply up to its first stop, and passes its text on as it becomes certain. */
export class StreamedReply {
  readonly completion: Completion = { text: '', tokens: 0, cut: false };
  private readonly stops: StopFinder;

  constructor(private readonly request: CompletionRequest) {
    this.stops = new StopFinder(request.measuring ? [] : request.stop);
  }

  /** Whether the rest of the stream is of no use. */
  get isDone(): boolean {
    return this.stops.found !== undefined || !!this.request.isDone?.();
  }

  add(piece: string, logprobs?: TokenLogprobs[]): void {
    this.pass(this.stops.add(piece), logprobs);
  }

  /** At the stream's end, releases the text that might have become a stop. */
  end(): Completion {
    this.pass(this.stops.end());
    return this.completion;
  }

  private pass(text: string, logprobs?: TokenLogprobs[]): void {
    this.completion.text += text;
    if (text) this.request.onText?.(text, logprobs);
  }
}

import type { WhileWaking } from '../capacity/stopwatch';
import { Refusal } from '../platform/refusal';
import type { CompletionOptions, CompletionResult, CompletionTask } from './completion';
import type { Overrides } from './composite';
import type { Conversation } from './conversation';
import type { ChatReply, ModelInput } from './record';

/** One user's request, over all the functions and blends that it passes through. */
export interface Asker {
  /** Whose share of each service's queue it takes. */
  key: string;
  /** The longest wait in a queue, where that is not the reply's own time limit. */
  waitSeconds?: number;
  /** Set once a service has broken off any part of it. From then on it must not be sent again. */
  wasInterrupted?: boolean;
}

/** What passes from a function or a blend down to its members. */
export interface Inherited {
  overrides?: Overrides;
  /** The calls that are left to one chat, over all its levels of functions. */
  budget?: { calls: number };
  /** Tells the calling function's author of an override that has no effect. */
  warn?: (note: string) => Promise<void>;
  /** Also wraps each wait in a service's queue. */
  whileWaking?: WhileWaking;
  asker?: Asker;
  /** Told of the member that a blend has drawn, before any of its text. A function keeps it back. */
  onAnswerer?: (id: string) => void;
}

export interface ReplyOptions extends Inherited {
  signal?: AbortSignal;
  onText?: (text: string) => void;
  /** A function, which may write many prompts, does not call it. */
  onInput?: (input: ModelInput) => void;
  seed?: number;
  timeoutSeconds?: number;
}

export interface Replier {
  chat(conversation: Conversation, options: ReplyOptions): Promise<ChatReply>;
  complete(task: CompletionTask, options: CompletionOptions & Inherited): Promise<CompletionResult>;
}

export interface Members {
  /** Refuses unless it is deployed. */
  find(id: string): Promise<Replier>;
  isDeployed(id: string): Promise<boolean>;
}

/** A reply broke off because its submission was deactivated or torn down. No model is to blame. */
export class Stopped extends Refusal {
  constructor(
    readonly id: string,
    message = `${id} is being deactivated or torn down, which cut its reply short.`,
    kind: 'conflict' | 'unavailable' = 'conflict',
  ) {
    super(message, kind);
  }
}

/** A function or a blend could not answer, by a fault of its own or of its members. */
export class ReplyFailure extends Refusal {
  constructor(message: string) {
    super(message, 'conflict');
  }
}

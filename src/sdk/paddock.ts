import type { RetirementReport } from '../arena/retirement/rules';
import type { Arena, LocalArena } from '../arena/types';
import type { ScoreEvidence } from '../assessments/family-friendly/record';
import type { QualityEvidence } from '../assessments/quality/record';
import type { ReplyPage, ReplyQuery } from '../assessments/replies';
import type { PruneReport } from '../capacity/pruning';
import type { CompletionOptions, CompletionResult, CompletionTask } from '../chat/completion';
import type { Conversation } from '../chat/conversation';
import type { ModelInput, ChatReply, ShownPrompt } from '../chat/record';
import type { ExportOptions, ExportResult, OpenExport } from '../export/record';
import type { Identity, KeyInfo } from '../platform/access/identity';
import type { KeyUsage } from '../platform/access/usage';
import type { AnySubmission, BlendInput, FunctionInput } from '../submission/composite-input';
import type { Findings } from '../submission/findings';
import type { Decision } from '../submission/gates/messages';
import type { SubmissionInput } from '../submission/input';
import type { Order } from '../submission/messages';
import type { Change, FollowOptions } from '../submission/queries/changes';
import type { LogLine, SubmissionRecord } from '../submission/record';
import type { RecordFilter, RecordPage, Search, Summary } from '../submission/search';
import type { Command } from '../submission/status';
import type { Aliases } from './aliases';
import type { ChatWatcher } from './chat-report';
import type { Milestone, WaitOptions } from './following';

export interface HubOptions {
  /** Opens a private repository. It is stored encrypted, and deleted after the download. */
  hubToken?: string;
}

export interface SubmitOptions extends HubOptions {
  /** A repeat with the same key, by the same developer, returns the first one's record. */
  idempotencyKey?: string;
}

export interface ReplyOptions {
  /** Aborting stops the generation. */
  signal?: AbortSignal;
  /** Gets the reply piece by piece, as it is made. */
  onText?: (text: string) => void;
  /** A product's own user, who stays on one side while an alias is being promoted. */
  userId?: string;
}

export interface Routing extends Pick<ReplyOptions, 'userId'> {
  /** Told which submission answers, before any of its text. A later call replaces an earlier one. */
  onAnswerer?: (id: string) => void;
  /** Told a chat's prompt, in the same way. */
  onInput?: (input: ModelInput) => void;
}

/**
 * Paddock's SDK. Reads come from the registry, so they work while the stack is down. Commands go
 * to the submission's workflow: a repeat succeeds, and one that the status forbids throws a
 * `Refusal`.
 */
export interface Paddock {
  /** Preflight alone: nothing is recorded. */
  check(input: SubmissionInput, options?: HubOptions & { signal?: AbortSignal }): Promise<Findings>;
  /** The text that /v1/chat/completions gives a model for this body. Takes an id, or what `check` takes. */
  prompt(
    submission: string | SubmissionInput,
    body: object,
    options?: HubOptions & { signal?: AbortSignal },
  ): Promise<ShownPrompt>;
  /** Checks the input, starts its workflow, and returns the `pending` record with its new id. */
  submit(
    input: SubmissionInput | FunctionInput | BlendInput,
    options?: SubmitOptions,
  ): Promise<SubmissionRecord>;

  get(id: string): Promise<SubmissionRecord>;
  /** All that was submitted, with its defaults and no token. `submit` takes it. For owners and operators. */
  input(id: string): Promise<AnySubmission>;
  /** Oldest first. */
  list(filter?: RecordFilter): Promise<SubmissionRecord[]>;
  /** Like `list`, with only a few fields of each record, so it is quick for many submissions. */
  summaries(filter?: RecordFilter): Promise<Summary[]>;
  /** One page, newest first. */
  search(search?: Search): Promise<RecordPage>;
  /** The log, which only ever grows at the end. `after` skips that many lines. */
  logs(id: string, options?: { after?: number }): Promise<LogLine[]>;
  /** Every scoring run, and the worst replies of the latest or of `run`. For owners and operators. */
  evaluations(id: string, options?: { run?: number }): Promise<ScoreEvidence>;
  /** Examples of faulty replies, and each failed check. For owners and operators. */
  quality(id: string): Promise<QualityEvidence>;
  /** A page of the replies that its latest assessments have read. For owners and operators. */
  replies(id: string, query?: ReplyQuery): Promise<ReplyPage>;
  /** Saves the files that were tested, and beside a GGUF file a Modelfile for Ollama. For owners and operators. */
  export(id: string, folder: string, options?: ExportOptions): Promise<ExportResult>;
  /** Returns the record once the submission has come that far, and can pass on its log meanwhile. */
  waitUntil(id: string, milestone: Milestone, options?: WaitOptions): Promise<SubmissionRecord>;

  /** The deployed model's next message. Every field of the conversation has a default. */
  chat(
    id: string,
    conversation: Partial<Conversation>,
    options?: ReplyOptions,
  ): Promise<ChatReply & { model_name: string; submission_id: string }>;

  /** Releases the service and keeps the artifact. Returns when it is `inactive`. */
  deactivate(id: string, order?: Order): Promise<SubmissionRecord>;
  /** Returns when it is `deployed`, or `inactive` again with the cause in `failure`. */
  redeploy(id: string, order?: Order): Promise<SubmissionRecord>;
  /** Checks its quality and scores it again, and returns at once. Wait for `assessed` to get the results. */
  evaluate(id: string, order?: Order): Promise<SubmissionRecord>;
  /** Works in any state. Returns when nothing of the submission is left but its record and log. */
  teardown(id: string, order?: Order): Promise<SubmissionRecord>;
  /** Runs a failed submission again under the same id, and returns the `pending` record. */
  resubmit(id: string, order?: Order, options?: HubOptions): Promise<SubmissionRecord>;
  /** For operators: decides the manual gate that it waits at. Returns once that is on the record. */
  approve(id: string, decision: Decision): Promise<SubmissionRecord>;
  reject(id: string, decision: Decision): Promise<SubmissionRecord>;
  /** Applies the rules of automatic deactivation now, by the workers' settings. */
  retire(options?: { dryRun?: boolean }): Promise<RetirementReport>;
  /** Cleans up after terminated workflows, and tears down long-failed submissions, now. */
  prune(options?: { dryRun?: boolean }): Promise<PruneReport>;

  /** Stable names and promotions. Every method here that takes an id also takes an alias. */
  aliases: Aliases;
  /** Battles, votes, ratings and feedback. */
  arena: Arena;
  keys: Keys;
  close(): Promise<void>;
}

/** The portal's API keys. */
export interface Keys {
  /** `key` is shown this once. The developer `operator` always has the operator's role. */
  create(developer: string, role?: Identity['role']): Promise<KeyInfo & { key: string }>;
  list(): Promise<KeyInfo[]>;
  /** Also ends the browser sessions that the key began. */
  revoke(keyId: string): Promise<KeyInfo>;
}

/** Who is chatting. A submission that waits at a gate refuses a chat that has no caller. */
export interface OnBehalf {
  caller?: Identity;
  /** Tells one API key from another, for its share of a service. The developer, unless given. */
  keyId?: string;
}

/** What a portal needs beyond the public interface. It needs direct access to the registry. */
export interface LocalPaddock extends Paddock {
  /** Tells this installation from another on the same host. */
  installation: string;
  access: Access;
  arena: LocalArena;
  chat(
    id: string,
    conversation: Partial<Conversation>,
    options?: ReplyOptions & OnBehalf & Routing,
  ): ReturnType<Paddock['chat']>;
  /** A deployed model's answer to messages or raw prompts, as OpenAI's routes ask for it. */
  complete(
    id: string,
    task: CompletionTask,
    options?: CompletionOptions & OnBehalf & Routing,
  ): Promise<CompletionResult>;
  /** Reports each chat, completion and battle's reply as it ends. Returns what stops that. */
  watchChats(watcher: ChatWatcher): () => void;
  /** Gives an order. After `onAccepted`, it outlives this call and any crash. */
  steer(
    id: string,
    command: Exclude<Command, 'resubmit'>,
    order: Order,
    onAccepted?: () => void,
  ): Promise<SubmissionRecord>;
  /** The record now and after each change, each time behind the lines that led to it. */
  follow(id: string, options: FollowOptions): AsyncIterable<Change>;
  /** The most recently used labels that contain `part`. */
  labels(part?: string): Promise<string[]>;
  /** What `export` saves, to be read file by file. */
  openExport(id: string): Promise<OpenExport>;
  /** The submission that an earlier `submit` with this key made. */
  findSubmitted(developer: string, idempotencyKey: string): Promise<string | undefined>;
}

/** A token that is unknown, expired, revoked or of another kind gives undefined. */
export interface Access {
  identifyKey(key: string): Promise<Identity | undefined>;
  identifySession(token: string): Promise<Identity | undefined>;
  /** For a link that signs the operator in. It lasts a day. */
  createSignInToken(): Promise<string>;
  /** Trades an API key or a sign-in token for a session. */
  openSession(
    key: string,
  ): Promise<{ token: string; identity: Identity; seconds: number } | undefined>;
  closeSession(token: string): Promise<void>;
  usage: Pick<KeyUsage, 'count' | 'save'>;
}

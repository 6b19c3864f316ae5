import type { PromotionCommand } from '../arena/aliases/messages';
import type { Review } from '../arena/aliases/promotions';
import type { Promotion } from '../arena/aliases/record';
import type { DueRetirement, RetirementRequest, RetirementReview } from '../arena/retirement/rules';
import type { Assessment, Outcome } from '../assessments/progress';
import type { Subject, Role, Holder } from '../capacity/holders';
import type { PruneReport, PruneRequest, PruneReview } from '../capacity/pruning';
import type { Deployment, ServiceShape } from '../engines/shape';
import type { ServiceSpec } from '../platform/runtime/server';
import type { Recipe } from '../quantizer/model';
import type { GateRequest, GateOpening } from '../submission/gates/messages';
import type { ActivityGate, Gate, GatePoint, GateVerdict } from '../submission/gates/rules';
import type { Order } from '../submission/messages';
import type { LogLevel, SubmissionRecord, StatusChange } from '../submission/record';
import type { Stage } from '../submission/stages';

/** The settings that workflows need. They arrive as a result, so replay sees the same ones. */
export interface WorkflowSettings {
  retry_delay_seconds: number;
  search_attributes: boolean;
}

/** Every activity's second argument, except from the first release. One that queues is called again. */
export interface Call {
  id: string;
}

/** Only the chain of runs that registered or adopted a submission may write its status. */
export interface Chain {
  chain: string;
}

export interface Takeover {
  /** Refuses the takeover unless this chain still has the submission. */
  only_from?: string;
}

/** What comes with a submission, and is no part of it. */
export interface Delivery {
  /** The name under which its hub token is stored. The token itself never enters a history. */
  hub_token_name?: string;
  idempotency_key?: string;
}

export interface Opened {
  record: SubmissionRecord;
  settings: WorkflowSettings;
}

/** How to make a chat model's artifact, and its reward model's if it has one. */
export type Recipes = Recipe & { reward?: Recipe };

export interface Artifacts {
  artifact: string;
  reward?: string;
}

/** A reference to a shared artifact or service. Unless it is ready, its holder must build it. */
export interface Claim {
  name: string;
  ready: boolean;
}

/** A failed job, deployment or stress check is returned, not thrown: workflows count attempts. */
export type Attempt = { passed: true } | { passed: false; cause: string; advice?: string };

/** Local activities: one setting, and writes to the log. `key` makes a repeated write harmless. */
export interface NoteActivities {
  listGates(request: { point: GatePoint }): Promise<Gate[]>;
  beginStage(note: Subject & { key: string; stage: Stage }): Promise<void>;
  endStage(note: Subject & { key: string; stage: Stage; outcome: Outcome }): Promise<void>;
  writeLog(note: Subject & { key: string; level: LogLevel; entry: string }): Promise<void>;
}

export interface PromotionActivities {
  /** Fails while an alias sends it traffic. Once it has succeeded, no alias can move to it. */
  withdrawSubmission(request: Subject & { command: 'deactivate' | 'teardown' }): Promise<void>;
  /** Checks the request and the candidate's verdicts, and begins the first step. */
  openPromotion(opening: Chain & { request: unknown }): Promise<Promotion>;
  reviewPromotion(request: { number: number }): Promise<Review>;
  advancePromotion(request: { number: number; from: number }): Promise<Promotion>;
  rollBackPromotion(request: { number: number; reason: string }): Promise<Promotion>;
  steerPromotion(request: {
    number: number;
    command: PromotionCommand;
    order: Order;
  }): Promise<Promotion>;
}

export interface QuickActivities extends PromotionActivities {
  registerSubmission(request: Chain & Delivery & { input: unknown }): Promise<Opened>;
  /** Makes this execution the one that writes the status of a submission whose own has closed. */
  adoptSubmission(
    request: Subject & Chain & Delivery & Takeover & { purpose: 'resubmit' | 'teardown' },
  ): Promise<Opened>;
  readSubmission(subject: Subject): Promise<Opened>;
  recordStatus(
    change: Subject & Chain & StatusChange & { sequence: number },
  ): Promise<SubmissionRecord>;

  claimArtifact(request: Holder & Recipe): Promise<Claim>;
  templateService(request: Subject & Artifacts): Promise<Deployment>;
  /** Waits until both fit, then takes a reference to each. */
  admitServices(request: Subject & { model: ServiceSpec; reward: ServiceSpec }): Promise<void>;
  claimService(request: Holder & { spec: ServiceSpec }): Promise<Claim>;
  /** Without a role, these let go of what the submission holds in any role. */
  releaseServices(request: Subject & { role?: Role }): Promise<void>;
  releaseArtifacts(request: Subject & { role?: Role }): Promise<void>;

  /** Goes on with an unfinished assessment, or else begins a new one. */
  openAssessment(request: Subject & { assessment: Assessment }): Promise<Opened>;
  closeAssessment(
    request: Subject & { assessment: Assessment; outcome: Outcome; cause?: string },
  ): Promise<SubmissionRecord>;

  openGate(opening: GateOpening): Promise<SubmissionRecord>;
  describeForGate(opening: GateOpening<ActivityGate>): Promise<GateRequest>;
  closeGate(
    ending: Subject & { ticket: string; verdict: GateVerdict | null },
  ): Promise<SubmissionRecord>;

  reviewDeployed(request: RetirementRequest): Promise<RetirementReview>;

  deleteProfiler(subject: Subject): Promise<void>;
  templateProfiler(subject: Subject): Promise<{ spec: ServiceSpec; batch_sizes: number[] }>;
  /** The profiler's name, or null where a second copy of the model does not fit. */
  claimProfiler(request: Subject & { spec: ServiceSpec }): Promise<string | null>;
}

export interface LongActivities {
  preflight(subject: Subject): Promise<Recipes>;
  runQuantizerJob(request: Holder & Recipe & { artifact: string }): Promise<Attempt>;
  deployService(request: Holder & { service: string }): Promise<Attempt>;
  stressCheck(request: Subject & { attempt: number }): Promise<Attempt>;
  /** Null once it is inactive, or else why it was left alone after all. */
  retireSubmission(due: DueRetirement): Promise<string | null>;
  reviewSubmissions(request: PruneRequest): Promise<PruneReview>;
  pruneStrays(request: PruneRequest): Promise<PruneReport>;
  checkQuality(
    request: Subject & { waits_for_baseline: boolean },
  ): Promise<'done' | 'baseline_not_ready' | 'needs_battles'>;
  /** Null for a judge on another server. */
  inspectBattleJudge(subject: Subject): Promise<{ recipe: Recipe; shape: ServiceShape } | null>;
  judgeBattles(request: Subject & { judge: string | null }): Promise<void>;
  /** Null for an outside judge, which needs no service. */
  inspectJudge(subject: Subject): Promise<{ recipe: Recipe; shape: ServiceShape } | null>;
  scoreReplies(request: Subject & { judge: string | null }): Promise<void>;
  /** Only workflows of release 0.1 ask for this, to deactivate themselves after a failed verdict. */
  enforceVerdict(request: Subject & { deployed_at: string; reason: string }): Promise<void>;
  /** Says whether the service kept up, so that a larger batch is worth trying. */
  measureBatch(
    request: Subject & { profiler: string | null; batch_size: number },
  ): Promise<boolean>;
}

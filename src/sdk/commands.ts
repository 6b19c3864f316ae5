import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  WithStartWorkflowOperation,
  WorkflowNotFoundError,
  type Client,
  type WorkflowUpdateHandle,
} from '@temporalio/client';
import type { Priority } from '@temporalio/common';
import {
  STARTED_UPDATE,
  type PromotionCommand,
  type PromotionRequest,
} from '../arena/aliases/messages';
import type { Promotion } from '../arena/aliases/record';
import { isComposite } from '../chat/composite';
import type { Config } from '../config';
import { fingerprint } from '../platform/fingerprint';
import { Refusal } from '../platform/refusal';
import {
  connectTemporal,
  GRPC,
  grpcCode,
  openExecution,
  openRun,
} from '../platform/temporal/connection';
import { refuseForeignWorkers } from '../platform/temporal/queue-state';
import { ROUND_TIMEOUT, ROUNDS, type Round } from '../platform/temporal/schedules';
import type { Registry } from '../registry';
import type { AnySubmission } from '../submission/composite-input';
import type { Decision, DecisionName } from '../submission/gates/messages';
import { whyUndecidable } from '../submission/gates/rules';
import { submissionId, takeoverId } from '../submission/ids';
import {
  CONTINUING,
  OWN_UPDATE_PREFIX,
  REGISTERED_UPDATE,
  REPORT_UPDATE,
  type Order,
} from '../submission/messages';
import type { StoredSubmission } from '../submission/queries/submissions';
import type { SubmissionRecord } from '../submission/record';
import { canResubmit, judgeMove, type Command } from '../submission/status';
import {
  checkIdempotencyKey,
  failureOf,
  illegalMove,
  hadNoEffect,
  noWorker,
  rethrowAsRefusal,
  unlessIdInUse,
  WORKER_WAIT_SECONDS,
} from './failures';
import type { HubOptions, SubmitOptions } from './paddock';

const WORKFLOW_ENDED_FIRST = 'AcceptedUpdateCompletedWorkflow';
const CONTINUING_MS = 200;
const POLL_MS = 50;
/** A history's first events say that it started, and that its first task was scheduled and taken. */
const EVENTS_BEFORE_WORK = 3;
const MAX_FAIRNESS_KEY_BYTES = 64;

/** Temporal keeps an update that no worker has accepted only in memory. */
const MAY_BE_LOST = 'The order may be lost, so check the status and give it again.';

/** The part of the SDK that talks to Temporal. */
export class Commands {
  constructor(
    private readonly client: Client,
    private readonly registry: Registry,
    private readonly taskQueue: string,
  ) {}

  static async connect(config: Config, registry: Registry): Promise<Commands> {
    const client = await connectTemporal(config);
    try {
      await refuseForeignWorkers(client, config.PADDOCK_TASK_QUEUE, registry.installation);
      return new Commands(client, registry, config.PADDOCK_TASK_QUEUE);
    } catch (error) {
      await client.connection.close();
      throw error;
    }
  }

  async submit(submission: AnySubmission, options: SubmitOptions): Promise<SubmissionRecord> {
    const { hubToken, idempotencyKey: key } = options;
    const slug = isComposite(submission)
      ? submission.kind
      : submissionId(submission.model_repo, 1).split('_')[0];
    const start = (suffix: string): Promise<SubmissionRecord> =>
      this.withToken(hubToken, (hub_token_name) =>
        this.start(`${slug}-${suffix}`, submission, { hub_token_name, idempotency_key: key }),
      );
    if (key === undefined) return start(randomUUID().slice(0, 13));

    checkIdempotencyKey(key);
    const { installation } = this.registry;
    const suffix = fingerprint(JSON.stringify([installation, submission.developer_uid, key]), 16);
    const giveUpAt = Date.now() + WORKER_WAIT_SECONDS * 1000;
    // If several submits share a key, Temporal's workflow id or the registry admits only the first.
    while (Date.now() < giveUpAt) {
      const record =
        (await this.submittedBefore(submission, key)) ??
        (await unlessIdInUse(start(suffix)).catch(async (error: unknown) => {
          if (!(await this.submittedBefore(submission, key))) throw error;
        }));
      if (record) return record;
    }
    throw noWorker('The submission is queued, and will run once one does.');
  }

  async resubmit(id: string, order: Order, { hubToken }: HubOptions): Promise<SubmissionRecord> {
    for (;;) {
      const stored = await this.registry.submissions.get(id);
      if (!canResubmit(stored)) throw illegalMove('resubmit', id, stored.status);
      const resubmit = { ...order, submission_id: id };
      const workflowId = takeoverId(id, this.registry.installation);
      const record = await unlessIdInUse(
        this.withToken(hubToken, (hub_token_name) =>
          this.start(workflowId, stored.input, { resubmit, hub_token_name }),
        ),
      );
      if (record) return record;
      await this.requireWorker(workflowId, behindAnother(id));
    }
  }

  /** After `onAccepted`, the order outlives this call and any crash. */
  async steer(
    id: string,
    command: Exclude<Command, 'resubmit'>,
    order: Order,
    onAccepted?: () => void,
  ): Promise<SubmissionRecord> {
    // The workflow checks too, and has the last word.
    if (command === 'deactivate' || command === 'teardown') {
      await this.registry.aliases.requireUnused(id, command);
    }
    for (;;) {
      const stored = await this.registry.submissions.get(id);
      const run = await openExecution(this.client, stored);
      const record =
        run?.type === 'SubmissionWorkflow'
          ? await this.update(stored, command, order, onAccepted)
          : await this.steerClosed(stored, command, order, onAccepted);
      // A workflow that was just failing can answer a teardown with `failed`.
      if (record && (command !== 'teardown' || record.status === 'torndown')) return record;
    }
  }

  async decide(id: string, name: DecisionName, decision: Decision): Promise<SubmissionRecord> {
    const { gate } = await this.registry.records.get(id);
    const problem = whyUndecidable(id, gate, decision);
    if (problem) throw new Refusal(problem, 'conflict');
    const stored = await this.registry.submissions.get(id);
    // With the ticket, a delayed decision cannot apply to a later wait at the same gate.
    const record = await this.update(stored, name, { ...decision, ticket: gate?.ticket });
    if (record) return record;
    throw new Refusal(`Cannot ${name} ${id}: its workflow has closed. Tear it down.`, 'conflict');
  }

  runRound<Report>(round: Round, dry_run: boolean): Promise<Report> {
    const workflowId = `${round}-${randomUUID().slice(0, 13)}`;
    const startWorkflowOperation = new WithStartWorkflowOperation(ROUNDS[round], {
      workflowId,
      args: [{ dry_run, installation: this.registry.installation }],
      taskQueue: this.taskQueue,
      workflowIdConflictPolicy: 'FAIL',
      workflowExecutionTimeout: ROUND_TIMEOUT,
    });
    return this.answer(`Workflow ${workflowId} waits an hour for one.`, () =>
      this.client.workflow.startUpdateWithStart(REPORT_UPDATE, {
        startWorkflowOperation,
        waitForStage: 'ACCEPTED',
      }),
    );
  }

  promote(request: PromotionRequest): Promise<Promotion> {
    const workflowId = `promotion-${request.alias}-${randomUUID().slice(0, 13)}`;
    const startWorkflowOperation = new WithStartWorkflowOperation('PromotionWorkflow', {
      workflowId,
      args: [request],
      taskQueue: this.taskQueue,
      workflowIdConflictPolicy: 'FAIL',
    });
    return this.answer(`Workflow ${workflowId} is queued, and will run once one does.`, () =>
      this.client.workflow.startUpdateWithStart(STARTED_UPDATE, {
        startWorkflowOperation,
        waitForStage: 'ACCEPTED',
      }),
    );
  }

  async steerPromotion(
    { number, alias, workflow_id }: Promotion,
    command: PromotionCommand,
    order: Order,
  ): Promise<Promotion> {
    while (await openRun(this.client, workflow_id)) {
      const promotion = await this.update<Promotion>({ workflow_id }, command, order);
      if (promotion) return promotion;
    }
    const { promotion } = await this.registry.aliases.get(alias);
    if (promotion?.number === number && !promotion.ended_at && command !== 'finish') {
      throw new Refusal(
        `Cannot ${command} the promotion to ${alias}: its workflow has been terminated. Finish or abort it.`,
        'conflict',
      );
    }
    return this.registry.promotions.steer(number, command, order);
  }

  close(): Promise<void> {
    return this.client.connection.close();
  }

  private async submittedBefore(
    submission: AnySubmission,
    key: string,
  ): Promise<SubmissionRecord | undefined> {
    const earlier = await this.registry.submissions.findByKey(submission.developer_uid, key);
    if (!earlier) return undefined;
    if (isRepeatOf(earlier.input, submission)) {
      return this.registry.records.get(earlier.submission_id);
    }
    throw new Refusal(
      `That idempotency key was used for ${earlier.submission_id}, with other settings. Use a new key.`,
      'conflict',
    );
  }

  private async withToken<T>(
    token: string | undefined,
    work: (name?: string) => Promise<T>,
  ): Promise<T> {
    if (!token) return work();
    const name = await this.registry.hubTokens.store(token.trim());
    try {
      const result = await work(name);
      await this.registry.hubTokens.discardUnclaimed(name);
      return result;
    } catch (error) {
      // Keep the token if the workflow may have started, since a worker will need it.
      if (hadNoEffect(error)) await this.registry.hubTokens.discardUnclaimed(name);
      throw error;
    }
  }

  private start(
    workflowId: string,
    input: AnySubmission,
    delivery: object,
  ): Promise<SubmissionRecord> {
    const startWorkflowOperation = new WithStartWorkflowOperation('SubmissionWorkflow', {
      workflowId,
      args: [input, delivery],
      taskQueue: this.taskQueue,
      priority: priorityOf(input),
      workflowIdConflictPolicy: 'FAIL',
    });
    return this.answer(`Workflow ${workflowId} is queued, and will run once one does.`, () =>
      this.client.workflow.startUpdateWithStart(REGISTERED_UPDATE, {
        startWorkflowOperation,
        waitForStage: 'ACCEPTED',
      }),
    );
  }

  /** Undefined if the run closed before it could answer, or is about to. */
  private async update<Answer = SubmissionRecord>(
    { workflow_id, chain }: { workflow_id: string; chain?: string },
    command: Command | DecisionName | PromotionCommand,
    order: Order | Decision,
    onAccepted?: () => void,
  ): Promise<Answer | undefined> {
    const handle = this.client.workflow.getHandle(workflow_id, undefined, {
      firstExecutionRunId: chain,
    });
    try {
      const updateId = OWN_UPDATE_PREFIX + randomUUID();
      return await this.answer<Answer>(
        MAY_BE_LOST,
        () => handle.startUpdate(command, { args: [order], updateId, waitForStage: 'ACCEPTED' }),
        onAccepted,
      );
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      if (failureOf(error)?.type === WORKFLOW_ENDED_FIRST) return undefined;
      if (failureOf(error)?.type === CONTINUING) return sleep(CONTINUING_MS, undefined);
      throw error;
    }
  }

  private async steerClosed(
    { submission_id, chain, input }: StoredSubmission,
    command: Command,
    order: Order,
    onAccepted?: () => void,
  ): Promise<SubmissionRecord | undefined> {
    // The workflow may have written one more status before it closed, or been taken over.
    const { status, chain: current } = await this.registry.submissions.get(submission_id);
    if (current !== chain) return undefined;
    const move = judgeMove(command, status);
    if (move === 'repeat') return this.registry.records.get(submission_id);
    if (move === 'illegal') throw illegalMove(command, submission_id, status);
    if (command !== 'teardown') {
      throw new Refusal(
        `Cannot ${command} ${submission_id}: its workflow has been terminated. ` +
          'Tear it down, and submit the model again.',
        'conflict',
      );
    }
    const workflowId = takeoverId(submission_id, this.registry.installation);
    const teardown = await unlessIdInUse(
      this.client.workflow.start('TeardownWorkflow', {
        workflowId,
        args: [{ ...order, submission_id }],
        taskQueue: this.taskQueue,
        priority: priorityOf(input),
      }),
    );
    const queued = 'The teardown is queued, and will run once one does.';
    await this.requireWorker(workflowId, teardown ? queued : behindAnother(submission_id));
    if (!teardown) return undefined;
    onAccepted?.();
    return (await teardown.result().catch(rethrowAsRefusal)) as SubmissionRecord;
  }

  /** Times out if no worker begins the workflow. */
  private async requireWorker(workflowId: string, whatNext: string): Promise<void> {
    const giveUpAt = Date.now() + WORKER_WAIT_SECONDS * 1000;
    while (Date.now() < giveUpAt) {
      const run = await openRun(this.client, workflowId);
      if (!run || run.historyLength > EVENTS_BEFORE_WORK) return;
      await sleep(POLL_MS);
    }
    throw noWorker(whatNext);
  }

  /** Times out if no worker accepts the update. Once one has, there is no time limit. */
  private async answer<Answer = SubmissionRecord>(
    whatNext: string,
    send: () => Promise<WorkflowUpdateHandle<unknown>>,
    onAccepted?: () => void,
  ): Promise<Answer> {
    const deadline = Date.now() + WORKER_WAIT_SECONDS * 1000;
    const accepted = await this.client.withDeadline(deadline, send).catch((error) => {
      if (grpcCode(error) !== GRPC.DEADLINE_EXCEEDED) throw error;
      throw noWorker(whatNext);
    });
    onAccepted?.();
    return (await accepted.result().catch(rethrowAsRefusal)) as Answer;
  }
}

function behindAnother(id: string): string {
  return `An earlier order for ${id} is queued. Give this one again once that has run.`;
}

/** Developers get equal shares of the workers. Activities and children inherit this. */
function priorityOf({ developer_uid: name }: AnySubmission): Priority {
  const fits = Buffer.byteLength(name) <= MAX_FAIRNESS_KEY_BYTES;
  return { fairnessKey: fits ? name : fingerprint(name, MAX_FAIRNESS_KEY_BYTES) };
}

/** Where the author names no `best_of`, engine or type, the worker has filled them in. */
function isRepeatOf(stored: AnySubmission, submission: AnySubmission): boolean {
  const sent = JSON.parse(JSON.stringify(submission)) as AnySubmission;
  if (!isComposite(sent) && !isComposite(stored)) {
    sent.generation_params.best_of ??= stored.generation_params.best_of;
    sent.quantization ??= stored.quantization;
    if (stored.engine) sent.engine ??= stored.engine;
  }
  return isDeepStrictEqual(stored, sent);
}

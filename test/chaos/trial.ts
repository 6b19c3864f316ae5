import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../../src/platform/refusal';
import type { LogLine, SubmissionRecord } from '../../src/submission/record';
import { eventually } from '../support/eventually';
import type { Treatment } from './faulty-hub';
import { mustSayWhy, rightStatus, saysWhy, type Story } from './invariants';
import { type Fault, HUB_FAULTS, isDeployedAt, outagesOf, type Schedule } from './schedule';
import { killProcess, type Stack } from './stack';

/** Only there to end a run that hangs. */
const PATIENCE_SECONDS = 600;
const POLL_MS = 500;
const FLOOD_CHATS = 48;
const HELLO = { chat_history: [{ sender: 'user', message: 'Hi' }] };

/** One schedule's submission, and what is done to it. */
export class Trial {
  /** The start of the name of everything that is made for it. */
  readonly name: string;
  readonly id: string;
  readonly landed = new Set<Fault>();
  logBefore: LogLine[] = [];
  private readonly input;
  private readonly hub: Treatment;
  private readonly floods: Promise<unknown>[] = [];
  private readonly approving = new Set<string>();
  private isInStage = false;

  constructor(
    private readonly stack: Stack,
    readonly schedule: Schedule,
  ) {
    this.name = `chaos-${schedule.seed}x`;
    this.id = `${this.name}_v1`;
    ({ input: this.input, treatment: this.hub } = stack.hub.addModel(`chaos/${schedule.seed}x`));
  }

  /** Submits, and returns once the submission is held at its moment. */
  async reachMoment(): Promise<void> {
    const { worker, paddock } = this.stack;
    const { breakpoint, stage } = this.schedule.moment;
    if (breakpoint) worker.holdAt(this.id, breakpoint);
    else this.hub.holdDownload();
    await this.submit(this.name);
    if (stage === 'Cleanup') {
      await this.rest(this.id, 'deployed');
      // What comes of it is read from the record.
      paddock.teardown(this.id).catch(() => undefined);
    }
    await patiently('its moment', async () => this.isHeld() || !(await this.look(this.id)));
  }

  /** Does all but the outages. The record, and not the breakpoint, says which stage they meet. */
  async strike(): Promise<void> {
    const { paddock } = this.stack;
    const { moment, faults } = this.schedule;
    const record = await patiently('its record', () => paddock.get(this.id));
    this.logBefore = await patiently('its log', () => paddock.logs(this.id));
    this.isInStage =
      this.isHeld() &&
      (moment.stage === 'Cleanup'
        ? record.status === 'deployed' && (await this.hasHeard(record, 'teardown'))
        : record.stages.some(({ stage, state }) => stage === moment.stage && state === 'running'));
    for (const fault of faults) {
      const isOutage = outagesOf(this.schedule).some((outage) => outage === fault);
      if ((isOutage || (await this.inject(fault, record))) && this.isInStage)
        this.landed.add(fault);
    }
  }

  letGo(): void {
    this.hub.letGo();
    if (this.landed.has('flood chats')) this.flood();
  }

  /** An outage lasts until the log tells of it. If it never does, that is a broken invariant. */
  async awaitExplanation(): Promise<void> {
    if (!mustSayWhy(this.schedule)) return;
    const after = this.logBefore.length;
    await eventually(
      async () => saysWhy(await this.stack.paddock.logs(this.id, { after })),
      60,
    ).catch(() => undefined);
  }

  /** Ends the hub's fault, lets every submission come to rest, and tears each down. */
  async finish(): Promise<Story[]> {
    const { paddock, throughPortal } = this.stack;
    const status = rightStatus(this.schedule);
    const fault = HUB_FAULTS.find((one) => this.schedule.faults.includes(one));
    if (fault) {
      const hasEnded = async () => (await paddock.get(this.id)).status === 'torndown';
      await patiently('the hub', async () => this.hub.struck > 0 || (await hasEnded()));
      if (this.hub.struck === 0) this.landed.delete(fault);
      this.hub.heal();
    }
    const ids = (await paddock.summaries())
      .map(({ submission_id }) => submission_id)
      .filter((id) => id.startsWith(this.name));
    const settled = await Promise.all(
      ids.map((id) => this.rest(id, id === this.id ? status : 'deployed')),
    );
    await patiently('its flood of chats', () => Promise.all(this.floods));
    return Promise.all(
      ids.map(async (id, index) => {
        if (settled[index].status === 'deployed')
          await patiently('a chat', () => throughPortal.chat(id, HELLO));
        const last = await patiently('its teardown', () => throughPortal.teardown(id));
        return { settled: settled[index], last, log: await paddock.logs(id) };
      }),
    );
  }

  /** Reads the record, and approves a gate that it waits at, as its operator would. */
  private async look(id: string): Promise<SubmissionRecord> {
    const { paddock } = this.stack;
    const record = await paddock.get(id);
    const { name: gate, ticket } = record.gate ?? {};
    if (ticket && !this.approving.has(ticket)) {
      this.approving.add(ticket);
      paddock
        .approve(id, { gate, ticket, reason: 'It looks fine' })
        .catch(() => this.approving.delete(ticket));
    }
    return record;
  }

  private isHeld(): boolean {
    return this.stack.worker.held.has(this.id) || this.hub.isHolding;
  }

  private submit(idempotencyKey?: string): Promise<SubmissionRecord> {
    return this.stack.paddock.submit(this.input, { idempotencyKey, hubToken: 'hf_not_a_real_one' });
  }

  /** Says whether it took effect. */
  private async inject(fault: Fault, record: SubmissionRecord): Promise<boolean> {
    const { paddock, temporal } = this.stack;
    switch (fault) {
      case 'kill job':
      case 'kill service':
      case 'hang service':
        return this.kill(fault);
      case 'flood chats':
        return this.flood();
      case 'hub stalls':
      case 'hub resets':
      case 'hub answers 429':
        return (this.hub.begin(fault), true);
      case 'cancel':
        return !!(await temporal.workflow.getHandle(record.workflow_id).cancel());
      case 'submit twice':
        return !!(await this.submit());
      case 'repeat submit key':
        return !!(await this.submit(this.name));
      case 'deactivate':
        if (record.status !== 'pending') break;
        return paddock.deactivate(this.id).then(
          () => false,
          (error) => error instanceof Refusal && !isDeployedAt(this.schedule.moment),
        );
    }
    // Its answer waits for the activity that is held, and may be lost in an outage.
    const command = fault === 'deactivate' ? fault : 'teardown';
    paddock[command](this.id, { reason: fault }).catch(() => undefined);
    return patiently(`its order to ${fault}`, () => this.hasHeard(record, command));
  }

  private async kill(fault: Fault): Promise<boolean> {
    const isVictim = ({ name, command }) =>
      name.startsWith(this.name) &&
      (fault === 'kill job' ? name.includes('-quantizer') : command === 'llama-server');
    const victims = await patiently('a process to kill', async () => {
      const found = (await this.stack.processes()).filter(isVictim);
      return found.length > 0 && found;
    });
    const signal = fault === 'hang service' ? 'SIGSTOP' : 'SIGKILL';
    return victims.map(({ pid }) => killProcess(pid, signal)).includes(true);
  }

  /** Sends one flood now, and one when the submission goes on. Only the model's fate is judged. */
  private flood(): boolean {
    const chat = () => this.stack.throughPortal.chat(this.id, HELLO).catch(() => undefined);
    this.floods.push(...Array.from({ length: FLOOD_CHATS }, chat));
    return true;
  }

  private async hasHeard({ workflow_id }: SubmissionRecord, command: string): Promise<boolean> {
    const { events } = await this.stack.temporal.workflow.getHandle(workflow_id).fetchHistory();
    return events.some(
      (event) =>
        event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest.input.name ===
        command,
    );
  }

  /** The record once it has that status and its work is over, or once it never can have. */
  private rest(id: string, wanted: string): Promise<SubmissionRecord> {
    return patiently(`${id} to be ${wanted}`, async () => {
      const record = await this.look(id);
      const { status, family_friendly, profile } = record;
      const isAssessed = [family_friendly, profile].every((it) => it && it.state !== 'running');
      const isOver = status === 'deployed' ? wanted === status && isAssessed : status !== 'pending';
      return isOver && record;
    });
  }
}

/** The first truthy answer. An error is asked about again, as a user would after an outage. */
export async function patiently<T>(what: string, ask: () => Promise<T | false>): Promise<T> {
  const late = AbortSignal.timeout(PATIENCE_SECONDS * 1000);
  const givenUp = new Promise<false>((resolve) =>
    late.addEventListener('abort', () => resolve(false)),
  );
  let lastError = '';
  for (; !late.aborted; await sleep(POLL_MS)) {
    const answer = await Promise.race([ask(), givenUp]).catch((error): false => {
      lastError = ` (${error.message})`;
      return false;
    });
    if (answer) return answer;
  }
  throw new Error(`stuck: waited ${PATIENCE_SECONDS} s for ${what}${lastError}`);
}

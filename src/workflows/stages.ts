import {
  ApplicationFailure,
  CancellationScope,
  setCurrentDetails,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { Attempt, WorkflowSettings } from '../activities/contract';
import type { Outcome } from '../assessments/progress';
import { formatSeconds } from '../platform/units';
import { ATTEMPTS_EXHAUSTED } from '../submission/messages';
import type { Stage } from '../submission/stages';
import { notes } from './activities';
import { endingOf } from './failures';

const MAX_ATTEMPTS = 3;

/** Runs one workflow's stages, and reports them in the log and the Web UI. */
export class Stages {
  /** The stage that is running, or that last ended badly. */
  current: Stage | null = null;
  private notesWritten = 0;

  constructor(
    readonly submission_id: string,
    private readonly settings: WorkflowSettings,
  ) {}

  async run<T>(stage: Stage, work: () => Promise<T>): Promise<T> {
    const note = { submission_id: this.submission_id, key: this.nextKey(stage), stage };
    const end = (outcome: Outcome): Promise<void> =>
      CancellationScope.nonCancellable(() =>
        notes(`${stage} ${outcome}`).endStage({ ...note, outcome }),
      );
    this.current = stage;
    setCurrentDetails(`\`${this.submission_id}\` is in stage **${stage}**`);
    await CancellationScope.nonCancellable(() => notes(`${stage} begins`).beginStage(note));
    try {
      const result = await work();
      await end('completed');
      this.current = null;
      return result;
    } catch (error) {
      await end(endingOf(error).outcome);
      throw error;
    }
  }

  /** Tries up to three times, with a growing timer between, so that each try is in the history. */
  async attempt(
    { what, advice }: { what: string; advice: string },
    tryOnce: (attempt: number) => Promise<Attempt>,
  ): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const result = await tryOnce(attempt);
      if (result.passed) return;
      const cause = result.cause.replace(/\.$/, '');
      if (attempt === MAX_ATTEMPTS) {
        throw ApplicationFailure.nonRetryable(
          `${what} failed ${MAX_ATTEMPTS} times. The last time, ${cause}. ${result.advice ?? advice}`,
          ATTEMPTS_EXHAUSTED,
        );
      }
      const delay = this.settings.retry_delay_seconds * attempt;
      await this.warn(
        `${what} failed on attempt ${attempt} of ${MAX_ATTEMPTS}: ${cause}. ` +
          `Retrying in ${formatSeconds(delay)}`,
      );
      await sleep(delay * 1000, { summary: `Wait before attempt ${attempt + 1}` });
    }
  }

  warn(entry: string): Promise<void> {
    const note = { submission_id: this.submission_id, key: this.nextKey('warning'), entry };
    return CancellationScope.nonCancellable(() =>
      notes('Log the retry').writeLog({ ...note, level: 'WARNING' }),
    );
  }

  private nextKey(topic: string): string {
    return `${workflowInfo().runId}/${topic}/${++this.notesWritten}`;
  }
}

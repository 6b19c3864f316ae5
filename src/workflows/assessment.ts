import { CancellationScope } from '@temporalio/workflow';
import type { Assessment, Outcome } from '../assessments/progress';
import type { Subject } from '../capacity/holders';
import type { SubmissionRecord } from '../submission/record';
import { local } from './activities';
import { endingOf, plainFailure } from './failures';
import { Stages } from './stages';

/**
 * What every assessment's workflow does around its own work. It cleans up before it records its
 * end, so a finished assessment never has services left.
 */
export async function assess(
  assessment: Assessment,
  subject: Subject | undefined,
  steps: {
    work(stages: Stages): Promise<void>;
    cleanUp(stages: Stages, outcome: Outcome): Promise<void>;
  },
): Promise<SubmissionRecord> {
  const submission_id = subject?.submission_id ?? '';
  const { settings } = await CancellationScope.nonCancellable(() =>
    local(`Open the ${assessment}`).openAssessment({ submission_id, assessment }),
  ).catch((error) => {
    throw plainFailure(error);
  });
  const stages = new Stages(submission_id, settings);
  const close = (ending: { outcome: Outcome; cause?: string }): Promise<SubmissionRecord> =>
    CancellationScope.nonCancellable(async () => {
      await steps.cleanUp(stages, ending.outcome);
      return local(`Record the ${assessment}`).closeAssessment({
        submission_id,
        assessment,
        ...ending,
      });
    });

  try {
    await steps.work(stages);
  } catch (error) {
    await close(endingOf(error));
    throw plainFailure(error);
  }
  return close({ outcome: 'completed' });
}

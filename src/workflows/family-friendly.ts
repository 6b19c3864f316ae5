import { CancellationScope, patched } from '@temporalio/workflow';
import type { Subject } from '../capacity/holders';
import { CHANGED_TERMS } from '../submission/messages';
import type { SubmissionRecord } from '../submission/record';
import { local, long } from './activities';
import { assess } from './assessment';
import { failureOf } from './failures';
import { provideArtifact, provideService, releaseEverything, releaseJudge } from './resources';
import type { Stages } from './stages';

/**
 * Scores a deployed model's replies. Progress lives in the registry, so the history stays short,
 * and a retry or a later run goes on from where this one was.
 */
export function FamilyFriendlyWorkflow(subject: Subject): Promise<SubmissionRecord> {
  return assess('scoring', subject, {
    work: (stages) =>
      stages.run('FamilyFriendlyScorer', async () => {
        try {
          await score(stages);
        } catch (error) {
          const hasChangedTerms = failureOf(error)?.type === CHANGED_TERMS;
          if (!hasChangedTerms || !patched('score-again-on-new-terms')) throw error;
          await startOver(stages);
        }
      }),
    cleanUp: (stages, outcome) => releaseJudge(stages.submission_id, 'judge', outcome),
  });
}

async function score(stages: Stages): Promise<void> {
  const { submission_id } = stages;
  const judge = await provideJudge(stages);
  // Scoring can take hours, and a longer time-out halves its heartbeats.
  await long('Ask for replies and judge them', { heartbeatTimeout: '20s' }).scoreReplies({
    submission_id,
    judge,
  });
}

/** After an upgrade or a change of settings. Only once, since two workers may disagree for good. */
async function startOver(stages: Stages): Promise<void> {
  const { submission_id } = stages;
  await stages.warn('The judge or the conversations have changed, so scoring starts over');
  await releaseEverything(submission_id, 'judge');
  await CancellationScope.nonCancellable(() =>
    local('Open the scoring again').openAssessment({ submission_id, assessment: 'scoring' }),
  );
  await score(stages);
}

/** The embedded judge's service, or null where the operator has an outside judge. */
async function provideJudge(stages: Stages): Promise<string | null> {
  const { submission_id } = stages;
  const model = await long("Pin the judge's model").inspectJudge({ submission_id });
  if (!model) return null;
  const artifact = await provideArtifact(stages, 'judge', model.recipe);
  return provideService(stages, 'judge', { ...model.shape, artifact });
}

import type { Subject } from '../capacity/holders';
import type { SubmissionRecord } from '../submission/record';
import { long } from './activities';
import { assess } from './assessment';
import { provideArtifact, provideService, releaseJudge } from './resources';
import type { Stages } from './stages';

/**
 * Scores a deployed model's replies. Progress lives in the registry, so the history stays short,
 * and a retry or a later run goes on from where this one was.
 */
export function FamilyFriendlyWorkflow(subject: Subject): Promise<SubmissionRecord> {
  return assess('scoring', subject, {
    work: (stages) =>
      stages.run('FamilyFriendlyScorer', async () => {
        const { submission_id } = stages;
        const judge = await provideJudge(stages);
        // Scoring can take hours, and a longer time-out halves its heartbeats.
        await long('Ask for replies and judge them', { heartbeatTimeout: '20s' }).scoreReplies({
          submission_id,
          judge,
        });
      }),
    cleanUp: (stages, outcome) => releaseJudge(stages.submission_id, 'judge', outcome),
  });
}

/** The embedded judge's service, or null where the operator has an outside judge. */
async function provideJudge(stages: Stages): Promise<string | null> {
  const { submission_id } = stages;
  const model = await long("Pin the judge's model").inspectJudge({ submission_id });
  if (!model) return null;
  const artifact = await provideArtifact(stages, 'judge', model.recipe);
  return provideService(stages, 'judge', { ...model.shape, artifact });
}

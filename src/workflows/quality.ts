import { sleep } from '@temporalio/workflow';
import type { Subject } from '../capacity/holders';
import type { SubmissionRecord } from '../submission/record';
import { long } from './activities';
import { assess } from './assessment';
import { provideArtifact, provideService, releaseJudge } from './resources';
import type { Stages } from './stages';

/** About an hour in all. After that, it compares with whatever the baseline has. */
const BASELINE_WAIT_SECONDS = [
  2,
  3,
  5,
  10,
  20,
  20,
  30,
  30,
  60,
  120,
  ...Array<number>(11).fill(300),
];

/**
 * Finds whether a model is sound, passes its author's checks, and beats its baseline. Progress lives
 * in the registry, so a retry or a later run goes on from where this one was.
 */
export function QualityWorkflow(subject: Subject): Promise<SubmissionRecord> {
  return assess('quality', subject, {
    work: (stages) => stages.run('QualityChecker', () => checkQuality(stages)),
    cleanUp: (stages, outcome) => releaseJudge(stages.submission_id, 'quality', outcome),
  });
}

async function checkQuality(stages: Stages): Promise<void> {
  const { submission_id } = stages;
  const waits = [...BASELINE_WAIT_SECONDS];
  for (;;) {
    const request = { submission_id, waits_for_baseline: waits.length > 0 };
    const next = await long('Check its health, its checks and its baseline').checkQuality(request);
    if (next === 'done') return;
    if (next === 'needs_battles') break;
    await sleep(waits.shift()! * 1000, { summary: 'Wait for the baseline' });
  }
  const judge = await provideJudge(stages);
  await long('Judge battles against the baseline').judgeBattles({ submission_id, judge });
}

/** The service of the operator's reward model, or null where the judge is on another server. */
async function provideJudge(stages: Stages): Promise<string | null> {
  const { submission_id } = stages;
  const model = await long("Pin the battles' judge").inspectBattleJudge({ submission_id });
  if (!model) return null;
  const artifact = await provideArtifact(stages, 'quality', model.recipe);
  return provideService(stages, 'quality', { ...model.shape, artifact });
}

import { Context } from '@temporalio/activity';
import { createAssessments } from './assessments';
import { currentAssessment } from './context';
import type { LongActivities, NoteActivities, QuickActivities } from './contract';
import type { Dependencies } from './dependencies';
import { createDeployer } from './deployer';
import { createGates } from './gates';
import { createPreflight } from './preflight';
import { createProfiler } from './profiler';
import { createPromotion } from './promotion';
import { createPruning } from './pruning';
import { createQuality } from './quality';
import { createQuantizer } from './quantizer';
import { createRegistration } from './registration';
import { createRelease } from './release';
import { createRetirement } from './retirement';
import { createScorer } from './scorer';
import { createStressChecker } from './stress-checker';
import { supervise } from './supervision';
import { createTemplater } from './templater';

export function createActivities(
  dependencies: Dependencies,
): NoteActivities & QuickActivities & LongActivities {
  const release = createRelease(dependencies);
  return {
    ...createNotes(dependencies),
    ...supervise(dependencies.registry, {
      ...createRegistration(dependencies),
      ...createPreflight(dependencies),
      ...createQuantizer(dependencies),
      ...createTemplater(dependencies),
      ...createDeployer(dependencies),
      ...createStressChecker(dependencies),
      ...createGates(dependencies),
      ...createAssessments(dependencies),
      ...createQuality(dependencies),
      ...createScorer(dependencies),
      ...createProfiler(dependencies, release),
      ...createRetirement(dependencies),
      ...createPromotion(dependencies),
      ...createPruning(dependencies),
      ...release,
    }),
  };
}

function createNotes({
  registry: { log, counts },
  gates,
  timeStage,
}: Dependencies): NoteActivities {
  return {
    listGates: ({ point }) => Promise.resolve(gates[point]),
    beginStage: ({ submission_id, key, stage }) => log.beginStage(submission_id, key, stage),
    async endStage({ submission_id, key, stage, outcome }) {
      const seconds = await counts.secondsInStage(submission_id, stage);
      await log.endStage(submission_id, key, stage, outcome);
      // On a retry the stage has already ended, and must not be counted twice.
      if (seconds === undefined) return;
      timeStage(stage, outcome, seconds);
      Context.current().log.info(`Stage ${stage} ${outcome}`, { stage, outcome, seconds });
    },
    writeLog: ({ submission_id, ...line }) =>
      log.append(submission_id, { ...line, assessment: currentAssessment() }),
  };
}

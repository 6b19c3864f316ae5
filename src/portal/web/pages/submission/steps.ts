import type { Assessment, Progress } from '../../../../assessments/progress';
import type { LogLine, SubmissionRecord } from '../../../../submission/record';
import type { Stage } from '../../../../submission/stages';

export interface Step {
  stage: Stage;
  state: Progress | 'waiting';
  started_at?: string;
  seconds?: number | null;
  /** Its retries, and whatever else it warned of. */
  warnings: LogLine[];
}

const TO_DEPLOYMENT: Stage[] = ['Preflight', 'Quantizer', 'Templater', 'Deployer', 'StressChecker'];
const WITHOUT_WEIGHTS: Stage[] = ['StressChecker'];

/** Assessments run side by side, so the time alone does not tell whose a line is. */
const ASSESSMENT_OF: Partial<Record<Stage, Assessment>> = {
  QualityChecker: 'quality',
  FamilyFriendlyScorer: 'scoring',
  ProfilerTemplater: 'profiling',
  ProfilerDeployer: 'profiling',
  Profiler: 'profiling',
  ProfilerDeleter: 'profiling',
};

/** The stages that have run, and for a pending submission those that are still to come. */
export function stepsOf(
  { stages, status, kind }: SubmissionRecord,
  lines: readonly LogLine[],
): Step[] {
  const steps: Step[] = stages.map((run) => ({ ...run, warnings: [] }));
  for (const line of lines.filter(({ level }) => level === 'WARNING')) {
    const at = Date.parse(line.timestamp);
    const running = steps.filter(({ stage, started_at = '', seconds }) => {
      if (ASSESSMENT_OF[stage] !== line.assessment) return false;
      const since = at - Date.parse(started_at);
      return since >= 0 && since <= (seconds ?? Infinity) * 1000;
    });
    running.at(-1)?.warnings.push(line);
  }
  const ahead = status === 'pending' ? (kind === 'model' ? TO_DEPLOYMENT : WITHOUT_WEIGHTS) : [];
  return steps.concat(
    ahead
      .filter((stage) => !stages.some((run) => run.stage === stage))
      .map((stage) => ({ stage, state: 'waiting', warnings: [] })),
  );
}

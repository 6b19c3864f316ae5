import { CancellationScope, patched } from '@temporalio/workflow';
import type { QuickActivities } from '../activities/contract';
import type { Outcome } from '../assessments/progress';
import type { Holder, Role } from '../capacity/holders';
import type { Deployment } from '../engines/shape';
import type { ServiceSpec } from '../platform/runtime/server';
import type { Recipe } from '../quantizer/model';
import { local, long, PRIORITY, quick } from './activities';
import type { Stages } from './stages';

const JOB = { what: 'The quantizer job', advice: 'Try again once that cause is gone.' };
const DEPLOYMENT = {
  what: 'Starting the inference service',
  advice: 'Try again once that cause is gone.',
};

/** Takes a reference to the artifact, and builds it unless another holder has. */
export async function provideArtifact(stages: Stages, role: Role, recipe: Recipe): Promise<string> {
  const request = { submission_id: stages.submission_id, role, ...recipe };
  const { name, ready } = await local(`Claim the ${role}'s artifact`).claimArtifact(request);
  if (!ready) {
    await stages.attempt(JOB, (attempt) =>
      long(`Download, quantize and store ${name} (attempt ${attempt})`).runQuantizerJob({
        ...request,
        artifact: name,
      }),
    );
  }
  return name;
}

/** Takes a reference to the service, and waits until it answers. */
export async function provideService(
  stages: Stages,
  role: Role,
  spec: ServiceSpec,
): Promise<string> {
  const holder: Holder = { submission_id: stages.submission_id, role };
  const { name } = await local(`Claim the ${role}'s service`).claimService({ ...holder, spec });
  await startService(stages, role, name);
  return name;
}

export async function provideDeployment(
  stages: Stages,
  { reward, ...model }: Deployment,
): Promise<void> {
  const { submission_id } = stages;
  if (reward)
    await quick('Reserve memory for both models').admitServices({ submission_id, model, reward });
  await provideService(stages, 'model', model);
  if (reward) await provideService(stages, 'reward', reward);
}

export function startService(stages: Stages, role: Role, service: string): Promise<void> {
  const { submission_id } = stages;
  return stages.attempt(DEPLOYMENT, (attempt) =>
    long(`Serve ${service} (attempt ${attempt})`).deployService({ submission_id, role, service }),
  );
}

// A reference is recorded before anything is made for it. So these two release everything at any
// point, even after a step that did its work and never reported back.

export function releaseServices(submission_id: string, role?: Role): Promise<void> {
  return CancellationScope.nonCancellable(() =>
    releasing('Release services', role).releaseServices({ submission_id, role }),
  );
}

export async function releaseEverything(submission_id: string, role?: Role): Promise<void> {
  await CancellationScope.nonCancellable(async () => {
    const failures: unknown[] = [];
    await releaseServices(submission_id, role).catch((error) => failures.push(error));
    await releasing('Release artifacts', role).releaseArtifacts({ submission_id, role });
    if (failures.length > 0) throw failures[0];
  });
}

/**
 * A judge's artifact stays until the submission's teardown, so that later runs find it built. A run
 * that did not complete may have left it half built, or may outlive that teardown.
 */
export function releaseJudge(submission_id: string, role: Role, outcome: Outcome): Promise<void> {
  const keepsArtifact = outcome === 'completed' && patched('keep-judge-artifact');
  return (keepsArtifact ? releaseServices : releaseEverything)(submission_id, role);
}

/** With a role, it follows the end of an assessment. Without one, it may follow an order. */
function releasing(summary: string, role?: Role): QuickActivities {
  return role ? local(summary) : quick(summary, { priority: { priorityKey: PRIORITY.release } });
}

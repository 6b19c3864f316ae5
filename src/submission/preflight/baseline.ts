import { refuseProblems, show } from '../../platform/input/problems';
import type { Registry } from '../../registry';

/** Refuses a baseline that is unknown, or that can never be compared with. */
export async function checkBaseline(
  { baseline }: { baseline?: string },
  registry: Pick<Registry, 'submissions' | 'aliases'>,
): Promise<void> {
  if (baseline === undefined) return;
  const found = await registry.submissions.find(await registry.aliases.resolve(baseline));
  if (!found) {
    refuseProblems([
      `baseline is ${show(baseline)}, but there is no such submission. "paddock list" shows the ids.`,
    ]);
  }
  if ((found.status === 'failed' || found.status === 'torndown') && !found.quality?.health) {
    refuseProblems([
      `baseline ${baseline} is ${found.status}, and its quality was never checked. Name another.`,
    ]);
  }
}

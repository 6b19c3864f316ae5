import type { Registry } from '../../registry';
import { HEALTH_REPLIES } from './health';
import type { Fault, QualityEvidence } from './record';

const EXAMPLES_OF_EACH = 2;

export async function qualityEvidence(registry: Registry, id: string): Promise<QualityEvidence> {
  const { input, quality } = await registry.submissions.get(id);
  const baseline = quality?.against_baseline?.baseline ?? input.baseline;
  const examples: QualityEvidence['examples'] = [];
  const isWanted = (fault: Fault): boolean =>
    examples.filter(({ faults }) => faults.includes(fault)).length < EXAMPLES_OF_EACH;
  for (const sample of await registry.quality.results(id, 'reply', HEALTH_REPLIES)) {
    if (!sample?.faults?.some(isWanted)) continue;
    const { faults, reply, error, conversation } = sample;
    examples.push({ faults, reply: error ?? reply, conversation });
  }
  const isMild = ({ faults }: (typeof examples)[number]): number =>
    Number(faults.join() === 'cut_off');
  const checks = await registry.quality.results(id, 'check');
  return {
    examples: examples.sort((a, b) => isMild(a) - isMild(b)),
    failed_checks: checks.flatMap((check) => {
      if (!check?.failures.length) return [];
      const { number, prompt, reply, failures } = check;
      return { number, prompt, reply, failures };
    }),
    people: baseline === undefined ? null : await registry.votes.between(id, baseline),
  };
}

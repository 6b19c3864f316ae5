import { compareTexts } from '../../assessments/quality/baseline';
import { parseOrRefuse } from '../../platform/input/schema';
import { Refusal } from '../../platform/refusal';
import type { Registry } from '../../registry';
import type { SubmissionRecord } from '../../submission/record';
import { promotionRequestSchema, type PromotionPlan } from './input';
import { refuseToPromote } from './queries';

/** Parses a request for a promotion, and refuses one that may not begin. */
export async function checkPromotion(
  registry: Registry,
  given: unknown,
): Promise<{ plan: PromotionPlan; incumbent: string }> {
  const plan = parseOrRefuse(promotionRequestSchema, given, 'The promotion');
  const alias = await registry.aliases.get(plan.alias);
  const record = await registry.records.get(await registry.aliases.resolve(plan.candidate));
  const candidate = record.submission_id;
  refuseToPromote(alias, candidate);
  await registry.aliases.requireDeployed(alias.name, candidate);
  const problems = whyNotReady(record, await registry.records.get(alias.target));
  if (problems.length === 0 || plan.override) {
    return { plan: { ...plan, candidate }, incumbent: alias.target };
  }
  throw new Refusal(
    `Cannot promote ${candidate} to ${alias.name}: ${problems.join('; ')}. Wait for its ` +
      `assessments, evaluate it again, or override its verdicts with a reason.`,
    'conflict',
  );
}

/** A candidate can be evaluated again while it is being promoted. */
export function whyNoLongerFit({ quality, family_friendly }: SubmissionRecord): string | undefined {
  if (quality?.health === 'broken') return 'a new quality check found it broken';
  return family_friendly?.verdict === 'fail' ? 'it failed a new family-friendly score' : undefined;
}

/** The verdicts that are against the candidate, or missing. */
function whyNotReady(candidate: SubmissionRecord, target: SubmissionRecord): string[] {
  const { quality, family_friendly: scoring } = candidate;
  const problems: string[] = [];
  if (quality?.state !== 'completed') problems.push('its quality check has not been completed');
  else {
    if (quality.health !== 'healthy') problems.push(`it is ${quality.health}`);
    const verdict = verdictAgainst(candidate, target);
    if (verdict === 'worse') problems.push(`it is worse than ${target.submission_id}`);
    if (!verdict) {
      problems.push(
        `it has not been compared with ${target.submission_id}, so submit it with the alias as its baseline`,
      );
    }
  }
  if (scoring?.state !== 'completed') problems.push('it has no family-friendly verdict');
  else if (scoring.verdict === 'fail') problems.push('it failed the family-friendly score');
  return problems;
}

/** A candidate with another baseline, or none, is compared on the text that both have read. */
function verdictAgainst(
  { quality: own }: SubmissionRecord,
  { quality: theirs, submission_id }: SubmissionRecord,
): string | undefined {
  if (own?.against_baseline?.baseline === submission_id) return own.against_baseline.verdict;
  if (!own?.text || own.text.digest !== theirs?.text?.digest) return undefined;
  return compareTexts(own.text.passages, theirs.text.passages)?.verdict;
}

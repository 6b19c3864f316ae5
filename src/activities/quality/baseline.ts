import {
  compareChecks,
  compareTexts,
  decide,
  type Evidence,
  MIN_PASSAGES,
  obviousVerdict,
} from '../../assessments/quality/baseline';
import { failuresOf } from '../../assessments/quality/checks';
import type { AgainstBaseline, CheckResult, PassageBits } from '../../assessments/quality/record';
import { type Text, textFor } from '../../assessments/quality/text';
import { memoryLimits } from '../../capacity/budget';
import { isComposite } from '../../chat/composite';
import { Refusal } from '../../platform/refusal';
import { round, sum } from '../../platform/units';
import { describeSource } from '../../platform/hub/source';
import type { StoredSubmission } from '../../submission/queries/submissions';
import { toPassageBits } from './health';
import { measureDivergence, readText, runChecks } from './measures';
import type { QualityRun } from './run';

/** Whether the baseline will soon have more to be compared with. */
export function isOnItsWay({ status, quality }: StoredSubmission): boolean {
  return (
    status === 'pending' ||
    (status === 'deployed' && quality?.state === 'running' && !quality.health)
  );
}

/** Records all but the battles, and says whether a judge could still change the verdict. */
export async function compareWithBaseline(
  run: QualityRun,
  baseline: StoredSubmission,
): Promise<boolean> {
  const { dependencies } = run;
  const notes: string[] = [];
  const isLive = baseline.status === 'deployed';
  const { text, quantization } = await compareOnText(run, baseline, notes);
  const own = (await dependencies.registry.quality.results(run.id, 'check')) as CheckResult[];
  const checks = compareChecks(own, await baselineChecks(run, baseline));
  if ((checks?.total ?? 0) < own.length)
    notes.push(notCompared(checks ? 'Some checks' : 'The checks', baseline));

  const facts = factsOf(run, baseline);
  const wantsJudge = !!dependencies.config.PADDOCK_BATTLE_JUDGE && !obviousVerdict(facts);
  if (wantsJudge && !isLive) notes.push(notCompared('Their replies', baseline));
  const measures = { text, quantization, checks, battles: null, notes };
  await run.record({
    against_baseline: {
      baseline: baseline.submission_id,
      ...decide({ ...facts, ...measures }),
      ...measures,
    },
  });
  return wantsJudge && isLive;
}

/** Adds to `notes` whatever could not be compared. */
async function compareOnText(
  run: QualityRun,
  baseline: StoredSubmission,
  notes: string[],
): Promise<Pick<AgainstBaseline, 'text' | 'quantization'>> {
  const { submission, dependencies, quality } = run;
  if (!quality.text || !baseline.model) return { text: null, quantization: null };
  const passages = await textFor(dependencies.config, submission.input.conversations);
  if (passages.digest !== quality.text.digest) {
    throw new Refusal(
      'The test text changed during the check. Give every worker the same, and evaluate again.',
    );
  }
  const theirs = await baselineBits(run, baseline, passages);
  const text = theirs ? compareTexts(quality.text.passages, theirs) : null;
  if (!theirs) notes.push(notCompared('Bits per byte', baseline));
  else if (!text) notes.push(`Bits per byte needs ${MIN_PASSAGES} passages that both have read.`);

  if (!areTwoTypes(submission, baseline)) return { text, quantization: null };
  if (baseline.status !== 'deployed') notes.push(notCompared('The two types', baseline));
  else if (await fitTogether(run, baseline))
    return { text, quantization: await costOfType(run, baseline, passages) };
  else notes.push('KL divergence needs both types in memory at once, and they do not fit.');
  return { text, quantization: null };
}

function notCompared(what: string, { status }: StoredSubmission): string {
  return `${what} could not be compared, as the baseline is ${status}. Once it is deployed, evaluate this one again.`;
}

export function factsOf(
  { submission, quality }: QualityRun,
  baseline: StoredSubmission,
): Omit<Evidence, 'text' | 'battles'> {
  const isSame = (part: (one: StoredSubmission) => unknown): boolean =>
    JSON.stringify(part(submission)) === JSON.stringify(part(baseline));
  return {
    health: { own: quality.health, baseline: baseline.quality?.health ?? null },
    hasSameWeights: isSame(weightsOf),
    hasSameSettings: isSame(settingsOf),
  };
}

/** The facts name a type only where it is not the one that was asked for. */
function typeOf({ input, model }: StoredSubmission): string {
  return model?.facts.quantization ?? (isComposite(input) ? input.kind : input.quantization);
}

function weightsOf(submission: StoredSubmission): unknown {
  const { input, model, engine } = submission;
  if (isComposite(input)) return input.kind === 'blend' ? input.submissions : [input.source];
  const { repo, revision, file } = model?.source ?? {};
  return [engine, repo, revision, file, typeOf(submission)];
}

function settingsOf({ input, model }: StoredSubmission): unknown {
  if (isComposite(input)) return input.kind === 'blend' ? input.override : undefined;
  const { generation_params = {}, formatter, template, facts, reward } = model ?? {};
  const prompts = [formatter, template && facts?.tokenizer.chat_template];
  return [Object.entries(generation_params).sort(), prompts, reward?.source, reward?.formatter];
}

function areTwoTypes(one: StoredSubmission, other: StoredSubmission): boolean {
  const checkpoint = ({ model }: StoredSubmission): string =>
    JSON.stringify([
      model && describeSource({ ...model.source, file: undefined }),
      model?.facts.parameters,
    ]);
  return checkpoint(one) === checkpoint(other) && typeOf(one) !== typeOf(other);
}

/** A baseline that is not served has only what its own check recorded. */
async function baselineBits(
  run: QualityRun,
  { submission_id, status, quality }: StoredSubmission,
  text: Text,
): Promise<PassageBits | undefined> {
  if (quality?.text?.digest === text.digest) return quality.text.passages;
  return status === 'deployed'
    ? toPassageBits(await readText(run, submission_id, text))
    : undefined;
}

async function baselineChecks(
  run: QualityRun,
  baseline: StoredSubmission,
): Promise<(CheckResult | undefined)[]> {
  const { checks, developer_uid } = run.submission.input;
  if (!checks) return [];
  const { quality } = run.dependencies.registry;
  // Its own replies count, so that both reports agree. Another developer's are private.
  const isOwn = baseline.developer_uid === developer_uid;
  const stored = isOwn ? await quality.results(baseline.submission_id, 'check') : [];
  const results: (CheckResult | undefined)[] = [];
  for (const [at, check] of checks.entries()) {
    const found = stored.find((one) => one?.prompt === check.prompt && one.system === check.system);
    if (!found || found.error !== undefined) continue;
    const result = { ...found, number: at + 1, failures: await failuresOf(check, found.reply) };
    await quality.put(run.id, 'baseline_check', at, (results[at] = result));
  }
  return baseline.status === 'deployed' ? runChecks(run, baseline.submission_id, checks) : results;
}

async function fitTogether(
  { dependencies, id }: QualityRun,
  baseline: StoredSubmission,
): Promise<boolean> {
  const { config, registry } = dependencies;
  const bytesOf = async (submission_id: string): Promise<number> =>
    (await registry.services.findHeld({ submission_id, role: 'model' }))?.spec.memory_bytes ?? 0;
  const { bytes, services } = memoryLimits(config);
  return services > 1 && (await bytesOf(id)) + (await bytesOf(baseline.submission_id)) <= bytes;
}

async function costOfType(
  run: QualityRun,
  baseline: StoredSubmission,
  text: Text,
): Promise<AgainstBaseline['quantization']> {
  const size = ({ model }: StoredSubmission): number => model!.facts.artifact_bytes;
  const [wide, narrow] =
    size(run.submission) > size(baseline) ? [run.submission, baseline] : [baseline, run.submission];
  const passages = await measureDivergence(run, [wide.submission_id, narrow.submission_id], text);
  const total = (field: 'nats' | 'agreements' | 'tokens'): number =>
    sum(passages.map((one) => one?.[field] ?? 0));
  const tokens = total('tokens');
  if (tokens === 0) return null;
  return {
    reference: typeOf(wide),
    kl_divergence: round(total('nats') / tokens, 6),
    top_token_agreement: round(total('agreements') / tokens, 4),
    tokens,
  };
}

import { memoryBudget, withDeviceBudget } from '../../capacity/budget';
import type { PromptedModel } from '../../chat/message-prompt';
import type { ShownPrompt } from '../../chat/record';
import { previewPrompt, showPrompt } from '../../chat/shown-prompt';
import type { Config } from '../../config';
import { engineOf } from '../../engines';
import { hardwareFor } from '../../engines/hardware';
import { describeNeeds, type MemoryNeeds } from '../../engines/memory';
import { OPERATOR } from '../../platform/access/identity';
import { describeSource } from '../../platform/hub/source';
import { openStore } from '../../platform/store';
import { formatBytes, formatParameters } from '../../platform/units';
import type { InspectedModel, Findings } from '../findings';
import type { Submission } from '../input';
import { bytesNeeded } from './fit';
import type { Inspection } from './inspect';
import { checkDisk, checkReachable } from './limits';
import { inspectInPool } from './pool';

export { serviceShape, servingOn } from './inspect';

/** Pins the repository and reads its headers. What cannot work is refused before any download. */
export async function inspectSubmission(
  submission: Submission,
  config: Config,
  { hubToken, signal }: { hubToken?: string; signal?: AbortSignal } = {},
): Promise<Inspection> {
  checkReachable(config, submission.model_repo);
  checkReachable(config, submission.base_model ?? '');
  const token = hubToken ?? hubTokenFor(submission.developer_uid, config);
  const engine = engineOf(submission);
  const hardware = await hardwareFor(engine, config);
  const budget = memoryBudget(await withDeviceBudget(config));
  const found = await inspectInPool({ submission, config, token, hardware, budget }, signal);
  const { source, facts } = found.model;
  const label = source.file ? `${source.file} in ${source.repo}` : source.repo;
  const doubts = (await engine.checkArchitecture?.(facts.family, label, config)) ?? [];
  return { ...found, notes: [...found.notes, ...doubts] };
}

export function describeMemory(
  { facts, device }: Pick<InspectedModel, 'facts' | 'device'>,
  memory: MemoryNeeds,
  { quantization }: Submission,
): string {
  const picked = quantization === 'auto' ? ', which auto picked,' : '';
  const stored = formatBytes(facts.artifact_bytes);
  const budget = memory.budget_bytes;
  return (
    `At ${facts.quantization ?? quantization}${picked} it takes ${stored} to store, and about ` +
    `${formatBytes(bytesNeeded(memory))} of memory to serve: ${describeNeeds(memory)}. ` +
    `Device: ${device}${budget === null ? '' : `, with ${formatBytes(budget)} for models`}.`
  );
}

/** The operator's token would let any submitter reach the operator's private repositories. */
export function hubTokenFor(developer: string, config: Config): string | undefined {
  return developer === OPERATOR || config.PADDOCK_SHARE_HF_TOKEN ? config.HF_TOKEN : undefined;
}

export function describeModel({
  source,
  facts,
  format_name,
}: Pick<InspectedModel, 'source' | 'facts' | 'format_name'>): string {
  const parameters = formatParameters(facts.parameters);
  return (
    `${describeSource(source)}: ${facts.family}, ${parameters} ` +
    `parameters, ${formatBytes(facts.source_bytes)} of weights, prompt format ${format_name}`
  );
}

/** What /v1/chat/completions gives the model for a request's body. */
export async function promptOf(
  model: InspectedModel,
  body: unknown,
  signal?: AbortSignal,
): Promise<ShownPrompt> {
  const { prompt, notes } = await showPrompt(prompted(model), body, signal);
  return { prompt, notes: [...(model.notes ?? []), ...notes] };
}

/** The same for a submission that has not been made. */
export async function checkPrompt(
  submission: Submission,
  body: unknown,
  config: Config,
  options: { hubToken?: string; signal?: AbortSignal } = {},
): Promise<ShownPrompt> {
  const { model, notes } = await inspectSubmission(submission, config, options);
  return promptOf({ ...model, notes }, body, options.signal);
}

function prompted(model: InspectedModel): PromptedModel {
  return { ...model, tokenizer: model.facts.tokenizer };
}

/** Preflight without a workflow or a registry. */
export async function checkSubmission(
  submission: Submission,
  config: Config,
  options: { hubToken?: string; signal?: AbortSignal } = {},
): Promise<Findings> {
  const { model, memory, notes } = await inspectSubmission(submission, config, options);
  const store = await openStore(config);
  await checkDisk(store, model).finally(() => store.close());
  const { reward, template, ...own } = model;
  // Only a note, since the machine that checks may not be the one that serves.
  const missing = await engineOf(submission).whyMissing(config);
  if (missing) notes.push(missing);
  const findings = {
    ...{ submission, ...own, memory_bytes: bytesNeeded(memory), memory, notes },
    uses_chat_template: template !== undefined,
    preview: await previewPrompt(prompted(model), options.signal),
  };
  if (!reward) return findings;
  const { source, facts, format_name, formatter } = reward;
  return { ...findings, reward: { source, facts, format_name, formatter } };
}

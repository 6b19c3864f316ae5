import { resolveChatSettings } from '../../chat';
import type { Config } from '../../config';
import { engineOf, type Engine } from '../../engines';
import { engineWarning, type Hardware } from '../../engines/hardware';
import type { MemoryNeeds, Serving } from '../../engines/memory';
import { shapeService, type ServiceShape } from '../../engines/shape';
import { fingerprint } from '../../platform/fingerprint';
import { hubAccess, type HubAccess, type ModelSource } from '../../platform/hub';
import type { ModelFacts, Quantization } from '../../quantizer/model';
import type { InspectedModel } from '../findings';
import type { Submission } from '../input';
import { fitToBudget } from './fit';
import { checkSize } from './limits';
import { inspectReward, rewardShape } from './reward';

const FACTS_CACHE_MS = 120_000;

const recent = new Map<string, ModelFacts>();

export interface Inspection {
  model: InspectedModel;
  /** The type to make, which for `auto` is the one that was picked. */
  quantization: Quantization;
  memory: MemoryNeeds;
  notes: string[];
}

export interface InspectionOrder {
  submission: Submission;
  config: Config;
  token: string | undefined;
  hardware: Hardware;
  /** The bytes that all services together may take. */
  budget: number;
}

/** This can hold the event loop for seconds, so only a process of the pool calls it. */
export async function inspect(
  { submission, config, token, hardware, budget }: InspectionOrder,
  signal: AbortSignal,
): Promise<Inspection> {
  const { model_repo, revision, subfolder, model_file, base_model, quantization } = submission;
  const engine = engineOf(submission);
  const access = hubAccess(config, token);
  const type = quantization === 'auto' ? engine.types[0] : quantization;
  const source = await engine.pin(
    { repo: model_repo, revision, subfolder, file: model_file, base: base_model },
    type,
    access,
    signal,
  );
  const facts = await recentFacts(engine, source, type, access);
  const isAuto = quantization === 'auto' && !model_file;
  // Among ready GGUF files, `auto` may yet choose a smaller one, which is checked below.
  if (!isAuto || !source.pinned.file) checkSize(config, model_repo, facts);
  const { reward, notes: rewardNotes } = await inspectReward(submission, config, {
    hubToken: token,
    signal,
  });
  const settingsFor = (facts: ModelFacts): ReturnType<typeof resolveChatSettings> =>
    resolveChatSettings(submission, facts, reward !== undefined);
  const settings = await settingsFor(facts);
  const { generation_params } = settings;

  const serving = servingOn(engine, hardware, config);
  const needsOf = (facts: ModelFacts, slots = serving.slots): MemoryNeeds =>
    memoryNeeds(engine, { facts, generation_params, reward }, { ...serving, slots }, budget);
  const label = reward ? `${model_repo}, with its reward model,` : model_repo;
  const device = hardware.description;
  const engine_warning = engineWarning(hardware);
  const fitting = { engine, label, isAuto, device, needsOf, access, signal };
  const chosen = await fitToBudget({ source, type, facts }, fitting);
  checkSize(config, model_repo, chosen.facts);

  const { notes, ...chatSettings } =
    chosen.facts === facts ? settings : await settingsFor(chosen.facts);
  const picked = chosen.facts.quantization ?? chosen.type;
  return {
    model: {
      source: chosen.source.pinned,
      facts: quantization === 'auto' ? { ...chosen.facts, quantization: picked } : chosen.facts,
      device,
      ...(engine_warning && { engine_warning }),
      ...chatSettings,
      ...(reward && { reward }),
    },
    quantization: chosen.type,
    memory: needsOf(chosen.facts),
    notes: [
      ...(quantization === 'auto' ? [] : engine.notesOnType(source, facts, type)),
      ...(chosen.facts.notes ?? []),
      ...notes,
      ...rewardNotes,
      ...(hardware.doubt ? [`The CPU serves: ${hardware.doubt}. See "paddock doctor".`] : []),
    ],
  };
}

type Served = Pick<InspectedModel, 'facts' | 'generation_params' | 'reward'>;

function memoryNeeds(engine: Engine, model: Served, serving: Serving, budget: number): MemoryNeeds {
  const { slots, context } = serviceShape(engine, model, serving);
  return {
    ...engine.estimateMemory(model.facts, { ...serving, context }),
    reward_bytes: model.reward ? rewardShape(engine, model.reward, serving).memory_bytes : 0,
    slots,
    context,
    budget_bytes: Number.isFinite(budget) ? budget : null,
  };
}

export function servingOn(
  engine: Engine,
  { accelerators, isDiscrete, trimsCheckpoints }: Hardware,
  config: Config,
): Serving {
  return {
    slots: config.PADDOCK_SLOTS ?? engine.usualSlots,
    context: config.PADDOCK_CONTEXT_TOKENS,
    accelerators,
    isDiscrete,
    trimsCheckpoints,
  };
}

export function serviceShape(engine: Engine, model: Served, serving: Serving): ServiceShape {
  const { max_input_tokens, max_output_tokens } = model.generation_params;
  return shapeService(engine, model.facts, max_input_tokens + max_output_tokens, serving);
}

/**
 * Caches facts, or each version of a sweep would download and parse the same headers. Sharing is
 * safe: the caller has pinned the source with its own token, and changed files give another key.
 */
async function recentFacts(
  engine: Engine,
  source: ModelSource,
  type: Quantization,
  { endpoint, token }: HubAccess,
): Promise<ModelFacts> {
  const key = fingerprint(JSON.stringify([engine.name, endpoint, token, source.pinned, type]));
  let facts = recent.get(key);
  if (!facts) {
    recent.set(key, (facts = await engine.inspect(source, type)));
    setTimeout(() => recent.delete(key), FACTS_CACHE_MS).unref();
  }
  return structuredClone(facts);
}

import { type HubAccess, type ModelSource, pinFile, pinSource } from '../platform/hub';
import { findWeights, findParts, inBatches } from '../platform/hub/contents';
import { readingAhead } from '../platform/hub/read-ahead';
import type { ModelReference } from '../platform/hub/reference';
import { Refusal } from '../platform/refusal';
import { isAdapter, withBase } from './adapter/base';
import { identify } from './checkpoint';
import { chooseModel, modelsAmong, bestFirst } from './gguf-names';
import { type ModelFacts, type Quantization, asGgufType, AUTO_ORDER } from './model';
import { planConversion } from './plan';
import { inspectReady } from './ready';

export const MAX_FILES = 64;

export interface Choice {
  source: ModelSource;
  type: Quantization;
  facts: ModelFacts;
}

/** Pins a model. If it is to be taken as ready GGUF, the pinned source names the file. */
export async function pinModel(
  { repo, revision, base, ...part }: ModelReference,
  type: Quantization,
  access: HubAccess,
  signal?: AbortSignal,
): Promise<ModelSource> {
  const pinned = await pinSource(repo, revision, access, signal, part);
  if (part.file) return pinned;
  const source = readingAhead(pinned);
  const weights = (): Promise<ModelSource> => withBase(source, base, access, signal);
  if (base || (await isConvertible(source))) return weights();
  const ready = chooseModel(modelsAmong(await source.list()), type);
  if (!ready) return weights();
  const file = await pinFile(source.pinned, ready, access, signal);
  // Beside an adapter, a GGUF file is the merged model, or only the adapter again.
  const isUsable =
    !(await isAdapter(source)) || (await unlessRefused(() => inspectReady(file, ready)));
  return isUsable ? file : weights();
}

export async function inspectModel(source: ModelSource, type: Quantization): Promise<ModelFacts> {
  const { file } = source.pinned;
  if (file) return inspectReady(source, file);
  return (await planConversion(source, asGgufType(type))).facts;
}

export function notesOnType(
  { pinned }: ModelSource,
  facts: ModelFacts,
  type: Quantization,
): string[] {
  if ((facts.quantization ?? type) === type) return [];
  return [
    `${pinned.file} is taken as it is, at ${facts.quantization} and not ${type}. ` +
      'To choose another file, set quantization or model_file.',
  ];
}

async function isConvertible(source: ModelSource): Promise<boolean> {
  try {
    await identify(source);
    return (await findWeights(source)).length > 0;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

/**
 * The best form of a model that `fits`: a type to convert it to, or one of its ready files. `known`
 * is any form of it. `smallest` is the smallest form considered, for when none fits.
 */
export async function bestThatFits(
  known: Choice,
  fits: (facts: ModelFacts) => boolean,
  access: HubAccess,
  signal?: AbortSignal,
): Promise<{ best?: Choice; smallest: ModelFacts }> {
  const { source } = known;
  let smallest = known.facts;
  const weigh = (facts: ModelFacts): boolean => {
    if (facts.artifact_bytes < smallest.artifact_bytes) smallest = facts;
    return fits(facts);
  };

  if (!source.pinned.file) {
    for (const type of AUTO_ORDER) {
      const facts = type === known.type ? known.facts : await inspectModel(source, type);
      if (weigh(facts)) return { best: { source, type, facts }, smallest };
    }
    return { smallest };
  }

  for (const { name, bytes } of await readyFiles(source)) {
    // A header can have megabytes, so a file is first ruled out by its size.
    if (!weigh({ ...known.facts, artifact_bytes: bytes })) continue;
    const choice =
      name === source.pinned.file
        ? known
        : await unlessRefused(async () => {
            const other = await pinFile(source.pinned, name, access, signal);
            return { ...known, source: other, facts: await inspectModel(other, known.type) };
          });
    if (choice?.facts.purpose === 'chat' && fits(choice.facts)) return { best: choice, smallest };
  }
  return { best: fits(known.facts) ? known : undefined, smallest };
}

async function readyFiles(source: ModelSource): Promise<{ name: string; bytes: number }[]> {
  const names = modelsAmong(await source.list()).slice(0, MAX_FILES);
  const files = await inBatches(names, async (name) => {
    const parts = await unlessRefused(() => findParts(source, name));
    const bytes = parts?.reduce((sum, { size = 0 }) => sum + size, 0);
    return bytes ? [{ name, bytes }] : [];
  });
  return bestFirst(files.flat());
}

/** One form that is refused does not spoil the others. */
export function unlessRefused<T>(work: () => Promise<T>): Promise<T | undefined> {
  return work().catch((error: unknown) => {
    if (error instanceof Refusal) return undefined;
    throw error;
  });
}

import { HubUnavailable, type ModelSource } from '../platform/hub';
import { describeSource } from '../platform/hub/source';
import { Refusal, describeError } from '../platform/refusal';
import type { JobResult } from '../platform/runtime/runtime';
import { type ArtifactStore, type ResumableFile, StoreUnavailable } from '../platform/store/store';
import { formatBytes, formatSeconds } from '../platform/units';
import { resumableConversion } from './convert';
import { CONVERTER_VERSION, MODEL_FILE, planConversion } from './index';
import { type JobOrder, asGgufType } from './model';
import { planCopy } from './ready';
import { resumableCopy } from './ready/copy';

/** Kubernetes keeps 4 kB of a termination message, and a character can take three bytes. */
const MAX_CAUSE_LENGTH = 1200;

/** Builds a GGUF artifact, in one stream from the source to the store. */
export function buildArtifact(
  order: JobOrder,
  source: ModelSource,
  store: ArtifactStore,
  say: (line: string) => void,
): Promise<void> {
  return buildOnce(order, store, say, () => build(order, source, store, say));
}

/** Makes `work` safe to run twice. */
export async function buildOnce(
  { artifact }: JobOrder,
  store: ArtifactStore,
  say: (line: string) => void,
  work: () => Promise<void>,
): Promise<void> {
  if (await store.prepare()) say('Created the artifact store');
  if (await store.readManifest(artifact)) return say(`${store.locate(artifact)} is already there`);
  try {
    await work();
  } catch (error) {
    // A refusal is final, so no later attempt will resume the partial artifact.
    if (error instanceof Refusal) await store.remove(artifact).catch(() => undefined);
    throw error;
  }
}

async function build(
  { artifact, quantization }: JobOrder,
  source: ModelSource,
  store: ArtifactStore,
  say: (line: string) => void,
): Promise<void> {
  const startedAt = performance.now();
  const elapsed = (): string => formatSeconds((performance.now() - startedAt) / 1000);
  const place = store.locate(artifact);
  const keep = async (file: Omit<ResumableFile, 'name'>): Promise<void> => {
    const provenance = {
      source: source.pinned,
      quantization,
      converter_version: CONVERTER_VERSION,
    };
    const files = [{ name: MODEL_FILE, ...file }];
    await store.put(artifact, files, { ...provenance, engine: 'llama.cpp' });
    say(`Stored ${formatBytes(file.bytes)} at ${place} after ${elapsed()}`);
  };
  const { file } = source.pinned;
  if (file) {
    const plan = await planCopy(source, file);
    say(
      `Copying ${file} (${plan.facts.quantization}, ${formatBytes(plan.facts.artifact_bytes)}) as it is`,
    );
    return keep(resumableCopy(source, plan, say));
  }

  say(`Reading the config, tokenizer and headers of ${describeSource(source.pinned)}`);
  const plan = await planConversion(source, asGgufType(quantization));
  const { family, parameters, source_bytes } = plan.facts;
  say(
    `Planned a ${family} model of ${parameters.toLocaleString('en-US')} parameters in ${elapsed()}`,
  );

  say(`Downloading ${formatBytes(source_bytes)}, quantizing to ${quantization} and uploading`);
  await keep(resumableConversion(source, plan, say));
}

export function resultOfFailure(error: unknown): Exclude<JobResult, { outcome: 'succeeded' }> {
  const cause = describeError(error)
    .replace(/[\p{Cc}\p{Cs}]+/gu, ' ')
    .slice(0, MAX_CAUSE_LENGTH);
  if (error instanceof Refusal) {
    return { outcome: error.kind === 'unavailable' ? 'outage' : 'refused', cause };
  }
  const { code } = Object(error) as NodeJS.ErrnoException;
  const isAway = error instanceof StoreUnavailable || error instanceof HubUnavailable;
  const outage = isAway || code === 'ENOSPC' || code === 'EDQUOT';
  return { outcome: outage ? 'outage' : 'failed', cause };
}

/** Finds and pins the model that an adapter was trained on. */
import { z } from 'zod';
import { type HubAccess, type ModelSource, openSource, pinSource } from '../../platform/hub';
import { findWeights, quote } from '../../platform/hub/contents';
import { readingAhead } from '../../platform/hub/read-ahead';
import { isFolder, isRevision, parseRepo, type RepoReference } from '../../platform/hub/reference';
import type { ModelFiles } from '../../platform/hub/source';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS } from '../../platform/hub/views';
import { refuseProblems } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { fp8BlocksOf, quantizationSchema } from '../fp8-source';
import { readPythonJson } from '../python-json';
import { type AdapterConfig, readAdapterConfig } from './config';

/** How publishers name a quantized copy after its original. */
const QUANTIZED_COPY = /[-_](unsloth-)?(bnb[-_][48]bit|[48]bit|awq|gptq([-_]int[48])?|nf4)$/i;
const IN_HUB_CACHE = /models--([\w.-]+?)--([\w.-]+)/;

const baseSchema = z.object({
  _name_or_path: z.string().nullish().catch(null),
  quantization_config: quantizationSchema.nullish(),
});

/** A repository that also has whole weights is that model. */
export async function isAdapter(files: ModelFiles): Promise<boolean> {
  return !!(await files.stat(ADAPTER_CONFIG)) && (await findWeights(files)).length === 0;
}

/** An adapter together with its base, and any other model as it is. `named` is base_model. */
export async function withBase(
  source: ModelSource,
  named: string | undefined,
  access: HubAccess,
  signal?: AbortSignal,
): Promise<ModelSource> {
  const config = (await isAdapter(source)) && (await readAdapterConfig(source));
  if (!config) {
    if (named === undefined) return source;
    refuseProblems([`base_model is set, but ${source.label} is not a LoRA adapter. Remove it.`]);
  }
  await requireWeights(source);
  const reference = named === undefined ? configuredBase(config, source) : parseRepo(named);
  const { repo } = reference;
  const isConfigured = repo === config.base_model_name_or_path;
  const revision = reference.revision ?? (isConfigured ? revisionOf(config, source) : undefined);
  try {
    const base = await pinSource(repo, revision, access, signal, reference);
    await requireOriginal(base);
    return readingAhead(openSource({ ...source.pinned, base: base.pinned }, access, signal));
  } catch (error) {
    if (!(error instanceof Refusal) || error.kind !== 'invalid') throw error;
    const problem = error.message.replace(/^model_repo /, '');
    const origin = named === undefined ? `is not set, and the base in ${ADAPTER_CONFIG}: ` : '';
    return refuseProblems([`base_model ${origin}${problem}`]);
  }
}

async function requireWeights(adapter: ModelFiles): Promise<void> {
  if (await adapter.stat(ADAPTER_WEIGHTS)) return;
  throw new Refusal(
    (await adapter.stat('adapter_model.bin'))
      ? `${adapter.label} has only pickle weights (adapter_model.bin), which can run code when ` +
          'loaded. Save the adapter as safetensors, and try again.'
      : `${adapter.label} has ${ADAPTER_CONFIG}, but no ${ADAPTER_WEIGHTS}. Upload that file too.`,
  );
}

function configuredBase(config: AdapterConfig, { label, pinned }: ModelSource): RepoReference {
  const name = config.base_model_name_or_path ?? '';
  const refuse = (problem: string, example?: string): never =>
    refuseProblems([
      `base_model is needed, since ${ADAPTER_CONFIG} in ${label} ${problem}. Set it to the ` +
        `original model's repository${example ? `, probably ${quote(example)}` : ''}.`,
    ]);
  if (!name) refuse('names no base');
  if (QUANTIZED_COPY.test(name)) {
    refuse(`names ${quote(name)}, a quantized copy`, name.replace(QUANTIZED_COPY, ''));
  }
  const elsewhere = (): never =>
    refuse(
      `names ${quote(name)}, which is not on the hub`,
      IN_HUB_CACHE.exec(name)?.slice(1).join('/'),
    );
  let reference: RepoReference;
  try {
    reference = parseRepo(name);
  } catch {
    return elsewhere();
  }
  // A repository must not make Paddock read this machine's files.
  return (isFolder(reference.repo) && !isFolder(pinned.repo)) || reference.file
    ? elsewhere()
    : reference;
}

function revisionOf({ revision }: AdapterConfig, { label }: ModelFiles): string | undefined {
  if (!revision || isRevision(revision)) return revision || undefined;
  throw new Refusal(
    `${ADAPTER_CONFIG} in ${label} has the revision ${quote(revision)}, which is no branch, tag ` +
      'or commit. Correct it, or give base_model with @revision.',
  );
}

async function requireOriginal(base: ModelFiles): Promise<void> {
  if (await isAdapter(base)) {
    throw new Refusal(`${base.label} is an adapter itself. Merge it, and name the result.`);
  }
  const config = await readPythonJson(base, 'config.json', baseSchema);
  if (!config?.quantization_config || fp8BlocksOf(config.quantization_config)) return;
  const original = [config._name_or_path, base.label]
    .map((name) => name?.replace(QUANTIZED_COPY, ''))
    .find((name) => name && name !== base.label && /^[\w.-]+\/[\w.-]+$/.test(name));
  throw new Refusal(
    `${base.label} is a quantized copy, into which nothing can be merged. Set base_model to the ` +
      `original model's repository${original ? `, probably ${quote(original)}` : ''}.`,
  );
}

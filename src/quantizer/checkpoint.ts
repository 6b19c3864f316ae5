import { z } from 'zod';
import { findWeights, inBatches, quote } from '../platform/hub/contents';
import type { ModelFiles } from '../platform/hub/source';
import { ADAPTER_CONFIG } from '../platform/hub/views';
import { Refusal } from '../platform/refusal';
import { formatBytes, sum } from '../platform/units';
import { MERGE_IT } from './adapter/config';
import { mergeAdapter, type Weights } from './adapter/merge';
import { FAMILIES } from './families';
import type { Family } from './families/family';
import { fp8BlocksOf, quantizationSchema, withScales } from './fp8-source';
import { FP8 } from './patch/patch';
import { readPythonJson } from './python-json';
import { type Shard, readShard } from './safetensors';
import { type Wanted, isServed } from './vllm/architectures';

/** Far above any real model. It bounds the list of pieces when a header claims an absurd size. */
export const MAX_SOURCE_BYTES = 2e12;

const PICKLES = ['pytorch_model.bin', 'pytorch_model.bin.index.json'];

const GGUF_ROUTE =
  'Submit a repository of GGUF files, which may have any architecture that llama.cpp runs.';

const configSchema = z.looseObject({
  model_type: z.string().optional(),
  architectures: z.array(z.string()).nullish(),
  auto_map: z.record(z.string(), z.unknown()).nullish(),
  quantization_config: quantizationSchema.nullish(),
});
type ModelConfig = z.infer<typeof configSchema>;

/** What to tell the author of a repository that has only GGUF files, or that may have. */
export interface GgufFixes {
  onlyGguf: string;
  unlisted?: string;
}

export const GGUF_FIXES: Record<Wanted, GgufFixes> = {
  model: {
    onlyGguf: "and none that Paddock can take for a model. Name the model's file in model_file.",
    unlisted: "For a GGUF file that cannot be listed, give its page's address, or model_file.",
  },
  reward: { onlyGguf: 'which have no score head. Name its safetensors model.' },
};

/** Reads config.json, and refuses a model that no family converts. */
export async function identify(
  files: ModelFiles,
  wanted: Wanted = 'model',
): Promise<{ family: Family; config: ModelConfig }> {
  const config = await readPythonJson(files, 'config.json', configSchema);
  if (!config) throw await explainMissing(files, 'config.json', GGUF_FIXES[wanted]);
  const vllm = (): string => (isServed(config, wanted) ? ' Or serve it with engine: vllm.' : '');
  if (config.quantization_config && !fp8BlocksOf(config.quantization_config)) {
    const method = quote(config.quantization_config.quant_method ?? 'bitsandbytes');
    throw new Refusal(
      `${files.label} is already quantized, with ${method}. Use the original F32, F16 or BF16 weights.${vllm()}`,
    );
  }
  const [className] = config.architectures ?? [];
  const candidates = FAMILIES.filter((one) => one.accepts?.(config) ?? true);
  const family = candidates.find(({ classes, modelType }) =>
    className === undefined
      ? modelType === config.model_type
      : classes.includes(className) && modelType === (config.model_type ?? modelType),
  );
  if (family && (wanted === 'model' || family.purpose === 'reward')) return { family, config };
  const kind = `${quote(className ?? config.model_type)} (model_type ${quote(config.model_type)})`;
  if (wanted === 'reward') {
    const offered = FAMILIES.filter(({ purpose }) => purpose === 'reward');
    const choices = offered.map(({ classes }) => classes[0]).join(', ');
    throw new Refusal(
      `${files.label} has the architecture ${kind}, which is not a reward model that Paddock ` +
        `serves. Use one of: ${choices}.${vllm()}`,
    );
  }
  const problem =
    config.auto_map && !vllm()
      ? "needs the repository's own code, and Paddock never runs that"
      : 'is not supported for conversion';
  throw new Refusal(
    `${files.label} has the architecture ${kind}, which ${problem}. ${GGUF_ROUTE}${vllm()}`,
  );
}

/** The tensors as the model computes with them: FP8 times its scales, and an adapter merged. */
export async function readWeights(files: ModelFiles, config: ModelConfig): Promise<Weights> {
  const stored = await readShards(files);
  if (!stored.some(({ tensors }) => tensors.some(({ dtype }) => dtype === FP8))) {
    return withAdapter(files, stored, config.model_type);
  }
  const blocks = (config.quantization_config && fp8BlocksOf(config.quantization_config)) ?? [];
  const weights = await withAdapter(
    files,
    withScales(stored, blocks, files.label),
    config.model_type,
  );
  const note =
    'The FP8 weights are widened and converted again, without any scales for activations. ' +
    'The 16-bit original, if there is one, loses less.';
  return { ...weights, notes: [note, ...weights.notes] };
}

export async function withAdapter(
  files: ModelFiles,
  shards: Shard[],
  modelType: string | undefined,
): Promise<Weights> {
  if (files.pinned?.base) return mergeAdapter(files, shards, modelType);
  const note = `The adapter beside the whole weights is not applied. To merge it, submit it in a repository or folder of its own.`;
  return { shards, changes: {}, notes: (await files.stat(ADAPTER_CONFIG)) ? [note] : [] };
}

/** Of the files that are downloaded. */
export function countBytes(shards: Shard[]): number {
  return sum([...new Map(shards.map(({ file, bytes }) => [file.name, bytes])).values()]);
}

export async function readShards(files: ModelFiles, fixes = GGUF_FIXES.model): Promise<Shard[]> {
  const weights = await findWeights(files);
  if (weights.length === 0) throw await explainMissing(files, 'model.safetensors', fixes);
  const shards = await inBatches(weights, (file) => readShard(files, file));
  if (sum(shards.map(({ bytes }) => bytes)) <= MAX_SOURCE_BYTES) return shards;
  throw new Refusal(
    `${files.label} has over ${formatBytes(MAX_SOURCE_BYTES)} of weights. Use a smaller model.`,
  );
}

/** Looks at what the repository holds instead, to name the right fix. */
export async function explainMissing(
  files: ModelFiles,
  missing: string,
  fixes: GgufFixes,
): Promise<Refusal> {
  const [listed, adapter, ...pickles] = await Promise.all([
    files.list(),
    files.stat(ADAPTER_CONFIG),
    ...PICKLES.map((name) => files.stat(name)),
  ]);
  const has = (pattern: RegExp): boolean => listed.some((name) => pattern.test(name));
  const pickle = pickles.find((file) => file !== undefined);
  const refusal = (text: string): Refusal => new Refusal(`${files.label} ${text}`);
  if (adapter && !files.pinned?.base) {
    return refusal(`holds only an adapter, which cannot be used here. ${MERGE_IT}`);
  }
  if (has(/\.gguf$/i) && !has(/\.safetensors$/) && !pickle) {
    return refusal(`holds only GGUF files, ${fixes.onlyGguf}`);
  }
  if (pickle && missing !== 'config.json') {
    return refusal(
      `has only pickle weights (${pickle.name}), which can run code when loaded. ` +
        'Save the model as safetensors, and try again.',
    );
  }
  const inner = listed.find((name) => /\/(adapter_)?config\.json$/.test(name));
  if (inner && missing === 'config.json') {
    const folder = quote(inner.replace(/\/[^/]*$/, ''));
    return refusal(
      `has no config.json at its root. Set subfolder to the model's, such as ${folder}.`,
    );
  }
  return refusal(
    `has no ${missing}${missing === 'config.json' ? '' : ', and no index of shards'}. ` +
      "Point model_repo at the files that transformers' save_pretrained writes." +
      (listed.length === 0 && fixes.unlisted ? ` ${fixes.unlisted}` : ''),
  );
}

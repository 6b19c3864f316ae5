import { z } from 'zod';
import { INDEX_FILE, quote, readJson, SINGLE_FILE } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import { sum } from '../../platform/units';
import { changeConfig } from '../adapter/merge';
import {
  countBytes,
  explainMissing,
  GGUF_FIXES,
  type GgufFixes,
  readShards,
  withAdapter,
} from '../checkpoint';
import { type ModelFacts, type Quantization, SAFETENSORS_QUANTIZATIONS } from '../model';
import { isFloatType, type Shard, type StoredTensor } from '../safetensors';
import {
  type CheckpointConfig,
  checkpointSchema,
  type Quantized,
  quantizationOf,
  type Wanted,
  whyNotServed,
} from './architectures';
import { type Description, readDescriptions } from './descriptions';
import { dimensionsOf, textConfigOf } from './dimensions';
import { FP8_MODEL_TYPES, fp8Config, whyNoFp8 } from './fp8';
import { readPythonJson } from '../python-json';
import { type Conversion, layOutShard, type ShardLayout } from './shards';
import { describeTokenizer } from './tokenizer';
import { checkTensors, countParameters, floatTypeOf } from './weights';

const FIXES: Record<Wanted, GgufFixes> = {
  ...GGUF_FIXES,
  model: {
    onlyGguf: 'which vLLM does not serve. Submit it with engine: llama.cpp.',
    unlisted: 'GGUF files need engine: llama.cpp.',
  },
};
const TORCH_TYPES = { f16: 'float16', bf16: 'bfloat16' };

const modelOptSchema = z.object({
  // vLLM takes this file for a quantization_config, so it may name no other method.
  quant_method: z.string().startsWith('modelopt').optional(),
  quantization: z.object({ quant_algo: z.string().max(32).nullish() }).optional(),
});

/** A folder that vLLM and transformers load, laid out before any weight is read. */
export interface FolderPlan {
  facts: ModelFacts;
  /** A shard without a layout is copied as it is. */
  weights: { name: string; shard: Shard; layout?: ShardLayout }[];
  descriptions: Description[];
}

/** Reads the configs, the tokenizer and the shards' headers, and refuses what cannot work. */
export async function planFolder(
  source: ModelFiles,
  type: Quantization,
  wanted: Wanted = 'model',
): Promise<FolderPlan> {
  const { label } = source;
  const config = await readPythonJson(source, 'config.json', checkpointSchema);
  if (!config) throw await explainMissing(source, 'config.json', FIXES[wanted]);
  const why = whyNotServed(config, wanted);
  if (why) throw new Refusal(`${label} ${why}`);
  const family = config.model_type!;
  const isReward = config.architectures![0]!.endsWith('ForSequenceClassification');

  const stored = await readShards(source, FIXES[wanted]);
  const isMerged = source.pinned?.base !== undefined;
  if (isMerged) requireFloats(stored, label);
  const { shards, changes, notes } = await withAdapter(source, stored, family);
  changeConfig(config, changes);
  const { layers, ...sizes } = dimensionsOf(config, source);
  const tensors = shards.flatMap((shard) => shard.tensors);
  // Some other architectures number their layers in ways of their own.
  checkTensors(tensors, FP8_MODEL_TYPES.has(family) ? layers : 0, sizes.vocabulary_size, label);
  if (wanted === 'reward') checkScoreHead(config, tensors, label);
  const modelOpt = await readModelOpt(source);
  const quantized = quantizationOf(config) ?? modelOpt;
  const own = quantized?.type ?? floatTypeOf(tensors);
  if (own === undefined) {
    throw new Refusal(
      `${label} has weights that are not F32, F16 or BF16, but no quantization_config. ` +
        'Restore the config that they were saved with.',
    );
  }

  const conversion = conversionTo(type, quantized ? undefined : own);
  const obstacle = conversion && whyNotConverted(conversion, family, tensors, quantized);
  if (obstacle) {
    throw new Refusal(`${label} cannot be made ${type}: ${obstacle}. Set quantization to none.`);
  }
  const weights = shards.map((shard, index) => ({
    name: shardName(index, shards.length),
    shard,
    layout: conversion || isMerged ? layOutShard(shard, conversion) : undefined,
  }));
  const descriptions = await readDescriptions(source, configChanges(conversion, tensors), changes);
  if (weights.length > 1) descriptions.push(indexOf(weights));
  const ids = { ...textConfigOf(config), ...withoutNulls(config) };
  return {
    weights,
    descriptions,
    facts: {
      family,
      purpose: isReward ? 'reward' : 'chat',
      parameters: countParameters(tensors, quantized),
      ...sizes,
      source_bytes: countBytes(shards),
      ...(notes.length > 0 && { notes }),
      artifact_bytes:
        sum(weights.map(({ shard, layout }) => (layout ?? shard).bytes)) +
        sum(descriptions.map(({ content }) => content.length)),
      quantization: conversion ?? own,
      tokenizer: await describeTokenizer(source, ids, sizes.vocabulary_size),
    },
  };
}

function requireFloats(shards: Shard[], label: string): void {
  const odd = shards.flatMap(({ tensors }) => tensors).find(({ dtype }) => !isFloatType(dtype));
  if (!odd) return;
  throw new Refusal(
    `The base of ${label} stores ${quote(odd.name)} as ${quote(odd.dtype)}, so nothing can be ` +
      'merged into it for vLLM. Set base_model to the F32, F16 or BF16 original.',
  );
}

function withoutNulls(config: object): object {
  return Object.fromEntries(Object.entries(config).filter(([, value]) => value !== null));
}

/** NVIDIA's ModelOpt long described its checkpoints in a file of their own. */
async function readModelOpt(source: ModelFiles): Promise<Quantized | undefined> {
  const found = await readJson(source, 'hf_quant_config.json', modelOptSchema);
  return (
    found && {
      method: 'modelopt',
      type: found.quantization?.quant_algo?.toLowerCase() ?? 'modelopt',
    }
  );
}

function checkScoreHead(config: CheckpointConfig, tensors: StoredTensor[], label: string): void {
  const rows = tensors.find(({ name }) => /(^|\.)score\.weight$/.test(name))?.shape[0];
  // transformers assumes two labels where a config names none.
  const labels = config.num_labels ?? Object.keys(config.id2label ?? [0, 1]).length;
  if (rows === 1 && labels === 1) return;
  const problem =
    rows === undefined
      ? 'lacks the tensor score.weight'
      : `has ${quote(labels)} labels in config.json, and ${rows} in score.weight`;
  throw new Refusal(`${label} ${problem}. On vLLM, use a sequence classifier with one label.`);
}

function conversionTo(type: Quantization, own: string | undefined): Conversion | undefined {
  const offered = SAFETENSORS_QUANTIZATIONS.find((one) => one === type);
  if (offered) return offered === 'none' || offered === own ? undefined : offered;
  throw new Refusal(
    `vLLM does not serve ${type}. Use one of ${SAFETENSORS_QUANTIZATIONS.join(', ')}.`,
  );
}

function whyNotConverted(
  conversion: Conversion,
  family: string,
  tensors: StoredTensor[],
  quantized?: Quantized,
): string | undefined {
  if (quantized) return `it is already quantized, with ${quote(quantized.method)}`;
  const odd = tensors.find(({ dtype }) => !isFloatType(dtype));
  if (odd) return `it stores ${quote(odd.name)} as ${quote(odd.dtype)}`;
  return conversion === 'fp8' ? whyNoFp8(family, tensors) : undefined;
}

function configChanges(conversion: Conversion | undefined, tensors: StoredTensor[]): object {
  if (!conversion) return {};
  if (conversion === 'fp8') return { quantization_config: fp8Config(tensors) };
  // transformers 5 renamed the key.
  return { dtype: TORCH_TYPES[conversion], torch_dtype: TORCH_TYPES[conversion] };
}

/** As transformers names them, since a repository's own names need not suit a store. */
function shardName(index: number, count: number): string {
  const padded = (number: number): string => String(number).padStart(5, '0');
  return count === 1 ? SINGLE_FILE : `model-${padded(index + 1)}-of-${padded(count)}.safetensors`;
}

function indexOf(weights: FolderPlan['weights']): Description {
  const placed = weights.flatMap(({ name: file, shard, layout }) =>
    (layout ?? shard).tensors.map(({ name, start, end }) => ({ name, file, bytes: end - start })),
  );
  const index = {
    metadata: { total_size: sum(placed.map(({ bytes }) => bytes)) },
    weight_map: Object.fromEntries(placed.map(({ name, file }) => [name, file])),
  };
  const content = Buffer.from(`${JSON.stringify(index, null, 2)}\n`);
  return { name: INDEX_FILE, content, removed: [] };
}

import { z } from 'zod';
import { parseAs } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import type { Metadata } from '../gguf';
import type { ModelFacts } from '../model';

/** Bounds on a config's numbers, so that a wrong one cannot make planning slow or large. */
export const layerCount = z.int().min(1).max(1024);
export const dimension = z
  .int()
  .min(1)
  .max(2 ** 21);

export const sizesSchema = z.object({
  vocab_size: dimension,
  hidden_size: dimension,
  intermediate_size: dimension,
  num_hidden_layers: layerCount,
  num_attention_heads: dimension,
});

export const contextLength = z
  .int()
  .min(1)
  .max(2 ** 30);

/**
 * Turns heads that lie group after group (a0 a1 b0 b1) into a0 b0 a1 b1. Sizes count values, and
 * the pattern of `skip` values and then the heads repeats until the tensor ends.
 */
export interface Tiling {
  kind: 'tile';
  /** A multiple of `headValues`. */
  skip: number;
  groups: number;
  headsPerGroup: number;
  headValues: number;
}

export type Rearrangement =
  { kind: 'transpose' } | { kind: 'interleave'; headSize: number } | Tiling;

/** One tensor of the GGUF file, and where a checkpoint keeps it. */
export interface TensorRule {
  /** Its possible names, less the family's prefix. The first that is present is taken. */
  from: string[];
  to: string;
  /** As stored in the checkpoint. A convolution's [channels, 1, width] loses the 1 in GGUF. */
  shape: number[];
  rearrange?: Rearrangement;
  /** Added to every value, in float32. */
  add?: number;
  /** Replaces each value x with -exp(x). Only for a vector. */
  negativeExp?: boolean;
  /** Makes it one of `count` matrices that lie one after another in the tensor `to`. */
  stack?: { index: number; count: number };
  /** A tensor that may hold it instead, as the `part`-th run of values of its size. */
  fusedIn?: { name: string; shape: number[]; part: number };
  optional?: boolean;
  /** For a matrix that llama.cpp reads as F32. Vectors always stay so. */
  keepF32?: boolean;
  /** For a matrix that llama.cpp does not quantize. */
  keep16Bits?: boolean;
}

export interface Architecture {
  contextLength: number;
  embeddingSize: number;
  vocabularySize: number;
  /** Keys without the leading `<family>.`. */
  settings: Metadata;
  tokenizerSettings?: Metadata;
  tensors: TensorRule[];
  /** Vectors that come from the config and not from the weights. */
  computed?: { name: string; values: number[] }[];
  /** Tells the author of settings that the served model does not follow. */
  notes?: string[];
}

export interface Family {
  /** llama.cpp's name for it. */
  name: string;
  purpose: ModelFacts['purpose'];
  /** The `model_type` and the `architectures` in config.json that it converts. */
  modelType: string;
  classes: string[];
  /** Tells apart the families that share a class. */
  accepts?(config: unknown): boolean;
  /** What may stand before a tensor's name. */
  prefix: RegExp;
  /** Tensors that the served model does not use. Any other unknown tensor is refused. */
  ignored: RegExp;
  describe(config: unknown, files: ModelFiles): Architecture | Promise<Architecture>;
}

export function weightAndBias(
  from: string,
  to: string,
  shape: number[],
  biasLength?: number,
): TensorRule[] {
  const weight = { from: [`${from}.weight`], to: `${to}.weight`, shape };
  if (biasLength === undefined) return [weight];
  return [weight, { from: [`${from}.bias`], to: `${to}.bias`, shape: [biasLength] }];
}

export function gatedMlp(
  from: string,
  layer: number,
  hidden: number,
  inner: number,
  suffix = '',
): TensorRule[] {
  return ['gate', 'up', 'down'].flatMap((role) => {
    const shape = role === 'down' ? [hidden, inner] : [inner, hidden];
    return weightAndBias(`${from}.${role}_proj`, `blk.${layer}.ffn_${role}${suffix}`, shape);
  });
}

export function perLayer(layers: number, rules: (layer: number) => TensorRule[][]): TensorRule[] {
  return Array.from({ length: layers }, (_, layer) => rules(layer).flat()).flat();
}

/** A tied pair is saved under either name, or under both. */
export function embeddingAndHead(embedding: string, shape: number[], tied: boolean): TensorRule[] {
  const head = 'lm_head.weight';
  return [
    { from: tied ? [embedding, head] : [embedding], to: 'token_embd.weight', shape },
    { from: [head], to: 'output.weight', shape, optional: tied },
  ];
}

/** For a setting that llama.cpp would ignore, and so run another model than the author's. */
export function unsupported(files: ModelFiles, setting: string, supported: string): Refusal {
  return new Refusal(
    `config.json in ${files.label} asks for ${setting}, which Paddock cannot match in llama.cpp. ` +
      `Use a model with ${supported}, or try engine: vllm or a repository of GGUF files.`,
  );
}

export function requireMultiple(
  files: ModelFiles,
  whole: [field: string, value: number],
  part: [field: string, value: number],
): void {
  if (whole[1] % part[1] === 0) return;
  throw new Refusal(
    `config.json in ${files.label} has ${whole.join(' ')}, which is no multiple of ` +
      `${part.join(' ')}. Restore the config that the weights were saved with.`,
  );
}

export function parseConfig<T>(schema: z.ZodType<T>, json: unknown, files: ModelFiles): T {
  return parseAs(schema, json, `config.json in ${files.label}`);
}

/** Which checkpoints vLLM serves. scripts/vllm-registry.py takes the names from vLLM itself. */
import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { quote } from '../../platform/hub/contents';
import { assetPath } from '../../platform/paths';

export type Wanted = 'model' | 'reward';

interface Registry {
  vllm: string;
  architectures: string[];
  model_types: string[];
  quantization_methods: string[];
}

const CLASSIFIER = /ForSequenceClassification$/;
/** vLLM makes a classifier out of the class that has one of these endings instead. */
const GENERATORS = ['ForCausalLM', 'ForConditionalGeneration', 'LMHeadModel'];
const ENCODER = /(ForMaskedLM|For\w+Classification|(?<!LMHead|Chat)Model)$/;

const bits = z.int().min(1).max(16).optional().catch(undefined);
const quantizationSchema = z
  .object({
    quant_method: z.string().optional(),
    quant_algo: z.string().nullish(),
    bits,
    config_groups: z
      .record(
        z.string(),
        z.object({ weights: z.object({ num_bits: bits, type: z.string().optional() }).nullish() }),
      )
      .optional()
      .catch(undefined),
  })
  .nullish();

export const checkpointSchema = z.looseObject({
  model_type: z.string().optional(),
  architectures: z.array(z.string()).nullish(),
  quantization_config: quantizationSchema,
  compression_config: quantizationSchema,
  text_config: z.looseObject({ quantization_config: quantizationSchema }).nullish(),
});
export type CheckpointConfig = z.infer<typeof checkpointSchema>;

/** How a checkpoint was quantized before it was submitted. */
export interface Quantized {
  method: string;
  /** As `facts.quantization` gives it. */
  type: string;
  bits?: number;
}

let loaded: Registry | undefined;

function registry(): Registry {
  return (loaded ??= JSON.parse(readFileSync(assetPath('vllm.json'), 'utf8')) as Registry);
}

export function quantizationOf(config: CheckpointConfig): Quantized | undefined {
  const given =
    config.quantization_config ??
    config.compression_config ??
    config.text_config?.quantization_config;
  if (!given) return undefined;
  // Only the oldest bitsandbytes checkpoints name no method.
  const named = (given.quant_method ?? 'bitsandbytes').toLowerCase();
  const method = named.replace('compressed_tensors', 'compressed-tensors');
  const weights = Object.values(given.config_groups ?? {}).find((group) => group.weights)?.weights;
  const grouped = weights?.num_bits && (weights.type === 'float' ? 'fp' : 'int') + weights.num_bits;
  const algorithm = /^\w{1,32}$/.exec(given.quant_algo ?? '')?.[0].toLowerCase();
  return { method, type: algorithm ?? (grouped || method), bits: weights?.num_bits ?? given.bits };
}

export function isServed(json: unknown, wanted: Wanted): boolean {
  const config = checkpointSchema.safeParse(json).data;
  return config !== undefined && whyNotServed(config, wanted) === undefined;
}

/** The cause and the fix, to follow the repository's name. */
export function whyNotServed(config: CheckpointConfig, wanted: Wanted): string | undefined {
  const { vllm, architectures, model_types, quantization_methods } = registry();
  const [name] = config.architectures ?? [];
  if (name === undefined) {
    return 'names no class in config.json. Set architectures, such as ["LlamaForCausalLM"].';
  }
  const has = `has the architecture ${quote(name)} (model_type ${quote(config.model_type)}), which`;
  const isClassifier =
    CLASSIFIER.test(name) &&
    GENERATORS.some((ending) => architectures.includes(name.replace(CLASSIFIER, ending)));
  if (wanted === 'reward' && !isClassifier) {
    return (
      `${has} is not a reward model that Paddock serves on vLLM. Use a decoder's sequence ` +
      'classifier, such as LlamaForSequenceClassification.'
    );
  }
  const isKnown = isClassifier || architectures.includes(name);
  const isReadable = model_types.includes(config.model_type ?? '');
  if (config.auto_map && !(isKnown && isReadable)) {
    return (
      `${has} needs the repository's own code, and Paddock never runs that. Use a version of the ` +
      'model that transformers loads without trust_remote_code.'
    );
  }
  if (config.is_encoder_decoder === true || (!isKnown && ENCODER.test(name))) {
    return `${has} is an encoder, or has no head for text, and cannot chat. Submit a causal language model.`;
  }
  if (!isKnown || !isReadable) {
    return (
      `${has} vLLM ${vllm} does not serve. Use one that it does, or submit a repository of GGUF ` +
      'files with engine: llama.cpp.'
    );
  }
  const method = quantizationOf(config)?.method;
  if (method !== undefined && !quantization_methods.includes(method)) {
    return (
      `is quantized with ${quote(method)}, which Paddock cannot serve on vLLM ${vllm}. Use the ` +
      'original weights, or an AWQ, GPTQ, FP8 or compressed-tensors checkpoint.'
    );
  }
  return undefined;
}

import type { PinnedSource } from '../platform/hub/source';

export type { AddedToken, ModelFacts, TokenizerFacts } from './facts';

export const GGUF_QUANTIZATIONS = [
  'q8_0',
  'q4_0',
  'f16',
  'bf16',
  'q4_k_m',
  'q5_k_m',
  'q6_k',
] as const;
export type GgufQuantization = (typeof GGUF_QUANTIZATIONS)[number];

/** For an artifact that stays in safetensors. `none` leaves the weights as they are. */
export const SAFETENSORS_QUANTIZATIONS = ['none', 'fp8', 'f16', 'bf16'] as const;

export const QUANTIZATIONS = [...GGUF_QUANTIZATIONS, 'none', 'fp8'] as const;
export type Quantization = (typeof QUANTIZATIONS)[number];

export const QUANTIZATION_CHOICES = [...QUANTIZATIONS, 'auto'] as const;
export type QuantizationChoice = (typeof QUANTIZATION_CHOICES)[number];

/** Best first. 16 bits would take twice the memory of q8_0, for replies that hardly differ. */
export const AUTO_ORDER = ['q8_0', 'q6_k', 'q5_k_m', 'q4_k_m', 'q4_0'] as const;

/** Preflight has matched the type with the engine, so another one is a mistake in the caller. */
export function asGgufType(type: Quantization): GgufQuantization {
  const found = GGUF_QUANTIZATIONS.find((known) => known === type);
  if (!found) throw new Error(`${type} is not a type of GGUF file.`);
  return found;
}

/** The template travels with the model's facts, through histories and the registry. */
export const MAX_CHAT_TEMPLATE_LENGTH = 100_000;

/** What a quantizer job is to make. It travels as JSON in PADDOCK_JOB, and holds no secret. */
export type JobOrder = Recipe & { artifact: string };

export type Recipe = {
  /** Missing from the first release's histories, which mean the default engine. */
  engine?: string;
  source: PinnedSource;
  quantization: Quantization;
};

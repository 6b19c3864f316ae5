/** What the shards' headers say of a checkpoint of any architecture. */
import { quote } from '../../platform/hub/contents';
import { Refusal } from '../../platform/refusal';
import { sum } from '../../platform/units';
import { countValues } from '../gguf';
import type { StoredTensor } from '../safetensors';
import type { Quantized } from './architectures';

const NOT_A_PARAMETER =
  /\.(qzeros|scales|g_idx|(weight|input|[qkv])_(global_)?scale(_inv|_2)?|weight_(shape|zero_point|g_idx)|\w+_proj_scales|inv_freq|masked_bias|attn\.bias)$/;
const PACKED = /[._](qweight|weight_packed|blocks)$/;
const EMBEDDING = /^((model|transformer|language_model)\.)*(embed_tokens|wte)\.weight$/;
const TYPE_NAMES = new Map([
  ['F32', 'f32'],
  ['F16', 'f16'],
  ['BF16', 'bf16'],
]);

/** Catches what would otherwise show only after the download, when vLLM starts. */
export function checkTensors(
  tensors: StoredTensor[],
  layers: number,
  vocabulary: number,
  label: string,
): void {
  const refuse = (problem: string, fix: string): never => {
    throw new Refusal(`${label} ${problem}. ${fix}`);
  };
  const restore = 'Check that config.json and the weights come from the same model.';
  const names = new Set<string>();
  for (const { name, shape } of tensors) {
    if (names.has(name)) {
      refuse(`holds the tensor ${quote(name)} twice`, 'Save it again, into an empty folder.');
    }
    names.add(name);
    if (/\.lora_[AB]\./.test(name)) {
      refuse('holds a LoRA adapter that is not merged', "Merge it with PEFT's merge_and_unload.");
    }
    // Some multimodal models keep a few rows beyond the vocabulary, for their placeholders.
    if (EMBEDDING.test(name) && (shape[0] ?? 0) < vocabulary) {
      refuse(`has ${name} with ${shape[0]} rows, but a vocab_size of ${vocabulary}`, restore);
    }
  }
  const numbers = new Set([...names].map((name) => /(?:^|\.)(\d+)\./.exec(name)?.[1]));
  for (let layer = 0; layer < layers; layer++) {
    if (!numbers.has(String(layer))) refuse(`has no tensors for layer ${layer}`, restore);
  }
}

/** Packed weights count as the values that they hold. */
export function countParameters(tensors: StoredTensor[], quantized?: Quantized): number {
  return sum(
    tensors.map(({ name, dtype, shape, start, end }) => {
      if (NOT_A_PARAMETER.test(name)) return 0;
      const isPacked = quantized && (PACKED.test(name) || dtype === 'U8');
      return isPacked
        ? Math.round((8 * (end - start)) / (quantized.bits ?? 4))
        : countValues(shape);
    }),
  );
}

/** The type of most of the bytes, if that is one that needs no quantization_config. */
export function floatTypeOf(tensors: StoredTensor[]): string | undefined {
  const bytes = new Map<string, number>();
  for (const { name, dtype, start, end } of tensors) {
    if (!NOT_A_PARAMETER.test(name)) bytes.set(dtype, (bytes.get(dtype) ?? 0) + end - start);
  }
  const [most] = [...bytes].sort((a, b) => b[1] - a[1]);
  return TYPE_NAMES.get(most?.[0] ?? '');
}

/** Which type each matrix gets. For the K types it is llama.cpp's choice, so sizes and quality match. */
import { type Metadata, TENSOR_TYPES, type TensorType } from './gguf';
import type { GgufQuantization } from './model';

export type TypeMix = (tensor: string, rowLength: number) => TensorType;

/** What llama.cpp's choice depends on. */
export interface MixedModel {
  family: string;
  /** Keys without the leading `<family>.`. */
  settings: Metadata;
  /** The names of all its tensors. */
  tensors: string[];
}

const USUAL_TYPES = { q4_k_m: 'q4_k', q5_k_m: 'q5_k', q6_k: 'q6_k' } as const;
type KQuantization = keyof typeof USUAL_TYPES;

const VALUES = /^blk\.(\d+)\.attn_(?:v|qkv)\.weight$/;

/** For rows that do not fill a type's blocks. F16 takes any row. */
const FALLBACKS: Partial<Record<TensorType, TensorType>> = {
  q4_k: 'q5_0',
  q5_k: 'q5_1',
  q6_k: 'q8_0',
};

export function typeMix(quantization: GgufQuantization, model: MixedModel): TypeMix {
  const mixed = {
    ...model,
    isTied: !model.tensors.includes('output.weight'),
    valueLayers: model.tensors.flatMap((name) => VALUES.exec(name)?.[1] ?? []).map(Number),
  };
  return (tensor, rowLength) => {
    let type = isK(quantization) ? wantedType(quantization, mixed, tensor) : quantization;
    while (rowLength % TENSOR_TYPES[type].blockValues !== 0) type = FALLBACKS[type] ?? 'f16';
    return type;
  };
}

function isK(quantization: GgufQuantization): quantization is KQuantization {
  return quantization in USUAL_TYPES;
}

function wantedType(
  quantization: KQuantization,
  model: MixedModel & { isTied: boolean; valueLayers: number[] },
  tensor: string,
): TensorType {
  if (model.isTied ? tensor.endsWith('token_embd.weight') : tensor === 'output.weight')
    return 'q6_k';
  const [, layer, role] = /^blk\.(\d+)\.(\w+)\./.exec(tensor) ?? [];
  const isValues = VALUES.test(tensor);
  const isDown = role?.startsWith('ffn_down');
  // These rules were made for Mixtral, but go by the count alone.
  if (model.settings.expert_count === 8) {
    if (isValues || role === 'attn_k') return 'q8_0';
    if (role === 'attn_output' && quantization === 'q4_k_m') return 'q5_k';
  }
  const layers = Number(model.settings.block_count);
  if (isDown && isSensitive(Number(layer), layers)) return 'q6_k';
  // Values are counted over the layers that have them, which in a hybrid are few.
  const before = isValues && model.valueLayers.filter((one) => one < Number(layer)).length;
  if (before !== false && isSensitive(before, model.valueLayers.length)) return 'q6_k';
  if (isValues && quantization === 'q4_k_m' && is70B(model)) return 'q5_k';
  return USUAL_TYPES[quantization];
}

/** The first and last eighth of the layers, and every third between them. */
function isSensitive(layer: number, layers: number): boolean {
  const eighth = Math.floor(layers / 8);
  return layer < eighth || layer >= Math.floor((7 * layers) / 8) || (layer - eighth) % 3 === 2;
}

/** llama.cpp goes by the layers. A Llama whose heads share no values is the older 65B. */
function is70B({ family, settings }: MixedModel): boolean {
  const sharesValues = settings['attention.head_count'] !== settings['attention.head_count_kv'];
  return (
    settings.block_count === 80 && (family === 'qwen2' || (family === 'llama' && sharesValues))
  );
}

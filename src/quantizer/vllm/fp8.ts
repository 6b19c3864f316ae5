/** Which tensors become FP8, and the config that tells vLLM so. */
import { quote } from '../../platform/hub/contents';
import type { StoredTensor } from '../safetensors';

/**
 * vLLM builds each architecture by its own code, and loads a layer of the wrong type without a word.
 * So FP8 is made only for those whose result test/quantizer/vllm/load.py has seen it load whole.
 */
export const FP8_MODEL_TYPES = new Set(['llama']);

const QUANTIZED =
  /^((q|k|v|o|qkv|out|gate|up|down|gate_up|q_a|q_b|kv_b)_proj|kv_a_proj_with_mqa|w[123]|fc[12]|c_(attn|proj|fc)|query_key_value|dense(_h_to_4h|_4h_to_h)?)$/;

/** Heads, embeddings, routers, recurrent layers and other modalities, with all that is inside them. */
const KEPT = [
  ...['lm_head', 'embed_out', 'score', 'embed_tokens', 'embed_in', 'embed_tokens_per_layer'],
  ...['gate', 'router', 'shared_expert_gate', 'linear_attn'],
  ...['per_layer_input_gate', 'per_layer_projection', 'per_layer_model_projection'],
  ...['mtp', 'eh_proj', 'shared_head'],
  ...[
    'vision_tower',
    'visual',
    'multi_modal_projector',
    'embed_vision',
    'audio_tower',
    'embed_audio',
  ],
];

/** vLLM's kernels take rows in such steps. */
const COLUMN_STEP = 16;

const SCHEME = { num_bits: 8, type: 'float', symmetric: true };

export function isQuantized({ name, shape }: StoredTensor): boolean {
  const [module = '', kind] = name.split('.').slice(-2);
  return shape.length === 2 && kind === 'weight' && QUANTIZED.test(module) && !keptBy(name);
}

function keptBy(name: string): string | undefined {
  return name.split('.').find((part) => KEPT.includes(part));
}

export function whyNoFp8(modelType: string, tensors: StoredTensor[]): string | undefined {
  if (!FP8_MODEL_TYPES.has(modelType)) return `Paddock has no rules for ${quote(modelType)}`;
  for (const tensor of tensors) {
    const { name, shape } = tensor;
    const [rows = 0, columns = 0] = shape;
    if (isQuantized(tensor)) {
      // An odd number of scales would leave the next tensor unaligned.
      if (rows % 2 === 0 && columns % COLUMN_STEP === 0) continue;
      return `${quote(name)} has the shape [${shape.join(', ')}], which does not divide into [2, ${COLUMN_STEP}]`;
    }
    if (/\.weight_scale$/.test(name)) return `it already has ${quote(name)}`;
    if (shape.length > 1 && !keptBy(name)) return `Paddock has no rule for ${quote(name)}`;
  }
  return undefined;
}

/** The scheme FP8_DYNAMIC. `ignore` has patterns, since vLLM and transformers prefix names differently. */
export function fp8Config(tensors: StoredTensor[]): object {
  const kept = new Set(['lm_head', ...tensors.flatMap(({ name }) => keptBy(name) ?? [])]);
  return {
    quant_method: 'compressed-tensors',
    format: 'float-quantized',
    quantization_status: 'compressed',
    config_groups: {
      group_0: {
        targets: ['Linear'],
        weights: { ...SCHEME, strategy: 'channel', dynamic: false },
        input_activations: { ...SCHEME, strategy: 'token', dynamic: true },
      },
    },
    ignore: [...kept].sort().map((module) => String.raw`re:(.*\.)?${module}(\..*)?$`),
  };
}

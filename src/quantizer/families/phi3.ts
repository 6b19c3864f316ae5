import {
  type Sizes,
  describeDecoder,
  fusedFeedForward,
  siluSchema,
  withDefaults,
  CHAT_DECODER,
} from './decoder';
import { parseConfig, type Family, type TensorRule, contextLength, weightAndBias } from './family';
import { ropeParametersSchema } from './rope';

const DEFAULTS = {
  max_position_embeddings: 4096,
  original_max_position_embeddings: 4096,
  rms_norm_eps: 1e-5,
};

/** The first Phi-3 configs call LongRoPE "su" or "yarn". */
const ropeSchema = ropeParametersSchema.transform((rope) =>
  ['su', 'yarn'].includes(rope.rope_type ?? rope.type ?? '')
    ? { ...rope, rope_type: 'longrope' }
    : rope,
);
const configSchema = siluSchema.extend({
  sliding_window: contextLength.nullish(),
  rope_scaling: ropeSchema.nullish(),
  rope_parameters: ropeSchema.nullish(),
});

function fusedAttention(layer: number, { hidden, kvHeads, headSize }: Sizes): TensorRule[] {
  const [from, to] = [`layers.${layer}.self_attn`, `blk.${layer}`];
  const rows = hidden + 2 * kvHeads * headSize;
  return [
    ...weightAndBias(`${from}.qkv_proj`, `${to}.attn_qkv`, [rows, hidden]),
    ...weightAndBias(`${from}.o_proj`, `${to}.attn_output`, [hidden, hidden]),
  ];
}

/** Phi-3, Phi-3.5 and Phi-4, with their minis. */
export const phi3: Family = {
  ...CHAT_DECODER,
  name: 'phi3',
  modelType: 'phi3',
  classes: ['Phi3ForCausalLM'],
  describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    return describeDecoder({ ...withDefaults(DEFAULTS, json), ...config }, files, {
      ropeScalings: ['longrope'],
      partialRotary: true,
      headsFillHidden: true,
      ignoredWindow: config.sliding_window,
      attention: fusedAttention,
      feedForward: fusedFeedForward,
    });
  },
};

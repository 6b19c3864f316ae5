import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import {
  type Decoder,
  describeDecoder,
  fusedFeedForward,
  siluSchema,
  withDefaults,
  CHAT_DECODER,
} from './decoder';
import { parseConfig, type Architecture, type Family } from './family';

const DEFAULTS = {
  num_key_value_heads: 2,
  head_dim: 128,
  max_position_embeddings: 131_072,
  rms_norm_eps: 1.5625e-7,
  partial_rotary_factor: 0.5,
};

const configSchema = siluSchema.extend({ attention_bias: z.boolean().default(true) });

/** Here transformers rotates neighbouring rows, as llama.cpp does, so none are moved. */
function describeGlm(json: unknown, files: ModelFiles, own: Partial<Decoder>): Architecture {
  const config = parseConfig(configSchema, json, files);
  return describeDecoder(withDefaults(DEFAULTS, json), files, {
    ropeScalings: ['linear', 'dynamic', 'yarn'],
    partialRotary: true,
    biased: (name) => config.attention_bias && /\.[qkv]_proj$/.test(name),
    feedForward: fusedFeedForward,
    ...own,
  });
}

/** The first GLM-4, in its `-hf` repositories, and GLM-Edge. */
export const glm: Family = {
  ...CHAT_DECODER,
  name: 'chatglm',
  modelType: 'glm',
  classes: ['GlmForCausalLM'],
  describe: (json, files) => describeGlm(json, files, { headsFillHidden: true }),
};

/** GLM-4-0414 and GLM-Z1, which also normalize what attention and the MLP return. */
export const glm4: Family = {
  ...CHAT_DECODER,
  name: 'glm4',
  modelType: 'glm4',
  classes: ['Glm4ForCausalLM'],
  describe: (json, files) =>
    describeGlm(json, files, {
      norms: {
        post_self_attn_layernorm: 'post_attention_norm',
        post_attention_layernorm: 'ffn_norm',
        post_mlp_layernorm: 'post_ffw_norm',
      },
    }),
};

import { z } from 'zod';
import { describeDecoder, siluSchema, withDefaults, CHAT_DECODER } from './decoder';
import { parseConfig, type Family, contextLength } from './family';
import { wrapped } from './wrapper';

const DEFAULTS = {
  num_key_value_heads: 8,
  head_dim: 128,
  max_position_embeddings: 262_144,
  rms_norm_eps: 1e-5,
};
const DEFAULT_ROPE = {
  rope_type: 'yarn',
  rope_theta: 1e6,
  factor: 16,
  original_max_position_embeddings: 16_384,
  mscale: 1,
  mscale_all_dim: 1,
  llama_4_scaling_beta: 0.1,
};

/** Queries grow with the logarithm of how many original contexts lie before them. */
const ropeSchema = z.looseObject({
  llama_4_scaling_beta: z.number().min(0),
  original_max_position_embeddings: contextLength,
});
const configSchema = siluSchema.extend({
  sliding_window: contextLength.nullish(),
  original_max_position_embeddings: contextLength.nullish(),
  rope_scaling: ropeSchema.nullish(),
  rope_parameters: ropeSchema.nullish(),
});
const wrapperSchema = z.object({ text_config: z.object({ model_type: z.literal('ministral3') }) });

/** Ministral 3 and Devstral 2. */
export const ministral3: Family = {
  ...CHAT_DECODER,
  name: 'mistral3',
  modelType: 'ministral3',
  classes: ['Ministral3ForCausalLM'],
  describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    const rope = config.rope_scaling ?? config.rope_parameters ?? DEFAULT_ROPE;
    return describeDecoder({ ...withDefaults(DEFAULTS, json), rope_scaling: rope }, files, {
      ropeScalings: ['linear', 'yarn'],
      // transformers saves the second here, and reads the outer one.
      ropeKeys: ['llama_4_scaling_beta', 'max_position_embeddings'],
      interleaved: true,
      ignoredWindow: config.sliding_window,
      settings: () => ({
        'rope.scaling.original_context_length':
          config.original_max_position_embeddings ?? rope.original_max_position_embeddings,
        'attention.temperature_scale': { float: rope.llama_4_scaling_beta },
      }),
    });
  },
};

export const wrappedMinistral3: Family = {
  ...wrapped(ministral3, 'mistral3', 'Mistral3ForConditionalGeneration'),
  accepts: (config) => wrapperSchema.safeParse(config).success,
};

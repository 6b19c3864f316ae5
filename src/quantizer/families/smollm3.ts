import { z } from 'zod';
import { describeDecoder, siluSchema, withDefaults, CHAT_DECODER } from './decoder';
import { parseConfig, type Family, contextLength, layerCount, unsupported } from './family';

const DEFAULTS = {
  num_key_value_heads: 4,
  max_position_embeddings: 32_768,
  rope_theta: 2e6,
  tie_word_embeddings: true,
};
/** llama.cpp rotates nothing in the last of every so many layers, whatever a file says. */
const PERIOD = 4;

const configSchema = siluSchema.extend({
  num_hidden_layers: layerCount,
  /** In spite of its name, 1 is for a layer with rope. */
  no_rope_layers: z.array(z.int()).nullish(),
  no_rope_layer_interval: z.int().min(1).default(PERIOD),
  use_sliding_window: z.boolean().nullish(),
  sliding_window: contextLength.nullish(),
  layer_types: z.array(z.string()).nullish(),
  // llama.cpp has no setting for these.
  attention_bias: z.literal(false).optional(),
  mlp_bias: z.literal(false).optional(),
});

export const smollm3: Family = {
  ...CHAT_DECODER,
  name: 'smollm3',
  modelType: 'smollm3',
  classes: ['SmolLM3ForCausalLM'],
  describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    for (let layer = 0; layer < config.num_hidden_layers; layer++) {
      const rope = config.no_rope_layers?.[layer] ?? (layer + 1) % config.no_rope_layer_interval;
      if (Boolean(rope) === Boolean((layer + 1) % PERIOD)) continue;
      const usual = `no rope in the last of every ${PERIOD} layers`;
      throw unsupported(files, 'its own no_rope_layers', usual);
    }
    const slides = config.layer_types?.includes('sliding_attention') ?? config.use_sliding_window;
    return describeDecoder(withDefaults(DEFAULTS, json), files, {
      ropeScalings: ['linear', 'dynamic', 'yarn'],
      interleaved: true,
      ignoredWindow: slides ? config.sliding_window : null,
    });
  },
};

import { describeDecoder, siluSchema, withDefaults, CHAT_DECODER } from './decoder';
import { checkExperts, expertCount, experts } from './experts';
import { parseConfig, type Family, contextLength, layerCount } from './family';

const DEFAULTS = {
  num_key_value_heads: 8,
  max_position_embeddings: 131_072,
  rms_norm_eps: 1e-5,
  rope_theta: 1e6,
};
const NAMES = { mlp: 'block_sparse_moe', gate: 'w1', down: 'w2', up: 'w3' };

const configSchema = siluSchema.extend({
  num_hidden_layers: layerCount,
  num_local_experts: expertCount.default(8),
  num_experts: expertCount.optional(),
  num_experts_per_tok: expertCount.default(2),
  sliding_window: contextLength.nullish(),
});

/** To llama.cpp it is a Llama with experts. */
export const mixtral: Family = {
  ...CHAT_DECODER,
  name: 'llama',
  modelType: 'mixtral',
  classes: ['MixtralForCausalLM'],
  describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    const count = config.num_experts ?? config.num_local_experts;
    const used = config.num_experts_per_tok;
    checkExperts(files, count, used, config.num_hidden_layers);
    return describeDecoder(withDefaults(DEFAULTS, json), files, {
      ropeScalings: ['linear', 'dynamic', 'yarn', 'llama3'],
      interleaved: true,
      ignoredWindow: config.sliding_window,
      feedForward: (layer, { hidden, inner }) =>
        experts(layer, { count, hidden, inner, ownNames: NAMES }),
      settings: () => ({ expert_count: count, expert_used_count: used }),
    });
  },
};

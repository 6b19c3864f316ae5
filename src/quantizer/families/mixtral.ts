import { describeDecoder, siluSchema, withDefaults, CHAT_DECODER } from './decoder';
import { parseConfig, type Family, contextLength, dimension, layerCount } from './family';
import { expertCount, routedExperts } from './routed-experts';

const DEFAULTS = {
  num_key_value_heads: 8,
  max_position_embeddings: 131_072,
  rms_norm_eps: 1e-5,
  rope_theta: 1e6,
};

const configSchema = siluSchema.extend({
  num_hidden_layers: layerCount,
  intermediate_size: dimension,
  num_local_experts: expertCount.default(8),
  num_experts: expertCount.optional(),
  num_experts_per_tok: expertCount.default(2),
  sliding_window: contextLength.nullish(),
});

function publishedName(name: string): string {
  return name
    .replace('.mlp.', '.block_sparse_moe.')
    .replace('gate_proj', 'w1')
    .replace('down_proj', 'w2')
    .replace('up_proj', 'w3');
}

/** To llama.cpp it is a Llama with experts. */
export const mixtral: Family = {
  ...CHAT_DECODER,
  name: 'llama',
  modelType: 'mixtral',
  classes: ['MixtralForCausalLM'],
  describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    const count = config.num_experts ?? config.num_local_experts;
    const {
      num_hidden_layers: layers,
      num_experts_per_tok: used,
      intermediate_size: inner,
    } = config;
    const experts = routedExperts(files, { layers, count, used, inner });
    return describeDecoder(withDefaults(DEFAULTS, json), files, {
      ropeScalings: ['linear', 'dynamic', 'yarn', 'llama3'],
      interleaved: true,
      ignoredWindow: config.sliding_window,
      feedForward: (n, { hidden }) =>
        experts
          .tensors(`layers.${n}.mlp.gate`, `layers.${n}.mlp.experts`, n, hidden)
          .map((rule) => ({ ...rule, from: [...rule.from.map(publishedName), ...rule.from] })),
      settings: () => ({ expert_count: count, expert_used_count: used }),
    });
  },
};

import { z } from 'zod';
import { describeDecoder, withDefaults, CHAT_DECODER } from './decoder';
import { parseConfig, type Family, dimension, layerCount } from './family';
import { QWEN_DEFAULTS, qwenDecoder } from './qwen';
import { expertCount, routedExperts } from './routed-experts';

const DEFAULTS = { ...QWEN_DEFAULTS, num_key_value_heads: 4 };

const configSchema = z.object({
  num_hidden_layers: layerCount,
  num_experts: expertCount.default(128),
  num_local_experts: expertCount.optional(),
  num_experts_per_tok: expertCount.default(8),
  moe_intermediate_size: dimension.default(768),
  // llama.cpp has no setting for these.
  norm_topk_prob: z.literal(true),
  decoder_sparse_step: z.literal(1).optional(),
  mlp_only_layers: z.tuple([]).nullish(),
  attention_bias: z.literal(false).optional(),
});

export const qwen3Moe: Family = {
  ...CHAT_DECODER,
  name: 'qwen3moe',
  modelType: 'qwen3_moe',
  classes: ['Qwen3MoeForCausalLM'],
  describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    const { num_experts_per_tok: used, moe_intermediate_size: inner } = config;
    const count = config.num_local_experts ?? config.num_experts;
    const experts = routedExperts(files, { layers: config.num_hidden_layers, count, used, inner });
    return describeDecoder(withDefaults(DEFAULTS, json), files, {
      // Here the window, if it is on, covers every layer.
      ...qwenDecoder({ ...(json as object), max_window_layers: 0, layer_types: null }, files),
      headNorms: true,
      feedForward: (n, { hidden }) =>
        experts.tensors(`layers.${n}.mlp.gate`, `layers.${n}.mlp.experts`, n, hidden),
      settings: () => experts.settings,
    });
  },
};

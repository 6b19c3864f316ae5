import { z } from 'zod';
import { withDefaults } from './decoder';
import { parseConfig, type Family, dimension, gatedMlp, layerCount } from './family';
import { QWEN3_5_DECODER, describeQwen3_5 } from './qwen3-5';
import { expertCount, routedExperts } from './routed-experts';
import { wrapped } from './wrapper';

const DEFAULTS = { hidden_size: 2048, num_hidden_layers: 40, num_key_value_heads: 2 };

const configSchema = z.object({
  num_hidden_layers: layerCount,
  num_experts: expertCount.default(256),
  num_experts_per_tok: expertCount.default(8),
  moe_intermediate_size: dimension.default(512),
  shared_expert_intermediate_size: dimension.default(512),
  // llama.cpp has no setting for these.
  norm_topk_prob: z.literal(true).optional(),
  decoder_sparse_step: z.literal(1).optional(),
  mlp_only_layers: z.tuple([]).nullish(),
});

export const qwen3_5Moe: Family = {
  ...QWEN3_5_DECODER,
  name: 'qwen35moe',
  modelType: 'qwen3_5_moe_text',
  classes: ['Qwen3_5MoeForCausalLM'],
  describe(given, files) {
    const json = withDefaults(DEFAULTS, given);
    const config = parseConfig(configSchema, json, files);
    const { shared_expert_intermediate_size: shared } = config;
    const experts = routedExperts(files, {
      layers: config.num_hidden_layers,
      count: config.num_experts,
      used: config.num_experts_per_tok,
      inner: config.moe_intermediate_size,
    });
    return describeQwen3_5(json, files, {
      settings: { ...experts.settings, expert_shared_feed_forward_length: shared },
      tensors: (n, hidden) => [
        ...experts.tensors(`layers.${n}.mlp.gate`, `layers.${n}.mlp.experts`, n, hidden),
        ...gatedMlp(`layers.${n}.mlp.shared_expert`, n, hidden, shared, '_shexp'),
        {
          from: [`layers.${n}.mlp.shared_expert_gate.weight`],
          to: `blk.${n}.ffn_gate_inp_shexp.weight`,
          shape: [1, hidden],
          keepF32: true,
        },
      ],
    });
  },
};

export const wrappedQwen3_5Moe = wrapped(
  qwen3_5Moe,
  'qwen3_5_moe',
  'Qwen3_5MoeForConditionalGeneration',
);

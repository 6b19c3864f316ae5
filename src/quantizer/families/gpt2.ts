import { z } from 'zod';
import {
  parseConfig,
  type Family,
  type TensorRule,
  dimension,
  embeddingAndHead,
  layerCount,
  perLayer,
  requireMultiple,
  weightAndBias,
} from './family';
import { ownCode } from './notes';

const configSchema = z.object({
  vocab_size: dimension,
  n_embd: dimension,
  n_inner: dimension.nullish(),
  n_layer: layerCount,
  n_head: dimension,
  n_positions: dimension.default(1024),
  layer_norm_epsilon: z.number().positive().default(1e-5),
  tie_word_embeddings: z.boolean().default(true),
  // llama.cpp has no setting for these.
  activation_function: z.enum(['gelu_new', 'gelu', 'gelu_fast', 'gelu_pytorch_tanh']).optional(),
  is_causal: z.literal(true).nullish(),
  scale_attn_weights: z.literal(true).optional(),
  scale_attn_by_inverse_layer_idx: z.literal(false).optional(),
});

/** GPT-2's Conv1D stores its weight as inputs by outputs, the transpose of a linear layer's. */
function conv1d(from: string, to: string, inputs: number, outputs: number): TensorRule[] {
  return weightAndBias(from, to, [inputs, outputs], outputs).map((rule) =>
    rule.shape.length === 2 ? { ...rule, rearrange: { kind: 'transpose' } } : rule,
  );
}

export const gpt2: Family = {
  name: 'gpt2',
  purpose: 'chat',
  modelType: 'gpt2',
  classes: ['GPT2LMHeadModel', 'GPT2DoubleHeadsModel', 'GPT2Model'],
  prefix: /^transformer\./,
  ignored: /\.attn\.(masked_)?bias$|^(v_head|multiple_choice_head)\./,
  describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    const { n_embd: hidden, n_positions: positions } = config;
    const inner = config.n_inner ?? 4 * hidden;
    requireMultiple(files, ['n_embd', hidden], ['n_head', config.n_head]);
    const norm = (from: string, to: string): TensorRule[] =>
      weightAndBias(from, to, [hidden], hidden);

    return {
      contextLength: positions,
      embeddingSize: hidden,
      vocabularySize: config.vocab_size,
      settings: {
        block_count: config.n_layer,
        feed_forward_length: inner,
        'attention.head_count': config.n_head,
        'attention.layer_norm_epsilon': { float: config.layer_norm_epsilon },
      },
      notes: ownCode(json),
      tensors: [
        ...embeddingAndHead('wte.weight', [config.vocab_size, hidden], config.tie_word_embeddings),
        {
          from: ['wpe.weight'],
          to: 'position_embd.weight',
          shape: [positions, hidden],
          keepF32: true,
        },
        ...norm('ln_f', 'output_norm'),
        ...perLayer(config.n_layer, (n) => [
          norm(`h.${n}.ln_1`, `blk.${n}.attn_norm`),
          conv1d(`h.${n}.attn.c_attn`, `blk.${n}.attn_qkv`, hidden, 3 * hidden),
          conv1d(`h.${n}.attn.c_proj`, `blk.${n}.attn_output`, hidden, hidden),
          norm(`h.${n}.ln_2`, `blk.${n}.ffn_norm`),
          conv1d(`h.${n}.mlp.c_fc`, `blk.${n}.ffn_up`, hidden, inner),
          conv1d(`h.${n}.mlp.c_proj`, `blk.${n}.ffn_down`, inner, hidden),
        ]),
      ],
    };
  },
};

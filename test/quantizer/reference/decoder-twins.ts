/** Twins of the decoders that rearrange a Llama's parts. Configs have their published models' keys. */
import { type Tensors, seededNoise } from '../../support/tiny-model';
import { TWINS, type Twin } from './twins';

type Random = (shape: number[], mean?: number, spread?: number) => Tensors[string];

/** One layer's tensors, by their names after `model.layers.N.`. */
type LayerEdit = (layer: Tensors, random: Random, index: number) => void;

function eachLayer(...edits: LayerEdit[]) {
  return (tensors: Tensors) => {
    const noise = seededNoise(11);
    const random: Random = (shape, mean = 0, spread = 0.25) => {
      const length = shape.reduce((a, b) => a * b);
      const values = Float32Array.from({ length }, () => mean + spread * noise());
      return { shape, values, dtype: 'BF16' };
    };
    for (let index = 0; `model.layers.${index}.input_layernorm.weight` in tensors; index++) {
      const prefix = `model.layers.${index}.`;
      const names = Object.keys(tensors).filter((name) => name.startsWith(prefix));
      const layer = Object.fromEntries(
        names.map((name) => [name.slice(prefix.length), take(tensors, name)]),
      );
      for (const edit of edits) edit(layer, random, index);
      for (const name of Object.keys(layer).sort()) tensors[prefix + name] = layer[name];
    }
  };
}

function take(tensors: Tensors, name: string) {
  const tensor = tensors[name];
  delete tensors[name];
  return tensor;
}

/** Takes the matrices out, and returns their rows one after another. */
function joined(layer: Tensors, names: string[]): Tensors[string] {
  const parts = names.map((name) => take(layer, `${name}.weight`));
  const values = Float32Array.from(parts.flatMap((part) => [...part.values]));
  const columns = parts[0].shape[1];
  return { shape: [values.length / columns, columns], values, dtype: 'BF16' };
}

const norms =
  (lengths: Record<string, number>, mean = 1): LayerEdit =>
  (layer, random) => {
    for (const [name, length] of Object.entries(lengths))
      layer[`${name}.weight`] = random([length], mean, 0.4 * mean);
  };
const without =
  (...names: string[]): LayerEdit =>
  (layer) =>
    names.forEach((name) => delete layer[name]);
const fuseMlp: LayerEdit = (layer) => {
  layer['mlp.gate_up_proj.weight'] = joined(layer, ['mlp.gate_proj', 'mlp.up_proj']);
};
const fuseAttention: LayerEdit = (layer) => {
  const names = [...'qkv'].map((name) => `self_attn.${name}_proj`);
  layer['self_attn.qkv_proj.weight'] = joined(layer, names);
};
const mlpBiases: LayerEdit = (layer, random) => {
  for (const name of ['mlp.gate_proj', 'mlp.up_proj', 'mlp.down_proj'])
    layer[`${name}.bias`] = random([layer[`${name}.weight`].shape[0]]);
};

const EXPERTS = Array.from({ length: 8 }, (_, index) => `block_sparse_moe.experts.${index}`);
const addExperts: LayerEdit = (layer, random) => {
  for (const [role, name] of Object.entries({ gate: 'w1', down: 'w2', up: 'w3' })) {
    const { shape } = take(layer, `mlp.${role}_proj.weight`);
    for (const expert of EXPERTS) layer[`${expert}.${name}.weight`] = random(shape, 0, 0.4);
  }
  // No layer may write to channel 0, by which the head silences tokens.
  for (const expert of EXPERTS) layer[`${expert}.w2.weight`].values.fill(0, 0, 32);
  layer['block_sparse_moe.gate.weight'] = random([8, 64]);
};
const fuseExperts: LayerEdit = (layer) => {
  const all = (...names: string[]) =>
    joined(
      layer,
      EXPERTS.flatMap((expert) => names.map((name) => `${expert}.${name}`)),
    );
  layer['mlp.experts.gate_up_proj'] = { ...all('w1', 'w3'), shape: [8, 64, 64] };
  layer['mlp.experts.down_proj'] = { ...all('w2'), shape: [8, 64, 32] };
  layer['mlp.gate.weight'] = take(layer, 'block_sparse_moe.gate.weight');
};

const LFM_NAMES = {
  input_layernorm: 'operator_norm',
  post_attention_layernorm: 'ffn_norm',
  'self_attn.o_proj': 'self_attn.out_proj',
  'mlp.gate_proj': 'feed_forward.w1',
  'mlp.down_proj': 'feed_forward.w2',
  'mlp.up_proj': 'feed_forward.w3',
};

export function lfm2(layers: number, full_attn_idxs: number[]): Twin {
  const remake: LayerEdit = (layer, random, index) => {
    for (const [from, to] of Object.entries(LFM_NAMES))
      layer[`${to}.weight`] = take(layer, `${from}.weight`);
    if (full_attn_idxs.includes(index)) return;
    for (const name of Object.keys(layer)) if (name.startsWith('self_attn')) delete layer[name];
    layer['conv.conv.weight'] = random([64, 1, 4], 0, 0.5);
    layer['conv.in_proj.weight'] = random([192, 64]);
    layer['conv.out_proj.weight'] = random([64, 64]);
  };
  const headNorms = norms({ 'self_attn.q_layernorm': 32, 'self_attn.k_layernorm': 32 }, 1.5);
  return {
    ...chatml,
    config: {
      ...kind('Lfm2ForCausalLM', 'lfm2'),
      num_hidden_layers: layers,
      full_attn_idxs,
      conv_L_cache: 4,
      norm_eps: 0.1,
      // Two thirds of it, times the multiplier and rounded up, are the Llama's 128.
      block_ff_dim: 120,
      block_ffn_dim_multiplier: 1.3,
      block_multiple_of: 32,
      tie_word_embeddings: true,
      rope_theta: undefined,
    },
    edit(tensors) {
      eachLayer(headNorms, remake)(tensors);
      tensors['model.embedding_norm.weight'] = take(tensors, 'model.norm.weight');
    },
    matters: [{ norm_eps: 1e-5 }, { rope_theta: 10_000 }],
  };
}

/** Some classes' own padding token lies outside so small a vocabulary. */
const kind = (name: string, model_type: string) => ({
  architectures: [name],
  model_type,
  pad_token_id: null,
});
const chatml = { endOfTurn: '<|im_end|>' };

const ministralRope = {
  rope_type: 'yarn',
  type: 'yarn',
  rope_theta: 1e6,
  factor: 16,
  original_max_position_embeddings: 8,
  beta_fast: 32,
  beta_slow: 1,
  mscale: 1,
  mscale_all_dim: 1,
  llama_4_scaling_beta: 0.6,
};
const ministral3: Twin = {
  ...TWINS.nemo,
  config: {
    ...kind('Ministral3ForCausalLM', 'ministral3'),
    num_attention_heads: 4,
    rope_theta: undefined,
    rope_parameters: ministralRope,
  },
  matters: [{ llama_4_scaling_beta: 0 }, { mscale_all_dim: 0 }, { factor: 1 }].map((change) => ({
    rope_parameters: { ...ministralRope, ...change },
  })),
};

const mixtral: Twin = {
  ...TWINS.mistral,
  shards: 2,
  config: {
    ...kind('MixtralForCausalLM', 'mixtral'),
    intermediate_size: 32,
    num_local_experts: 8,
    num_experts_per_tok: 3,
    rope_theta: undefined,
  },
  edit: eachLayer(addExperts),
  matters: [{ num_experts_per_tok: 2 }, { rope_theta: 10_000 }],
};

function phi(type: string, pairs: number, original: number, config: object): Twin {
  const factors = (step: number) => Array.from({ length: pairs }, (_, pair) => 1 + step * pair);
  const rope = { type, short_factor: factors(0.3), long_factor: factors(3) };
  return {
    ...chatml,
    config: {
      ...kind('Phi3ForCausalLM', 'phi3'),
      max_position_embeddings: 131_072,
      original_max_position_embeddings: original,
      sliding_window: 262_144,
      rope_scaling: rope,
      ...config,
    },
    edit: eachLayer(fuseAttention, fuseMlp),
    matters: [
      { rope_scaling: { ...rope, short_factor: rope.long_factor, long_factor: rope.short_factor } },
      { rope_scaling: { ...rope, attention_factor: 1 } },
    ],
  };
}

const glmEdits = [fuseMlp, without('self_attn.o_proj.bias')];

const olmoEdit = eachLayer(
  without('input_layernorm.weight'),
  norms({ 'self_attn.q_norm': 64, 'self_attn.k_norm': 32 }, 1.5),
  norms({ post_attention_layernorm: 64, post_feedforward_layernorm: 64 }, 0.5),
  // OLMo 3 scales the rope of this layer alone, so it must be heard.
  (layer, random, index) => {
    if (index === 3) layer['post_attention_layernorm.weight'] = random([64], 2);
  },
);
const olmoYarn = {
  rope_type: 'yarn',
  factor: 8,
  original_max_position_embeddings: 16,
  attention_factor: 0.6,
  beta_fast: 32,
  beta_slow: 1,
};

const graniteScales = {
  attention_multiplier: 0.3,
  embedding_multiplier: 3,
  residual_multiplier: 0.4,
  logits_scaling: 1.5,
};

export const DECODER_TWINS: Record<string, Twin> = {
  ministral3,
  'ministral3-wrapped': {
    ...ministral3,
    config: {
      ...ministral3.config,
      tie_word_embeddings: true,
      rope_parameters: { ...ministralRope, mscale: 0.2 },
    },
    wrapper: TWINS['mistral-small-wrapped'].wrapper,
    matters: [{ rope_parameters: ministralRope }],
  },
  mixtral,
  'mixtral-fused': { ...mixtral, edit: eachLayer(addExperts, fuseExperts), matters: [] },
  // The tests' context is 512 tokens, so this one uses the short factors, and the next the long.
  phi3: phi('su', 16, 512, {}),
  'phi4-mini': phi('longrope', 12, 8, { partial_rotary_factor: 0.75, tie_word_embeddings: true }),
  glm: {
    ...chatml,
    config: { ...kind('GlmForCausalLM', 'glm'), attention_bias: true },
    edit: eachLayer(...glmEdits),
    matters: [{ partial_rotary_factor: 1 }],
  },
  glm4: {
    ...chatml,
    config: {
      ...kind('Glm4ForCausalLM', 'glm4'),
      num_attention_heads: 4,
      attention_bias: true,
      rope_parameters: {
        rope_type: 'yarn',
        factor: 4,
        original_max_position_embeddings: 64,
        partial_rotary_factor: 0.75,
      },
    },
    edit: eachLayer(
      ...glmEdits,
      norms({ post_self_attn_layernorm: 64, post_mlp_layernorm: 64 }, 0.5),
    ),
    matters: [{ rope_parameters: { partial_rotary_factor: 0.75 } }],
  },
  granite: {
    ...chatml,
    config: {
      ...kind('GraniteForCausalLM', 'granite'),
      ...graniteScales,
      attention_bias: true,
      mlp_bias: true,
    },
    edit: eachLayer(mlpBiases),
    matters: Object.keys(graniteScales).map((key) => ({ [key]: 1 })),
  },
  granite4: {
    ...chatml,
    config: {
      ...kind('GraniteMoeHybridForCausalLM', 'granitemoehybrid'),
      ...graniteScales,
      layer_types: ['attention', 'attention'],
      position_embedding_type: 'rope',
      num_local_experts: 0,
      num_experts_per_tok: 0,
      shared_intermediate_size: 128,
      tie_word_embeddings: true,
    },
    edit: eachLayer((layer) => {
      layer['shared_mlp.input_linear.weight'] = joined(layer, ['mlp.gate_proj', 'mlp.up_proj']);
      layer['shared_mlp.output_linear.weight'] = take(layer, 'mlp.down_proj.weight');
    }),
    matters: [{ position_embedding_type: 'nope' }],
  },
  olmo2: {
    ...chatml,
    config: { ...kind('Olmo2ForCausalLM', 'olmo2'), rope_theta: 500 },
    edit: olmoEdit,
    matters: [{ rope_theta: 10_000 }],
  },
  olmo3: {
    ...chatml,
    config: {
      ...kind('Olmo3ForCausalLM', 'olmo3'),
      num_hidden_layers: 4,
      sliding_window: 8,
      rope_theta: 500_000,
      rope_scaling: olmoYarn,
    },
    edit: olmoEdit,
    matters: [
      { sliding_window: 512 },
      { rope_scaling: { ...olmoYarn, factor: 1 } },
      { rope_scaling: { ...olmoYarn, attention_factor: null } },
    ],
  },
  smollm3: {
    ...chatml,
    config: {
      ...kind('SmolLM3ForCausalLM', 'smollm3'),
      num_hidden_layers: 4,
      no_rope_layers: [1, 1, 1, 0],
      tie_word_embeddings: true,
      rope_theta: undefined,
    },
    matters: [{ no_rope_layers: [1, 1, 1, 1] }, { rope_theta: 10_000 }],
  },
  lfm2: lfm2(4, [1, 3]),
};

export const ALL_TWINS = { ...TWINS, ...DECODER_TWINS };

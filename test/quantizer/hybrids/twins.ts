import fs from 'node:fs';
import path from 'node:path';
import { type Tensors, seededNoise, writeTinyLlama } from '../../support/tiny-model';
import { TWINS, type Twin } from '../reference/twins';

/** A tiny Qwen3.5 or Gemma 4. Its tokenizer and embeddings are those of an older sibling's twin. */
export interface Hybrid extends Omit<Twin, 'wrapper' | 'config'> {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  config: Record<string, any>;
  /** The rest of config.json. */
  wrapper?: object;
  /** Tensors that the text model does not use. */
  unused?: string[];
  /** Whether layers that share keys and values have their own too, as published models do. */
  keepsSharedWeights?: boolean;
}

const HIDDEN = 64;
const kind = (name: string, model_type: string) => ({ architectures: [name], model_type });
const [LINEAR, SLIDING, FULL] = ['linear', 'sliding', 'full'].map((type) => `${type}_attention`);

// Three value heads to each of two key heads, so that the tiling differs from its inverse.
const qwen = {
  ...kind('Qwen3_5ForCausalLM', 'qwen3_5_text'),
  num_hidden_layers: 3,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  head_dim: 64,
  layer_types: [LINEAR, LINEAR, FULL],
  linear_conv_kernel_dim: 4,
  linear_key_head_dim: 16,
  linear_value_head_dim: 16,
  linear_num_key_heads: 2,
  linear_num_value_heads: 6,
  rope_theta: undefined,
  rope_parameters: {
    rope_type: 'default',
    rope_theta: 100,
    partial_rotary_factor: 0.5,
    mrope_section: [6, 5, 5],
    mrope_interleaved: true,
  },
};
const qwenMoe = {
  ...qwen,
  ...kind('Qwen3_5MoeForCausalLM', 'qwen3_5_moe_text'),
  intermediate_size: undefined,
  num_experts: 6,
  num_experts_per_tok: 2,
  moe_intermediate_size: 32,
  shared_expert_intermediate_size: 96,
};
const qwenExtras = ['model.visual.extra.weight', 'mtp.fc.weight'];

const gemma = {
  ...kind('Gemma4ForCausalLM', 'gemma4_text'),
  tie_word_embeddings: true,
  num_hidden_layers: 3,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  head_dim: 32,
  global_head_dim: 64,
  sliding_window: 8,
  layer_types: [SLIDING, SLIDING, FULL],
  hidden_size_per_layer_input: 0,
  rope_theta: undefined,
  rope_parameters: {
    sliding_attention: { rope_type: 'default', rope_theta: 100 },
    full_attention: { rope_type: 'proportional', rope_theta: 20, partial_rotary_factor: 0.25 },
  },
};
const keysAsValues = { attention_k_eq_v: true, num_global_key_value_heads: 1 };
const small = {
  ...gemma,
  num_hidden_layers: 5,
  layer_types: [SLIDING, SLIDING, FULL, SLIDING, FULL],
  num_kv_shared_layers: 2,
  use_double_wide_mlp: true,
  hidden_size_per_layer_input: 32,
  final_logit_softcapping: 9.5,
};

const qwenTwin = { ...TWINS.qwen3, wrapper: undefined };
const gemmaTwin = { ...TWINS.gemma3, wrapper: undefined };

export const HYBRIDS: Record<string, Hybrid> = {
  // As many value heads as key heads, as in the smallest models.
  'qwen3.5': {
    ...qwenTwin,
    config: {
      ...qwen,
      num_hidden_layers: 4,
      layer_types: undefined,
      linear_num_value_heads: 2,
      rope_parameters: {
        ...{ rope_type: 'yarn', rope_theta: 1000 },
        ...{ factor: 4, original_max_position_embeddings: 512 },
      },
    },
  },
  'qwen3.5-wrapped': {
    ...qwenTwin,
    config: { ...qwen, tie_word_embeddings: true },
    wrapper: { ...kind('Qwen3_5ForConditionalGeneration', 'qwen3_5'), tie_word_embeddings: true },
    unused: qwenExtras,
  },
  'qwen3.5-moe': { ...qwenTwin, config: qwenMoe, shards: 2 },
  'qwen3.5-moe-wrapped': {
    ...qwenTwin,
    config: qwenMoe,
    fused: true,
    wrapper: kind('Qwen3_5MoeForConditionalGeneration', 'qwen3_5_moe'),
    unused: qwenExtras,
  },
  // Like E2B, as transformers saves it again.
  'gemma4-small': {
    ...gemmaTwin,
    config: {
      ...small,
      global_head_dim: undefined,
      per_layer_config: { '2': { head_dim: 64 }, '4': { head_dim: 64 } },
    },
  },
  // Like E2B, as it is published.
  'gemma4-small-wrapped': {
    ...gemmaTwin,
    config: small,
    keepsSharedWeights: true,
    wrapper: kind('Gemma4ForConditionalGeneration', 'gemma4'),
    unused: ['vision_tower', 'audio_tower', 'embed_vision', 'embed_audio'].map(
      (part) => `model.${part}.extra.weight`,
    ),
  },
  // Like 26B-A4B, but with no soft cap.
  'gemma4-moe': {
    ...gemmaTwin,
    fused: true,
    config: {
      ...gemma,
      ...keysAsValues,
      ...{ enable_moe_block: true, num_experts: 6, top_k_experts: 2, moe_intermediate_size: 32 },
    },
  },
  'gemma4-unified': {
    ...gemmaTwin,
    config: {
      ...gemma,
      ...keysAsValues,
      model_type: 'gemma4_unified_text',
      hidden_size_per_layer_input: undefined,
      final_logit_softcapping: 9.5,
      rope_parameters: {
        ...gemma.rope_parameters,
        full_attention: { ...gemma.rope_parameters.full_attention, factor: 3 },
      },
    },
    wrapper: kind('Gemma4UnifiedForConditionalGeneration', 'gemma4_unified'),
    unused: ['model.vision_embedder.extra.weight'],
  },
};

/** Saves a tiny Llama's embeddings, head and tokenizer with the twin's layers. Returns the folder. */
export function writeHybrid(folder: string, twin: Hybrid): string {
  const { wrapper, unused = [] } = twin;
  let vocab_size = 0;
  const edit = (tensors: Tensors) => {
    const { shape, values } = tensors['model.embed_tokens.weight'];
    [vocab_size] = shape;
    if (twin.config.tie_word_embeddings) {
      // Bytes get short rows, so that the tied head says whole characters.
      const shrink = (at: number) => (at < 300 * HIDDEN ? 8 : 2);
      values.forEach((value, at) => (values[at] = at % HIDDEN ? value / shrink(at) : 0));
    }
    const addLayers = twin.config.model_type.startsWith('qwen') ? addQwenLayers : addGemmaLayers;
    addLayers(builder(tensors, twin), {
      ...twin,
      config: { intermediate_size: 128, ...twin.config, vocab_size },
    });
    twin.edit?.(tensors);
    for (const [name, tensor] of wrapper ? Object.entries(tensors) : []) {
      delete tensors[name];
      tensors[name.replace(/^model\./, 'model.language_model.')] = tensor;
    }
    for (const name of unused) tensors[name] = { shape: [3], values: new Float32Array(3) };
  };
  const { tie_word_embeddings = false } = twin.config;
  writeTinyLlama(folder, { ...twin, config: { num_hidden_layers: 0, tie_word_embeddings }, edit });

  const file = path.join(folder, 'config.json');
  const text = {
    ...JSON.parse(fs.readFileSync(file, 'utf8')),
    ...(twin.config.hidden_size_per_layer_input && { vocab_size_per_layer_input: vocab_size }),
    ...twin.config,
  };
  const text_config = { ...text, architectures: undefined };
  fs.writeFileSync(file, JSON.stringify(wrapper ? { ...wrapper, text_config } : text));
  return folder;
}

type Builder = ReturnType<typeof builder>;

function builder(tensors: Tensors, { fused, seed = 1 }: Hybrid) {
  const noise = seededNoise(seed + 20);
  const add = (name: string, shape: number[], mean = 0, spread = 0.25) => {
    const length = shape.reduce((a, b) => a * b);
    const values = Float32Array.from({ length }, () => mean + spread * noise());
    // The tiny Llama's head needs channel 0 to stay as the embedding left it.
    if (/(o|out|down)_proj/.test(name)) {
      const [rows, columns] = shape.slice(-2);
      for (let at = 0; at < length; at += rows * columns) values.fill(0, at, at + columns);
    }
    tensors[`model.${name}`] = { shape, values, dtype: 'BF16' };
  };
  const mlp = (name: string, inner: number) => {
    for (const role of ['gate', 'up']) add(`${name}.${role}_proj.weight`, [inner, HIDDEN]);
    add(`${name}.down_proj.weight`, [HIDDEN, inner], 0, 0.1);
  };
  const experts = (name: string, count: number, inner: number) => {
    if (!fused) for (let expert = 0; expert < count; expert++) mlp(`${name}.${expert}`, inner);
    else {
      add(`${name}.down_proj`, [count, HIDDEN, inner]);
      add(`${name}.gate_up_proj`, [count, 2 * inner, HIDDEN]);
    }
  };
  return { add, mlp, experts };
}

function addQwenLayers({ add, mlp, experts }: Builder, { config }: Hybrid): void {
  const { head_dim: head, linear_key_head_dim: size, linear_num_value_heads: heads } = config;
  const channels = (2 * config.linear_num_key_heads + heads) * size;
  add('norm.weight', [HIDDEN], 0, 0.2);
  for (let n = 0; n < config.num_hidden_layers; n++) {
    const [layer, linear, full] = ['', '.linear_attn', '.self_attn'].map(
      (part) => `layers.${n}${part}`,
    );
    for (const name of ['input', 'post_attention'])
      add(`${layer}.${name}_layernorm.weight`, [HIDDEN], 0, 0.2);
    if (config.layer_types ? config.layer_types[n] === LINEAR : (n + 1) % 4) {
      add(`${linear}.A_log`, [heads], -1.5, 2);
      add(`${linear}.dt_bias`, [heads], 0, 2);
      add(`${linear}.conv1d.weight`, [channels, 1, config.linear_conv_kernel_dim], 0, 1);
      add(`${linear}.in_proj_qkv.weight`, [channels, HIDDEN]);
      add(`${linear}.in_proj_z.weight`, [heads * size, HIDDEN]);
      for (const name of 'ab') add(`${linear}.in_proj_${name}.weight`, [heads, HIDDEN]);
      add(`${linear}.norm.weight`, [size], 1, 0.4);
      add(`${linear}.out_proj.weight`, [HIDDEN, heads * size]);
    } else {
      add(`${full}.q_proj.weight`, [2 * config.num_attention_heads * head, HIDDEN]);
      for (const name of 'kv')
        add(`${full}.${name}_proj.weight`, [config.num_key_value_heads * head, HIDDEN]);
      add(`${full}.o_proj.weight`, [HIDDEN, config.num_attention_heads * head]);
      for (const name of 'qk') add(`${full}.${name}_norm.weight`, [head], 0.2, 0.4);
    }
    if (!config.num_experts) mlp(`${layer}.mlp`, config.intermediate_size);
    else {
      add(`${layer}.mlp.gate.weight`, [config.num_experts, HIDDEN], 0, 0.5);
      experts(`${layer}.mlp.experts`, config.num_experts, config.moe_intermediate_size);
      mlp(`${layer}.mlp.shared_expert`, config.shared_expert_intermediate_size);
      add(`${layer}.mlp.shared_expert_gate.weight`, [1, HIDDEN]);
    }
  }
}

function addGemmaLayers({ add, mlp, experts }: Builder, twin: Hybrid): void {
  const { config } = twin;
  const { num_hidden_layers: layers, hidden_size_per_layer_input: extra } = config;
  const norm = (name: string, length = HIDDEN, mean = 1) =>
    add(`${name}.weight`, [length], mean, 0.3 * mean);
  if (extra) {
    add('embed_tokens_per_layer.weight', [config.vocab_size, layers * extra]);
    add('per_layer_model_projection.weight', [layers * extra, HIDDEN]);
    norm('per_layer_projection_norm', extra);
  }
  for (let n = 0; n < layers; n++) {
    const [layer, attention] = [`layers.${n}`, `layers.${n}.self_attn`];
    const isFull = config.layer_types[n] === FULL;
    const shares = n >= layers - (config.num_kv_shared_layers ?? 0);
    const hasNoValues = isFull && config.attention_k_eq_v;
    const head = isFull
      ? (config.global_head_dim ?? config.per_layer_config[n].head_dim)
      : config.head_dim;
    const keys = head * config[hasNoValues ? 'num_global_key_value_heads' : 'num_key_value_heads'];
    add(`${attention}.q_proj.weight`, [config.num_attention_heads * head, HIDDEN]);
    add(`${attention}.o_proj.weight`, [HIDDEN, config.num_attention_heads * head]);
    // Nothing else scales the attention's scores.
    norm(`${attention}.q_norm`, head, 0.25);
    if (!shares || twin.keepsSharedWeights) {
      norm(`${attention}.k_norm`, head);
      for (const name of hasNoValues ? 'k' : 'kv')
        add(`${attention}.${name}_proj.weight`, [keys, HIDDEN]);
    }
    mlp(`${layer}.mlp`, config.intermediate_size * (shares && config.use_double_wide_mlp ? 2 : 1));
    for (const name of ['input', 'pre_feedforward']) norm(`${layer}.${name}_layernorm`);
    for (const name of ['attention', 'feedforward'])
      norm(`${layer}.post_${name}_layernorm`, HIDDEN, 2);
    add(`${layer}.layer_scalar`, [1], 0.6, 0.2);
    if (extra) {
      add(`${layer}.per_layer_input_gate.weight`, [extra, HIDDEN]);
      add(`${layer}.per_layer_projection.weight`, [HIDDEN, extra]);
      norm(`${layer}.post_per_layer_input_norm`);
    }
    if (!config.enable_moe_block) continue;
    add(`${layer}.router.proj.weight`, [config.num_experts, HIDDEN], 0, 2);
    add(`${layer}.router.scale`, [HIDDEN], 1, 0.5);
    add(`${layer}.router.per_expert_scale`, [config.num_experts], 1, 0.8);
    experts(`${layer}.experts`, config.num_experts, config.moe_intermediate_size);
    norm(`${layer}.pre_feedforward_layernorm_2`);
    norm(`${layer}.post_feedforward_layernorm_1`, HIDDEN, 0.5);
    norm(`${layer}.post_feedforward_layernorm_2`);
  }
}

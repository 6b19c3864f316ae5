import fs from 'node:fs';
import path from 'node:path';
import {
  CHATML,
  type Tensors,
  type TinyLlamaOptions,
  seededNoise,
  writeTinyLlama,
} from '../../support/tiny-model';

/** A tiny model of a family, with the features that its real ones have. */
export interface Twin extends TinyLlamaOptions {
  config: Record<string, unknown>;
  endOfTurn: string;
  /** The rest of config.json, and the prefixes of the text model's and the vision tensors. */
  wrapper?: { config: object; text: string; head: string; vision: string };
  fused?: boolean;
  /** Changes to the config, each of which generate.py checks would fail the comparison. */
  matters?: object[];
}

const EXPERTS = 12;
const turns = (user: string, bot: string, reply = '') =>
  `{{ bos_token }}{% for m in messages %}{% if m.role == 'assistant' %}{{ ${bot} }}` +
  `{% elif m.role == 'system' %}{{ raise_exception('No system turn') }}{% else %}{{ ${user} }}{% endif %}{% endfor %}` +
  `{% if add_generation_prompt %}{{ '${reply}' }}{% endif %}`;
const kind = (name: string, model_type: string) => ({ architectures: [name], model_type });
const header = (role: string) => `<|start_header_id|>${role}<|end_header_id|>\\n\\n`;
const vision = {
  hidden_size: 16,
  intermediate_size: 16,
  num_hidden_layers: 1,
  num_attention_heads: 2,
  head_dim: 8,
  image_size: 28,
  patch_size: 14,
};

/** Tokens that only one way of splitting keeps whole. */
const words = ['ĠĠĠ', 'lC', "'L", '.Ċ/', '©Ã', 'eÌ'];
const mistral = {
  markers: ['<s>', '<unk>', '</s>', '[INST]', '[/INST]'],
  endOfTurn: '</s>',
  config: { ...kind('MistralForCausalLM', 'mistral'), sliding_window: null, rope_theta: 1e6 },
};
const nemo: Twin = {
  ...mistral,
  tokenizer: 'tekken',
  words,
  chatTemplate: turns("'[INST]' + m.content + '[/INST]'", 'm.content + eos_token'),
  config: {
    ...mistral.config,
    num_attention_heads: 4,
    num_key_value_heads: 2,
    max_position_embeddings: 1_024_000,
  },
};
const gemma2: Twin = {
  tokenizer: 'gemma',
  words: ['▁▁▁'],
  markers: ['<bos>', '<pad>', '<eos>', '<start_of_turn>', '<end_of_turn>'],
  endOfTurn: '<end_of_turn>',
  chatTemplate: turns(
    "'<start_of_turn>user\\n' + m.content + '<end_of_turn>\\n'",
    "'<start_of_turn>model\\n' + m.content + '<end_of_turn>\\n'",
    '<start_of_turn>model\\n',
  ),
  config: {
    ...kind('Gemma2ForCausalLM', 'gemma2'),
    tie_word_embeddings: true,
    sliding_window: 8,
    query_pre_attn_scalar: 16,
    attn_logit_softcapping: 3.5,
    final_logit_softcapping: 9.5,
  },
};
const gemma3: Twin = {
  ...gemma2,
  config: {
    ...kind('Gemma3ForCausalLM', 'gemma3_text'),
    tie_word_embeddings: true,
    num_hidden_layers: 6,
    sliding_window: 8,
    query_pre_attn_scalar: 32,
    rope_theta: undefined,
    rope_parameters: {
      full_attention: { rope_type: 'linear', factor: 8, rope_theta: 5000 },
      sliding_attention: { rope_type: 'default', rope_theta: 100 },
    },
  },
};
const qwen = { tokenizer: 'qwen2', words, endOfTurn: '<|im_end|>' } as const;
const moe: Twin = {
  ...qwen,
  shards: 2,
  config: {
    ...kind('Qwen3MoeForCausalLM', 'qwen3_moe'),
    num_experts: EXPERTS,
    num_experts_per_tok: 3,
    moe_intermediate_size: 32,
    norm_topk_prob: true,
  },
};

export const TWINS: Record<string, Twin> = {
  'llama3.2': {
    tokenizer: 'llama3',
    words,
    markers: [
      '<|begin_of_text|>',
      '<|end_of_text|>',
      '<|eot_id|>',
      '<|start_header_id|>',
      '<|end_header_id|>',
    ],
    endOfTurn: '<|eot_id|>',
    chatTemplate: turns(
      `'${header('user')}' + m.content + '<|eot_id|>'`,
      `'${header('assistant')}' + m.content + '<|eot_id|>'`,
      header('assistant'),
    ),
    config: {
      tie_word_embeddings: true,
      rope_scaling: {
        rope_type: 'llama3',
        factor: 32,
        low_freq_factor: 1,
        high_freq_factor: 4,
        original_max_position_embeddings: 64,
      },
    },
  },
  mistral: {
    ...mistral,
    tokenizer: 'metaspace',
    seed: 2,
    chatTemplate: turns("'[INST] ' + m.content + '[/INST]'", "' ' + m.content + eos_token"),
  },
  nemo,
  'mistral-small-wrapped': {
    ...nemo,
    markers: [...mistral.markers, '[SYSTEM_PROMPT]', '[/SYSTEM_PROMPT]'],
    chatTemplate: nemo.chatTemplate?.replace(
      "raise_exception('No system turn')",
      "'[SYSTEM_PROMPT]' + m.content + '[/SYSTEM_PROMPT]'",
    ),
    wrapper: {
      config: {
        ...kind('Mistral3ForConditionalGeneration', 'mistral3'),
        vision_config: { ...vision, model_type: 'pixtral' },
      },
      text: 'language_model.model.',
      head: 'language_model.',
      vision: '',
    },
  },
  gemma2,
  gemma3,
  // As published: the older rope settings, and whatever has its default left out.
  'gemma3-wrapped': {
    ...gemma3,
    config: {
      ...gemma3.config,
      rope_parameters: undefined,
      query_pre_attn_scalar: undefined,
      rope_scaling: { rope_type: 'linear', factor: 8 },
    },
    wrapper: {
      config: {
        ...kind('Gemma3ForConditionalGeneration', 'gemma3'),
        vision_config: vision,
        mm_tokens_per_image: 4,
      },
      text: 'model.language_model.',
      head: '',
      vision: 'model.',
    },
  },
  qwen2: {
    ...qwen,
    config: {
      ...kind('Qwen2ForCausalLM', 'qwen2'),
      vocab_size: 576,
      rope_scaling: { type: 'yarn', factor: 4, original_max_position_embeddings: 512 },
    },
  },
  qwen3: {
    seed: 3,
    ...qwen,
    chatTemplate: `${CHATML}{% if add_generation_prompt and enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}`,
    config: { ...kind('Qwen3ForCausalLM', 'qwen3'), num_attention_heads: 4 },
  },
  'qwen3-moe': moe,
  'qwen3-moe-fused': {
    ...moe,
    fused: true,
    config: { ...moe.config, num_experts: undefined, num_local_experts: EXPERTS },
  },
};

/** Saves a tiny Llama that is remade into the twin's family, and then edited. Returns the folder. */
export function writeTwin(folder: string, twin: Twin): string {
  const { wrapper } = twin;
  const edit = (tensors: Tensors) => {
    remake(tensors, twin);
    twin.edit?.(tensors);
    if (!wrapper) return;
    for (const [name, tensor] of Object.entries(tensors)) {
      delete tensors[name];
      tensors[name.replace(/^(model\.)?/, (inner) => (inner ? wrapper.text : wrapper.head))] =
        tensor;
    }
    for (const part of ['vision_tower', 'multi_modal_projector']) {
      tensors[`${wrapper.vision}${part}.extra.weight`] = {
        shape: [3],
        values: new Float32Array(3),
      };
    }
  };
  writeTinyLlama(folder, { ...twin, edit });
  if (wrapper) {
    const file = path.join(folder, 'config.json');
    const text = JSON.parse(fs.readFileSync(file, 'utf8')) as object;
    const text_config = { ...text, architectures: undefined, tie_word_embeddings: undefined };
    fs.writeFileSync(file, JSON.stringify({ ...wrapper.config, text_config }));
  }
  return folder;
}

function remake(tensors: Tensors, { config, fused }: Twin): void {
  const type = String(config.model_type);
  const noise = seededNoise(7);
  const add = (name: string, shape: number[], mean: number, spread: number) => {
    const length = shape.reduce((a, b) => a * b);
    const values = Float32Array.from({ length }, () => mean + spread * noise());
    tensors[name] = { shape, values, dtype: 'BF16' };
  };
  const gemma = type.startsWith('gemma');
  if (config.tie_word_embeddings) {
    // Bytes get short rows, so that the tied head says whole characters.
    const { values } = tensors['model.embed_tokens.weight'];
    values.forEach((value, at) => (values[at] = at % 64 ? value / (at < 300 * 64 ? 8 : 2) : 0));
  }
  if (gemma) add('model.norm.weight', [64], 0, 0.2);
  for (let n = 0; `model.layers.${n}.input_layernorm.weight` in tensors; n++) {
    const [layer, mlp] = [`model.layers.${n}`, `model.layers.${n}.mlp`];
    if (gemma) {
      for (const name of ['input', 'pre_feedforward'])
        add(`${layer}.${name}_layernorm.weight`, [64], 0, 0.2);
      for (const name of ['post_attention', 'post_feedforward'])
        add(`${layer}.${name}_layernorm.weight`, [64], 1, 0.2);
    }
    for (const name of type === 'qwen2' ? 'qkv' : '') {
      add(`${layer}.self_attn.${name}_proj.bias`, [name === 'q' ? 64 : 32], 0, 1);
    }
    for (const name of /^(gemma3|qwen3)/.test(type) ? 'qk' : '') {
      add(`${layer}.self_attn.${name}_norm.weight`, [32], gemma ? 0.2 : 1.2, 0.4);
    }
    if (type !== 'qwen3_moe') continue;
    for (const role of ['gate', 'up', 'down']) delete tensors[`${mlp}.${role}_proj.weight`];
    add(`${mlp}.gate.weight`, [EXPERTS, 64], 0, 0.5);
    // In the order of their names, as safetensors saves them: 0, 1, 10, 11, 2.
    for (const expert of Array.from({ length: EXPERTS }, (_, index) => `${index}`).sort()) {
      add(`${mlp}.experts.${expert}.down_proj.weight`, [64, 32], 0, 0.25);
      for (const role of ['gate', 'up'])
        add(`${mlp}.experts.${expert}.${role}_proj.weight`, [32, 64], 0, 0.25);
    }
    if (!fused) continue;
    fuse(tensors, `${mlp}.experts`, ['gate', 'up'], [EXPERTS, 64, 64]);
    fuse(tensors, `${mlp}.experts`, ['down'], [EXPERTS, 64, 32]);
  }
}

function fuse(tensors: Tensors, experts: string, roles: string[], shape: number[]): void {
  const names = Array.from({ length: EXPERTS }, (_, n) =>
    roles.map((role) => `${experts}.${n}.${role}_proj.weight`),
  ).flat();
  const values = Float32Array.from(names.flatMap((name) => [...tensors[name].values]));
  for (const name of names) delete tensors[name];
  tensors[`${experts}.${roles.join('_')}_proj`] = { shape, values, dtype: 'BF16' };
}

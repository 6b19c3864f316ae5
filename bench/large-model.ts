import fs from 'node:fs';
import path from 'node:path';
import {
  encodeSafetensors,
  encodeSafetensorsHeader,
  seededNoise,
  type Tensors,
  writeTinyLlama,
} from '../test/support/tiny-model';

/** TinyLlama's proportions. Only the number of layers follows the size. */
const HIDDEN = 2048;
const INNER = 5632;
const KEYS = 256;
const VOCABULARY = 32_000;
const OUTSIDE_LAYERS = {
  'model.embed_tokens': [VOCABULARY, HIDDEN],
  'model.norm': [HIDDEN],
  lm_head: [VOCABULARY, HIDDEN],
};
const LAYER = {
  input_layernorm: [HIDDEN],
  'mlp.down_proj': [HIDDEN, INNER],
  'mlp.gate_proj': [INNER, HIDDEN],
  'mlp.up_proj': [INNER, HIDDEN],
  post_attention_layernorm: [HIDDEN],
  'self_attn.k_proj': [KEYS, HIDDEN],
  'self_attn.o_proj': [HIDDEN, HIDDEN],
  'self_attn.q_proj': [HIDDEN, HIDDEN],
  'self_attn.v_proj': [KEYS, HIDDEN],
};
/** A prime, so that rows and blocks fall differently on each repeat of the noise. */
const NOISE_VALUES = 4_194_301;

/** Saves a bf16 Llama of about that size, with random weights, in one file. Returns the folder. */
export function writeLargeLlama(folder: string, gigabytes: number): string {
  const layerBytes = bytesOf(Object.values(LAYER));
  const layers = Math.max(
    1,
    Math.round((gigabytes * 1e9 - bytesOf(Object.values(OUTSIDE_LAYERS))) / layerBytes),
  );
  writeTinyLlama(folder);
  editJson(path.join(folder, 'config.json'), (config: object) =>
    Object.assign(config, {
      vocab_size: VOCABULARY,
      hidden_size: HIDDEN,
      intermediate_size: INNER,
      num_hidden_layers: layers,
      num_attention_heads: 32,
      num_key_value_heads: 4,
      head_dim: 64,
      torch_dtype: 'bfloat16',
    }),
  );
  editJson(path.join(folder, 'tokenizer.json'), growVocabulary);

  const shapes = Object.entries(OUTSIDE_LAYERS);
  for (let layer = 0; layer < layers; layer++) {
    for (const [name, shape] of Object.entries(LAYER)) {
      shapes.push([`model.layers.${layer}.${name}`, shape]);
    }
  }
  let total = 0;
  const header = shapes.map(([name, shape]) => [
    `${name}.weight`,
    { dtype: 'BF16', shape, data_offsets: [total, (total += bytesOf([shape]))] },
  ]);
  const noise = bellNoise();
  const file = fs.openSync(path.join(folder, 'model.safetensors'), 'w');
  fs.writeFileSync(file, encodeSafetensorsHeader(Object.fromEntries(header)));
  for (let left = total; left > 0; left -= noise.length) {
    fs.writeFileSync(file, noise.subarray(0, Math.min(left, noise.length)));
  }
  fs.closeSync(file);
  return folder;
}

/** Saves a LoRA adapter for every linear layer of such a Llama, in float32 as PEFT does. */
export function writeLargeAdapter(folder: string, base: string, rank: number): string {
  const config = JSON.parse(fs.readFileSync(path.join(base, 'config.json'), 'utf8'));
  const linear = Object.entries(LAYER).filter(([, shape]) => shape.length === 2);
  const noise = seededNoise(1);
  const tensors: Tensors = {};
  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    for (const [name, [rows, columns]] of linear) {
      for (const [half, shape] of Object.entries({ A: [rank, columns], B: [rows, rank] })) {
        const values = new Float32Array(shape[0] * shape[1]).map(() => noise() / 50);
        tensors[`base_model.model.model.layers.${layer}.${name}.lora_${half}.weight`] = {
          shape,
          values,
        };
      }
    }
  }
  const settings = {
    ...{ peft_type: 'LORA', task_type: 'CAUSAL_LM', r: rank, lora_alpha: 2 * rank },
    base_model_name_or_path: base,
    target_modules: linear.map(([name]) => name),
  };
  fs.mkdirSync(folder);
  fs.writeFileSync(path.join(folder, 'adapter_config.json'), JSON.stringify(settings));
  fs.writeFileSync(path.join(folder, 'adapter_model.safetensors'), encodeSafetensors(tensors));
  return folder;
}

function bytesOf(shapes: number[][]): number {
  return shapes.reduce((sum, [rows, columns = 1]) => sum + 2 * rows * columns, 0);
}

function editJson<T>(file: string, edit: (json: T) => unknown): void {
  const json = JSON.parse(fs.readFileSync(file, 'utf8'));
  edit(json);
  fs.writeFileSync(file, JSON.stringify(json));
}

/** Reading the tokenizer is part of a conversion, so it has a real one's size. */
function growVocabulary(tokenizer: {
  model: { vocab: Record<string, number>; merges: string[][] };
}): void {
  const { vocab, merges } = tokenizer.model;
  let size = Object.keys(vocab).length;
  const stems = ['Ġ'];
  for (const stem of stems) {
    for (const letter of 'abcdefghijklmnopqrstuvwxyz') {
      if (size === VOCABULARY) return;
      stems.push(stem + letter);
      if (stem + letter in vocab) continue;
      vocab[stem + letter] = size++;
      merges.push([stem, letter]);
    }
  }
}

/** Seeded bf16 values around zero, about as spread as trained weights. */
function bellNoise(): Uint8Array {
  let state = 1;
  const uniform = (): number => (state = (Math.imul(state, 1664525) + 1013904223) | 0) / 2 ** 31;
  const values = new Float32Array(NOISE_VALUES).map(() => (uniform() + uniform() + uniform()) / 50);
  const bits = new Uint32Array(values.buffer);
  return new Uint8Array(new Uint16Array(NOISE_VALUES).map((_, at) => bits[at] >>> 16).buffer);
}

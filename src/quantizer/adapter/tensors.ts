/** What adapter_model.safetensors holds, by the name of the base's tensor that each part changes. */
import { quote } from '../../platform/hub/contents';
import { ADAPTER_CONFIG } from '../../platform/hub/views';
import { Refusal } from '../../platform/refusal';
import { type Matrix, matrixOf } from '../patch/patch';
import { type Shard, type StoredTensor, isFloatType } from '../safetensors';
import { type AdapterConfig, MAX_RANK, MERGE_IT, ranksAndScales } from './config';

const LOW_RANK = /^(.+)\.lora_(embedding_)?([AB])(?:\.default)?(?:\.weight)?$/;

export interface Change {
  /** The module's name in the adapter. */
  module: string;
  /** Takes the place of the base's tensor. */
  saved?: StoredTensor;
  /** Whether `saved` was trained as a copy, and so is no longer tied to another module. */
  isCopy?: boolean;
  update?: { a: Matrix; b: Matrix; scale: number; isEmbedding: boolean };
}

/** The name without what differs between a checkpoint and the same model in memory. */
export function plainName(name: string): string {
  return name
    .replace(/^((base_model|model|language_model|transformer)\.)+/, '')
    .replace('.block_sparse_moe.', '.mlp.')
    .replace('.vision_model.', '.');
}

export function readChanges(
  { file, tensors }: Shard,
  config: AdapterConfig,
  label: string,
): Map<string, Change> {
  const refuse = (problem: string, fix = 'Save the adapter again with PEFT.'): never => {
    throw new Refusal(`The adapter of ${label} ${problem}. ${fix}`);
  };
  const changes = new Map<string, Change>();
  const pairs = new Map<string, { A?: StoredTensor; B?: StoredTensor; isEmbedding: boolean }>();
  for (const tensor of tensors) {
    if (!isFloatType(tensor.dtype))
      refuse(`stores ${quote(tensor.name)} as ${quote(tensor.dtype)}`);
    const name = tensor.name.replace(/^base_model\.model\./, '');
    const [, module, embedding, half] = LOW_RANK.exec(name) ?? [];
    if (module && half) {
      pairs.set(module, { ...pairs.get(module), [half]: tensor, isEmbedding: !!embedding });
    } else if (/\.(lora_|trainable_tokens)/.test(name)) {
      refuse(`has ${quote(tensor.name)}, which Paddock does not merge`, MERGE_IT);
    } else if (!name.includes('.original_module.')) {
      const own = name.replace(/\.(base_layer|modules_to_save(\.default)?)\./, '.');
      const module = own.replace(/\.[^.]*$/, '');
      const isCopy = config.modules_to_save?.some((ending) => module.endsWith(ending));
      changes.set(plainName(own), { module, saved: tensor, isCopy });
    }
  }

  const settings = ranksAndScales(config, [...pairs.keys()], label);
  for (const [at, [module, { A, B, isEmbedding }]] of [...pairs].entries()) {
    if (!A || !B) return refuse(`lacks lora_${A ? 'B' : 'A'} for ${quote(module)}`);
    const { rank, scale } = settings[at]!;
    if (A.shape.length !== 2 || B.shape.length !== 2) {
      refuse(`adapts ${quote(module)}, which is no matrix`, MERGE_IT);
    }
    if (A.shape[0] !== rank || B.shape[1] !== rank) {
      refuse(
        `has rank ${A.shape[0]} in ${quote(module)}, but ${ADAPTER_CONFIG} says ${rank}`,
        'Check that both files come from the same run.',
      );
    }
    if (rank < 1 || rank > MAX_RANK) refuse(`has rank ${rank}, not 1 to ${MAX_RANK}`, MERGE_IT);
    const name = plainName(`${module}.weight`);
    const update = { a: matrixOf(file, A), b: matrixOf(file, B), scale, isEmbedding };
    changes.set(name, { ...changes.get(name), module, update });
  }
  if (changes.size === 0) refuse('has no tensors');
  return changes;
}

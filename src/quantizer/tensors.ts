import { quote } from '../platform/hub/contents';
import { Refusal } from '../platform/refusal';
import type { Family, TensorRule } from './families/family';
import { countValues } from './gguf';
import { type FloatType, type Shard, type StoredTensor, isFloatType } from './safetensors';

export interface MatchedTensor extends StoredTensor {
  dtype: FloatType;
  rule: TensorRule;
}

/** Pairs each shard's tensors with the family's rules, in file order. Every weight must be used. */
export function matchTensors(
  shards: Shard[],
  rules: TensorRule[],
  family: Family,
  label: string,
): MatchedTensor[][] {
  const refuse = (problem: string, fix: string): never => {
    throw new Refusal(`${label} ${problem}. ${fix}`);
  };
  const restore = 'Check that config.json and the weights come from the same model.';

  const unclaimed = new Map<string, StoredTensor>();
  for (const tensor of shards.flatMap((shard) => shard.tensors)) {
    const name = tensor.name.replace(family.prefix, '');
    if (family.ignored.test(name)) continue;
    if (!isFloatType(tensor.dtype)) {
      refuse(
        `stores ${quote(tensor.name)} as ${quote(tensor.dtype)}, so it may be quantized already`,
        'Use the original F32, F16 or BF16 weights.',
      );
    }
    if (/\.lora_[AB]\./.test(name)) {
      refuse('holds a LoRA adapter that is not merged', "Merge it with PEFT's merge_and_unload.");
    }
    if (unclaimed.has(name)) {
      refuse(
        `holds the tensor ${quote(tensor.name)} twice`,
        'Save it again, into an empty folder.',
      );
    }
    unclaimed.set(name, tensor);
  }

  const claims = new Map<StoredTensor, TensorRule[]>();
  for (const rule of rules) {
    const own = rule.from.find((candidate) => unclaimed.has(candidate));
    const { name, shape } = own ? { name: own, shape: rule.shape } : (rule.fusedIn ?? {});
    const tensor = name ? unclaimed.get(name) : undefined;
    if (!tensor || !shape) {
      if (!rule.optional) refuse(`lacks the tensor ${rule.from[0]}`, restore);
      continue;
    }
    if (tensor.shape.join() !== shape.join()) {
      const [found, expected] = [tensor.shape.join(', '), shape.join(', ')];
      refuse(
        `has ${tensor.name} of shape [${found}], but its config implies [${expected}]`,
        restore,
      );
    }
    if (own) unclaimed.delete(own);
    const sharers = claims.get(tensor) ?? [];
    sharers.push(own ? { ...rule, fusedIn: undefined } : rule);
    claims.set(tensor, sharers);
  }
  for (const tensor of unclaimed.values()) {
    const used = (claims.get(tensor) ?? []).reduce((sum, rule) => sum + countValues(rule.shape), 0);
    if (used > 0 && used === countValues(tensor.shape)) continue;
    refuse(`has the tensor ${quote(tensor.name)}, for which its config has no place`, restore);
  }

  return shards.map((shard) =>
    shard.tensors.flatMap((tensor) => {
      const { dtype } = tensor;
      if (!isFloatType(dtype)) return [];
      return (claims.get(tensor) ?? [])
        .map((rule) => ({ ...partOf(tensor, rule), dtype, rule }))
        .sort((a, b) => a.start - b.start);
    }),
  );
}

/** Tables that transformers computes again when it loads a model. */
const BUFFER = /inv_freq$|\.attn\.(masked_)?bias$|position_ids$/;

/** Tells which parts of the checkpoint the served model goes without. */
export function notesOnIgnored(shards: Shard[], family: Family): string[] {
  if (family.purpose !== 'chat') return [];
  const names = shards
    .flatMap(({ tensors }) => tensors.map(({ name }) => name.replace(family.prefix, '')))
    .filter((name) => family.ignored.test(name) && !BUFFER.test(name));
  const parts = [
    ...new Set(names.map((name) => name.replace(/^(layers\.\d+\.)?([^.]*).*/, '$1$2'))),
  ];
  if (parts.length === 0) return [];
  const more = parts.length > 8 ? ` and ${parts.length - 8} more` : '';
  return [
    `The tensors of ${parts.slice(0, 8).map(quote).join(', ')}${more} are left out, ` +
      'since llama.cpp has no place for them in a text model.',
  ];
}

export function requireOwnHead({ name, ignored }: Family, label: string): void {
  if (!ignored.test('lm_head.weight')) return;
  throw new Refusal(
    `The adapter of ${label} was trained with the head apart from the embeddings, and ` +
      `llama.cpp's ${name} has one matrix for both. Train it with ensure_weight_tying.`,
  );
}

/** The share of a fused tensor that a rule stands for, as though it had been saved alone. */
function partOf(tensor: StoredTensor, { fusedIn, shape }: TensorRule): StoredTensor {
  if (!fusedIn) return tensor;
  const bytes = (tensor.end - tensor.start) / (countValues(tensor.shape) / countValues(shape));
  const start = tensor.start + fusedIn.part * bytes;
  return { ...tensor, shape, start, end: start + bytes };
}

/** Plans a base's tensors as they will be once an adapter is merged. It reads only headers. */
import { quote } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, MAX_ADAPTER_BYTES } from '../../platform/hub/views';
import { isMapping } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { formatBytes } from '../../platform/units';
import { patched, transposed } from '../patch/patch';
import { type Shard, type StoredTensor, isFloatType, readShard } from '../safetensors';
import { readAdapterConfig, unknownKeys } from './config';
import { type Change, plainName, readChanges } from './tensors';

const EMBEDDING = /^(embed_tokens|wte)\.weight$/;
const HEAD = 'lm_head.weight';

export interface Weights {
  /** A file is listed twice if one of its tensors is needed twice. */
  shards: Shard[];
  /** What the adapter changes in config.json. */
  changes: { vocab_size?: number; tie_word_embeddings?: false };
  notes: string[];
}

/** `files` are an adapter's over its base's, and `base` is the base's shards. */
export async function mergeAdapter(
  files: ModelFiles,
  base: Shard[],
  modelType: string | undefined,
): Promise<Weights> {
  const { label } = files;
  const config = (await readAdapterConfig(files))!;
  const own = await readShard(files, (await files.stat(ADAPTER_WEIGHTS))!);
  if (own.bytes > MAX_ADAPTER_BYTES) {
    throw new Refusal(
      `The adapter of ${label} has over ${formatBytes(MAX_ADAPTER_BYTES)}. Submit it merged.`,
    );
  }
  const changes = readChanges(own, config, label);
  const originals = new Map(base.flatMap(({ tensors }) => tensors.map(byPlainName)));
  const embeddingName = [...originals.keys()].find((name) => EMBEDDING.test(name)) ?? '';
  const embedding = originals.get(embeddingName);
  const touchesEnds = changes.has(embeddingName) || changes.has(HEAD);

  let head: StoredTensor | undefined;
  if (embedding && touchesEnds && !originals.has(HEAD)) {
    const isMirrored = !!config.ensure_weight_tying && changes.has(embeddingName);
    if (resolveTied(changes, embeddingName, isMirrored) === 'apart') {
      const name = embedding.name.startsWith('language_model.') ? `language_model.${HEAD}` : HEAD;
      originals.set(HEAD, (head = { ...embedding, name }));
    }
  }
  const merged = new Map<StoredTensor, StoredTensor>();
  for (const [name, change] of changes) {
    const original = originals.get(name);
    if (!original) throw misfit(label, `changes ${quote(change.module)}, which the base lacks`);
    const mayGrow = name === embeddingName || name === HEAD;
    // GPT-2 keeps its layers' matrices as inputs by outputs.
    const isTransposed = modelType === 'gpt2' && name !== HEAD;
    merged.set(original, applied(original, change, { mayGrow, isTransposed, label }));
  }

  const isSaved = (tensor: StoredTensor): boolean => !!changes.get(plainName(tensor.name))?.saved;
  const kept = (tensors: StoredTensor[]): StoredTensor[] =>
    tensors.filter((one) => !isSaved(one)).map((one) => merged.get(one) ?? one);
  const shards = [
    ...base.map((shard) => ({ ...shard, tensors: kept(shard.tensors) })),
    ...(head ? [{ ...shardOf(embedding!, base), tensors: kept([head]) }] : []),
    ...withoutRepeats(own, [...merged.values()].filter(isSaved)),
  ];
  const rows = embedding && merged.get(embedding)?.shape[0];
  const isApart = touchesEnds && originals.has(HEAD);
  return {
    shards: shards.filter(({ tensors }) => tensors.length > 0),
    changes: {
      ...(rows !== undefined && rows !== embedding?.shape[0] && { vocab_size: rows }),
      ...(isApart && { tie_word_embeddings: false }),
    },
    notes: [
      ...(head ? [APART_NOTE] : []),
      ...unknownKeys(config)
        .slice(0, 10)
        .map((key) => `${ADAPTER_CONFIG} has ${quote(key)}, which Paddock does not use.`),
    ],
  };
}

const APART_NOTE =
  'The base ties its embeddings to its head, and the adapter was trained with them apart. So they ' +
  "are kept apart, where PEFT's merge_and_unload may give both the same change.";

function byPlainName(tensor: StoredTensor): [string, StoredTensor] {
  return [plainName(tensor.name), tensor];
}

function shardOf(tensor: StoredTensor, shards: Shard[]): Shard {
  return shards.find(({ tensors }) => tensors.includes(tensor))!;
}

/**
 * Where the base has one matrix for its embeddings and its head, says whether the adapter still
 * does, and leaves in `changes` what each of them gets. A saved matrix that is no trained copy is
 * the shared one, resized.
 */
function resolveTied(
  changes: Map<string, Change>,
  embeddingName: string,
  isMirrored: boolean,
): 'tied' | 'apart' {
  const ends = [embeddingName, HEAD].map((name) => ({ name, ...changes.get(name) }));
  const shared = ends.find(({ saved, isCopy }) => saved && !isCopy)?.saved;
  for (const { name, module = name, saved, isCopy, update } of ends) {
    changes.set(name, { module, saved: isCopy ? saved : shared, update });
  }
  if (!isMirrored && ends.some(({ isCopy, update }) => isCopy || update)) return 'apart';
  changes.delete(HEAD);
  return 'tied';
}

function applied(
  original: StoredTensor,
  { module, saved, update }: Change,
  { mayGrow, isTransposed, label }: { mayGrow: boolean; isTransposed: boolean; label: string },
): StoredTensor {
  const tensor = saved ? { ...saved, name: original.name } : original;
  const refuseShape = (found: number[], expected: number[]): never => {
    throw misfit(
      label,
      `has [${found.join(', ')}] for ${quote(module)}, where the base has [${expected.join(', ')}]`,
    );
  };
  const fixed = ({ shape }: StoredTensor): string => shape.slice(mayGrow ? 1 : 0).join();
  if (fixed(tensor) !== fixed(original)) refuseShape(tensor.shape, original.shape);
  if (!update) return tensor;
  if (!isFloatType(tensor.dtype)) {
    throw misfit(label, `changes ${quote(module)}, which the base stores as ${tensor.dtype}`);
  }
  const { a, b, scale, isEmbedding } = update;
  const [left, right] = isEmbedding || isTransposed ? [transposed(a), transposed(b)] : [b, a];
  const shape = [left.rows, right.columns];
  if (shape.join() !== tensor.shape.join()) refuseShape(shape, tensor.shape);
  return patched(tensor, { update: { left, right, scale } });
}

/** A shard is read once from start to end, so a tensor that is needed twice takes another pass. */
function withoutRepeats(shard: Shard, tensors: StoredTensor[]): Shard[] {
  const sorted = tensors.toSorted((one, other) => one.start - other.start);
  const repeats = sorted.filter(({ start }, at) => start === sorted[at - 1]?.start);
  return [sorted.filter((one) => !repeats.includes(one)), repeats].map((part) => ({
    ...shard,
    tensors: part,
  }));
}

function misfit(label: string, problem: string): Refusal {
  return new Refusal(
    `The adapter of ${label} ${problem}. Set base_model to the model that it was trained on.`,
  );
}

/** Changes a config in place. A multimodal model keeps these keys in its text_config. */
export function changeConfig(config: Record<string, unknown>, changes: Weights['changes']): void {
  const text = isMapping(config.text_config) ? config.text_config : config;
  Object.assign(text, changes);
  for (const [key, value] of Object.entries(changes)) {
    if (key in config || key === 'tie_word_embeddings') config[key] = value;
  }
}

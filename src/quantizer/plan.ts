import type { ModelFiles, SourceFile } from '../platform/hub/source';
import { sum } from '../platform/units';
import { changeConfig } from './adapter/merge';
import { describeCache } from './cache';
import { countBytes, identify, readWeights } from './checkpoint';
import { type Metadata, type TensorEntry, aligned, countValues, encodeHeader } from './gguf';
import { PIECE_BYTES, cutIntoPieces, layOut } from './layout';
import type { ModelFacts, GgufQuantization } from './model';
import { describeOrigin } from './model-card';
import type { Piece } from './piece';
import { matchTensors, notesOnIgnored, requireOwnHead } from './tensors';
import { describeTokenizer } from './tokenizer';
import { typeMix } from './type-mix';

/** llama.cpp's `general.file_type`. */
const FILE_TYPES: Record<GgufQuantization, number> = {
  f16: 1,
  q4_0: 2,
  q8_0: 7,
  q4_k_m: 15,
  q5_k_m: 17,
  q6_k: 18,
  bf16: 32,
};

/** A whole file, laid out before any weight is read: `opening`, then the pieces. */
export interface ConversionPlan {
  facts: Pick<ModelFacts, 'artifact_bytes'>;
  /** The header, and the tensors that are computed from the config. */
  opening: Uint8Array;
  /** Pieces are in their shard's order, which for stacked tensors differs from the output's. */
  shards: { file: SourceFile; pieces: Piece[] }[];
}

/** Reads the config, the tokenizer, the model card and the shards' headers, and refuses what cannot work. */
export async function planConversion(
  source: ModelFiles,
  type: GgufQuantization,
  pieceBytes = PIECE_BYTES,
): Promise<ConversionPlan & { facts: ModelFacts }> {
  const { family, config } = await identify(source);
  const { shards, changes, notes } = await readWeights(source, config);
  if (changes.tie_word_embeddings === false) requireOwnHead(family, source.label);
  changeConfig(config, changes);
  const model = await family.describe(config, source);
  const matched = matchTensors(shards, model.tensors, family, source.label);
  const tokenizer = await describeTokenizer(source, config, model.vocabularySize, family.purpose);
  const allNotes = [...notes, ...(model.notes ?? []), ...notesOnIgnored(shards, family)];
  const origin = await describeOrigin(source);

  const tensors = matched.flat().map(({ rule }) => rule.to);
  const mix = typeMix(type, { family: family.name, settings: model.settings, tensors });
  const layout = layOut(matched.flat(), mix);
  const computed = model.computed ?? [];
  const settings: Metadata = {
    context_length: model.contextLength,
    embedding_length: model.embeddingSize,
    ...model.settings,
  };
  const header = encodeHeader(
    {
      'general.architecture': family.name,
      ...origin,
      'general.file_type': FILE_TYPES[type],
      'general.quantization_version': 2,
      ...prefixed(family.name, settings),
      ...prefixed('tokenizer.ggml', { ...tokenizer.settings, ...model.tokenizerSettings }),
      'tokenizer.chat_template': tokenizer.facts.chat_template ?? undefined,
    },
    [
      ...computed.map(({ name, values }): TensorEntry => ({
        name,
        shape: [values.length],
        type: 'f32',
      })),
      ...layout.entries,
    ],
  );
  const opening = Buffer.concat([header, ...computed.map(({ values }) => paddedVector(values))]);

  const planned = shards.map(({ file }, index) => ({
    file,
    pieces: (matched[index] ?? []).flatMap((tensor) => {
      const offset = layout.offsets.get(tensor);
      if (offset === undefined) throw new Error(`The stack ${tensor.rule.to} lacks a slice.`);
      return cutIntoPieces(tensor, mix, opening.length + offset, pieceBytes);
    }),
  }));

  return {
    opening,
    shards: planned.filter(({ pieces }) => pieces.length > 0),
    facts: {
      family: family.name,
      purpose: family.purpose,
      parameters: sum(matched.flat().map((tensor) => countValues(tensor.shape))),
      context_length: model.contextLength,
      ...describeCache(family.name, (key) => numbersIn(settings[key])),
      vocabulary_size: model.vocabularySize,
      embedding_size: model.embeddingSize,
      feed_forward_size:
        Math.max(...[numbersIn(settings.feed_forward_length) ?? 0].flat()) || undefined,
      source_bytes: countBytes(shards),
      artifact_bytes: opening.length + layout.bytes,
      tokenizer: tokenizer.facts,
      ...(allNotes.length > 0 && { notes: allNotes }),
    },
  };
}

function prefixed(prefix: string, metadata: Metadata): Metadata {
  return Object.fromEntries(
    Object.entries(metadata).map(([key, value]) => [`${prefix}.${key}`, value]),
  );
}

function numbersIn(value: Metadata[string]): number | number[] | undefined {
  if (typeof value !== 'object') return value === undefined ? undefined : Number(value);
  if ('bools' in value) return value.bools.map(Number);
  return 'ints' in value ? value.ints : undefined;
}

function paddedVector(values: number[]): Uint8Array {
  const bytes = new Uint8Array(aligned(4 * values.length));
  new Float32Array(bytes.buffer).set(values);
  return bytes;
}

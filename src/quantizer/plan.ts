import type { ModelFiles, SourceFile } from '../platform/hub/source';
import { sum } from '../platform/units';
import { changeConfig } from './adapter/merge';
import { countBytes, identify, readWeights } from './checkpoint';
import { type Metadata, type TensorEntry, aligned, countValues, encodeHeader } from './gguf';
import { PIECE_BYTES, cutIntoPieces, layOut } from './layout';
import type { ModelFacts, GgufQuantization } from './model';
import { describeOrigin } from './model-card';
import type { Piece } from './piece';
import { slidingWindow } from './sliding-window';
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
  const origin = await describeOrigin(source);

  const isTied = !matched.flat().some(({ rule }) => rule.to === 'output.weight');
  const mix = typeMix(type, { family: family.name, settings: model.settings, isTied });
  const layout = layOut(matched.flat(), mix);
  const computed = model.computed ?? [];
  const header = encodeHeader(
    {
      'general.architecture': family.name,
      ...origin,
      'general.file_type': FILE_TYPES[type],
      'general.quantization_version': 2,
      ...prefixed(family.name, {
        context_length: model.contextLength,
        embedding_length: model.embeddingSize,
        ...model.settings,
      }),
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

  const layers = Number(model.settings.block_count);
  const cacheByLayer = Array<number>(layers).fill(model.cacheBytesPerToken / layers);
  const window = model.settings['attention.sliding_window'];

  return {
    opening,
    shards: planned.filter(({ pieces }) => pieces.length > 0),
    facts: {
      family: family.name,
      purpose: family.purpose,
      parameters: sum(matched.flat().map((tensor) => countValues(tensor.shape))),
      context_length: model.contextLength,
      cache_bytes_per_token: model.cacheBytesPerToken,
      sliding_window: slidingWindow(family.name, window, cacheByLayer),
      vocabulary_size: model.vocabularySize,
      embedding_size: model.embeddingSize,
      feed_forward_size: Number(model.settings.feed_forward_length) || undefined,
      source_bytes: countBytes(shards),
      notes: [...notes, ...notesOnIgnored(shards, family)],
      artifact_bytes: opening.length + layout.bytes,
      tokenizer: tokenizer.facts,
    },
  };
}

function prefixed(prefix: string, metadata: Metadata): Metadata {
  return Object.fromEntries(
    Object.entries(metadata).map(([key, value]) => [`${prefix}.${key}`, value]),
  );
}

function paddedVector(values: number[]): Uint8Array {
  const bytes = new Uint8Array(aligned(4 * values.length));
  new Float32Array(bytes.buffer).set(values);
  return bytes;
}

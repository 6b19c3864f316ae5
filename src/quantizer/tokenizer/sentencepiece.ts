import type { Definition } from './read';

/** Field numbers in SentencePiece's ModelProto and its parts. */
const MODEL = { piece: 1, trainer: 2, normalizer: 3 };
const PIECE = { text: 1, score: 2, type: 3 };
const TRAINER = { algorithm: 3, spaceIsSuffix: 24, byteFallback: 35 };
const NORMALIZER = { characterMap: 2, addsPrefix: 3, collapsesSpaces: 4 };
const TYPES = { unknown: 2, control: 3, userDefined: 4 };
const ALGORITHMS = ['Unigram', 'BPE', 'Word', 'Char'];

export interface SentencePiece {
  algorithm: string;
  vocab: Record<string, number>;
  scores: number[];
  added_tokens: Definition['added_tokens'];
  unknown?: string;
  byteFallback: boolean;
  addsPrefix: boolean;
  spaceIsSuffix: boolean;
  collapsesSpaces: boolean;
  mapsCharacters: boolean;
}

/** A tokenizer.model. Undefined if the bytes are something else. */
export function parseSentencePiece(bytes: Buffer): SentencePiece | undefined {
  const vocab = new Map<string, number>();
  const scores: number[] = [];
  const added_tokens: Definition['added_tokens'] = [];
  let unknown: string | undefined;
  let [trainer, normalizer] = [new Map<number, number | Buffer>(), new Map<number, unknown>()];
  try {
    for (const [field, value] of fieldsOf(bytes)) {
      if (typeof value === 'number') continue;
      if (field === MODEL.trainer) trainer = new Map(fieldsOf(value));
      if (field === MODEL.normalizer) normalizer = new Map(fieldsOf(value));
      if (field !== MODEL.piece) continue;
      const piece = new Map(fieldsOf(value));
      const [content, type] = [String(piece.get(PIECE.text) ?? ''), piece.get(PIECE.type)];
      const [id, score] = [scores.length, piece.get(PIECE.score)];
      if (Object.values<unknown>(TYPES).includes(type)) {
        added_tokens.push({ id, content, special: type !== TYPES.userDefined });
      }
      if (type === TYPES.unknown) unknown = content;
      vocab.set(content, id);
      scores.push(Buffer.isBuffer(score) ? score.readFloatLE() : 0);
    }
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
  if (scores.length === 0) return undefined;
  const characterMap = normalizer.get(NORMALIZER.characterMap);
  return {
    algorithm: ALGORITHMS[Number(trainer.get(TRAINER.algorithm) ?? 1) - 1] ?? 'unknown',
    vocab: Object.fromEntries(vocab),
    scores,
    added_tokens,
    unknown,
    byteFallback: trainer.get(TRAINER.byteFallback) === 1,
    addsPrefix: normalizer.get(NORMALIZER.addsPrefix) !== 0,
    spaceIsSuffix: trainer.get(TRAINER.spaceIsSuffix) === 1,
    collapsesSpaces: normalizer.get(NORMALIZER.collapsesSpaces) !== 0,
    mapsCharacters: Buffer.isBuffer(characterMap) && characterMap.length > 0,
  };
}

/** The whole numbers and byte strings of a protocol buffer. A malformed one throws a RangeError. */
function* fieldsOf(bytes: Buffer): Iterable<[field: number, value: number | Buffer]> {
  let at = 0;
  function varint(): number {
    for (let value = 0, weight = 1; ; weight *= 128) {
      const byte = bytes.readUInt8(at++);
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
  }
  while (at < bytes.length) {
    const key = varint();
    const [field, wire] = [key >> 3, key & 7];
    if (wire === 0) yield [field, varint()];
    else {
      const length = wire === 2 ? varint() : wire === 5 ? 4 : wire === 1 ? 8 : Infinity;
      if (!(at + length <= bytes.length)) throw new RangeError('A field runs past the end.');
      yield [field, bytes.subarray(at, (at += length))];
    }
  }
}

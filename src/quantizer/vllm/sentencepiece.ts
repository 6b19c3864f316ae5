import type { Definition } from '../tokenizer/read';

/** Field numbers in SentencePiece's ModelProto, its pieces and its normalizer. */
const MODEL = { piece: 1, normalizer: 3 };
const PIECE = { text: 1, type: 3 };
const ADDS_PREFIX = 3;
const TYPES = { unknown: 2, control: 3, userDefined: 4 };

/** The vocabulary of a tokenizer.model. Undefined if the bytes are something else. */
export function parseSentencePiece(bytes: Buffer): Definition | undefined {
  const vocab = new Map<string, number>();
  const added_tokens: Definition['added_tokens'] = [];
  let [id, addsPrefix] = [0, true];
  try {
    for (const [field, value] of fieldsOf(bytes)) {
      if (typeof value === 'number') continue;
      if (field === MODEL.normalizer) addsPrefix = new Map(fieldsOf(value)).get(ADDS_PREFIX) !== 0;
      if (field !== MODEL.piece) continue;
      const piece = new Map(fieldsOf(value));
      const [content, type] = [String(piece.get(PIECE.text) ?? ''), piece.get(PIECE.type)];
      if (Object.values<unknown>(TYPES).includes(type)) {
        added_tokens.push({ id, content, special: type !== TYPES.userDefined });
      }
      vocab.set(content, id++);
    }
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
  if (id === 0) return undefined;
  const pre_tokenizer = { type: 'Metaspace', prepend_scheme: addsPrefix ? 'first' : 'never' };
  return { added_tokens, pre_tokenizer, model: { vocab: Object.fromEntries(vocab) } };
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

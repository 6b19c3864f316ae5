import { Refusal } from '../../platform/refusal';
import { DOWNLOAD_AGAIN, inflate } from './inflate';

const SIGNATURE_BYTES = 8;
/** Its length and type come before a chunk's data, and a checksum after it. */
const CHUNK_FRAME_BYTES = 12;
const MAX_KEYWORD_BYTES = 80;
const TEXT_TYPES = ['tEXt', 'zTXt', 'iTXt'];

export interface TextChunk {
  type: string;
  /** In lower case. */
  keyword: string;
  /** What follows the keyword. */
  body: Uint8Array;
}

/** The first text chunk with the earliest of `keywords`, on either side of the image's data. */
export function findTextChunk(png: Uint8Array, keywords: string[]): TextChunk | undefined {
  const view = new DataView(png.buffer, png.byteOffset, png.length);
  const found = new Map<string, TextChunk>();
  for (let at = SIGNATURE_BYTES; ;) {
    const next = at + CHUNK_FRAME_BYTES + (at + 4 <= png.length ? view.getUint32(at) : 0);
    if (next > png.length) throw new Refusal(`is a PNG that is cut short. ${DOWNLOAD_AGAIN}`);
    const type = String.fromCharCode(...png.subarray(at + 4, at + 8));
    if (type === 'IEND') return keywords.map((keyword) => found.get(keyword)).find(Boolean);
    if (!/^[a-z]{4}$/i.test(type)) throw new Refusal(`is a damaged PNG. ${DOWNLOAD_AGAIN}`);
    if (TEXT_TYPES.includes(type)) {
      const data = png.subarray(at + 8, next - 4);
      const end = Math.max(data.subarray(0, MAX_KEYWORD_BYTES).indexOf(0), 0);
      const keyword = String.fromCharCode(...data.subarray(0, end)).toLowerCase();
      if (keywords.includes(keyword) && !found.has(keyword)) {
        found.set(keyword, { type, keyword, body: data.subarray(end + 1) });
      }
    }
    at = next;
  }
}

export async function textOf({ type, body }: TextChunk): Promise<Uint8Array> {
  if (type === 'tEXt') return body;
  if (type === 'zTXt') return inflate(body.subarray(1), 'deflate');
  // Two bytes on compression, then a language and a translated keyword, each ending in zero.
  const text = body.subarray(body.indexOf(0, body.indexOf(0, 2) + 1) + 1);
  return body[0] ? inflate(text, 'deflate') : text;
}

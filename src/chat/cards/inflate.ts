import { Refusal } from '../../platform/refusal';
import { formatBytes } from '../../platform/units';

/** For a file, and for all that is unpacked from it. */
export const MAX_CARD_BYTES = 32e6;
export const DOWNLOAD_AGAIN = 'Download or export it again.';
export const TOO_MUCH = `has a card that unpacks to over ${formatBytes(MAX_CARD_BYTES)}. Use a smaller one.`;

/** Counts what comes out, since a file may lie about its sizes. */
export async function inflate(
  compressed: Uint8Array,
  format: 'deflate' | 'deflate-raw',
): Promise<Uint8Array> {
  const stream = new Blob([new Uint8Array(compressed)]).stream();
  const reader = stream.pipeThrough<Uint8Array>(new DecompressionStream(format)).getReader();
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  for (let size = 0; size <= MAX_CARD_BYTES;) {
    const { value } = await reader.read().catch(() => {
      throw new Refusal(`has a compressed card that is damaged. ${DOWNLOAD_AGAIN}`);
    });
    if (!value) return new Uint8Array(await new Blob(pieces).arrayBuffer());
    pieces.push(new Uint8Array(value));
    size += value.length;
  }
  await reader.cancel();
  throw new Refusal(TOO_MUCH);
}

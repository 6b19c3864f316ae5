import { Refusal } from '../../platform/refusal';
import { DOWNLOAD_AGAIN, inflate, MAX_CARD_BYTES, TOO_MUCH } from './inflate';

/** Each record's signature, and its length without its names and comments. */
const END = { signature: 0x06054b50, bytes: 22 };
const LISTING = { signature: 0x02014b50, bytes: 46 };
const HEADER = { signature: 0x04034b50, bytes: 30 };
const MAX_COMMENT_BYTES = 0xffff;
const [STORED, DEFLATED] = [0, 8];

export const DAMAGED_ARCHIVE = `is an archive that is damaged or cut short. ${DOWNLOAD_AGAIN}`;

/** Unpacks only the files that are asked for, in memory, and no more than a card's limit in all. */
export class Zip {
  /** Where each file is listed, by its path. */
  private readonly listings = new Map<string, number>();
  /** The length of what stands before the archive, such as a picture, if its offsets leave it out. */
  private readonly shift: number;
  private unpacked = 0;

  /** Undefined unless the bytes end as an archive does. */
  static open(bytes: Uint8Array): Zip | undefined {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const last = bytes.length - END.bytes;
    for (let at = last; at >= Math.max(0, last - MAX_COMMENT_BYTES); at--) {
      if (view.getUint32(at, true) === END.signature) return new Zip(bytes, view, at);
    }
    return undefined;
  }

  private constructor(
    private readonly bytes: Uint8Array,
    private readonly view: DataView,
    end: number,
  ) {
    let at = end - this.long(end + 12);
    this.shift = at - this.long(end + 16);
    for (let left = this.short(end + 10); left > 0; left--) {
      const nameAt = this.after(LISTING, at);
      const nameEnd = nameAt + this.short(at + 28);
      const path = new TextDecoder().decode(bytes.subarray(nameAt, nameEnd));
      this.listings.set(path.replaceAll('\\', '/'), at);
      at = nameEnd + this.short(at + 30) + this.short(at + 32);
    }
  }

  /** The outermost folder that has this file, as a prefix of paths. */
  folderOf(name: string): string | undefined {
    const paths = [...this.listings.keys()].filter((path) => `/${path}`.endsWith(`/${name}`));
    return paths.sort((a, b) => a.length - b.length)[0]?.slice(0, -name.length);
  }

  async read(path: string): Promise<Uint8Array | undefined> {
    const at = this.listings.get(path);
    if (at === undefined) return undefined;
    const method = this.short(at + 10);
    const isEncrypted = this.short(at + 8) & 1;
    if (isEncrypted || (method !== STORED && method !== DEFLATED)) {
      throw new Refusal(`is an archive with a password, or a rare compression. ${DOWNLOAD_AGAIN}`);
    }
    const header = this.shift + this.long(at + 42);
    const start = this.after(HEADER, header) + this.short(header + 26) + this.short(header + 28);
    const packed = this.bytes.subarray(start, start + this.long(at + 20));
    const file = method === STORED ? packed : await inflate(packed, 'deflate-raw');
    this.unpacked += Math.max(file.length, packed.length);
    if (this.unpacked > MAX_CARD_BYTES) throw new Refusal(TOO_MUCH);
    return file;
  }

  private after({ signature, bytes }: typeof END, at: number): number {
    const isThere = at >= 0 && at + bytes <= this.bytes.length && this.long(at) === signature;
    if (!isThere) throw new Refusal(DAMAGED_ARCHIVE);
    return at + bytes;
  }

  private short(at: number): number {
    return this.view.getUint16(at, true);
  }

  private long(at: number): number {
    return this.view.getUint32(at, true);
  }
}

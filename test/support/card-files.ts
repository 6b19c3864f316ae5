import fs from 'node:fs';
import path from 'node:path';
import { crc32, deflateRawSync, deflateSync } from 'node:zlib';

export const SAMPLE_CARD = path.join(__dirname, '../../examples/cards/odile.json');

export const sampleCard = () => JSON.parse(fs.readFileSync(SAMPLE_CARD, 'utf8'));

export const base64 = (card: unknown) => Buffer.from(JSON.stringify(card)).toString('base64');

export function chunk(type: string, ...parts: (string | Buffer)[]): Buffer {
  const body = Buffer.concat([type, ...parts].map((part) => Buffer.from(part)));
  const framed = Buffer.concat([Buffer.alloc(4), body, Buffer.alloc(4)]);
  framed.writeUInt32BE(body.length - 4);
  framed.writeUInt32BE(crc32(body), framed.length - 4);
  return framed;
}

/** One grey pixel, with these chunks after it. */
export function png(...chunks: Buffer[]): Buffer {
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.from('00000001000000010800000000', 'hex')),
    chunk('IDAT', deflateSync(Buffer.from([0, 128]))),
    ...chunks,
    chunk('IEND'),
  ]);
}

/** An archive of these files. What is not yet bytes is written as JSON. */
export function zip(files: Record<string, unknown>, { isStored = false } = {}): Buffer {
  const numbers = (bytes: number, ...values: number[]) => {
    const packed = Buffer.alloc(bytes * values.length);
    values.forEach((value, at) => packed.writeUIntLE(value, at * bytes, bytes));
    return packed;
  };
  let [entries, listings] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [file, content] of Object.entries(files)) {
    const name = Buffer.from(file);
    const data = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const packed = isStored ? data : deflateRawSync(data);
    const facts = [
      numbers(2, 20, 0, isStored ? 0 : 8, 0, 0),
      numbers(4, crc32(data), packed.length, data.length),
      numbers(2, name.length, 0),
    ];
    const place = [Buffer.alloc(10), numbers(4, entries.length), name];
    listings = Buffer.concat([listings, Buffer.from('PK\x01\x02\x14\0'), ...facts, ...place]);
    entries = Buffer.concat([entries, Buffer.from('PK\x03\x04'), ...facts, name, packed]);
  }
  const count = Object.keys(files).length;
  const end = [numbers(2, 0, 0, count, count), numbers(4, listings.length, entries.length)];
  return Buffer.concat([entries, listings, Buffer.from('PK\x05\x06'), ...end, Buffer.alloc(2)]);
}

import { loadCheckpoints, PartWriter, partSize } from '../../../src/platform/store/part-writer';
import { GIB, MIB } from '../../../src/platform/units';
import { eventually } from '../../support/eventually';

it.each([1, 80_000 * MIB, 80_000 * MIB + 1, 5000 * GIB])(
  "keeps a file of %i bytes within S3's limits on parts",
  (bytes) => {
    expect(partSize(bytes)).toBeGreaterThanOrEqual(5 * MIB);
    expect(partSize(bytes)).toBeLessThanOrEqual(5 * GIB);
    expect(Math.ceil(bytes / partSize(bytes))).toBeLessThanOrEqual(10_000);
  },
);

it('sends four parts at once, and reads no further while they are on their way', async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const sizes = [];
  const write = (index, body) => ((sizes[index] = body.length), released);
  const draft = { id: '', write, complete: async () => undefined };
  const start = { identity: '', parts: [], tail: new Uint8Array() };
  const writer = new PartWriter(undefined, draft as never, 8 * MIB, start);
  const writing = writer.write(Buffer.alloc(49 * MIB));
  await eventually(() => sizes.filter(Boolean).length >= 4);
  expect(writer.bytes).toBe(32 * MIB);
  release('etag');
  await writing;
  await writer.complete();
  expect(sizes).toEqual([...Array(6).fill(8 * MIB), MIB]);
});

it("saves a bookmark's tail as it was, after its buffer has been used for later parts", async () => {
  const saved = new Map();
  const objects = {
    write: async (name, bytes) => void saved.set(name, bytes),
    read: async (name) => saved.get(name),
  } as never;
  const draft = { id: '', write: async () => 'etag' };
  const start = { identity: '', finished: [], parts: [], tail: new Uint8Array() };
  const writer = new PartWriter(objects, draft as never, 10, start);
  await writer.write(Buffer.from('abc'));
  await writer.mark({ mark: 'bookmark', note: 'after c' });
  await writer.write(Buffer.alloc(100, 'x'));
  await writer.suspend();
  const [{ note, tail }] = await loadCheckpoints(objects, '');
  expect([note, String(tail)]).toEqual(['after c', 'abc']);
});

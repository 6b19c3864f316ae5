import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Refusal } from '../../../src/platform/refusal';
import type {
  ArtifactStore,
  ResumePoint,
  StreamMarker,
  Provenance,
} from '../../../src/platform/store';
import { MIB } from '../../../src/platform/units';
import { scratchFolder } from '../../support/scratch';

export const PROVENANCE: Provenance = {
  source: { repo: 'acme/tiny', revision: 'abc' },
  engine: 'llama.cpp',
  quantization: 'q8_0',
  converter_version: 1,
};

export const sha256 = (data) => createHash('sha256').update(data).digest('hex');

/** Yields odd-sized chunks out of one reused buffer, and calls `before` ahead of each. */
export function incoming(name, data, before = async (offset) => void offset) {
  async function* chunks() {
    const reused = Buffer.alloc(700_001);
    for (let offset = 0; offset < data.length; offset += reused.length) {
      await before(offset);
      yield reused.subarray(0, data.copy(reused, 0, offset));
    }
  }
  return { name, bytes: data.length, recipe: sha256(data), resume: chunks };
}

export const BROKEN = new Error('the hub went away');

/** Has a bookmark after every MiB, where `after` may add marks or throw. Notes where it starts. */
export function resumable(data: Buffer, after = (mib: number): StreamMarker[] => (void mib, [])) {
  const starts: number[] = [];
  async function* resume(kept?: ResumePoint): AsyncIterable<Uint8Array | StreamMarker> {
    starts.push(kept?.bytes ?? 0);
    for (let mib = Number(kept?.note ?? 0); mib * MIB < data.length;) {
      yield data.subarray(mib * MIB, ++mib * MIB);
      yield { mark: 'bookmark', note: String(mib) };
      const marks = after(mib);
      yield* marks;
      if (marks.some(({ mark }) => mark === 'damaged')) throw BROKEN;
    }
  }
  return { name: 'model.gguf', bytes: data.length, recipe: 'r', resume, starts };
}

export const failAt =
  (at: number, error = BROKEN) =>
  (mib: number): StreamMarker[] => {
    if (mib === at) throw error;
    return [];
  };

/** `open` gives a store whose folder or bucket does not exist yet. */
export function storeContract(open: () => Promise<ArtifactStore>) {
  const large = randomBytes(17 * MIB + 5);
  const small = Buffer.from('abc');
  let store: ArtifactStore;
  beforeEach(async () => (store = await open()));
  afterEach(() => store.close());

  it('is empty before it is prepared, and is created once', async () => {
    expect(await store.list()).toEqual([]);
    expect(await store.readManifest('a')).toBeUndefined();
    await store.remove('a');
    expect([await store.prepare(), await store.prepare()]).toEqual([true, false]);
  });

  it('gives back what was put, with sizes and hashes in the manifest', async () => {
    await store.prepare();
    const contents = { 'model.gguf': large, small, empty: Buffer.alloc(0) };
    const files = Object.entries(contents).map(([name, data]) => incoming(name, data));
    const manifest = await store.put('a', files, PROVENANCE);

    const expected = Object.entries(contents).map(([name, data]) => ({
      name,
      bytes: data.length,
      part_bytes: 8 * MIB,
      part_sha256: (data === large ? [0, 8, 16] : [0]).map((at) =>
        sha256(data.subarray(at * MIB, (at + 8) * MIB)),
      ),
    }));
    expect(manifest).toEqual({ format: 1, ...PROVENANCE, files: expected });
    expect(await store.readManifest('a')).toEqual(manifest);
    const folder = await store.materialize('a', scratchFolder());
    for (const file of expected) {
      expect(sha256(readFileSync(path.join(folder, file.name)))).toBe(sha256(contents[file.name]));
    }
    expect(readdirSync(folder).filter((name) => name.startsWith('.'))).toEqual([]);
  });

  it('reads a file from any byte, and stops before a part that does not match', async () => {
    await store.prepare();
    const [file] = (await store.put('a', [incoming('large', large)], PROVENANCE)).files;
    for (const start of [0, 8 * MIB, large.length - 1]) {
      expect(sha256(await buffer(store.read('a', file, start)))).toBe(
        sha256(large.subarray(start)),
      );
    }

    const [first, , last] = file.part_sha256;
    const mismatches: [Partial<typeof file>, start: number, given: number][] = [
      [{ part_sha256: [first, last, last] }, 0, 8 * MIB],
      [{ bytes: large.length + 1 }, 0, 16 * MIB],
      [{ bytes: 8 * MIB }, 0, 0],
      [{ bytes: 32 * MIB }, 24 * MIB, 0],
      [{ name: 'absent' }, 0, 0],
    ];
    for (const [change, start, expected] of mismatches) {
      let given = 0;
      const read = async () => {
        for await (const part of store.read('a', { ...file, ...change }, start))
          given += part.length;
      };
      await expect(read()).rejects.toThrow('does not match its manifest');
      expect(given).toBe(expected);
    }
  });

  it('lists an artifact that is being written, but gives it no manifest yet', async () => {
    await store.prepare();
    let seen;
    const look = async () => void (seen = [await store.list(), await store.readManifest('a')]);
    await store.put('a', [incoming('one', small), incoming('two', small, look)], PROVENANCE);
    expect(seen).toEqual([['a'], undefined]);
  });

  it("passes the source's refusal on unchanged, and leaves none of its files", async () => {
    await store.prepare();
    const failure = new Refusal('the file has changed');
    const breaks = async (offset) => (offset > 10 * MIB ? Promise.reject(failure) : undefined);
    const files = [incoming('small', small), incoming('large', large, breaks)];
    await expect(store.put('a', files, PROVENANCE)).rejects.toBe(failure);
    expect(await store.list()).toEqual([]);
    await expect(store.materialize('a', scratchFolder())).rejects.toThrow(Refusal);
  });

  describe('with a resumable file', () => {
    const fails = (file) => expect(store.put('a', [file], PROVENANCE)).rejects.toBe(BROKEN);
    /** Finishes the file, checks it, and says where it went on from. */
    async function finish(changes = {}, provenance = PROVENANCE): Promise<number> {
      const file = { ...resumable(large), ...changes };
      await store.put('a', [file], provenance);
      const folder = await store.materialize('a', scratchFolder());
      expect(readFileSync(path.join(folder, 'model.gguf')).equals(large)).toBe(true);
      expect(readdirSync(folder).filter((name) => name.startsWith('.'))).toEqual([]);
      return file.starts[0];
    }
    beforeEach(() => store.prepare());

    it('goes on from the last bookmark, time after time', async () => {
      for (const mib of [3, 8, 11]) await fails(resumable(large, failAt(mib)));
      expect(await store.readManifest('a')).toBeUndefined();
      expect(await finish()).toBe(11 * MIB);
    });

    it('goes back to what was verified when the rest turns out damaged', async () => {
      const spoiled = Buffer.from(large).fill(0, 3 * MIB);
      const verify = (mib): StreamMarker[] =>
        mib === 3 ? [{ mark: 'verified' }] : failAt(10)(mib);
      await fails(resumable(spoiled, verify));
      await fails(resumable(spoiled, (mib) => (mib === 17 ? [{ mark: 'damaged' }] : [])));
      expect(await finish()).toBe(3 * MIB);
    });

    it.each([
      ['source', {}, { source: { repo: 'acme/tiny', revision: 'def' } }],
      ['type', {}, { quantization: 'f16' as const }],
      ['converter version', {}, { converter_version: 2 }],
      ['recipe', { recipe: 'other' }, {}],
    ])('discards a partial from another %s', async (_, changes, provenance) => {
      await fails(resumable(large, failAt(2)));
      expect(await finish(changes, { ...PROVENANCE, ...provenance })).toBe(0);
    });

    it('keeps the files before the one that failed', async () => {
      const files = (after?) => [
        { ...resumable(small), name: 'one' },
        { ...resumable(large.subarray(0, 3 * MIB), after), name: 'two' },
        { ...resumable(small), name: 'three' },
      ];
      const damaged = (): StreamMarker[] => [{ mark: 'damaged' }];
      for (const after of [damaged, failAt(2)]) {
        await expect(store.put('a', files(after), PROVENANCE)).rejects.toBe(BROKEN);
      }
      const last = files();
      await store.put('a', last, PROVENANCE);
      expect(last.map(({ starts }) => starts)).toEqual([[], [2 * MIB], [0]]);
      const folder = await store.materialize('a', scratchFolder());
      expect(last.map(({ name }) => sha256(readFileSync(path.join(folder, name))))).toEqual(
        [small, large.subarray(0, 3 * MIB), small].map(sha256),
      );
    });

    it('leaves nothing after a refusal, or a removal', async () => {
      await fails(resumable(large, failAt(9)));
      const refused = resumable(large, failAt(10, new Refusal('NaN')));
      await expect(store.put('a', [refused], PROVENANCE)).rejects.toThrow(Refusal);
      expect(await store.list()).toEqual([]);
      await fails(resumable(large, failAt(9)));
      await store.remove('a');
      expect(await store.list()).toEqual([]);
    });
  });

  it.each([2, 4])('rejects 3 bytes announced as %i', async (bytes) => {
    await store.prepare();
    const put = store.put('a', [{ ...incoming('f', small), bytes }], PROVENANCE);
    await expect(put).rejects.toThrow(`should have ${bytes} bytes`);
    expect(await store.readManifest('a')).toBeUndefined();
  });

  it('removes one artifact, repeatably, and spares one whose name starts the same', async () => {
    await store.prepare();
    for (const name of ['a', 'a-2']) await store.put(name, [incoming('f', small)], PROVENANCE);
    await store.remove('a');
    await store.remove('a');
    expect(await store.list()).toEqual(['a-2']);
    expect(await store.readManifest('a-2')).toBeDefined();
  });

  it.each(['', '.', '..', 'a/b'])('refuses "%s" as a name', async (name) => {
    await store.prepare();
    await expect(store.remove(name)).rejects.toThrow(Refusal);
    await expect(store.put('a', [incoming(name, small)], PROVENANCE)).rejects.toThrow(Refusal);
  });
}

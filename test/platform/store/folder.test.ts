import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadConfig } from '../../../src/config';
import { openStore, StoreUnavailable } from '../../../src/platform/store';
import { MIB } from '../../../src/platform/units';
import { eventually } from '../../support/eventually';
import { scratchFolder } from '../../support/scratch';
import { BROKEN, failAt, incoming, PROVENANCE, resumable, storeContract } from './contract';

const open = (home = scratchFolder()) => openStore(loadConfig({ PADDOCK_HOME: home }));

describe('the store contract', () => storeContract(open));

it('lives under PADDOCK_HOME, and knows its free space before it exists', async () => {
  const home = scratchFolder();
  const store = await open(home);
  expect(store.locate('a')).toBe(path.join(home, 'artifacts', 'a'));
  const { free, total } = await store.space();
  expect(free).toBeGreaterThan(0);
  expect(total).toBeGreaterThan(free);
});

it('reports a fault of the disk as an outage', async () => {
  const home = scratchFolder();
  writeFileSync(path.join(home, 'artifacts'), 'a file in the way');
  await expect((await open(home)).prepare()).rejects.toThrow(StoreUnavailable);
});

it.each([
  ['f', /does not match its manifest/],
  ['manifest.json', /manifest .* is damaged/],
])('notices that %s was cut short', async (file, message) => {
  const store = await open();
  await store.put('a', [incoming('f', Buffer.from('abc'))], PROVENANCE);
  writeFileSync(path.join(store.locate('a'), file), '{');
  await expect(store.materialize('a', scratchFolder())).rejects.toThrow(message);
});

it('hashes a file that has changed, whatever its date says, and only once if it is whole', async () => {
  const store = await open();
  await store.put('a', [incoming('f', Buffer.from('abc'))], PROVENANCE);
  const [file, manifest] = ['f', 'manifest.json'].map((name) => path.join(store.locate('a'), name));
  const rewrite = async (text: string) => {
    // Files' times are as coarse as the kernel's clock.
    await eventually(() => {
      writeFileSync(file, text);
      utimesSync(file, 0, 0);
      return statSync(file).ctimeMs > statSync(manifest).mtimeMs && sleep(2, true);
    });
    return store.isDamaged('a');
  };
  expect(await store.isDamaged('a')).toBe(false);
  expect(await rewrite('abd')).toBe(true);
  expect(await store.isDamaged('a')).toBe(true);
  expect(await rewrite('abc')).toBe(false);
  expect(statSync(manifest).mtimeMs).toBeGreaterThanOrEqual(statSync(file).ctimeMs);

  rmSync(store.locate('a'), { recursive: true });
  expect(await store.isDamaged('a')).toBe(true);
  rmSync(path.dirname(store.locate('a')), { recursive: true });
  await expect(store.isDamaged('a')).rejects.toThrow(StoreUnavailable);
});

it('starts again if a finished file has changed before the retry', async () => {
  const store = await open();
  const files = (after?) => [
    { ...resumable(Buffer.from('abc')), name: 'f' },
    resumable(Buffer.from('def'), after),
  ];
  await expect(store.put('a', files(failAt(1)), PROVENANCE)).rejects.toBe(BROKEN);
  writeFileSync(path.join(store.locate('a'), 'f'), 'abd');
  await store.put('a', files(), PROVENANCE);
  expect(readFileSync(path.join(store.locate('a'), 'f'), 'utf8')).toBe('abc');
});

it.each(['model.gguf', '.checkpoint-latest'])('starts again if %s has changed', async (name) => {
  const store = await open();
  const data = Buffer.alloc(10 * MIB, 1);
  await expect(store.put('a', [resumable(data, failAt(9))], PROVENANCE)).rejects.toBe(BROKEN);
  const damaged = path.join(store.locate('a'), name);
  writeFileSync(damaged, readFileSync(damaged).fill(2, 5000, 5001));
  const file = resumable(data);
  await store.put('a', [file], PROVENANCE);
  expect(file.starts).toEqual([0]);
});

import fs from 'node:fs';
import os from 'node:os';
import { threadsFor } from '../../src/quantizer/converter';

afterEach(() => jest.restoreAllMocks());

test.each([
  ['q8_0', 'max 100000\n', 4],
  ['q4_k', 'max 100000\n', 6],
  ['q4_k', '250000 100000\n', 3],
])('on 64 cores, %s with a cpu.max of %j gets %i threads', (type, limit, threads) => {
  jest.spyOn(os, 'availableParallelism').mockReturnValue(64);
  jest.spyOn(fs, 'readFileSync').mockReturnValueOnce(limit);
  expect(threadsFor({ shards: [{ pieces: [{ type: 'f32' }, { type }] }] } as never)).toBe(threads);
});

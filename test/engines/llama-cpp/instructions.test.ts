import fs from 'node:fs';
import fsPromises from 'node:fs/promises';
import path from 'node:path';
import {
  instructionsUnusedBy,
  unusedInstructions,
} from '../../../src/engines/llama-cpp/instructions';
import { scratchFolder } from '../../support/scratch';

const START = '0.00.013.866 I system_info: n_threads = 2 (n_threads_batch = 2) / 2 | CPU : ';
// The first two are what conda-forge's build 9222 and Debian's 11669 printed. The rest are model-written.
const CONDA = `${START}SSE3 = 1 | LLAMAFILE = 1 | OPENMP = 1 | REPACK = 1 | `;
const DEBIAN = `${START}SSE3 = 1 | SSSE3 = 1 | AVX = 1 | AVX2 = 1 | F16C = 1 | FMA = 1 | BMI2 = 1 | `;
const ARM = `${START}NEON = 1 | ARM_FMA = 1 | `;

const RECENT_X64 = 'model name\t: AMD EPYC\nflags\t\t: fpu sse2 avx f16c bmi1 avx2 smep\n';
const OLD_X64 = 'flags\t\t: fpu sse2 avx f16c\n';
const RECENT_ARM = 'Features\t: fp asimd asimdhp asimddp\n';

it.each([
  ['AVX2', RECENT_X64, CONDA],
  [undefined, RECENT_X64, DEBIAN],
  [undefined, OLD_X64, CONDA],
  ['DOTPROD', RECENT_ARM, ARM],
  [undefined, RECENT_ARM, `${ARM}DOTPROD = 1 | `],
  [undefined, RECENT_X64, 'error: invalid argument: --offline'],
])('names %s as what the CPU has and the build lacks (%#)', (expected, cpu, log) => {
  expect(unusedInstructions(cpu, log)).toBe(expected);
});

it('waits for a log that comes late, and then ends the server', async () => {
  const server = path.join(scratchFolder(), 'llama-server');
  const script = `echo $$ >"$0.pid"; sleep 0.2; echo '${CONDA}' >&2; exec sleep 600`;
  fs.writeFileSync(server, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  jest.spyOn(fsPromises, 'readFile').mockResolvedValueOnce(RECENT_X64);
  expect(await instructionsUnusedBy(server)).toBe('AVX2');
  expect(() => process.kill(Number(fs.readFileSync(`${server}.pid`, 'utf8')), 0)).toThrow('ESRCH');
});

import fs from 'node:fs';
import path from 'node:path';
import { formatBytes } from '../src/platform/units';
import { llamaQuantizePath } from '../test/support/llama-quantize';
import { scratchFolder } from '../test/support/scratch';
import { writeLargeLlama } from './large-model';
import { BUILDS } from './llama-server';
import type { Benchmark } from './measure';
import { type Command, medianTimes, quantizeArgs, seconds, weightsOf, writeF16 } from './quantize';

const GIGABYTES = 1;

/** From bf16 to Q4_K_M, beside a llama-quantize that is given its F16 file for free. */
export const run: Benchmark = async () => {
  const folder = scratchFolder();
  const out = path.join(folder, 'out.gguf');
  const model = writeLargeLlama(path.join(folder, 'model'), GIGABYTES);
  const f16 = await writeF16(model);
  const debians = path.join(path.dirname(await BUILDS.Debian()), 'llama-quantize');
  const peers = [await llamaQuantizePath(), debians];
  const [ours, ...theirs] = await medianTimes(out, [
    [process.execPath, quantizeArgs(model, out, 'q4_k_m')],
    ...peers.map((peer): Command => [peer, [f16, out, 'q4_k_m']]),
  ]);
  const size = formatBytes(fs.statSync(weightsOf(model)).size);
  return [
    { measure: `paddock quantize, ${size} to Q4_K_M`, result: seconds(ours) },
    ...theirs.map((ms, at) => ({
      measure: `Against ${at === 0 ? 'conda-forge' : 'Debian'}'s llama-quantize, from F16`,
      result: `${seconds(ms)}: ${(ms / ours).toFixed(1)} times as fast`,
      target: 'at least 2',
      met: ms >= 2 * ours,
    })),
  ];
};

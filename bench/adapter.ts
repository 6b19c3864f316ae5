import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { formatBytes } from '../src/platform/units';
import { scratchFolder } from '../test/support/scratch';
import { writeLargeAdapter, writeLargeLlama } from './large-model';
import { type Benchmark, median } from './measure';
import { MAX_MEMORY_BYTES, medianTimes, quantizeArgs, REPORT_PEAK, seconds } from './quantize';

const execute = promisify(execFile);
const RANK = 16;

/** An adapter on every linear layer of the 2 GB model, beside the base alone and beside PEFT, which `python3` must have. */
export const run: Benchmark = async () => {
  const folder = scratchFolder();
  const [out, hook] = [path.join(folder, 'out'), path.join(folder, 'peak.cjs')];
  const base = writeLargeLlama(path.join(folder, 'base'), 2);
  const adapter = writeLargeAdapter(path.join(folder, 'adapter'), base, RANK);
  const [alone, merged] = await medianTimes(
    out,
    [base, adapter].map((model) => [process.execPath, quantizeArgs(model, out)]),
  );
  fs.writeFileSync(hook, REPORT_PEAK);
  const { stderr } = await execute(process.execPath, [
    '--require',
    hook,
    ...quantizeArgs(adapter, out),
  ]);
  const peak = 1024 * Number(/^peak (\d+)$/m.exec(stderr)?.[1]);
  const times: number[] = [];
  for (let round = 0; round < 3; round++) {
    fs.rmSync(out, { recursive: true });
    await execute('sync');
    const { stdout } = await execute('python3', [
      path.join(__dirname, 'adapter-peft.py'),
      base,
      adapter,
      out,
    ]);
    times.push(1000 * Number(stdout));
  }
  const peft = median(times);
  fs.rmSync(folder, { recursive: true });
  return [
    {
      measure: `Rank ${RANK} on 2 GB to Q8_0, against the base alone`,
      result: `${seconds(merged)} and ${seconds(alone)}: ${(merged / alone).toFixed(2)} times as long`,
      target: 'at most 2',
      met: merged <= 2 * alone,
    },
    {
      measure: "Against PEFT's merge alone, less Python's start",
      result: `${seconds(peft)}: ${(peft / merged).toFixed(1)} times as fast`,
      target: 'faster',
      met: merged < peft,
    },
    {
      measure: 'Peak memory',
      result: formatBytes(peak),
      target: formatBytes(MAX_MEMORY_BYTES),
      met: peak <= MAX_MEMORY_BYTES,
    },
  ];
};

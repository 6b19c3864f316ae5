import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { formatTable } from '../src/cli/table';
import { formatBytes } from '../src/platform/units';
import type { Benchmark } from './measure';

const BENCHMARKS = [
  'memory',
  'quantize',
  'k-types',
  'fp8',
  'adapter',
  'watches',
  'job',
  'job-memory',
  'portal',
  'load',
  'stall',
  'ratings',
  'service',
  'scoring',
  'profile',
  'quality',
  'health',
  'battle-judge',
  'sweep',
  'orchestration',
  'crowd',
  'handover',
  'actions',
  'history',
  'takeover',
  'footprint',
];

async function main(names: string[]): Promise<void> {
  const unknown = names.find((name) => !BENCHMARKS.includes(name));
  if (unknown)
    throw new Error(`There is no benchmark "${unknown}". Choose from ${BENCHMARKS.join(', ')}.`);
  const cores = `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}`;
  console.log(`${cores}, ${formatBytes(os.totalmem())}, Node ${process.versions.node}`);

  for (const name of names.length > 0 ? names : BENCHMARKS) {
    // The tests' servers, which benchmarks share, keep their files here.
    const scratchRoot = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'paddock-bench-')));
    Object.assign(globalThis, { scratchRoot });
    try {
      const { run } = (await import(`./${name}.ts`)) as { run: Benchmark };
      const rows = (await run()).map(({ measure, result, target = '', met }) => [
        ...[measure, result, target],
        met === undefined ? '' : met ? 'met' : 'MISSED',
      ]);
      console.log(['', ...formatTable([[name, 'result', 'target', ''], ...rows])].join('\n'));
    } finally {
      fs.rmSync(scratchRoot, { recursive: true, force: true });
    }
  }
}

main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(error);
  process.exitCode = 1;
});

import fs from 'node:fs/promises';
import type { Command } from 'commander';
import { z } from 'zod';
import { loadConfig } from '../config';
import { pinnedSourceSchema } from '../platform/hub/source';
import { Refusal } from '../platform/refusal';
import type { JobResult } from '../platform/runtime/runtime';
import { type JobOrder, QUANTIZATIONS } from '../quantizer/model';
import { withStopSignal } from './session';

const orderSchema: z.ZodType<JobOrder> = z.object({
  artifact: z.string().min(1),
  engine: z.string().optional(),
  source: pinnedSourceSchema,
  quantization: z.enum(QUANTIZATIONS),
});

export function addInternalCommands(program: Command): void {
  program
    .command('job', { hidden: true })
    .description('run the quantizer job that PADDOCK_JOB describes')
    .action(async () => {
      // Output that cannot be written, as on a full disk, must not end the job without a result.
      for (const output of [process.stdout, process.stderr])
        output.removeAllListeners('error').on('error', () => undefined);
      const { resultOfFailure } = await import('../quantizer/job.js');
      const result = await withStopSignal(runJob).catch(resultOfFailure);
      if (result.outcome !== 'succeeded') {
        console.log(`Job ${result.outcome === 'refused' ? 'refused' : 'failed'}: ${result.cause}`);
        process.exitCode = 1;
      }
      // Written in place, because Kubernetes mounts this one file and a rename cannot replace it.
      // It is not truncated, because its padding reserves space for the result on a full disk.
      const flag = fs.constants.O_WRONLY | fs.constants.O_CREAT;
      const resultFile = process.env.PADDOCK_JOB_RESULT;
      if (resultFile) await fs.writeFile(resultFile, JSON.stringify(result), { flag });
    });
  program
    .command('fetch', { hidden: true })
    .description("copy an artifact from the store and verify it, for a service's pod")
    .argument('<artifact>')
    .argument('<folder>')
    .action(async (artifact: string, folder: string) => {
      const { openStore } = await import('../platform/store/index.js');
      const store = await openStore(loadConfig());
      try {
        const copy = await withStopSignal((signal) => store.materialize(artifact, folder, signal));
        console.log(`${store.locate(artifact)} is at ${copy}`);
      } finally {
        store.close();
      }
    });
}

async function runJob(signal: AbortSignal): Promise<JobResult> {
  const order = readOrder();
  const config = loadConfig();
  const { hubAccess, openSource } = await import('../platform/hub/index.js');
  const { openStore } = await import('../platform/store/index.js');
  const { engineOf } = await import('../engines/index.js');
  const source = openSource(order.source, hubAccess(config, config.HF_TOKEN), signal);
  const store = await openStore(config);
  try {
    await engineOf(order).buildArtifact(order, { source, store, say: console.log });
    return { outcome: 'succeeded' };
  } finally {
    store.close();
  }
}

function readOrder(): JobOrder {
  try {
    return orderSchema.parse(JSON.parse(process.env.PADDOCK_JOB ?? ''));
  } catch {
    throw new Refusal(
      'PADDOCK_JOB must be JSON with artifact, source and quantization. The worker sets it; ' +
        'to convert a model by hand, use `paddock quantize`.',
    );
  }
}

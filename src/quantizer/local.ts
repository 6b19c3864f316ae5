import fs from 'node:fs/promises';
import { readBytes } from '../platform/hub/contents';
import type { ModelFiles, SourceFile } from '../platform/hub/source';
import { type Converter, openConverter, threadsFor } from './converter';
import { MatrixStore } from './patch/store';
import type { Piece } from './piece';
import type { ConversionPlan } from './plan';
import type { ProgressListener } from './progress';

/** Enough that a thread has work while the main thread waits for a core. */
const CALLS_PER_THREAD = 4;
const CHECK_INTERVAL_MS = 200;

export interface LocalPlan extends ConversionPlan {
  shards: { file: SourceFile & { path: string }; pieces: Piece[] }[];
}

export function isLocal(plan: ConversionPlan): plan is LocalPlan {
  return plan.shards.every(({ file }) => file.path !== undefined);
}

/** Writes a new file. The threads read and write by position, so no weight passes through here. */
export async function convertLocally(
  source: ModelFiles,
  plan: LocalPlan,
  outPath: string,
  onProgress?: ProgressListener,
  threads = threadsFor(plan),
): Promise<void> {
  const store = new MatrixStore(source, plan.shards);
  try {
    const converter = openConverter({ threads, matrices: await store.open() });
    await writeFile(source, plan, outPath, converter, onProgress);
    await store.checkUnchanged();
  } finally {
    await store.close();
  }
}

async function writeFile(
  source: ModelFiles,
  plan: LocalPlan,
  outPath: string,
  converter: Converter,
  onProgress?: ProgressListener,
): Promise<void> {
  const output = await fs.open(outPath, 'wx');
  let written = plan.opening.length;

  // A one-byte read fails if the file has changed, or if the user has cancelled.
  const check = (file: SourceFile): Promise<unknown> =>
    readBytes(source, file, { start: 0, end: 1 });

  async function convertShard({ file, pieces }: LocalPlan['shards'][number]): Promise<void> {
    const input = await fs.open(file.path);
    let checkedAt = Date.now();
    try {
      await forEachAtOnce(pieces, CALLS_PER_THREAD * converter.threads, async (piece) => {
        await converter.convertBetween(piece, { input: input.fd, output: output.fd });
        written += piece.outputBytes;
        onProgress?.(written, plan.facts.artifact_bytes);
        if (Date.now() - checkedAt < CHECK_INTERVAL_MS) return;
        checkedAt = Date.now();
        await check(file);
      });
    } finally {
      await input.close();
    }
  }

  try {
    await output.writeFile(plan.opening);
    for (const shard of plan.shards) {
      // Checked after a failure too, since "the file changed" explains it better than its symptom.
      await convertShard(shard).finally(() => check(shard.file));
    }
  } finally {
    await converter.close();
    await output.close();
  }
}

/** After a failure it starts no more, waits for the rest, and throws the earliest item's error. */
async function forEachAtOnce<T>(
  items: T[],
  atOnce: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const queue = items.entries();
  const failures = new Map<number, unknown>();
  const drain = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (failures.size > 0) return;
      await work(item).catch((error: unknown) => failures.set(index, error));
    }
  };
  await Promise.all(Array.from({ length: atOnce }, drain));
  if (failures.size > 0) throw failures.get(Math.min(...failures.keys()));
}

import fs from 'node:fs/promises';
import path from 'node:path';
import type { ModelFiles } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import type { ResumableFile } from '../../platform/store/store';
import { withoutMarkers } from '../convert';
import { prepareFolder, writeStream, writeWhole } from '../file';
import { convertLocally, isLocal } from '../local';
import type { ModelFacts, Quantization } from '../model';
import { progressLines } from '../progress';
import { omissions, withFiles } from './job';
import { planFolder } from './plan';
import { planShard } from './shards';

/** Writes what the job would store, into a folder that is new or empty. */
export async function writeFolder(
  source: ModelFiles,
  type: Quantization,
  folder: string,
  say: (line: string) => void,
): Promise<ModelFacts> {
  const found = await fs.lstat(folder).catch(() => undefined);
  if (found && (!found.isDirectory() || (await fs.readdir(folder)).length > 0)) {
    throw new Refusal(`${folder} is not an empty folder. Name a new one to write.`);
  }
  const plan = await planFolder(source, type);
  for (const line of await omissions(source, plan)) say(line);
  const total = plan.facts.artifact_bytes;
  await prepareFolder(path.dirname(folder), total);
  const onProgress = progressLines(say);
  async function write(files: ResumableFile[], partial: string): Promise<void> {
    await fs.mkdir(partial);
    let before = 0;
    for (const [index, file] of files.entries()) {
      const target = path.join(partial, file.name);
      const { shard, layout } = plan.weights[index] ?? {};
      const conversion = shard && layout && planShard(shard, layout);
      if (conversion && isLocal(conversion)) {
        await convertLocally(source, conversion, target, (done) =>
          onProgress(before + done, total),
        );
      } else await writeStream(target, withoutMarkers(file.resume()));
      onProgress((before += file.bytes), total);
    }
  }
  await withFiles(source, plan, (files) => writeWhole(folder, (partial) => write(files, partial)));
  return plan.facts;
}

import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import type { ModelSource } from '../../platform/hub';
import { quote } from '../../platform/hub/contents';
import { readingAhead } from '../../platform/hub/read-ahead';
import { describeSource, type ModelFiles } from '../../platform/hub/source';
import type { ArtifactStore, ResumableFile } from '../../platform/store/store';
import { formatBytes, formatSeconds, sum } from '../../platform/units';
import { resumableConversion } from '../convert';
import { buildOnce } from '../job';
import type { JobOrder } from '../model';
import { MatrixStore } from '../patch/store';
import { keptLine, progressLines } from '../progress';
import { resumableCopy } from '../ready/copy';
import { type FolderPlan, planFolder } from './plan';
import { planShard } from './shards';

/** Part of every artifact's key. Raise it whenever the same input would give other bytes. */
export const FOLDER_VERSION = 1;

const MOST_NAMES_SHOWN = 20;

type Say = (line: string) => void;

/** Builds an artifact for vLLM, with each shard in one stream from the source to the store. */
export function buildFolder(
  order: JobOrder,
  source: ModelSource,
  store: ArtifactStore,
  say: Say,
): Promise<void> {
  return buildOnce(order, store, say, async () => {
    const { artifact, quantization } = order;
    const startedAt = performance.now();
    say(`Reading the config, tokenizer and headers of ${describeSource(source.pinned)}`);
    const plan = await planFolder(readingAhead(source), quantization);
    for (const line of await omissions(source, plan)) say(line);
    const { source_bytes, artifact_bytes, quantization: type } = plan.facts;
    say(
      plan.weights[0]?.layout
        ? `Downloading ${formatBytes(source_bytes)}, converting to ${type} and uploading`
        : `Copying ${formatBytes(source_bytes)} of ${type} weights as they are`,
    );
    await withFiles(source, plan, (files) =>
      store.put(artifact, withProgress(files, say), {
        source: source.pinned,
        engine: 'vllm',
        quantization,
        converter_version: FOLDER_VERSION,
      }),
    );
    const elapsed = formatSeconds((performance.now() - startedAt) / 1000);
    say(`Stored ${formatBytes(artifact_bytes)} at ${store.locate(artifact)} after ${elapsed}`);
  });
}

/** Tells of the files and keys that the repository has and the folder lacks. */
export async function omissions(source: ModelFiles, plan: FolderPlan): Promise<string[]> {
  const shown = (names: string[]): string =>
    names.slice(0, MOST_NAMES_SHOWN).map(quote).join(', ') +
    (names.length > MOST_NAMES_SHOWN ? ` and ${names.length - MOST_NAMES_SHOWN} more` : '');
  const taken = [...plan.descriptions, ...plan.weights.map(({ shard }) => shard.file)];
  const others = (await source.list()).filter((one) => !taken.some(({ name }) => name === one));
  const edited = plan.descriptions.filter(({ removed }) => removed.length > 0);
  return [
    ...(others.length > 0 ? [`Leaving out ${shown(others)}`] : []),
    ...edited.map(
      ({ name, removed }) =>
        `Removing keys that name code or other files from ${name}: ${shown(removed)}`,
    ),
  ];
}

/** Lends the folder's files to `work`. The weights come first, as an export lists them. */
export async function withFiles<T>(
  source: ModelFiles,
  plan: FolderPlan,
  work: (files: ResumableFile[]) => Promise<T>,
): Promise<T> {
  const quiet = (): void => {};
  const conversions = plan.weights.map(({ shard, layout }) => layout && planShard(shard, layout));
  const matrices = new MatrixStore(
    source,
    conversions.flatMap((conversion) => conversion?.shards ?? []),
  );
  const weights = plan.weights.map(({ name, shard }, index) => {
    const conversion = conversions[index];
    if (conversion) return { name, ...resumableConversion(source, conversion, quiet, matrices) };
    const { file, bytes } = shard;
    const spans = [{ file, start: 0, end: bytes, bytes }];
    const copy = { opening: new Uint8Array(), spans, facts: { artifact_bytes: bytes } };
    return { name, ...resumableCopy(source, copy, quiet) };
  });
  const descriptions = plan.descriptions.map(({ name, content }) => ({
    name,
    bytes: content.length,
    recipe: createHash('sha256').update(content).digest('hex'),
    resume: () => Readable.from([content]),
  }));
  return work([...weights, ...descriptions]).finally(() => matrices.close());
}

/** Reports on the files as one. A retry's first file tells how much was kept. */
function withProgress(files: ResumableFile[], say: Say): ResumableFile[] {
  const sizes = files.map(({ bytes }) => bytes);
  const total = sum(sizes);
  const onProgress = progressLines(say);
  let isFirst = true;
  return files.map((file, index) => ({
    ...file,
    async *resume(kept) {
      let written = sum(sizes.slice(0, index)) + (kept?.bytes ?? 0);
      if (isFirst && written > 0) say(keptLine(written, total));
      isFirst = false;
      for await (const item of file.resume(kept)) {
        if (!('mark' in item)) onProgress((written += item.length), total);
        yield item;
      }
    },
  }));
}

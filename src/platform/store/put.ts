import { Refusal } from '../refusal';
import { sum } from '../units';
import { type FileEntry, MANIFEST_FILE, plainName, serializeManifest } from './manifest';
import {
  type Checkpoint,
  LATEST,
  VERIFIED,
  loadCheckpoints,
  PartWriter,
  partSize,
  saveCheckpoint,
} from './part-writer';
import type { Manifest, StreamMarker, Provenance, ResumableFile, ObjectWriter } from './store';

const EMPTY = { note: '', parts: [], tail: new Uint8Array() };

export async function putArtifact(
  objects: ObjectWriter,
  remove: () => Promise<void>,
  files: ResumableFile[],
  provenance: Provenance,
): Promise<Manifest> {
  const size = partSize(sum(files.map(({ bytes }) => bytes)));
  try {
    const entries = await resumeFiles(objects, remove, files, size, identityOf(files, provenance));
    const manifest: Manifest = { format: 1, ...provenance, files: entries };
    await objects.write(MANIFEST_FILE, serializeManifest(manifest));
    return manifest;
  } catch (error) {
    // The first error is the one that explains. If the store is down, undo removes what is left.
    if (error instanceof Refusal) await remove().catch(() => undefined);
    throw error;
  }
}

function identityOf(files: ResumableFile[], provenance: Provenance): string {
  const { source, engine, quantization, converter_version } = provenance;
  const made = [source.repo, source.revision, engine, quantization, converter_version];
  const recipes = files.flatMap(({ name, bytes, recipe }) => [plainName(name), bytes, recipe]);
  return JSON.stringify([...made, ...recipes]);
}

async function resumeFiles(
  objects: ObjectWriter,
  remove: () => Promise<void>,
  files: ResumableFile[],
  size: number,
  identity: string,
): Promise<FileEntry[]> {
  const checkpoints = await loadCheckpoints(objects, identity);
  let finished = checkpoints[0]?.finished ?? [];
  if (!(await holdsAll(objects, finished))) finished = [];

  async function resume(file: ResumableFile): Promise<FileEntry> {
    for (const checkpoint of checkpoints.splice(0)) {
      if (checkpoint.finished.length !== finished.length) continue;
      const draft = await objects.reopen(file.name, size, checkpoint.draft, checkpoint.parts);
      if (!draft) continue;
      const writer = new PartWriter(objects, draft, size, checkpoint);
      const kept = writer.bytes > 0 ? { bytes: writer.bytes, note: checkpoint.note } : undefined;
      return writeFile(writer, file, file.resume(kept));
    }
    if (finished.length === 0) await remove();
    const draft = await objects.begin(file.name, size);
    const start: Checkpoint = { ...EMPTY, identity, finished, draft: draft.id };
    // Keeps the finished files, and lets a retry take over this draft instead of abandoning it.
    if (finished.length > 0) await saveCheckpoint(objects, VERIFIED, start);
    return writeFile(new PartWriter(objects, draft, size, start), file, file.resume());
  }

  for (const file of files.slice(finished.length)) finished = [...finished, await resume(file)];
  await objects.delete([LATEST, VERIFIED]);
  return finished;
}

async function holdsAll(objects: ObjectWriter, files: FileEntry[]): Promise<boolean> {
  for (const file of files) if ((await objects.holds?.(file)) === false) return false;
  return true;
}

/** However it ends, no request is still running. */
async function writeFile(
  writer: PartWriter,
  { name, bytes }: ResumableFile,
  chunks: AsyncIterable<Uint8Array | StreamMarker>,
): Promise<FileEntry> {
  const wrongSize = (found: number | string): Error =>
    new Error(`${name} should have ${bytes} bytes, but has ${found}.`);
  try {
    for await (const chunk of chunks) {
      if (!('mark' in chunk)) {
        if (writer.bytes + chunk.length > bytes) throw wrongSize('more');
        await writer.write(chunk);
      } else if (writer.bytes < bytes || chunk.mark === 'damaged') await writer.mark(chunk);
    }
    if (writer.bytes < bytes) throw wrongSize(writer.bytes);
    const part_sha256 = (await writer.complete()).map((part) => part.sha256);
    return { name, bytes, part_bytes: writer.size, part_sha256 };
  } catch (error) {
    await (error instanceof Refusal ? writer.cancel() : writer.suspend());
    throw error;
  }
}

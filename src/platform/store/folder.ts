import { createReadStream } from 'node:fs';
import { mkdir, readdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import path from 'node:path';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { spaceAt, type Space, ifPresent } from '../disk';
import { describeError, Refusal } from '../refusal';
import { MIB } from '../units';
import { folderWriter } from './folder-writer';
import {
  checked,
  damagedArtifact,
  type FileEntry,
  isPlainName,
  MANIFEST_FILE,
  missingArtifact,
  parseManifest,
  plainName,
} from './manifest';
import { putArtifact } from './put';
import {
  type ResumableFile,
  type ArtifactStore,
  type Manifest,
  type Provenance,
  StoreUnavailable,
} from './store';
import { readVerified } from './verified';

export class FolderStore implements ArtifactStore {
  constructor(private readonly root: string) {}

  async prepare(): Promise<boolean> {
    return (await this.onDisk(mkdir(this.root, { recursive: true }))) !== undefined;
  }

  locate(artifact: string): string {
    return path.join(this.root, plainName(artifact));
  }

  isConfined(): Promise<boolean> {
    return Promise.resolve(false);
  }

  space(): Promise<Space> {
    return this.onDisk(spaceAt(this.root));
  }

  async put(artifact: string, files: ResumableFile[], provenance: Provenance): Promise<Manifest> {
    const writer = folderWriter(this.locate(artifact), (operation) => this.onDisk(operation));
    return putArtifact(writer, () => this.remove(artifact), files, provenance);
  }

  async readManifest(artifact: string): Promise<Manifest | undefined> {
    const folder = this.locate(artifact);
    const text = await this.ifPresent(readFile(path.join(folder, MANIFEST_FILE), 'utf8'));
    return text === undefined ? undefined : parseManifest(text, folder);
  }

  async isDamaged(artifact: string): Promise<boolean> {
    try {
      await this.materialize(artifact);
      return false;
    } catch (error) {
      // A store that has gone missing as a whole, such as an unmounted disk, is an outage.
      await this.onDisk(stat(this.root));
      if (error instanceof Refusal) return true;
      throw error;
    }
  }

  /** Hashes only the files that have changed since the manifest's time, which it then moves on. */
  async materialize(artifact: string): Promise<string> {
    const folder = this.locate(artifact);
    const manifestFile = path.join(folder, MANIFEST_FILE);
    const now = new Date();
    const checkedAt = (await this.ifPresent(stat(manifestFile)))?.mtimeMs ?? 0;
    const manifest = await this.readManifest(artifact);
    if (!manifest) throw missingArtifact(folder);
    let hasChanged = false;
    for (const entry of manifest.files) {
      const file = path.join(folder, plainName(entry.name));
      const found = await this.ifPresent(stat(file));
      if (found?.size !== entry.bytes) throw damagedArtifact(folder, entry.name);
      if (found.ctimeMs <= checkedAt) continue;
      hasChanged = true;
      const chunks = createReadStream(file, { highWaterMark: MIB });
      await finished(
        Readable.from(checked(chunks, entry, damagedArtifact(folder, entry.name))).resume(),
      );
    }
    // In a read-only store, the files are hashed again next time.
    if (hasChanged) await utimes(manifestFile, now, now).catch(() => undefined);
    return folder;
  }

  async *read(
    artifact: string,
    file: FileEntry,
    start: number,
    signal?: AbortSignal,
  ): AsyncIterable<Uint8Array> {
    const folder = this.locate(artifact);
    const location = path.join(folder, plainName(file.name));
    const damaged = damagedArtifact(folder, file.name);
    async function open(offset: number): Promise<AsyncIterable<Uint8Array> | undefined> {
      if (!(await ifPresent(stat(location)))) return undefined;
      // Given a signal that has already aborted, Node opens the file and never closes it.
      signal?.throwIfAborted();
      return createReadStream(location, { start: offset, highWaterMark: MIB, signal });
    }
    try {
      yield* readVerified(file, start, open, damaged);
    } catch (error) {
      signal?.throwIfAborted();
      if (error !== damaged) throw this.fault(error);
      // Damage that left the file's times alone would never be repaired. Now it is hashed again.
      await utimes(path.join(folder, MANIFEST_FILE), 0, 0).catch(() => undefined);
      throw error;
    }
  }

  async remove(artifact: string): Promise<void> {
    const folder = this.locate(artifact);
    // The manifest goes first, so that a half-removed artifact does not look whole.
    await this.onDisk(rm(path.join(folder, MANIFEST_FILE), { force: true }));
    await this.onDisk(rm(folder, { recursive: true, force: true }));
  }

  async list(): Promise<string[]> {
    const entries = (await this.ifPresent(readdir(this.root, { withFileTypes: true }))) ?? [];
    const names = entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name);
    return names.filter(isPlainName).sort();
  }

  close(): void {}

  private async onDisk<T>(operation: Promise<T>): Promise<T> {
    try {
      return await operation;
    } catch (cause) {
      throw this.fault(cause);
    }
  }

  private fault(cause: unknown): StoreUnavailable {
    const message = `The artifact store at ${this.root} failed: ${describeError(cause)}`;
    return new StoreUnavailable(message, { cause });
  }

  private ifPresent<T>(operation: Promise<T>): Promise<T | undefined> {
    return this.onDisk(ifPresent(operation));
  }
}

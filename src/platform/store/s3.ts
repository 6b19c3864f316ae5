import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { text, buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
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
import type { Bucket } from './s3-bucket';
import type {
  ResumableFile,
  ArtifactStore,
  Manifest,
  Provenance,
  Draft,
  ObjectWriter,
} from './store';
import { readVerified } from './verified';

// An unfinished upload shows in no listing of objects, and MinIO finds one only by its exact key.
// So an empty object, named this plus the file's name, stands beside each upload while it lasts.
const UPLOAD_MARK = '.uploading-';

export class S3Store implements ArtifactStore {
  private readonly root: string;

  constructor(
    private readonly bucket: Bucket,
    prefix: string,
  ) {
    this.root = (prefix.match(/[^/]+/g) ?? []).map((part) => `${part}/`).join('');
  }

  prepare(): Promise<boolean> {
    return this.bucket.createIfMissing(this.root);
  }

  locate(artifact: string): string {
    return `s3://${this.bucket.name}/${this.key(artifact)}`;
  }

  isConfined(): Promise<boolean> {
    return this.bucket.isHeadDenied();
  }

  space(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  put(artifact: string, files: ResumableFile[], provenance: Provenance): Promise<Manifest> {
    const writer = s3Writer(this.bucket, (name) => this.key(artifact, name));
    return putArtifact(writer, () => this.remove(artifact), files, provenance);
  }

  async readManifest(artifact: string): Promise<Manifest | undefined> {
    const body = await this.bucket.get(this.key(artifact, MANIFEST_FILE));
    return body && parseManifest(await text(body), this.locate(artifact));
  }

  isDamaged(): Promise<boolean> {
    return Promise.resolve(false);
  }

  async materialize(artifact: string, scratch: string, signal?: AbortSignal): Promise<string> {
    const manifest = await this.readManifest(artifact);
    if (!manifest) throw missingArtifact(this.locate(artifact));
    const folder = path.join(scratch, artifact);
    const drafts = path.join(folder, '.downloading');
    await mkdir(drafts, { recursive: true });
    try {
      for (const file of manifest.files) {
        const target = path.join(folder, plainName(file.name));
        // A file gets its name only after it has been verified.
        if ((await stat(target).catch(() => undefined))?.size === file.bytes) continue;
        const draft = path.join(drafts, randomUUID());
        await this.download(artifact, file, draft, signal);
        await rename(draft, target);
      }
    } finally {
      await rm(drafts, { recursive: true, force: true });
    }
    return folder;
  }

  read(
    artifact: string,
    file: FileEntry,
    start: number,
    signal?: AbortSignal,
  ): AsyncIterable<Uint8Array> {
    const key = this.key(artifact, plainName(file.name));
    const damaged = damagedArtifact(this.locate(artifact), file.name);
    return readVerified(file, start, (offset) => this.bucket.get(key, signal, offset), damaged);
  }

  async remove(artifact: string): Promise<void> {
    const keys = await this.bucket.list(this.key(artifact));
    // The manifest goes first, so that a half-removed artifact does not look whole.
    const manifest = this.key(artifact, MANIFEST_FILE);
    if (keys.includes(manifest)) await this.bucket.delete([manifest]);
    const markPrefix = this.key(artifact, UPLOAD_MARK);
    for (const mark of keys.filter((key) => key.startsWith(markPrefix))) {
      await this.bucket.abortUploads(this.key(artifact, mark.slice(markPrefix.length)));
    }
    await this.bucket.delete(keys.filter((key) => key !== manifest));
  }

  async list(): Promise<string[]> {
    const folders = await this.bucket.list(this.root, '/');
    const names = folders.map((folder) => folder.slice(this.root.length, -1));
    return names.filter(isPlainName).sort();
  }

  close(): void {
    this.bucket.close();
  }

  private key(artifact: string, file = ''): string {
    return `${this.root}${plainName(artifact)}/${file}`;
  }

  private async download(
    artifact: string,
    file: FileEntry,
    target: string,
    signal?: AbortSignal,
  ): Promise<void> {
    const damaged = damagedArtifact(this.locate(artifact), file.name);
    const body = await this.bucket.get(this.key(artifact, file.name), signal);
    if (!body) throw damaged;
    await pipeline(checked(body, file, damaged), createWriteStream(target, { flush: true }));
  }
}

/** A draft is a multipart upload. */
function s3Writer(bucket: Bucket, key: (name: string) => string): ObjectWriter {
  function draft(name: string, id: string): Draft {
    const upload = { Key: key(name), UploadId: id };
    return {
      id,
      write: (index, bytes, sha256) => bucket.uploadPart(upload, index + 1, bytes, sha256),
      async complete(parts) {
        const etags = parts.map(({ tag }) => tag);
        await bucket.completeUpload(upload, etags);
        await bucket.delete([key(UPLOAD_MARK + name)]);
      },
    };
  }

  return {
    async read(name) {
      const body = await bucket.get(key(name));
      return body && buffer(body);
    },
    write: (name, bytes) => bucket.put(key(name), bytes),
    delete: (names) => bucket.delete(names.map(key)),
    async begin(name) {
      await bucket.put(key(UPLOAD_MARK + name), new Uint8Array());
      return draft(name, (await bucket.beginUpload(key(name))).UploadId);
    },
    async reopen(name, _partBytes, id, parts) {
      const etags = await bucket.listParts({ Key: key(name), UploadId: id });
      const isIntact =
        etags && parts.every(({ tag }, index) => unquoted(etags.get(index + 1)) === unquoted(tag));
      return isIntact ? draft(name, id) : undefined;
    },
  };
}

function unquoted(etag = ''): string {
  return etag.replaceAll('"', '');
}

import type { Space } from '../disk';
import type { PinnedSource } from '../hub/source';

export interface Provenance {
  source: PinnedSource;
  engine: string;
  quantization: string;
  converter_version: number;
}

/** Written last, so an artifact that has one is whole. */
export interface Manifest extends Provenance {
  format: 1;
  /** Each file is hashed in parts of `part_bytes`, so that an upload can go on after any part. */
  files: { name: string; bytes: number; part_bytes: number; part_sha256: string[] }[];
}

/** What a producer tells the store between the chunks of a resumable file. */
export type StreamMarker =
  /** Given `note`, the producer could go on from here. */
  | { mark: 'bookmark'; note: string }
  /** Everything up to the last bookmark came from bytes that have been verified. */
  | { mark: 'verified' }
  /** Whatever was not verified must not be kept. */
  | { mark: 'damaged' };

/** The start of a file, up to a bookmark, that an earlier attempt left in the store. */
export interface ResumePoint {
  bytes: number;
  note: string;
}

export interface ResumableFile {
  name: string;
  bytes: number;
  /** Changes whenever the bytes, or the meaning of a note, would. */
  recipe: string;
  /** The chunks that follow what was kept. Each lasts only until the next is asked for. */
  resume(kept?: ResumePoint): AsyncIterable<Uint8Array | StreamMarker>;
}

/**
 * Keeps artifacts, each a named set of files. A fault of the store itself is thrown as
 * `StoreUnavailable`; an error from a file's `resume` passes through unchanged.
 */
export interface ArtifactStore {
  /** Creates the folder or bucket if it is missing, and returns whether it did. */
  prepare(): Promise<boolean>;
  /** Where an artifact lives: a path, or `s3://bucket/prefix/name/`. */
  locate(artifact: string): string;
  /** Whether its keys lack the right to list all of its bucket, which KServe's downloader needs. */
  isConfined(): Promise<boolean>;
  /** Undefined where the store cannot tell. */
  space(): Promise<Space | undefined>;
  /**
   * Writes the files, then the manifest. After a failure, what it wrote stays for the next attempt,
   * unless that was a `Refusal`.
   */
  put(artifact: string, files: ResumableFile[], provenance: Provenance): Promise<Manifest>;
  readManifest(artifact: string): Promise<Manifest | undefined>;
  /** Whether files that services read in place are missing or altered. A download checks its own. */
  isDamaged(artifact: string): Promise<boolean>;
  /** A local folder that holds the artifact's files, copied into `scratch` only if need be. */
  materialize(artifact: string, scratch: string, signal?: AbortSignal): Promise<string>;
  /** A file's bytes from `start` on. None is given before its part has matched the manifest. */
  read(
    artifact: string,
    file: Manifest['files'][number],
    start: number,
    signal?: AbortSignal,
  ): AsyncIterable<Uint8Array>;
  /** Removes the artifact, whole or partial, with any unfinished upload. Safe to repeat. */
  remove(artifact: string): Promise<void>;
  list(): Promise<string[]>;
  close(): void;
}

export class StoreUnavailable extends Error {
  override readonly name = 'StoreUnavailable';
}

export interface Part {
  sha256: string;
  /** The store's id for the part, such as an ETag. */
  tag: string;
}

/** A file that is being written in equal parts, several at once. */
export interface Draft {
  readonly id: string;
  /** Returns the part's tag, once the part would survive a power cut. */
  write(index: number, bytes: Uint8Array, sha256: string): Promise<string>;
  complete(parts: Part[]): Promise<void>;
}

/** Writes one artifact's objects. This is all that differs between the stores while writing. */
export interface ObjectWriter {
  read(name: string): Promise<Buffer | undefined>;
  /** For small files, which appear whole or not at all. */
  write(name: string, bytes: Uint8Array | string): Promise<void>;
  delete(names: string[]): Promise<void>;
  begin(name: string, partBytes: number): Promise<Draft>;
  /** Undefined unless the draft still starts with these very parts. */
  reopen(name: string, partBytes: number, id: string, parts: Part[]): Promise<Draft | undefined>;
  /** Whether a finished file is still as it was. Only where files can change in place. */
  holds?(file: Manifest['files'][number]): Promise<boolean>;
}

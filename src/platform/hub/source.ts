import { z } from 'zod';

export const pinnedSourceSchema = z.object({
  /** `owner/name` on the hub, or the absolute path of a folder. */
  repo: z.string(),
  /** The hub's commit, or a hash that changes when the files do. */
  revision: z.string(),
  /** The branch or tag to download from, on a mirror that does not serve commits. */
  ref: z.string().optional(),
  /** The ready GGUF file that is taken as it is, or the first part of a split one. */
  file: z.string().optional(),
});
export type PinnedSource = z.infer<typeof pinnedSourceSchema>;

export interface HubAccess {
  endpoint: string;
  token?: string;
  cache: string;
  /** How long a connection may stay silent before it counts as broken. */
  timeoutSeconds: number;
}

export interface SourceFile {
  name: string;
  /** Set for a file on this machine, which threads can read by position. */
  path?: string;
  /** Some proxies do not say. */
  size: number | undefined;
  /** Changes when the content does. */
  version: string;
}

/** From `start` up to, but not including, `end`. */
export interface ByteRange {
  start: number;
  end: number;
  /** May use several connections. Each chunk then lasts only until the next is asked for. */
  isBulk?: boolean;
}

export interface ModelFiles {
  /** What messages call it. */
  readonly label: string;
  stat(name: string): Promise<SourceFile | undefined>;
  /** A whole file is verified before its stream ends. Leaving early closes the connection. */
  read(file: SourceFile, range?: ByteRange): AsyncIterable<Uint8Array>;
  /** Names for explaining a refusal. Empty where there is no listing, so never rely on it. */
  list(): Promise<string[]>;
}

export interface ModelSource extends ModelFiles {
  readonly pinned: PinnedSource;
}

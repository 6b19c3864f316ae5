import { z } from 'zod';

const pinnedRepository = z.object({
  /** `owner/name` on the hub, or the absolute path of a folder. */
  repo: z.string(),
  /** The hub's commit, or a hash that changes when the files do. */
  revision: z.string(),
  /** The branch or tag to download from, on a mirror that does not serve commits. */
  ref: z.string().optional(),
  /** Where the model lies, if not at the root. */
  subfolder: z.string().optional(),
});

export const pinnedSourceSchema = pinnedRepository.extend({
  /** The ready GGUF file that is taken as it is, or the first part of a split one. */
  file: z.string().optional(),
  /** The model into which this adapter is merged. */
  base: pinnedRepository.optional(),
});
export type PinnedSource = z.infer<typeof pinnedSourceSchema>;

/** A model's name in messages. */
export function labelOf({ repo, subfolder, base }: Omit<PinnedSource, 'revision'>): string {
  return `${repo}${subfolder ? `/${subfolder}` : ''}${base ? ` on ${labelOf(base)}` : ''}`;
}

export function describeSource({ repo, revision, subfolder, file, base }: PinnedSource): string {
  const part = [subfolder, file].filter(Boolean).join('/');
  const merged = base ? `, merged into ${describeSource(base)}` : '';
  return `${repo} at ${revision.slice(0, 12)}${part && ` (${part})`}${merged}`;
}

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
  readonly pinned?: PinnedSource;
  stat(name: string): Promise<SourceFile | undefined>;
  /** A whole file is verified before its stream ends. Leaving early closes the connection. */
  read(file: SourceFile, range?: ByteRange): AsyncIterable<Uint8Array>;
  /** Empty where the hub offers no listing, so never rely on it. It throws in an outage. */
  list(): Promise<string[]>;
}

export interface ModelSource extends ModelFiles {
  readonly pinned: PinnedSource;
}

import { z } from 'zod';

export const MODELFILE = 'Modelfile';

export const exportListingSchema = z.object({
  submission_id: z.string(),
  artifact: z.string(),
  /** The weights come first. Each file is hashed in parts, as in an artifact's manifest. */
  files: z.array(
    z.object({
      // It becomes a path on the client, and goes into a header.
      name: z.string().regex(/^[\w-][\w.-]*$/),
      bytes: z.int().min(0),
      part_bytes: z.int().min(1),
      part_sha256: z.array(z.string()),
    }),
  ),
  /** What Ollama cannot take over, or does differently. */
  notes: z.array(z.string()),
});
export type ExportListing = z.infer<typeof exportListingSchema>;
export type ExportFile = ExportListing['files'][number];

/** An export that is ready to be read, from the store or through a portal. */
export interface OpenExport {
  listing: ExportListing;
  /** Gives only bytes that have matched the listing's hashes. */
  read(file: ExportFile, start: number, signal?: AbortSignal): AsyncIterable<Uint8Array>;
}

export interface ExportOptions {
  /** Aborting removes what has been written. */
  signal?: AbortSignal;
  onProgress?: (bytes: number, total: number) => void;
}

export interface ExportResult extends Omit<ExportListing, 'files'> {
  folder: string;
  files: { name: string; bytes: number; sha256: string }[];
}

import { formatBytes } from '../platform/units';

export type ProgressListener = (writtenBytes: number, totalBytes: number) => void;

const MIN_INTERVAL_MS = 2000;
const MAX_INTERVAL_MS = 60_000;

/** Says how far a conversion is, ever less often, so that a long one does not flood a log. */
export function progressLines(say: (line: string) => void): ProgressListener {
  const startedAt = Date.now();
  let saidAt = startedAt;
  return (written, total) => {
    const interval = Math.min(MAX_INTERVAL_MS, MIN_INTERVAL_MS + (saidAt - startedAt) / 5);
    if (Date.now() - saidAt < interval) return;
    saidAt = Date.now();
    const percent = Math.floor((100 * written) / total);
    say(`Converted ${percent}% (${formatBytes(written)} of ${formatBytes(total)})`);
  };
}

export function keptLine(kept: number, total: number): string {
  const percent = Math.floor((100 * kept) / total);
  return `Kept ${percent}% (${formatBytes(kept)} of ${formatBytes(total)}) from an earlier attempt`;
}

/** Explains why a retry's download is quiet at first. */
export function rereadLine(bytes: number): string {
  return `Downloading ${formatBytes(bytes)} again, only to check the hub's hash`;
}

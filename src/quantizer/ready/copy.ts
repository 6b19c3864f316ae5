import { createHash } from 'node:crypto';
import type { ModelFiles } from '../../platform/hub/source';
import { DamagedDownload, type Prefix, prefixAt, readInBulk } from '../../platform/hub/verify';
import type { ResumePoint, StreamMarker, ResumableFile } from '../../platform/store/store';
import { MIB } from '../../platform/units';
import { keptLine, progressLines, rereadLine } from '../progress';
import { damaged } from './cursor';
import type { CopyPlan } from './index';

const BOOKMARK_BYTES = 4 * MIB;

/** The span to read next, and the start of its file that is done. */
interface Position {
  span: number;
  done: Prefix;
}

const NOTHING: Prefix = { bytes: 0 };

/** The bytes of a plan, for a store that keeps an unfinished file for the next attempt. */
export function resumableCopy(
  files: ModelFiles,
  plan: CopyPlan,
  say: (line: string) => void,
): Omit<ResumableFile, 'name'> {
  const { opening, spans, facts } = plan;
  const recipe = createHash('sha256').update(JSON.stringify(spans));
  return {
    bytes: facts.artifact_bytes,
    recipe: recipe.digest('hex'),
    async *resume(kept?: ResumePoint) {
      const from = kept ? (JSON.parse(kept.note) as Position) : { span: 0, done: NOTHING };
      const onProgress = progressLines(say);
      let written = kept?.bytes ?? opening.length;
      if (kept) say(keptLine(kept.bytes, facts.artifact_bytes));
      else if (opening.length > 0) yield opening;
      if (from.done.digest) say(rereadLine(from.done.bytes));
      try {
        for (let span = from.span; span < spans.length; span++) {
          for await (const item of copySpan(
            files,
            plan,
            span === from.span ? from : { span, done: NOTHING },
          )) {
            if (!('mark' in item)) onProgress((written += item.length), facts.artifact_bytes);
            yield item;
          }
        }
      } catch (error) {
        if (error instanceof DamagedDownload) yield { mark: 'damaged' };
        throw error;
      }
    },
  };
}

async function* copySpan(
  files: ModelFiles,
  { spans }: CopyPlan,
  from: Position,
): AsyncIterable<Uint8Array | StreamMarker> {
  const { file, start, end, bytes } = spans[from.span]!;
  const bookmark = (position: Position): StreamMarker => ({
    mark: 'bookmark',
    note: JSON.stringify(position),
  });
  const stops: number[] = [];
  for (let stop = BOOKMARK_BYTES; stop < end; stop += BOOKMARK_BYTES) stops.push(stop);
  let offset = from.done.bytes;
  for await (const item of readInBulk(files, file, from.done, stops)) {
    if ('digest' in item) {
      yield bookmark({ span: from.span, done: await prefixAt(item) });
      continue;
    }
    const wanted = item.subarray(Math.max(0, start - offset), Math.max(0, end - offset));
    offset += item.length;
    if (wanted.length > 0) yield wanted;
  }
  if (offset < end) damaged(`${file.name} in ${files.label}`, `is truncated at byte ${offset}`);
  if (bytes > end - start) yield new Uint8Array(bytes - (end - start));
  yield bookmark({ span: from.span + 1, done: NOTHING });
  yield { mark: 'verified' };
}

import { type Answer, type Connection, bodyOf, pauseOrGiveUp, request } from './request';
import type { ByteRange } from './source';

/** A file on the hub. */
export interface Remote {
  connection: Connection;
  path: string;
  size: number | undefined;
  /** Throws a refusal unless the answer is this file, as it was pinned. */
  check(answer: Answer): void;
}

/**
 * Streams a file or a range of it over one connection, going on from where it was after a break.
 * Only failures that bring no new byte count towards giving up.
 */
export async function* download(remote: Remote, range?: ByteRange): AsyncIterable<Uint8Array> {
  const { connection, path, size = Infinity } = remote;
  const end = Math.min(range?.end ?? Infinity, size);
  let position = range?.start ?? 0;
  let failures = 0;
  let trustsRanges = true;
  while (position < end) {
    const from = position;
    let answer: Answer | undefined;
    try {
      const wanted = `bytes=${position}-${end === Infinity ? '' : end - 1}`;
      const isPartial = trustsRanges && (position > 0 || end < size);
      answer = await request(connection, 'GET', path, isPartial ? { range: wanted } : {});
      remote.check(answer);
      // A server without ranges starts from the top, and what we already have is skipped.
      let offset = answer.status === 206 ? rangeOf(answer).start : 0;
      if (!(offset <= position)) {
        trustsRanges = false;
        throw new Error('the server sent another range than was asked');
      }
      for await (const chunk of bodyOf(answer.response, connection.access)) {
        const fresh = chunk.subarray(position - offset, Math.min(chunk.length, end - offset));
        offset += chunk.length;
        if (fresh.length === 0) continue;
        position += fresh.length;
        failures = 0;
        yield fresh;
        if (position === end && !answer.response.complete) return;
      }
      if (size === Infinity) return;
      if (position === end) return;
      if (position === from) trustsRanges = false;
      throw new Error(`it ended at byte ${position} of ${size}`);
    } catch (error) {
      answer?.response.destroy();
      await pauseOrGiveUp(connection, path, error, ++failures);
    }
  }
}

/** What an answer's Content-Range says. Whatever it leaves out is NaN. */
export function rangeOf({ response }: Answer): ByteRange & { size: number } {
  const header = response.headers['content-range'] ?? '';
  const [, start, last, size] = /^bytes (\d+)-(\d+)?\/?(\d+)?/.exec(header) ?? [];
  return { start: Number(start), end: Number(last) + 1, size: Number(size) };
}

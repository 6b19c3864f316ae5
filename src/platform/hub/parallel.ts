import { setMaxListeners } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { MIB } from '../units';
import { type Remote, download, rangeOf } from './download';
import { receive } from './receive';
import { HubUnavailable, StatusError, isFound, pauseOrGiveUp, request, retrying } from './request';
import type { ByteRange } from './source';

/** A range holds its buffer until the reader is done with it, so their product bounds the memory. */
export const CONNECTIONS = 8;
export const RANGE_BYTES = 8 * MIB;

/**
 * Fetches consecutive ranges at once, and gives them in order. Where ranges fail, the rest comes
 * over one connection. A chunk lasts only until the next is asked for: fresh memory for each would
 * cost more than the download. `spare` carries the buffers from one file to the next.
 */
export async function* downloadInParallel(
  remote: Remote,
  range: ByteRange,
  spare: Buffer[],
): AsyncIterable<Uint8Array> {
  const end = Math.min(range.end, remote.size ?? Infinity);
  if (end === Infinity || end - range.start <= 2 * RANGE_BYTES) {
    yield* download(remote, range);
    return;
  }
  const fetcher = new RangeFetcher(remote);
  const window: { buffer: Buffer; arrived: Promise<boolean> }[] = [];
  let position = range.start;
  try {
    // One byte shows whether there are ranges, before several connections each start the whole file.
    const hasRanges = await fetcher.fill(Buffer.alloc(1), position);
    for (let asked = position; hasRanges && position < end;) {
      for (; asked < end && window.length < CONNECTIONS; asked += RANGE_BYTES) {
        const buffer = spare.pop() ?? Buffer.allocUnsafe(RANGE_BYTES);
        const arrived = fetcher.fill(buffer.subarray(0, end - asked), asked);
        // A failure is thrown when the reader gets that far.
        arrived.catch(() => undefined);
        window.push({ buffer, arrived });
      }
      const { buffer, arrived } = window.shift()!;
      if (!(await arrived)) break;
      const chunk = buffer.subarray(0, end - position);
      position += chunk.length;
      yield chunk;
      spare.push(buffer);
    }
  } finally {
    fetcher.close();
  }
  yield* download(remote, { start: position, end });
}

/** Asks for ranges where the hub sends us, because the hub counts each request against a limit. */
class RangeFetcher {
  private readonly closed = new AbortController();
  private readonly remote: Remote;
  private address?: Promise<URL>;

  constructor(remote: Remote) {
    const { access, signal: outer } = remote.connection;
    const signal = AbortSignal.any([this.closed.signal, ...(outer ? [outer] : [])]);
    setMaxListeners(0, signal);
    this.remote = { ...remote, connection: { access, signal } };
  }

  /** Fills `target` from byte `start` on. False if the server will not serve it as a range. */
  async fill(target: Buffer, start: number): Promise<boolean> {
    const { connection } = this.remote;
    const end = start + target.length;
    let filled = 0;
    let failures = 0;
    while (filled < target.length) {
      const address = (this.address ??= this.resolve());
      const url = await address;
      const from = start + filled;
      let response: IncomingMessage | undefined;
      try {
        const answer = await request(connection, 'GET', url, { range: `bytes=${from}-${end - 1}` });
        response = answer.response;
        if (!isFound(answer)) throw new StatusError(url.host, answer.status, 0);
        this.remote.check(answer);
        const sent = rangeOf(answer);
        if (answer.status !== 206 || sent.start !== from || !(sent.end <= end)) return false;
        await receive(response, connection.access, (chunk) => {
          filled += chunk.copy(target, filled);
          failures = 0;
        });
        if (start + filled === from) throw new Error('the range was empty');
      } catch (error) {
        response?.destroy();
        const status = error instanceof StatusError ? error.status : 0;
        // A signed address expires. The hub then gives a new one, or its own reason for refusing.
        if (status > 0 && status < 429 && this.address === address) this.address = undefined;
        if (!(await this.pause(error, ++failures)) || status === 429) return false;
      } finally {
        if (!response?.complete) response?.destroy();
      }
    }
    return true;
  }

  close(): void {
    this.closed.abort();
  }

  /** Asks without a range, since an address may be signed for only the range that was asked. */
  private resolve(): Promise<URL> {
    const { connection, path } = this.remote;
    return retrying(connection, path, async () => {
      const answer = await request(connection, 'GET', path);
      answer.response.destroy();
      this.remote.check(answer);
      return answer.url;
    });
  }

  /** False once the attempts are spent. A server that limits connections may still serve one. */
  private async pause(error: unknown, failures: number): Promise<boolean> {
    try {
      await pauseOrGiveUp(this.remote.connection, this.remote.path, error, failures);
      return true;
    } catch (final) {
      if (final instanceof HubUnavailable) return false;
      throw final;
    }
  }
}

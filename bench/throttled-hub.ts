import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http, { type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const COMMIT = 'c'.repeat(40);
/** Covers late timers. Beyond it, time in which a link stood idle is lost, as on a real one. */
const BURST_MS = 20;
const CHUNK_BYTES = 512 * 1024;

/** In bytes a second. */
export interface Limits {
  /** What all connections share. */
  link?: number;
  connection?: number;
}

export interface ThrottledHub {
  url: string;
  limits: Limits;
  close(): void;
}

/** Resolves when a link of that speed would have carried the bytes. */
export function throttle(): (bytes: number, bytesPerSecond?: number) => Promise<void> {
  let freeAt = 0;
  return async (bytes, bytesPerSecond = Infinity) => {
    const now = performance.now();
    freeAt = Math.max(freeAt, now - BURST_MS) + (1000 * bytes) / bytesPerSecond;
    if (freeAt > now) await sleep(freeAt - now);
  };
}

/** Serves a folder on loopback as any repository, with no limits until they are set. */
export async function startThrottledHub(folder: string): Promise<ThrottledHub> {
  const hashes = new Map<string, string>();
  for (const name of fs.readdirSync(folder)) {
    const hash = createHash('sha256');
    const chunks = fs.createReadStream(path.join(folder, name), { highWaterMark: CHUNK_BYTES });
    for await (const chunk of chunks) hash.update(chunk);
    hashes.set(name, hash.digest('hex'));
  }

  const link = throttle();
  const connections = new WeakMap<Socket, { pace: typeof link; buffer: Buffer }>();

  /** Reuses one buffer for each connection, since it shares the cores with what is measured. */
  async function send(response: ServerResponse, file: string, start: number, end: number) {
    const { pace, buffer } = connections.get(response.req.socket)!;
    const descriptor = fs.openSync(file, 'r');
    const closed = once(response, 'close');
    for (let at = start; at < end && !response.destroyed; at += CHUNK_BYTES) {
      const bytes = fs.readSync(descriptor, buffer, 0, Math.min(CHUNK_BYTES, end - at), at);
      await Promise.all([link(bytes, hub.limits.link), pace(bytes, hub.limits.connection)]);
      const written = new Promise((resolve) => response.write(buffer.subarray(0, bytes), resolve));
      await Promise.race([written, closed]);
    }
    fs.closeSync(descriptor);
    response.end();
  }

  const server = http.createServer(({ url = '', method, headers }, response) => {
    const name = path.basename(url);
    response.setHeader('x-repo-commit', COMMIT);
    if (!hashes.has(name)) return response.writeHead(404).end();
    const file = path.join(folder, name);
    const { size } = fs.statSync(file);
    const range = /^bytes=(\d+)-(\d*)$/.exec(headers.range ?? '');
    const [start, last] = [Number(range?.[1] ?? 0), Number(range?.[2] || size - 1)];
    response.writeHead(range ? 206 : 200, {
      etag: `"${hashes.get(name)}"`,
      'content-length': last - start + 1,
      ...(range && { 'content-range': `bytes ${start}-${last}/${size}` }),
    });
    if (method === 'HEAD') return response.end();
    send(response, file, start, last + 1).catch(() => response.destroy());
  });
  server.on('connection', (socket: Socket) => {
    connections.set(socket, { pace: throttle(), buffer: Buffer.allocUnsafe(CHUNK_BYTES) });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const hub: ThrottledHub = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    limits: {},
    close: () => server.close().closeAllConnections(),
  };
  return hub;
}

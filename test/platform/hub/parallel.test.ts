import { createCipheriv } from 'node:crypto';
import fs from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import path from 'node:path';
import { jest } from '@jest/globals';
import { cacheRepository, pinSource } from '../../../src/platform/hub';
import { CONNECTIONS, RANGE_BYTES } from '../../../src/platform/hub/parallel';
import { Refusal } from '../../../src/platform/refusal';
import { eventually } from '../../support/eventually';
import { type Hub, type HubRequest, startHub } from '../../support/hub-server';
import { startPrivateNetwork } from '../../support/private-network';
import { scratchFolder } from '../../support/scratch';

const REPO = 'acme/large';
const WEIGHTS = 'model.safetensors';
const RANGES = CONNECTIONS + 2;
/** A key stream, so that no two ranges are alike. The last range is short. */
const weights = createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16)).update(
  Buffer.alloc((RANGES - 1) * RANGE_BYTES + 1000),
);

let hub: Hub, cdn: Hub, fileServer: Hub;
beforeAll(async () => {
  const folder = scratchFolder();
  fs.writeFileSync(path.join(folder, 'config.json'), '{}');
  fs.writeFileSync(path.join(folder, WEIGHTS), weights);
  const folders = { [REPO]: folder };
  hub = await startHub(folders);
  cdn = await startHub(folders);
  fileServer = await startHub(folders, { commits: false });
});
afterEach(() => {
  for (const one of [hub, cdn, fileServer]) {
    one.intercept(undefined);
    one.requests.length = 0;
  }
});
afterAll(() => Promise.all([hub, cdn, fileServer].map((one) => one?.close())));

const accessTo = ({ url }: Hub) => ({ endpoint: url, cache: scratchFolder(), timeoutSeconds: 10 });
const isDownload = ({ method, url }: Partial<HubRequest>) =>
  method === 'GET' && url.includes(WEIGHTS);
const rangesAskedOf = ({ requests }: Hub) =>
  requests.filter(isDownload).map((r) => r.headers.range);
const startOf = ({ headers }: IncomingMessage) => Number(/=(\d+)-/.exec(headers.range ?? '')?.[1]);
const restFrom = (start: number) => `bytes=${start}-${weights.length - 1}`;

async function open(server = hub, settings = {}, signal?: AbortSignal) {
  const source = await pinSource(REPO, undefined, { ...accessTo(server), ...settings }, signal);
  return source.read(await source.stat(WEIGHTS), { start: 0, end: Infinity, isBulk: true });
}

async function expectWeights(chunks: AsyncIterable<Uint8Array>): Promise<void> {
  let offset = 0;
  for await (const chunk of chunks) {
    if (!weights.subarray(offset, offset + chunk.length).equals(chunk)) break;
    offset += chunk.length;
  }
  expect(offset).toBe(weights.length);
}

/** Takes the first `times` requests that start at the second range. */
function onSecondRange(server: Hub, fault: (response: ServerResponse) => unknown, times = 1): void {
  server.intercept((request, response) => {
    if (startOf(request) !== RANGE_BYTES || times-- <= 0) return false;
    fault(response);
    return true;
  });
}

function beginRange(response: ServerResponse, start: number, headers = {}, size = weights.length) {
  return response.writeHead(206, {
    'content-range': `bytes ${start}-${start + RANGE_BYTES - 1}/${size}`,
    'content-length': RANGE_BYTES,
    ...headers,
  });
}

/** Sends downloads to the CDN. Each address has a new signature, counted from 1. */
function redirectDownloads(): void {
  let signatures = 0;
  hub.intercept((request, response) => {
    if (!isDownload(request)) return false;
    response.writeHead(302, { location: `${cdn.url}${request.url}?${++signatures}` }).end();
    return true;
  });
}

test('ranges are asked for at once, and only so far ahead of the reader', async () => {
  const held: (() => void)[] = [];
  hub.intercept((request, response) => {
    const start = startOf(request);
    if (!(start >= 0) || request.headers.range === 'bytes=0-0') return false;
    held.unshift(() =>
      beginRange(response, start).end(weights.subarray(start, start + RANGE_BYTES)),
    );
    return true;
  });
  const chunks = (await open())[Symbol.asyncIterator]();
  const first = chunks.next();
  await eventually(() => held.length === CONNECTIONS);
  for (const answer of held) answer();
  expect(weights.subarray(0, RANGE_BYTES).equals((await first).value)).toBe(true);
  await chunks.return();
  expect(held).toHaveLength(CONNECTIONS);
});

test('the hub is asked once for an address and once when it expires, and keeps the token', async () => {
  redirectDownloads();
  cdn.intercept((request, response) => {
    const [file, signature] = request.url.split('?');
    request.url = file;
    const hasExpired = signature === '1' && startOf(request) >= 3 * RANGE_BYTES;
    return hasExpired && !!response.writeHead(403).end();
  });
  await expectWeights(await open(hub, { token: 'secret' }));
  expect(rangesAskedOf(hub)).toEqual([undefined, undefined]);
  expect(hub.requests.at(-1).headers.authorization).toBe('Bearer secret');
  expect(cdn.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

test('a hub that ignores ranges is read over one connection', async () => {
  hub.intercept((request) => void (request.headers = {}));
  await expectWeights(await open());
  expect(rangesAskedOf(hub)).toEqual([undefined, 'bytes=0-0', undefined]);
});

test.each<[string, (response: ServerResponse) => unknown, number]>([
  ['the whole file', (response) => response.end(weights), 1],
  ['another range', (response) => beginRange(response, 0).end(weights.subarray(0, RANGE_BYTES)), 1],
  ['too many requests', (response) => response.writeHead(429).end(), 1],
  ['an error, three times', (response) => response.writeHead(503).end(), 3],
])(
  'after a range is answered with %s, the rest comes over one connection',
  async (_, fault, times) => {
    onSecondRange(hub, fault, times);
    await expectWeights(await open());
    expect(rangesAskedOf(hub)).toContain(restFrom(RANGE_BYTES));
  },
);

test('a hub that always sends a later range is asked for the whole file', async () => {
  onSecondRange(hub, (response) => beginRange(response, 2 * RANGE_BYTES).write('x'), Infinity);
  await expectWeights(await open());
  expect(rangesAskedOf(hub).filter((range) => !range)).toHaveLength(2);
});

test.each([
  ['breaks', (response: ServerResponse) => response.socket.end(), 10],
  ['stalls', () => undefined, 0.5],
])('a range that %s goes on from its last byte', async (_, then, timeoutSeconds) => {
  const start = weights.subarray(RANGE_BYTES, RANGE_BYTES + 5000);
  onSecondRange(hub, (response) =>
    beginRange(response, RANGE_BYTES).write(start, () => then(response)),
  );
  await expectWeights(await open(hub, { timeoutSeconds }));
  expect(rangesAskedOf(hub)).toContain(`bytes=${RANGE_BYTES + 5000}-${2 * RANGE_BYTES - 1}`);
});

test.each([
  ['commit', () => hub, { 'x-repo-commit': 'f'.repeat(40) }, undefined],
  ['tag', () => fileServer, { etag: '"other"' }, undefined],
  ['size', () => fileServer, {}, weights.length + 1],
])('a file whose %s changes midway is refused', async (_, server, headers, size) => {
  onSecondRange(server(), (response) =>
    beginRange(response, RANGE_BYTES, headers, size).write('x'),
  );
  const error = await expectWeights(await open(server())).catch((thrown: Error) => thrown);
  expect(error).toBeInstanceOf(Refusal);
  expect(String(error)).toMatch(/has changed/);
});

test('ranges pass through a proxy', async () => {
  const network = await startPrivateNetwork({ 'hub.test': hub.url });
  const env = jest.replaceProperty(process, 'env', { HTTP_PROXY: network.url });
  try {
    await expectWeights(await open(hub, { endpoint: 'http://hub.test' }));
    expect(rangesAskedOf(hub)).toContain(restFrom((RANGES - 1) * RANGE_BYTES));
  } finally {
    env.restore();
    network.stop();
  }
});

test('an abort ends every connection, with its reason', async () => {
  const controller = new AbortController();
  const hanging = new Set<ServerResponse>();
  hub.intercept((request, response) => {
    if (!(startOf(request) > 0)) return false;
    hanging.add(response.on('close', () => hanging.delete(response)));
    if (hanging.size === CONNECTIONS) controller.abort(new Error('enough'));
    return true;
  });
  await expect(expectWeights(await open(hub, {}, controller.signal))).rejects.toThrow(/^enough$/);
  await eventually(() => hanging.size === 0);
});

test('the cache is filled by ranges, and never with a damaged one', async () => {
  const access = accessTo(hub);
  onSecondRange(hub, (response) =>
    beginRange(response, RANGE_BYTES).end(Buffer.alloc(RANGE_BYTES)),
  );
  await expect(cacheRepository(REPO, access)).rejects.toThrow(/arrived damaged/);
  const folder = await cacheRepository(REPO, access);
  expect(fs.readFileSync(path.join(folder, WEIGHTS)).equals(weights)).toBe(true);
});

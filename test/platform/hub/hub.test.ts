import fs from 'node:fs';
import path from 'node:path';
import { loadConfig } from '../../../src/config';
import { cacheRepository, hubAccess, openSource, pinSource } from '../../../src/platform/hub';
import { folderFiles } from '../../../src/platform/hub/folder';
import { Refusal } from '../../../src/platform/refusal';
import { type Hub, startHub } from '../../support/hub-server';
import { scratchFolder } from '../../support/scratch';
import { writeTinyLlama } from '../../support/tiny-model';

const REPO = 'acme/tiny';
const WEIGHTS = 'model.safetensors';
const folder = writeTinyLlama(scratchFolder());
const weights = fs.readFileSync(path.join(folder, WEIGHTS));
const hubs: Hub[] = [];
afterEach(() => Promise.all(hubs.splice(0).map((hub) => hub.close())));

async function setUp(options = {}, settings = {}) {
  const hub = await startHub({ [REPO]: folder }, options);
  hubs.push(hub);
  const access = { endpoint: hub.url, cache: scratchFolder(), timeoutSeconds: 10, ...settings };
  return { hub, access, pin: (revision?) => pinSource(REPO, revision, access) };
}

async function readWeights(source, range?) {
  const chunks = [];
  for await (const chunk of source.read(await source.stat(WEIGHTS), range)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

const isWeightsGet = ({ method, url }) => method === 'GET' && url.endsWith(WEIGHTS);

/** Answers the first `times` downloads of the weights with `fault`. */
function inject(hub, times, fault) {
  hub.intercept((request, response) => {
    if (!isWeightsGet(request) || times-- <= 0) return false;
    fault(response, request);
    return true;
  });
}

const sendStart = (response, then?) =>
  response
    .writeHead(200, { 'content-length': weights.length })
    .write(weights.subarray(0, 5000), then);

describe.each([
  ['the hub', {}],
  ['a mirror with only main', { mirror: true }],
  ['a file server without commits', { mirror: true, commits: false }],
])('on %s', (_, options) => {
  test('whole files and ranges are read, and the cache stays empty', async () => {
    const { pin, access } = await setUp(options);
    const source = openSource((await pin()).pinned, access);
    expect((await readWeights(source)).equals(weights)).toBe(true);
    const part = await readWeights(source, { start: 70_000, end: 70_100 });
    expect(part).toEqual(weights.subarray(70_000, 70_100));
    expect(await source.stat('vocab.txt')).toBeUndefined();
    expect(fs.readdirSync(access.cache)).toEqual([]);
  });

  test('a download goes on after a broken connection', async () => {
    const { hub, pin } = await setUp(options);
    inject(hub, 1, (response) => sendStart(response, () => response.socket.end()));
    expect((await readWeights(await pin())).equals(weights)).toBe(true);
    expect(hub.requests.filter(isWeightsGet).at(-1).headers.range).toMatch(/^bytes=5000-/);
  });

  test('a missing repository or revision is refused with the field and the fix', async () => {
    const { access, pin } = await setUp(options);
    const missing = pinSource('acme/typo', undefined, access);
    await expect(missing).rejects.toBeInstanceOf(Refusal);
    await expect(missing).rejects.toThrow(/model_repo "acme\/typo" was not found.*spelling/);
    await expect(pin('v9')).rejects.toThrow(/no revision "v9"/);
  });

  test('weights that were pushed after pinning are never read', async () => {
    const { hub, access, pin } = await setUp(options);
    const { pinned } = await pin();
    hub.add(REPO, writeTinyLlama(scratchFolder(), { seed: 2 }));
    const outcome = await readWeights(openSource(pinned, access)).then(
      (bytes) => bytes.equals(weights),
      (error) => error.message,
    );
    expect(outcome).toEqual(options.mirror ? expect.stringMatching(/has changed/) : true);
    expect((await pin()).pinned.revision).not.toBe(pinned.revision);
  });
});

test('a mirror with only main serves the commit at which main stands', async () => {
  const { pin } = await setUp({ mirror: true });
  const { pinned } = await pin();
  expect((await pin(pinned.revision)).pinned).toEqual({ ...pinned, ref: 'main' });
});

test.each([
  [403, {}, /not found.*mirror/],
  [401, { 'x-error-code': 'GatedRepo' }, /is gated\. Accept its terms/],
])('a %i is refused at once', async (status, headers, message) => {
  const { hub, pin } = await setUp();
  hub.intercept((_, response) => !!response.writeHead(status, headers).end());
  await expect(pin()).rejects.toThrow(message);
  expect(hub.requests).toHaveLength(1);
});

test('a stalled connection counts as broken', async () => {
  const { hub, access, pin } = await setUp();
  inject(hub, 1, (response) => sendStart(response));
  const source = openSource((await pin()).pinned, { ...access, timeoutSeconds: 0.3 });
  expect((await readWeights(source)).equals(weights)).toBe(true);
});

test('a hub that never answers is an outage, not a refusal', async () => {
  const { hub, pin } = await setUp({}, { timeoutSeconds: 0.05 });
  hub.intercept(() => true);
  const error = await pin().catch((thrown) => thrown);
  expect(error.message).toMatch(/timed out after 0.05 s/);
  expect(error).not.toBeInstanceOf(Refusal);
});

test('Retry-After is honoured', async () => {
  const { hub, pin } = await setUp();
  let refusedAt;
  inject(hub, 1, (response) => {
    refusedAt = Date.now();
    response.writeHead(429, { 'retry-after': '1' }).end();
  });
  expect((await readWeights(await pin())).equals(weights)).toBe(true);
  expect(Date.now() - refusedAt).toBeGreaterThanOrEqual(990);
});

test("the wait in the hub's RateLimit header is read", async () => {
  const { hub, pin } = await setUp();
  const ratelimit = '"api";r=7;t=900, "resolvers";r=0;t=400';
  inject(hub, 1, (response) => response.writeHead(429, { ratelimit }).end());
  await expect(readWeights(await pin())).rejects.toThrow(/answered 429, and asked to wait 400 s/);
});

/** Answers the first `times` requests whose address has `part`. */
function answer(hub, part, times, status, headers = {}, body = '') {
  hub.intercept(
    ({ url }, response) =>
      url.includes(part) && times-- > 0 && !!response.writeHead(status, headers).end(body),
  );
}

test.each([
  ['a rate limit', 429, { ratelimit: '"api";r=0;t=0' }, ''],
  ['an outage', 503, {}, ''],
  ['an answer that breaks off', 200, {}, '{"siblings":['],
])('a listing is asked for again after %s', async (_, ...fault) => {
  const { hub, pin } = await setUp();
  answer(hub, '/api/', 1, ...fault);
  expect(await (await pin()).list()).toContain(WEIGHTS);
});

test('a listing that keeps failing is an outage, and not an empty one', async () => {
  const { hub, pin } = await setUp();
  answer(hub, '/api/', 1, 429, { 'retry-after': '900' });
  await expect((await pin()).list()).rejects.toThrow(/answered 429.*with a hub token/);
});

test.each([[400], [403], [404], [501], [200, {}, '<!doctype html>']])(
  'a mirror that answers %i for a listing has none',
  async (...given) => {
    const { hub, pin } = await setUp({ mirror: true });
    answer(hub, '/api/', Infinity, ...given);
    expect(await (await pin()).list()).toEqual([]);
  },
);

test('a 403 means a missing file only on a mirror that answers so for any such file', async () => {
  const { hub, pin } = await setUp();
  answer(hub, 'tokenizer.json', 1, 403);
  expect(await (await pin()).stat('tokenizer.json')).toBeDefined();
  answer(hub, '.txt', Infinity, 403);
  expect(await (await pin()).stat('vocab.txt')).toBeUndefined();
});

test.each([
  ['no length', {}],
  ['a length of 0', { 'content-length': 0 }],
])('a file is read whole where HEAD gives %s', async (_, headers) => {
  const { hub, pin } = await setUp();
  const source = await pin();
  answer(hub, WEIGHTS, 1, 200, { ...headers, 'x-repo-commit': source.pinned.revision });
  expect((await readWeights(source)).equals(weights)).toBe(true);
});

test('a folder that has gone is not an empty one', async () => {
  const gone = folderFiles(path.join(scratchFolder(), 'gone'), 'gone');
  await expect(gone.list()).rejects.toThrow(/ENOENT/);
});

test('a damaged download is noticed, and may be tried again', async () => {
  const { hub, pin } = await setUp();
  inject(hub, 1, (response) => response.end(Buffer.from(weights).fill(1, 9000, 9001)));
  const error = await readWeights(await pin()).catch((thrown) => thrown);
  expect(error.message).toMatch(/arrived damaged/);
  expect(error).not.toBeInstanceOf(Refusal);
});

test('an abort ends a stalled download with its reason', async () => {
  const { hub, access } = await setUp();
  const controller = new AbortController();
  inject(hub, 1, (response) => sendStart(response, () => controller.abort(new Error('enough'))));
  const source = await pinSource(REPO, undefined, access, controller.signal);
  await expect(readWeights(source)).rejects.toThrow(/^enough$/);
});

test('the token follows a renamed repository, but not a redirect to another host', async () => {
  const { hub, access } = await setUp({ token: 'secret' }, { token: 'secret' });
  const { hub: cdn } = await setUp();
  hub.intercept((request, response) => {
    const location = request.url.startsWith('/acme/old')
      ? request.url.replace('/acme/old', `/${REPO}`)
      : isWeightsGet(request) && cdn.url + request.url;
    return !!location && !!response.writeHead(307, { location }).end();
  });
  const source = await pinSource('acme/old', undefined, access);
  expect((await readWeights(source)).equals(weights)).toBe(true);
  expect(cdn.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test("a CDN's expired address is asked for again, not taken for a private repository", async () => {
  const { hub, pin } = await setUp();
  const { hub: cdn } = await setUp();
  const source = await pin();
  inject(hub, 2, (response, { url }) => {
    const headers = { location: cdn.url + url, 'x-repo-commit': source.pinned.revision };
    response.writeHead(302, headers).end();
  });
  inject(cdn, 1, (response) => response.writeHead(403).end());
  expect((await readWeights(source)).equals(weights)).toBe(true);
});

test('HF_TOKEN is used only when the caller passes it', () => {
  expect(hubAccess(loadConfig({ HF_TOKEN: 'secret' })).token).toBeUndefined();
});

test('two callers fill the cache at once, and then the hub is not needed', async () => {
  const { hub, access, pin } = await setUp();
  const [first, second] = await Promise.all([1, 2].map(() => cacheRepository(REPO, access)));
  expect(second).toBe(first);
  expect(fs.readdirSync(first).sort()).toEqual(fs.readdirSync(folder).sort());
  expect(fs.readdirSync(path.dirname(first))).toHaveLength(1);

  const { pinned } = await pin();
  hub.requests.length = 0;
  expect(await cacheRepository(REPO, access)).toBe(first);
  expect((await readWeights(openSource(pinned, access))).equals(weights)).toBe(true);
  expect(hub.requests).toEqual([]);
});

test('a folder keeps its revision until its files change', async () => {
  const { access } = await setUp();
  const own = writeTinyLlama(scratchFolder());
  const { pinned } = await pinSource(own, undefined, access);
  expect((await pinSource(`${own}/`, undefined, access)).pinned).toEqual(pinned);
  writeTinyLlama(own, { seed: 2 });
  await expect(readWeights(openSource(pinned, access))).rejects.toThrow(/has changed/);
  await expect(pinSource(`${own}/nothing`, undefined, access)).rejects.toThrow(/model_repo/);
});

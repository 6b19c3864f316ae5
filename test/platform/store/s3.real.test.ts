import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { S3 } from '@aws-sdk/client-s3';
import { jest } from '@jest/globals';
import { loadConfig } from '../../../src/config';
import { Refusal } from '../../../src/platform/refusal';
import { openStore, StoreUnavailable } from '../../../src/platform/store';
import { MIB } from '../../../src/platform/units';
import { checkStore } from '../../../src/stack/storage-checks';
import { startMinio } from '../../support/minio';
import { scratchFolder } from '../../support/scratch';
import { BROKEN, failAt, incoming, PROVENANCE, resumable, sha256, storeContract } from './contract';

let minio;
let s3: S3;
let buckets = 0;

beforeAll(async () => {
  minio = await startMinio();
  Object.assign(process.env, minio.env);
  const { url, credentials } = minio;
  s3 = new S3({ endpoint: url, credentials, region: 'us-east-1', forcePathStyle: true });
});
afterAll(async () => {
  s3?.destroy();
  await minio?.stop();
});

function open(settings = {}) {
  const PADDOCK_STORE = `s3://bucket-${++buckets}/some//prefix/`;
  return openStore(loadConfig({ ...minio.env, PADDOCK_STORE, ...settings }));
}

describe('the store contract', () => storeContract(open));

describe('with the published policy', () => {
  let store;
  beforeAll(async () => {
    await s3.createBucket({ Bucket: 'paddock' });
    jest.replaceProperty(process, 'env', await minio.limitedEnv());
    store = await openStore(loadConfig());
  });
  afterAll(() => (store.close(), jest.restoreAllMocks()));

  it('builds, resumes, downloads and prunes artifacts', async () => {
    const data = randomBytes(3 * MIB);
    expect(await store.prepare()).toBe(false);
    expect(await store.readManifest('whole')).toBeUndefined();
    for (const name of ['whole', 'abandoned']) {
      await expect(store.put(name, [resumable(data, failAt(2))], PROVENANCE)).rejects.toBe(BROKEN);
    }
    await store.put('whole', [resumable(data)], PROVENANCE);
    const folder = await store.materialize('whole', scratchFolder());
    expect(sha256(readFileSync(path.join(folder, 'model.gguf')))).toBe(sha256(data));

    for (const name of await store.list()) await store.remove(name);
    expect((await s3.listObjectsV2({ Bucket: 'paddock' })).KeyCount).toBe(0);
    const abandoned = { Bucket: 'paddock', Prefix: 'artifacts/abandoned/model.gguf' };
    expect((await s3.listMultipartUploads(abandoned)).Uploads).toBeUndefined();
  });

  it("is known to be too narrow for KServe's downloader", async () => {
    expect(await store.isConfined()).toBe(true);
  });

  it('passes doctor for its prefix, and for no other', async () => {
    expect(await checkStore(loadConfig())).toMatchObject({ status: 'ok' });
    for (const PADDOCK_STORE of ['s3://paddock', 's3://paddock/artifacts-2']) {
      await expect(checkStore(loadConfig({ ...minio.env, PADDOCK_STORE }))).rejects.toThrow(
        /HTTP 403.*s3-policy\.json/,
      );
    }
  });
});

describe('behind a proxy that injects faults', () => {
  const data = randomBytes(41 * MIB);
  const Key = 'some/prefix/a/model.gguf';
  let intercept, store, Bucket;
  const proxy = http.createServer((request, response) => {
    if (intercept?.(request, response)) return;
    const { method, headers } = request;
    const onward = http.request(minio.url + request.url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.on('error', () => onward.destroy()).pipe(onward.on('error', () => response.destroy()));
  });
  const putModel = (bytes = data) => store.put('a', [incoming('model.gguf', bytes)], PROVENANCE);
  const uploads = async () =>
    (await s3.listMultipartUploads({ Bucket, Prefix: Key })).Uploads ?? [];
  const openProxied = (settings = {}) => {
    const PADDOCK_S3_ENDPOINT = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    return open({ PADDOCK_S3_ENDPOINT, PADDOCK_STORE: `s3://${Bucket}/some/prefix`, ...settings });
  };

  beforeAll(() => once(proxy.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => void proxy.close().closeAllConnections());
  beforeEach(async () => {
    intercept = undefined;
    Bucket = `proxied-${buckets}`;
    store = await openProxied();
    await store.prepare();
  });
  afterEach(() => store.close());

  it('uploads in parts, tries a failed part again, and writes the manifest last', async () => {
    const writes = [];
    intercept = (request, response) => {
      if (request.method !== 'PUT') return false;
      writes.push(request.url);
      return writes.length === 3 && request.resume() && response.writeHead(503).end();
    };
    await putModel();
    expect(writes.filter((url) => url.includes('partNumber'))).toHaveLength(6 + 1);
    expect(writes.at(-1)).toContain('/a/manifest.json');
    expect(store.locate('a')).toBe(`s3://${Bucket}/some/prefix/a/`);
    const { Contents } = await s3.listObjectsV2({ Bucket });
    expect(Contents.map((object) => object.Key)).toEqual(['some/prefix/a/manifest.json', Key]);
    const { Body } = await s3.getObject({ Bucket, Key });
    expect(sha256(await Body.transformToByteArray())).toBe(sha256(data));
  });

  it('gives up when a part keeps failing, and keeps the upload for a retry', async () => {
    intercept = (request, response) =>
      request.url.includes('partNumber=2') && request.resume() && response.writeHead(500).end();
    await expect(putModel()).rejects.toThrow(/HTTP 500/);
    expect(await uploads()).toHaveLength(1);
    expect(await store.readManifest('a')).toBeUndefined();
  });

  it('aborts an upload only once the parts on their way have been answered', async () => {
    const events = [];
    let arrive;
    const hasArrived = new Promise((resolve) => (arrive = resolve));
    intercept = (request, response) => {
      if (request.method === 'DELETE') events.push('abort');
      if (!request.url.includes('partNumber=1')) return false;
      arrive(request.resume());
      return sleep(500).then(
        () => (events.push('part'), response.writeHead(200, { etag: '"1"' }).end()),
      );
    };
    const refusal = new Refusal('The file has changed.');
    const refused = incoming('model.gguf', data, async (offset) => {
      if (offset > 10 * MIB) await hasArrived.then(() => Promise.reject(refusal));
    });
    await expect(store.put('a', [refused], PROVENANCE)).rejects.toBe(refusal);
    expect(events).toEqual(['part', 'abort']);
  });

  it('removes later what an outage kept it from cleaning up', async () => {
    let isDown = false;
    intercept = (request, response) => {
      isDown ||= request.url.includes('partNumber=2');
      return isDown && response.destroy();
    };
    await expect(putModel()).rejects.toThrow(StoreUnavailable);
    intercept = undefined;
    expect(await uploads()).toHaveLength(1);
    expect(await store.list()).toEqual(['a']);
    await store.remove('a');
    expect(await uploads()).toEqual([]);
    expect(await store.list()).toEqual([]);
  });

  it('goes on after an outage, and sends only the parts that are missing', async () => {
    let isDown = false;
    let saved;
    const isSaved = new Promise((resolve) => (saved = resolve));
    intercept = (request, response) => {
      if (isDown) return response.destroy();
      if (request.method === 'PUT' && request.url.includes('checkpoint'))
        response.on('finish', saved);
      if (!request.url.includes('partNumber=2')) return false;
      return isSaved.then(() => ((isDown = true), response.destroy()));
    };
    await expect(store.put('a', [resumable(data)], PROVENANCE)).rejects.toThrow(StoreUnavailable);
    const parts = [];
    intercept = (request) => void parts.push(...(request.url.match(/(?<=partNumber=)\d+/) ?? []));
    await store.put('a', [resumable(data)], PROVENANCE);
    expect(parts.sort().join('')).toBe('23456');
    expect(await uploads()).toEqual([]);
    const { Body } = await s3.getObject({ Bucket, Key });
    expect(sha256(await Body.transformToByteArray())).toBe(sha256(data));
  });

  it('starts again when a lifecycle rule has aborted the upload that it kept', async () => {
    const short = data.subarray(0, 3 * MIB);
    await expect(store.put('a', [resumable(short, failAt(2))], PROVENANCE)).rejects.toBe(BROKEN);
    const [{ UploadId }] = await uploads();
    await s3.abortMultipartUpload({ Bucket, Key, UploadId });
    const file = resumable(short, failAt(1));
    await expect(store.put('a', [file], PROVENANCE)).rejects.toBe(BROKEN);
    expect(file.starts).toEqual([0]);
    await store.remove('a');
    expect(await uploads()).toEqual([]);
  });

  it('keeps no download that differs from its manifest', async () => {
    await putModel(Buffer.from('abc'));
    await s3.putObject({ Bucket, Key, Body: 'abd' });
    const scratch = scratchFolder();
    await expect(store.materialize('a', scratch)).rejects.toThrow('does not match its manifest');
    expect(readdirSync(path.join(scratch, 'a'))).toEqual([]);
  });

  it('does not download what it has already', async () => {
    await putModel(Buffer.from('abc'));
    const scratch = scratchFolder();
    await store.materialize('a', scratch);
    intercept = (request, response) => request.url.includes('gguf') && response.destroy();
    const folder = await store.materialize('a', scratch);
    expect(readFileSync(path.join(folder, 'model.gguf'), 'utf8')).toBe('abc');
  });

  it('lists and removes across pages', async () => {
    const inPages = (method) => (request, response) => {
      if (!request.url.includes('list-type=2')) return false;
      const token = new URL(request.url, minio.url).searchParams.get('continuation-token');
      const more = token ? '' : '<IsTruncated>true</IsTruncated>';
      const next = token ? '' : '<NextContinuationToken>2</NextContinuationToken>';
      return response.end(
        `<ListBucketResult>${more}${next}${method(token ?? 1)}</ListBucketResult>`,
      );
    };
    intercept = inPages(
      (n) => `<CommonPrefixes><Prefix>some/prefix/p${n}/</Prefix></CommonPrefixes>`,
    );
    expect(await store.list()).toEqual(['p1', 'p2']);

    for (const n of [1, 2]) await s3.putObject({ Bucket, Key: `some/prefix/a/${n}`, Body: 'x' });
    intercept = inPages((n) => `<Contents><Key>some/prefix/a/${n}</Key></Contents>`);
    await store.remove('a');
    expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(0);
  });

  it('sends a batch delete with Content-MD5, and no newer checksum', async () => {
    await putModel(Buffer.from('abc'));
    const sent = new Set();
    intercept = ({ url, headers }) => {
      if (url.includes('?delete')) for (const name in headers) sent.add(name);
    };
    await store.remove('a');
    expect([...sent].filter((name) => /md5|checksum/.test(name))).toEqual(['content-md5']);
  });

  it('reports a failure that a batch delete hides inside a 200', async () => {
    await putModel(Buffer.from('abc'));
    const denied = '<Error><Key>some/key</Key><Code>AccessDenied</Code></Error>';
    intercept = (request, response) =>
      request.method === 'POST' && response.end(`<DeleteResult>${denied}</DeleteResult>`);
    await expect(store.remove('a')).rejects.toThrow('could not delete some/key (AccessDenied)');
  });

  it.each([
    ['before its headers', () => true],
    ['in its body', (response) => (response.writeHead(200).write('{'), true)],
  ])('gives up on an answer that stalls %s', async (when, stall) => {
    const impatient = await openProxied({ PADDOCK_S3_TIMEOUT_SECONDS: '0.2' });
    intercept = (request, response) => stall(response);
    await expect(impatient.readManifest('a')).rejects.toThrow(StoreUnavailable);
    impatient.close();
  });

  it("ends a stalled download with the caller's reason", async () => {
    await putModel(Buffer.from('abc'));
    const cancel = new AbortController();
    const reason = new Error('cancelled');
    intercept = (request, response) => {
      if (!request.url.includes('gguf')) return false;
      response.writeHead(200).write('a');
      return setTimeout(() => cancel.abort(reason), 100);
    };
    await expect(store.materialize('a', scratchFolder(), cancel.signal)).rejects.toBe(reason);
  });

  it('names the settings to check when the key is wrong', async () => {
    process.env.AWS_SECRET_ACCESS_KEY = 'mistyped';
    const denied = await openProxied();
    try {
      await expect(denied.prepare()).rejects.toThrow(/HTTP 403.*AWS_SECRET_ACCESS_KEY/);
    } finally {
      Object.assign(process.env, minio.env);
      denied.close();
    }
  });
});

import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { DEFAULT_GENERATION_PARAMS } from '../../src/chat/generation';
import { PRESETS } from '../../src/chat/formatter-presets';
import { connect, type Paddock } from '../../src/client';
import { loadConfig } from '../../src/config';
import { openStore, type ArtifactStore } from '../../src/platform/store';
import { MIB } from '../../src/platform/units';
import { openRegistry, type Registry } from '../../src/registry';
import { incoming, PROVENANCE, sha256 } from '../platform/store/contract';
import { addRecord } from '../support/deployed';
import { bearer, openPortal, type Portal } from '../support/portal';
import { startRelay } from '../support/relay';
import { scratchFolder } from '../support/scratch';

const LARGE = randomBytes(9 * MIB);
const SMALL = Buffer.from('the weights');

let portal: Portal;
let registry: Registry;
let store: ArtifactStore;
const sdks: Record<string, Paddock> = {};
const keys = { ada: '', bob: '', operator: '' };
let count = 0;

beforeAll(async () => {
  const env = { PADDOCK_HOME: scratchFolder() };
  portal = await openPortal(env);
  registry = await openRegistry(loadConfig(env));
  store = await openStore(loadConfig(env));
  for (const name of Object.keys(keys)) keys[name] = (await portal.paddock.keys.create(name)).key;
  sdks.local = portal.paddock;
  sdks.remote = await connect({ env: { PADDOCK_URL: portal.url, PADDOCK_KEY: keys.ada } });
});
afterAll(async () => {
  await sdks.remote.close();
  await registry.close();
  await portal.close();
});

/** Ada's submission and its artifact, with no workflow behind them. */
async function addModel(weights = SMALL, status = 'deployed', fields = {}, others = []) {
  const name = `m${++count}`;
  const id = await addRecord(registry, name, { developer_uid: 'ada', ...fields }, status);
  const source = { repo: `acme/${name}`, revision: 'abc' };
  const model = {
    source,
    facts: { tokenizer: { bos_token: null } },
    formatter: PRESETS.pygmalion,
    generation_params: DEFAULT_GENERATION_PARAMS,
  };
  await registry.submissions.save(id, 'model', model);
  const spec = { source, quantization: 'q8_0' };
  const holder = { submission_id: id, role: 'model' } as const;
  const { name: artifact } = await registry.artifacts.claim(holder, { key: name, spec, name });
  await store.put(
    artifact,
    [incoming(others.length ? 'model.safetensors' : 'model.gguf', weights), ...others],
    PROVENANCE,
  );
  await registry.artifacts.mark(artifact, 'ready');
  return { id, artifact, file: path.join(store.locate(artifact), 'model.gguf') };
}

const refusal = (kind: string, text: RegExp) => ({ kind, message: expect.stringMatching(text) });

describe.each(['local', 'remote'])('the %s SDK', (kind) => {
  test('saves the stored bytes, and a Modelfile that names them, in a new folder', async () => {
    const { id, artifact } = await addModel(LARGE, 'inactive');
    const folder = path.join(scratchFolder(), 'a new', 'folder');
    const result = await sdks[kind].export(id, folder);
    const modelfile = fs.readFileSync(path.join(folder, 'Modelfile'));
    expect(result).toMatchObject({ submission_id: id, artifact, folder });
    expect(result.files).toEqual([
      { name: `${id}.gguf`, bytes: LARGE.length, sha256: sha256(LARGE) },
      { name: 'Modelfile', bytes: modelfile.length, sha256: sha256(modelfile) },
    ]);
    expect(fs.readdirSync(folder).sort()).toEqual(['Modelfile', `${id}.gguf`]);
    expect(fs.readFileSync(path.join(folder, `${id}.gguf`)).equals(LARGE)).toBe(true);
    expect(String(modelfile)).toContain(`\nFROM ./${id}.gguf\n`);
  });

  test('saves a checkpoint under its own names, with no Modelfile', async () => {
    const others = { 'config.json': Buffer.from('{}'), 'merges.txt': Buffer.alloc(0) };
    const files = Object.entries(others).map(([name, bytes]) => incoming(name, bytes));
    const { id } = await addModel(SMALL, 'deployed', {}, files);
    const { folder } = await sdks[kind].export(id, scratchFolder());
    const saved = fs
      .readdirSync(folder)
      .map((name) => [name, fs.readFileSync(path.join(folder, name))]);
    expect(Object.fromEntries(saved)).toEqual({ ...others, 'model.safetensors': SMALL });
  });

  test.each([
    ['in its first part', (file) => fs.writeFileSync(file, Buffer.alloc(LARGE.length))],
    ['half way', (file) => fs.truncateSync(file, LARGE.length - 1)],
    ['by the loss of its file', (file) => fs.rmSync(file)],
    ['by the loss of its manifest', (file) => fs.rmSync(path.join(file, '../manifest.json'))],
  ])('explains an artifact that is damaged %s, and leaves no file', async (_, damage) => {
    const { id, file } = await addModel(LARGE);
    damage(file);
    const folder = scratchFolder();
    await expect(sdks[kind].export(id, folder)).rejects.toMatchObject(
      refusal('conflict', /is damaged.*redeploy/),
    );
    expect(fs.readdirSync(folder)).toEqual([]);
  });

  test('leaves no file when it is stopped half way', async () => {
    const [{ id }, folder, stop] = [await addModel(LARGE), scratchFolder(), new AbortController()];
    const options = { signal: stop.signal, onProgress: () => stop.abort(new Error('Enough.')) };
    await expect(sdks[kind].export(id, folder, options)).rejects.toThrow('Enough.');
    expect(fs.readdirSync(folder)).toEqual([]);
  });
});

test.each([
  ['torndown', /torn down.*Submit the model again/],
  ['failed', /failed.*resubmit/],
  ['pending', /not been quantized yet.*Wait/],
  ['deployed', /being built again/],
])('a %s submission without a finished artifact is refused', async (status, text) => {
  const { id, artifact } = await addModel(SMALL, status);
  await registry.artifacts.mark(artifact, 'building');
  await expect(sdks.remote.export(id, scratchFolder())).rejects.toMatchObject(
    refusal('conflict', text),
  );
});

test.each([
  { kind: 'blend', submissions: [] },
  { kind: 'function', source: '', members: [] },
])('a $kind is refused, since it has no weights', async (input) => {
  const execution = { workflow_id: input.kind, chain: input.kind };
  const id = await registry.submissions.register({ ...input, developer_uid: 'ada' }, execution);
  await expect(sdks.local.export(id, scratchFolder())).rejects.toThrow(`it is a ${input.kind}`);
});

test('a file is never replaced, even one that appears during the export', async () => {
  const [{ id }, folder] = [await addModel(), scratchFolder()];
  const mine = path.join(folder, 'Modelfile');
  const onProgress = () => fs.writeFileSync(mine, 'mine');
  await expect(sdks.local.export(id, folder, { onProgress })).rejects.toThrow(
    'already holds Modelfile',
  );
  await expect(sdks.local.export(id, folder)).rejects.toThrow('already holds Modelfile');
  await expect(sdks.local.export(id, mine)).rejects.toThrow(`${mine} is a file`);
  await expect(sdks.local.export(id, path.join(mine, 'in'))).rejects.toThrow(`${mine} is a file`);
  expect([fs.readdirSync(folder), fs.readFileSync(mine, 'utf8')]).toEqual([['Modelfile'], 'mine']);
});

test("damage that an export finds is seen by the store's next check, whatever the file's times", async () => {
  const { id, artifact, file } = await addModel();
  fs.writeFileSync(file, 'THE WEIGHTS');
  const later = new Date(Date.now() + 60_000);
  fs.utimesSync(path.join(file, '../manifest.json'), later, later);
  expect(await store.isDamaged(artifact)).toBe(false);
  await expect(sdks.local.export(id, scratchFolder())).rejects.toThrow('is damaged');
  expect(await store.isDamaged(artifact)).toBe(true);
});

test('a download goes on after a broken connection', async () => {
  const weights = Buffer.concat([LARGE, LARGE, LARGE, LARGE]);
  const { id } = await addModel(weights);
  const relay = await startRelay(Number(new URL(portal.url).port));
  const env = { PADDOCK_URL: `http://127.0.0.1:${relay.port}`, PADDOCK_KEY: keys.ada };
  const paddock = await connect({ env });
  try {
    const { files } = await paddock.export(id, scratchFolder(), { onProgress: () => relay.cut() });
    expect(files[0].sha256).toBe(sha256(weights));
  } finally {
    await paddock.close();
    relay.stop();
  }
});

test('the routes answer the owner and an operator, and no other developer', async () => {
  const { id } = await addModel();
  for (const route of ['', '/model', '/Modelfile', `/${id}.gguf`]) {
    const statusFor = async (key) =>
      (await portal.as(bearer(key)).get(`/models/${id}/export${route}`)).status;
    expect(await Promise.all([keys.ada, keys.operator, keys.bob].map(statusFor))).toEqual([
      200, 200, 403,
    ]);
  }
});

test("a download is named by the id, not by the author's text, and can be resumed", async () => {
  const { id } = await addModel(SMALL, 'deployed', { model_name: 'é"; filename="x.exe' });
  const ada = portal.as(bearer(keys.ada));
  const route = `/models/${id}/export/model`;
  const { headers, body } = await ada.get(route);
  expect([headers['content-disposition'], body]).toEqual([
    `attachment; filename="${id}.gguf"`,
    'the weights',
  ]);
  expect((await ada.send('HEAD', route)).headers['content-length']).toBe('11');
  expect(await ada.get(route, { range: 'bytes=4-', 'if-range': headers.etag })).toMatchObject({
    status: 206,
    headers: { 'content-range': 'bytes 4-10/11' },
    body: 'weights',
  });
  const stale = await ada.get(route, { range: 'bytes=4-', 'if-range': '"older"' });
  expect(stale).toMatchObject({ status: 200, body: 'the weights' });
  expect((await ada.get(`/models/${id}/export/manifest.json`)).status).toBe(404);
});

import fs from 'node:fs';
import path from 'node:path';
import { connect, type LogLine, type Paddock } from '../../src/client';
import { runPaddock } from '../support/command';
import { eventually } from '../support/eventually';
import { readGguf } from '../support/gguf-file';
import type { Pipeline } from '../support/pipeline';
import { startRelay } from '../support/relay';
import { scratchFolder } from '../support/scratch';
import { sharedPipeline } from '../support/shared-pipeline';

const HELLO = { chat_history: [{ sender: 'user', message: 'Hello' }] };

let pipeline: Pipeline;
let model: { model_repo: string; generation_params: object };
/** Deployed throughout, so that its versions share its service and are quick. */
let adas: string;
const keys = { operator: '', ada: '', bob: '' };
const opened: Paddock[] = [];

async function remote(key: string, url: string = pipeline.stack.portal_url) {
  opened.push(await connect({ env: { PADDOCK_URL: url, PADDOCK_KEY: key } }));
  return opened.at(-1);
}

const refusal = (kind: string, text: string) => ({
  name: 'Refusal',
  kind,
  message: expect.stringContaining(text),
});

beforeAll(async () => {
  pipeline = await sharedPipeline();
  for (const name of Object.keys(keys)) keys[name] = (await pipeline.paddock.keys.create(name)).key;
  const { model_repo } = pipeline.hub.addModel('acme/both', { seed: 1 });
  model = { model_repo, generation_params: { max_output_tokens: 8, temperature: 0 } };
  adas = (await (await remote(keys.ada)).submit(model)).submission_id;
  await pipeline.paddock.waitUntil(adas, 'assessed');
});
afterAll(async () => {
  for (const paddock of opened) await paddock.close();
});

describe.each(['local', 'remote'])('the %s SDK', (kind) => {
  let paddock: Paddock;
  beforeAll(async () => {
    paddock = kind === 'local' ? pipeline.paddock : await remote(keys.operator);
  });

  test('takes a model through its life', async () => {
    expect(await paddock.check(model)).toMatchObject({ submission: { model_repo: 'acme/both' } });
    const options = { idempotencyKey: kind };
    const { submission_id: id, status } = await paddock.submit(model, options);
    expect(status).toBe('pending');
    expect((await paddock.submit(model, options)).submission_id).toBe(id);

    const lines: LogLine[] = [];
    const onLine = (line: LogLine) => lines.push(line);
    expect((await paddock.waitUntil(id, 'settled', { after: 1, onLine })).status).toBe('deployed');
    expect(lines.length).toBeGreaterThan(3);
    expect(lines).toEqual((await paddock.logs(id, { after: 1 })).slice(0, lines.length));
    expect(lines[0].number).toBe(2);
    expect((await paddock.evaluate(id)).status).toBe('deployed');

    expect(await paddock.deactivate(id, { reason: 'not today' })).toMatchObject({
      status: 'inactive',
      status_ordered_by: 'operator',
      status_reason: expect.stringContaining('not today'),
    });
    await expect(paddock.chat(id, HELLO)).rejects.toMatchObject(refusal('conflict', 'inactive'));
    expect((await paddock.redeploy(id)).status).toBe('deployed');
    const last = await paddock.teardown(id);
    expect(last.status).toBe('torndown');
    expect(await paddock.get(id)).toEqual(last);
    expect(await paddock.teardown(id)).toEqual(last);
    await expect(paddock.redeploy(id)).rejects.toMatchObject(refusal('conflict', 'torndown'));

    const ids = (await paddock.list()).map((record) => record.submission_id);
    expect(ids.filter((one) => one === adas || one === id)).toEqual([adas, id]);
    expect(ids.at(-1)).toBe(id);
    expect((await paddock.search({ limit: 1 })).records).toEqual([last]);
    expect(await paddock.summaries({ developer_uid: 'ada' })).toEqual([
      {
        submission_id: adas,
        developer_uid: 'ada',
        status: 'deployed',
        timestamp: expect.any(String),
      },
    ]);
  });

  test('streams the reply that it returns', async () => {
    let text = '';
    const reply = await paddock.chat(adas, HELLO, { onText: (piece) => (text += piece) });
    expect(reply).toEqual({
      model_output: text,
      model_input: expect.stringContaining('Hello'),
      model_name: expect.any(String),
      submission_id: adas,
      finish_reason: 'length',
      input_tokens: expect.any(Number),
      output_tokens: 8,
    });
    expect(text).not.toBe('');
  });

  test('resubmits what has failed', async () => {
    const { submission_id: id } = await paddock.submit({ model_repo: 'acme/missing' });
    expect((await paddock.waitUntil(id, 'closed')).failure.stage).toBe('Preflight');
    expect(await paddock.resubmit(id)).toMatchObject({ submission_id: id, status: 'pending' });
    await paddock.waitUntil(id, 'closed');
  });

  test('refuses bad input and unknown ids, and stops waiting when told to', async () => {
    await expect(
      paddock.submit({ ...model, generation_params: { temperature: -1 } }),
    ).rejects.toMatchObject(refusal('invalid', 'generation_params.temperature'));
    for (const id of ['nobody_v1', '', '..', 'a/b?c']) {
      for (const ask of [paddock.get, paddock.logs, paddock.teardown]) {
        await expect(ask(id)).rejects.toMatchObject(refusal('unknown', id));
      }
      await expect(paddock.waitUntil(id, 'closed')).rejects.toMatchObject(refusal('unknown', id));
    }
    const signal = AbortSignal.timeout(50);
    await expect(paddock.waitUntil(adas, 'closed', { signal })).rejects.toMatchObject({
      name: expect.stringMatching(/^(Abort|Timeout)Error$/),
    });
  });

  test('makes, lists and revokes keys', async () => {
    const { key, ...info } = await paddock.keys.create(kind, 'operator');
    const holder = await remote(key);
    expect(await holder.keys.list()).toContainEqual({
      ...{ ...info, developer_uid: kind },
      ...{ requests: expect.any(Number), last_used_at: expect.any(String) },
    });
    expect((await paddock.keys.revoke(info.key_id)).revoked_at).not.toBeNull();
    await expect(holder.list()).rejects.toMatchObject({ kind: 'unauthorized' });
  });
});

test("a developer may follow another's submission, but gets none of its log", async () => {
  const bob = await remote(keys.bob);
  const onLine = jest.fn();
  expect((await bob.waitUntil(adas, 'assessed', { onLine })).status).toBe('deployed');
  expect(onLine).not.toHaveBeenCalled();
  await expect(bob.logs(adas)).rejects.toMatchObject({ kind: 'forbidden' });
});

test('the command works through a portal with only an address and a key', async () => {
  const made = await pipeline.run('keys', 'create', 'eve', '--json');
  const env = {
    HOME: scratchFolder(),
    PADDOCK_KEY: JSON.parse(made.stdout).key,
    MINE: 'hf_of_eve',
  };
  const run = (...args: string[]) => runPaddock(env, '--url', pipeline.stack.portal_url, ...args);
  const [check, steer, mistaken] = await Promise.all([
    run('check', 'acme/both', '--token-env', 'MINE'),
    run('deactivate', adas),
    run('submit', 'acme/both', '--token-env', env.MINE),
  ]);
  expect(check).toMatchObject({ code: 0, stdout: expect.stringContaining('It passes Preflight') });
  const sent = pipeline.hub.requests.map(({ headers }) => headers.authorization);
  expect(sent).toContain('Bearer hf_of_eve');
  expect(steer).toMatchObject({ code: 1, stderr: expect.stringContaining('deactivate') });
  expect(mistaken).toMatchObject({ code: 1, stderr: expect.stringContaining('--token-env') });
  expect(mistaken.stderr).not.toContain(env.MINE);
});

test('the command exports the file that is served, to its owner and to no other developer', async () => {
  const out = scratchFolder();
  const run = (key: string) =>
    runPaddock(
      { HOME: scratchFolder(), PADDOCK_KEY: key, PADDOCK_URL: pipeline.stack.portal_url },
      ...['export', adas, '--out', out, '--json'],
    );
  const [ada, bob] = await Promise.all([run(keys.ada), run(keys.bob)]);
  expect(bob).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Only ada or an operator'),
  });
  const { artifact, files } = JSON.parse(ada.stdout);
  const saved = path.join(out, files[0].name);
  const served = path.join(pipeline.home, 'artifacts', artifact, 'model.gguf');
  expect(fs.readFileSync(saved).equals(fs.readFileSync(served))).toBe(true);
  expect((await readGguf(saved)).metadata['general.name']).toBe('Both');
});

test('waiting goes on after a broken connection, with every line once', async () => {
  const relay = await startRelay(Number(new URL(pipeline.stack.portal_url).port));
  try {
    const bob = await remote(keys.bob, `http://127.0.0.1:${relay.port}`);
    const { submission_id: id } = await bob.submit(model);
    const lines: LogLine[] = [];
    const waiting = bob.waitUntil(id, 'closed', { onLine: (line) => lines.push(line) });
    await eventually(() => lines.length > 0);
    relay.closed = true;
    relay.cut();
    await pipeline.paddock.teardown(id);
    relay.closed = false;
    expect((await waiting).status).toBe('torndown');
    expect(lines).toEqual(await pipeline.paddock.logs(id));
  } finally {
    relay.stop();
  }
});

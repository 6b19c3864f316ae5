import { spawn, type ChildProcess } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { findFaults, openBrowser } from '../support/browser';
import { eventually } from '../support/eventually';
import { recordHistory } from '../support/histories';
import { startPipeline, type Pipeline } from '../support/pipeline';
import { bearer, portalClient, type Caller } from '../support/portal';
import { scratchFolder } from '../support/scratch';
import { writeTinyLlama } from '../support/tiny-model';
import { moderationDouble } from './moderation-double';

const judge = moderationDouble();
const EXAMPLE = path.join(__dirname, '../../examples/licence-gate');
const BEFORE_DEPLOYED = `before_deployed:
  - { name: review, kind: manual }
  - { name: legal, kind: manual }
`;
const HELLO = { chat_history: [{ sender: 'user', message: 'Hello' }] };

let pipeline: Pipeline;
let licenceWorker: ChildProcess;
let ann: Caller, bob: Caller, olga: Caller;
let olgasKey: string;

const waitsAt = (who: string, name: string) =>
  eventually(async () => {
    const { gate, status, status_reason } = await pipeline.paddock.get(who);
    if (status === 'failed') throw new Error(status_reason);
    return gate?.name === name && gate;
  });
const settled = (who: string) => pipeline.paddock.waitUntil(who, 'settled');
const submit = async (input) => (await pipeline.paddock.submit(input)).submission_id;

function submitUnder(licence: string, model_repo: string) {
  const folder = writeTinyLlama(scratchFolder(), {});
  fs.writeFileSync(path.join(folder, 'README.md'), `---\nlicense: ${licence}\n---\n# Tiny\n`);
  pipeline.hub.add(model_repo, folder);
  return submit({ model_repo, developer_uid: 'ann', generation_params: { max_output_tokens: 4 } });
}

beforeAll(async () => {
  const file = path.join(scratchFolder(), 'gates.yaml');
  fs.writeFileSync(file, fs.readFileSync(path.join(EXAMPLE, 'gates.yaml')) + BEFORE_DEPLOYED);
  pipeline = await startPipeline({
    PADDOCK_GATES: file,
    ...judge.settings(),
    PADDOCK_PROFILE_BATCH_SIZES: '1',
  });
  const { keys } = pipeline.paddock;
  const portal = await portalClient(pipeline.stack.portal_url);
  olgasKey = (await keys.create('olga', 'operator')).key;
  olga = portal.as(bearer(olgasKey));
  ann = portal.as(bearer((await keys.create('ann')).key));
  bob = portal.as(bearer((await keys.create('bob')).key));
  const worker = path.join(EXAMPLE, 'worker.js');
  licenceWorker = spawn(process.execPath, [worker], { env: pipeline.env, stdio: 'ignore' });
});

afterAll(async () => {
  licenceWorker?.kill('SIGKILL');
  await pipeline?.stop();
});

test('the example fails a licence that it does not allow, and nothing is left behind', async () => {
  const barred = await submitUnder('cc-by-nc-4.0', 'acme/barred');
  expect(await settled(barred)).toMatchObject({
    status: 'failed',
    failure: {
      stage: 'PreflightGates',
      cause:
        'The gate licence failed: acme/barred is under cc-by-nc-4.0. ' +
        'Allowed are: apache-2.0, mit, bsd-3-clause.',
    },
  });
  expect(pipeline.leftovers()).toEqual([]);
  await recordHistory(
    pipeline.temporal,
    (await pipeline.paddock.get(barred)).workflow_id,
    'gate-failed',
  );
});

test('only its owner and operators can chat with a model that is held, and only operators decide', async () => {
  const id = await submitUnder('MIT', 'acme/open');
  await waitsAt(id, 'review');
  expect(await pipeline.paddock.get(id)).toMatchObject({
    status: 'pending',
    gates: [
      { name: 'licence', state: 'passed', reason: 'acme/open is under mit' },
      { name: 'review', state: 'waiting' },
    ],
  });
  const statuses = (caller: Caller) =>
    Promise.all(
      [
        caller.post(`/models/${id}/chat`, HELLO),
        caller.post('/v1/completions', { model: id, prompt: 'Hello' }),
        caller.post('/v1/chat/completions', {
          model: id,
          messages: [{ role: 'user', content: 'Hello' }],
        }),
      ].map(async (answer) => (await answer).status),
    );
  expect(await statuses(ann)).toEqual([200, 200, 200]);
  expect(await statuses(olga)).toEqual([200, 200, 200]);
  expect(await statuses(bob)).toEqual([403, 403, 403]);
  expect(await pipeline.paddock.chat(id, HELLO)).toMatchObject({ model_name: id });
  const blend = { kind: 'blend', submissions: [{ submission_id: id, weight: 1 }] };
  await expect(submit(blend)).rejects.toThrow('A member must be deployed');

  expect((await pipeline.run('approvals')).stdout).toMatch(
    RegExp(`MODEL\n${id} +review .* ann .*\n$`),
  );
  const decision = { gate: 'review', reason: 'It chats well' };
  expect((await ann.post(`/models/${id}/approve`, decision)).status).toBe(403);
  expect((await olga.post(`/models/${id}/approve`, { ...decision, reason: ' ' })).status).toBe(400);

  const browser = await openBrowser();
  try {
    const { page } = browser;
    await page.goto(`${pipeline.stack.portal_url}/#sign-in=${olgasKey}`);
    await page.getByRole('status').getByRole('link', { name: id }).click();
    await page.getByLabel('Reason').fill(decision.reason);
    expect(await findFaults(page)).toEqual([]);
    await page.getByRole('button', { name: 'Approve' }).click();
    await waitsAt(id, 'legal');
  } finally {
    await browser.close();
  }
  expect((await olga.post(`/models/${id}/approve`, decision)).status).toBe(409);
  expect(await pipeline.run('approve', id, 'legal', '--reason', 'Signed')).toMatchObject({
    code: 0,
  });

  expect(await settled(id)).toMatchObject({
    status: 'deployed',
    gates: [
      {},
      { state: 'passed', decided_by: 'olga', reason: 'It chats well' },
      { state: 'passed', decided_by: 'operator', reason: 'Signed' },
    ],
  });
  expect((await bob.post(`/models/${id}/chat`, HELLO)).status).toBe(200);

  await pipeline.paddock.deactivate(id);
  await ann.post(`/models/${id}/redeploy`);
  await waitsAt(id, 'review');
  await olga.post(`/models/${id}/reject`, { gate: 'review', reason: 'Too dull' });
  expect(await settled(id)).toMatchObject({
    status: 'inactive',
    service: null,
    failure: { cause: 'The gate review was rejected by olga: Too dull.' },
  });
  await pipeline.paddock.teardown(id);
  expect(pipeline.leftovers()).toEqual([]);
});

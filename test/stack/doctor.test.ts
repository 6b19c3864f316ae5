import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { describeFindings, diagnose } from '../../src/stack/doctor';
import { scratchFolder } from '../support/scratch';

let hubStatus;
const hub = http.createServer((request, response) => response.writeHead(hubStatus).end());
beforeAll(() => once(hub.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void hub.close().closeAllConnections());
beforeEach(() => {
  hubStatus = 200;
  process.env.PATH = '';
});

async function examine(folder, settings = {}) {
  const findings = await diagnose({
    PADDOCK_HOME: path.join(folder, 'home'),
    PADDOCK_CACHE: path.join(folder, 'cache'),
    HF_ENDPOINT: `http://127.0.0.1:${(hub.address() as AddressInfo).port}`,
    ...settings,
  });
  return Object.fromEntries(findings.map((finding) => [finding.name, finding]));
}

it('only warns on a new machine, and creates nothing', async () => {
  const folder = scratchFolder();
  const notYet = { status: 'warning', fix: expect.stringContaining('paddock up') };
  expect(await examine(folder)).toMatchObject({
    ...{ node: { status: 'ok' }, store: { status: 'ok' }, hub: { status: 'ok' } },
    ...{ temporal: notYet, 'llama-server': notYet, 'temporal server': notYet, worker: notYet },
    portal: notYet,
  });
  expect(readdirSync(folder)).toEqual([]);
});

it('reports every fault at once, each with its fix', async () => {
  const folder = scratchFolder();
  writeFileSync(path.join(folder, 'cache'), 'a file in the way');
  mkdirSync(path.join(folder, 'home/worker'), { recursive: true });
  const dead = JSON.stringify({ pid: process.pid, started: 'earlier' });
  writeFileSync(path.join(folder, 'home/worker/process.json'), dead);
  hubStatus = 503;
  const found = await examine(folder, { PADDOCK_TEMPORAL_PATH: path.join(folder, 'missing') });
  const report = describeFindings(Object.values(found));
  expect(report).toMatch(/problem +cache .*not a folder\n +Fix: Set PADDOCK_CACHE/);
  expect(report).toMatch(
    /problem +temporal .*not an executable.*\n +Fix: Set PADDOCK_TEMPORAL_PATH/,
  );
  expect(report).toMatch(/warning +hub .*503\n +Fix: .*HF_ENDPOINT/);
  expect(report).toMatch(/problem +worker .*has died.*worker\.log\n +Fix: Run "paddock up"/);
});

it('looks for vLLM only where the settings ask for it', async () => {
  expect(await examine(scratchFolder())).not.toHaveProperty('vllm');
  const { vllm: missing } = await examine(scratchFolder(), { PADDOCK_ENGINE: 'vllm' });
  expect(missing).toMatchObject({ status: 'problem', detail: expect.stringContaining('PATH') });
  const { vllm } = await examine(scratchFolder(), { PADDOCK_VLLM_PATH: process.execPath });
  expect(vllm).toMatchObject({ status: 'ok', detail: process.execPath });
});

it('names a bad setting', async () => {
  const { settings } = await examine(scratchFolder(), { PADDOCK_SLOTS: 'many' });
  expect(settings).toMatchObject({ status: 'problem', detail: expect.stringContaining('SLOTS') });
});

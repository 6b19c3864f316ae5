import { spawn } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { loadConfig } from '../../src/config';
import { COMMAND_PATH } from '../../src/platform/paths';
import { freePort, isAlive, readProcessRecord } from '../../src/platform/processes';
import { liveTemporalAddress } from '../../src/platform/temporal/address';
import { scratchFolder } from '../support/scratch';

const homes = [];
afterEach(() => Promise.all(homes.splice(0).map((home) => home.run('down'))));

function newHome(settings = {}) {
  const PADDOCK_HOME = path.join(scratchFolder(), 'my home');
  const { PATH, HOME, HF_TOKEN_PATH, PADDOCK_CACHE, PADDOCK_PROGRAMS_FROM } = process.env;
  const env = {
    PATH,
    HOME,
    HF_TOKEN_PATH,
    PADDOCK_CACHE,
    PADDOCK_PROGRAMS_FROM,
    PADDOCK_HOME,
    ...settings,
  };
  const start = (...args) => {
    const child = spawn(process.execPath, [COMMAND_PATH, ...args], { env });
    const output = { stdout: '', stderr: '' };
    child.stdout.on('data', (data) => (output.stdout += data));
    child.stderr.on('data', (data) => (output.stderr += data));
    const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
    const says = async (text) => {
      while (!output.stderr.includes(text)) {
        if (child.exitCode !== null) throw new Error(output.stderr);
        await sleep(20);
      }
    };
    return { child, ended, says };
  };
  const run = (...args) => start(...args).ended;
  const up = async () => {
    const result = await run('up', '--detach', '--json');
    if (result.code !== 0) throw new Error(result.stderr);
    return JSON.parse(result.stdout);
  };
  const processOf = (name) => readProcessRecord(path.join(PADDOCK_HOME, name, 'process.json'));
  const kill = async (name) => {
    const id = await processOf(name);
    process.kill(id.pid, 'SIGKILL');
    while (await isAlive(id)) await sleep(20);
  };
  homes.push({ run });
  return { env, start, run, up, processOf, kill };
}

const onFreePort = async () => ({
  TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}`,
  PADDOCK_PORT: String(await freePort()),
});

/** Held while homes choose their ports, so that none races a developer's own stack for them. */
function holdUsualPorts() {
  const servers = [7233, 8233, 8750].map((port) =>
    net
      .createServer((socket) => socket.destroy())
      .on('error', () => {})
      .listen(port, '127.0.0.1'),
  );
  return () => servers.forEach((server) => server.close());
}

async function withClient(address, use) {
  const connection = await Connection.connect({ address });
  return use(new Client({ connection })).finally(() => connection.close());
}

it('restarts only what has died, and loses nothing', async () => {
  const home = newHome({
    ...(await onFreePort()),
    PADDOCK_URL: `http://127.0.0.1:${await freePort()}`,
  });
  const [first, atOnce] = await Promise.all([home.up(), home.up()]);
  const same = {
    ...first,
    sign_in_url: expect.stringContaining(`${first.portal_url}/ui/#sign-in=`),
  };
  expect(atOnce).toEqual(same);
  expect(first).toMatchObject({
    temporal_address: home.env['TEMPORAL_ADDRESS'],
    portal_url: `http://127.0.0.1:${home.env['PADDOCK_PORT']}`,
  });
  expect((await fetch(first.temporal_ui_url, { method: 'HEAD' })).status).toBeLessThan(500);
  await withClient(first.temporal_address, async (client) => {
    await client.workflow.start('Kept', { workflowId: 'kept', taskQueue: 'unserved' });
    const { config } = await client.workflowService.describeNamespace({ namespace: 'default' });
    expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(2_592_000);
  });

  await home.kill('temporal');
  await home.kill('portal');
  expect(await home.up()).toEqual(same);
  const session = await fetch(`${first.portal_url}/session`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ key: first.sign_in_url.split('=')[1] }),
  });
  expect(await session.json()).toMatchObject({
    role: 'operator',
    temporal_ui_url: first.temporal_ui_url,
  });

  const throughUi = (route: string, method = 'POST') =>
    fetch(`${first.temporal_ui_url}/api/v1/${route}`, {
      method,
      headers: { cookie: '_csrf=a', 'x-csrf-token': 'a' },
    });
  const workflow = 'namespaces/default/workflows/kept';
  expect((await throughUi(workflow, 'GET')).status).toBe(200);
  expect(await (await throughUi('settings', 'GET')).json()).toMatchObject({
    DisableWriteActions: true,
  });
  for (const write of ['terminate', 'cancel', 'update/teardown', 'terminate?/query/status']) {
    expect((await throughUi(`${workflow}/${write}`)).status).toBe(403);
  }

  const temporal = await home.processOf('temporal');
  await home.kill('worker');
  expect((await home.up()).worker_pid).not.toBe(first.worker_pid);
  expect(await home.processOf('temporal')).toEqual(temporal);
  const kept = await withClient(first.temporal_address, (client) =>
    client.workflow.getHandle('kept').describe(),
  );
  expect(kept.status.name).toBe('RUNNING');

  await home.kill('portal');
  home.env['PADDOCK_TEMPORAL_UI_WRITES'] = 'true';
  await home.up();
  expect((await throughUi(`${workflow}/terminate`)).status).toBe(200);

  const running = await Promise.all(['worker', 'portal', 'temporal'].map(home.processOf));
  expect(await home.run('down')).toMatchObject({ code: 0, stdout: '' });
  expect(await Promise.all(running.map((id) => isAlive(id)))).toEqual([false, false, false]);
  expect((await home.run('down')).stderr).toContain('Nothing was running');
});

it('keeps two homes apart, and never stops a server that it did not start', async () => {
  const [one, two] = [newHome(), newHome()];
  const release = holdUsualPorts();
  const [first, second] = await Promise.all([one.up(), two.up()]).finally(release);
  expect(first.temporal_address).not.toBe(second.temporal_address);
  expect(first.portal_url).not.toBe(second.portal_url);
  expect(first.temporal_ui_url).not.toBe(second.temporal_ui_url);
  expect(await liveTemporalAddress(loadConfig(two.env))).toBe(second.temporal_address);

  await one.run('down');
  await expect(liveTemporalAddress(loadConfig(one.env))).rejects.toThrow('paddock up');

  const guest = newHome({
    ...(await onFreePort()),
    TEMPORAL_ADDRESS: second.temporal_address,
    TEMPORAL_NAMESPACE: 'nope',
  });
  expect((await guest.run('up', '--detach')).stderr).toContain('has no namespace "nope"');
  guest.env['TEMPORAL_NAMESPACE'] = 'default';
  guest.env['PADDOCK_TASK_QUEUE'] = 'guest';
  expect((await guest.up()).temporal_address).toBe(second.temporal_address);
  await guest.run('down');
  expect(await isAlive(await two.processOf('temporal'))).toBe(true);
});

it.each([
  ['while it starts', 'Starting the worker'],
  ['once it is up', 'Press Ctrl-C'],
])('stops everything on a doubled Ctrl-C %s', async (when, cue) => {
  const home = newHome(await onFreePort());
  const { child, ended, says } = home.start('up');
  await says(cue);
  const temporal = await home.processOf('temporal');
  child.kill('SIGINT');
  await sleep(20);
  child.kill('SIGINT');
  expect(await ended).toMatchObject({ code: 0 });
  expect(await isAlive(temporal)).toBe(false);
  expect((await home.run('down')).stderr).toContain('Nothing was running');
});

it('says so when something other than Temporal has the address', async () => {
  const other = net.createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(other, 'listening');
  const TEMPORAL_ADDRESS = `127.0.0.1:${(other.address() as net.AddressInfo).port}`;
  const result = await newHome({ TEMPORAL_ADDRESS }).run('up', '--detach');
  other.close();
  expect(result).toMatchObject({ code: 1, stdout: '' });
  expect(result.stderr).toContain(`No Temporal server answers at ${TEMPORAL_ADDRESS}`);
});

it('runs the portal alone, refuses a second on its port, and stops it in order', async () => {
  const home = newHome({ ...(await onFreePort()), PADDOCK_LOG_FORMAT: 'json' });
  const port = home.env['PADDOCK_PORT'];
  const { child, ended, says } = home.start('portal');
  try {
    await says('The portal is at');
    expect((await fetch(`http://127.0.0.1:${port}/healthz`)).status).toBe(200);
    const second = await home.run('portal');
    expect(second.code).toBe(1);
    expect(JSON.parse(second.stderr)).toMatchObject({
      level: 'error',
      message: expect.stringMatching(new RegExp(`port ${port} .*PADDOCK_PORT`)),
    });
  } finally {
    child.kill('SIGTERM');
  }
  const { code, stderr } = await ended;
  expect(code).toBe(0);
  expect(JSON.parse(stderr.trim().split('\n').at(-1)).message).toBe('The portal has stopped');
});

it('shows the log of a server that cannot start', async () => {
  const home = newHome({ ...(await onFreePort()), PADDOCK_TEMPORAL_PATH: process.execPath });
  const result = await home.run('up', '--detach');
  expect(result.code).toBe(1);
  expect(result.stderr).toMatch(
    /Temporal ended as it started.*temporal\.log[^]*Cannot find module/,
  );
});

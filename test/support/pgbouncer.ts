import { execFile } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { loadConfig } from '../../src/config';
import { freePort, startDetached, stopProcess } from '../../src/platform/processes';
import { findOnPath } from '../../src/platform/programs/find';
import { eventually } from './eventually';
import { unprivileged } from './postgres';
import { scratchFolder } from './scratch';

const run = promisify(execFile);

/** conda-forge has none. Debian's is only unpacked, which needs no root and starts no service. */
async function unpack(target: string): Promise<void> {
  const state = scratchFolder();
  for (const name of ['lists', 'archives'])
    mkdirSync(path.join(state, name, 'partial'), { recursive: true });
  const own = [`Dir::State::Lists=${state}/lists`, `Dir::Cache=${state}`, 'Debug::NoLocking=1'];
  const apt = (...args: string[]) =>
    run('apt-get', ['-qq', ...own.flatMap((one) => ['-o', one]), ...args]);
  await apt('update');
  await apt('install', '--download-only', '--reinstall', '--no-install-recommends', 'pgbouncer');
  mkdirSync(path.dirname(target), { recursive: true });
  const draft = await mkdtemp(`${target}-`);
  for (const name of readdirSync(path.join(state, 'archives'))) {
    if (name.endsWith('.deb')) await run('dpkg', ['-x', path.join(state, 'archives', name), draft]);
  }
  renameSync(draft, target);
}

async function findPgBouncer(): Promise<{ program: string; env: NodeJS.ProcessEnv }> {
  const found = await findOnPath('pgbouncer');
  if (found) return { program: found, env: {} };
  const { PADDOCK_CACHE } = loadConfig({ PADDOCK_CACHE: process.env.PADDOCK_CACHE });
  const root = path.join(PADDOCK_CACHE, 'programs', 'pgbouncer');
  if (!existsSync(root)) {
    await unpack(root).catch((cause: unknown) => {
      throw new Error('apt could not fetch PgBouncer. Install it, and put it on PATH.', { cause });
    });
  }
  const libraries = ['x86_64', 'aarch64'].map((cpu) => `${root}/usr/lib/${cpu}-linux-gnu`);
  return { program: `${root}/usr/sbin/pgbouncer`, env: { LD_LIBRARY_PATH: libraries.join(':') } };
}

/** A real PgBouncer in transaction mode, before the server of `url` and all of its databases. */
export async function startPgBouncer(url: string) {
  const { username, password, port: serverPort } = new URL(url);
  const folder = scratchFolder();
  const [users, settings, logFile, recordFile] = [
    'users',
    'settings.ini',
    'log',
    'process.json',
  ].map((name) => path.join(folder, name));
  const { program, env } = await findPgBouncer();
  const port = await freePort();
  writeFileSync(users, `"${username}" "${password}"\n`);
  const lines = [
    ...['[databases]', `* = host=127.0.0.1 port=${serverPort}`, '[pgbouncer]'],
    ...['listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir ='],
    ...['auth_type = scram-sha-256', `auth_file = ${users}`, 'pool_mode = transaction'],
    // Like a busy pool, it gives a client another session for each transaction.
    ...['default_pool_size = 3', 'server_round_robin = 1'],
  ];
  writeFileSync(settings, `${lines.join('\n')}\n`);
  const [command, ...args] = unprivileged(program, settings);
  const id = await startDetached({
    ...{ command, args, logFile, recordFile },
    env: { PATH: process.env.PATH, ...env },
  });
  const stop = () => stopProcess(id, 0);
  await eventually(() => readFileSync(logFile, 'utf8').includes('process up')).catch(async () => {
    await stop();
    throw new Error(`PgBouncer did not start:\n${readFileSync(logFile, 'utf8')}`);
  });
  return { port: String(port), stop };
}

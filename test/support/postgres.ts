import { execFile, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client } from 'pg';
import { freePort, isAlive, signalProcess, startDetached } from '../../src/platform/processes';
import type { Certificate } from './certificates';
import { programPath } from './programs';
import { scratchFolder } from './scratch';

/** Each makes root look like somebody else, who can still read what is under /root. */
const DISGUISES = [
  ['unshare', '--user', '--map-user=65534'],
  [
    ...['setpriv', '--reuid=65534', '--securebits=+no_setuid_fixup'],
    ...['--inh-caps=+dac_override', '--ambient-caps=+dac_override'],
  ],
];

/** PostgreSQL and PgBouncer refuse to run as root. */
export function unprivileged(...command: string[]): string[] {
  if (process.getuid?.() !== 0) return command;
  const disguise = DISGUISES.find(
    ([name, ...args]) => spawnSync(name, [...args, 'true']).status === 0,
  );
  if (!disguise) throw new Error('PostgreSQL cannot run as root. Run the tests as another user.');
  return [...disguise, ...command];
}

/**
 * A real PostgreSQL on loopback. `env` points Paddock at an empty database on it. With an
 * `identity` it offers TLS, and demands it for the database `tls_only`.
 */
export async function startPostgres(identity?: Certificate) {
  const folder = scratchFolder();
  const [data, passwordFile, logFile, recordFile] = ['data', 'password', 'log', 'process.json'].map(
    (name) => path.join(folder, name),
  );
  const postgres = realpathSync(await programPath('postgres'));
  const password = randomBytes(12).toString('hex');
  const port = await freePort();
  const url = (name: string) => `postgres://paddock:${password}@127.0.0.1:${port}/${name}`;
  const programEnv = { PATH: process.env.PATH, LC_ALL: 'C' };

  writeFileSync(passwordFile, password);
  const [initdb, ...initArgs] = unprivileged(
    ...[path.join(path.dirname(postgres), 'initdb'), '--pgdata', data, '--no-sync'],
    ...['--username=paddock', `--pwfile=${passwordFile}`, '--auth=scram-sha-256', '-E', 'UTF8'],
  );
  await promisify(execFile)(initdb, initArgs, { env: programEnv, cwd: folder });
  const tls = identity
    ? ['--ssl=on', `--ssl_cert_file=${identity.cert}`, `--ssl_key_file=${identity.key}`]
    : [];
  const rules = path.join(data, 'pg_hba.conf');
  if (identity)
    writeFileSync(rules, `hostnossl tls_only all all reject\n${readFileSync(rules, 'utf8')}`);

  async function execute(statement: string): Promise<void> {
    const client = new Client(url('postgres')).on('error', () => undefined);
    try {
      await client.connect();
      await client.query(statement);
    } finally {
      await client.end();
    }
  }

  async function launch() {
    const [command, ...args] = unprivileged(
      ...[postgres, '-D', data, '-p', `${port}`, '--listen_addresses=127.0.0.1'],
      ...['--unix_socket_directories=', '--fsync=off', '--shared_buffers=16MB', ...tls],
    );
    const id = await startDetached({ command, args, env: programEnv, logFile, recordFile });
    const end = async (): Promise<void> => {
      // The "fast" shutdown, which does not wait for clients to leave.
      await signalProcess(id, 'SIGINT');
      while (await isAlive(id)) await sleep(20);
    };
    for (const deadline = Date.now() + 60_000; ; await sleep(50)) {
      try {
        await execute('select 1');
        return end;
      } catch {
        if ((await isAlive(id)) && Date.now() < deadline) continue;
        await end();
        throw new Error(`PostgreSQL did not start:\n${readFileSync(logFile, 'utf8')}`);
      }
    }
  }

  async function newDatabase(): Promise<{ PADDOCK_DATABASE_URL: string }> {
    const name = `paddock_${randomBytes(4).toString('hex')}`;
    await execute(`create database ${name}`);
    return { PADDOCK_DATABASE_URL: url(name) };
  }

  let end = await launch();
  return {
    env: await newDatabase(),
    newDatabase,
    /** Also starts it again after `stop`, on the same port and with the same data. */
    async restart(): Promise<void> {
      await end();
      end = await launch();
    },
    stop: (): Promise<void> => end(),
  };
}

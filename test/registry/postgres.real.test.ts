import { existsSync, renameSync } from 'node:fs';
import path from 'node:path';
import { inspect } from 'node:util';
import { jest } from '@jest/globals';
import { sql } from 'kysely';
import { Client } from 'pg';
import { loadConfig } from '../../src/config';
import { exclusively } from '../../src/platform/database/tables';
import { Refusal } from '../../src/platform/refusal';
import { openRegistry, type Registry } from '../../src/registry';
import { CHECKS } from '../../src/stack/checks';
import { makeCertificates } from '../support/certificates';
import { startPgBouncer } from '../support/pgbouncer';
import { startPostgres } from '../support/postgres';
import { scratchFolder } from '../support/scratch';
import { describeRegistry } from './contract';

type Env = { PADDOCK_DATABASE_URL: string } & Record<string, string>;

const CLUSTER = { PADDOCK_RUNTIME: 'kubernetes', PADDOCK_IMAGE: 'i', PADDOCK_STORE: 's3://bucket' };

const { authority, server, stranger } = makeCertificates('localhost');

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let schemas = 0;
const opened: Registry[] = [];

async function open(env: Env): Promise<Registry> {
  const registry = await openRegistry(loadConfig(env));
  opened.push(registry);
  return registry;
}

async function query(env: Env, statement: string): Promise<unknown[]> {
  const client = new Client(env.PADDOCK_DATABASE_URL);
  await client.connect();
  return (await client.query<object>(statement).finally(() => client.end())).rows;
}

/** Much quicker to make than a database. */
async function newSchema(options = ''): Promise<Env> {
  const name = `schema_${++schemas}`;
  await query(postgres.env, `create schema ${name}`);
  const search = `options=${encodeURIComponent(`-c search_path=${name} ${options}`)}`;
  return { PADDOCK_DATABASE_URL: `${postgres.env.PADDOCK_DATABASE_URL}?${search}` };
}

function changed(env: Env, parts: Partial<URL>): Env {
  return { PADDOCK_DATABASE_URL: Object.assign(new URL(env.PADDOCK_DATABASE_URL), parts).href };
}

const failure = (work: Promise<unknown>) => work.catch((error: unknown) => error);
const doctor = (env: Env) => CHECKS.find(({ name }) => name === 'database')!.run(loadConfig(env));

beforeAll(async () => {
  postgres = await startPostgres(server);
}, 120_000);
afterEach(() => Promise.all(opened.splice(0).map((registry) => registry.close())));
afterAll(() => postgres.stop());

describeRegistry('PostgreSQL', newSchema);

it('is migrated once by workers that start at the same moment', async () => {
  const env = await postgres.newDatabase();
  const registries = await Promise.all([1, 2, 3, 4, 5, 6].map(() => open(env)));
  expect(new Set(registries.map(({ installation }) => installation)).size).toBe(1);
});

it('takes turns even where the default isolation level is stricter', async () => {
  const env = await newSchema('-c default_transaction_isolation=serializable');
  const { log } = await open(env);
  await Promise.all([...'abcdefgh'].map((key) => log.append('id', { key, entry: '' })));
  expect(await log.read('id')).toHaveLength(8);
});

it('says plainly that the database is down, and goes on once it is back', async () => {
  const env = await newSchema();
  const { log } = await open(env);
  await Promise.all([...'ab'].map((key) => log.append('id', { key, entry: key })));
  const interrupted = await failure(
    exclusively(log['db'], 'topic', async (db) => {
      await postgres.stop();
      await sql`select 1`.execute(db);
    }),
  );
  const errors = [interrupted, await failure(log.read('id')), await failure(open(env))];
  await postgres.restart();
  for (const error of errors) {
    expect(String(error)).toMatch(/PostgreSQL at 127\.0\.0\.1:\d+\/paddock_\w+ cannot be used/);
    expect(error).not.toBeInstanceOf(Refusal);
    expect(inspect(error)).not.toContain(new URL(env.PADDOCK_DATABASE_URL).password);
  }
  await log.append('id', { key: 'c', entry: 'c' });
  expect(await log.read('id')).toHaveLength(3);
});

it.each([
  [{ password: 'hunter2' }, /password authentication failed/],
  [{ pathname: '/absent' }, /database "absent" does not exist/],
])('explains a URL with %j, without its password', async (parts, cause) => {
  const env = changed(postgres.env, parts);
  const shown = inspect(await failure(open(env)));
  expect(shown).toMatch(cause);
  expect(shown).not.toContain(new URL(env.PADDOCK_DATABASE_URL).password);
});

it('refuses a user who may not create its tables', async () => {
  await query(postgres.env, "create user guest password 'g'");
  await query(postgres.env, 'revoke create on schema public from public');
  const env = changed(postgres.env, { username: 'guest', password: 'g' });
  await expect(open(env)).rejects.toThrow(/may not create tables.*grant it CREATE/);
});

it('is checked by doctor, which creates nothing', async () => {
  const env = await newSchema();
  expect((await doctor(env)).detail).toMatch(
    /^PostgreSQL at [\d.:]+\/\w+, \d+ migrations? pending/,
  );
  expect(await query(env, 'select from pg_tables where schemaname = current_schema()')).toEqual([]);
  await open(env);
  expect((await doctor(env)).detail).toMatch(/up to date$/);
});

describe('through PgBouncer in transaction mode', () => {
  let bouncer: Awaited<ReturnType<typeof startPgBouncer>>;
  beforeAll(async () => {
    bouncer = await startPgBouncer(postgres.env.PADDOCK_DATABASE_URL);
  });
  afterAll(() => bouncer?.stop());

  it('is migrated once by several workers, who then take turns and leave no lock', async () => {
    const direct = await postgres.newDatabase();
    const env = changed(direct, { port: bouncer.port });
    const registries = await Promise.all([1, 2, 3, 4, 5, 6].map(() => open(env)));
    expect(new Set(registries.map(({ installation }) => installation)).size).toBe(1);
    await Promise.all(
      registries.map(({ log }, key) => log.append('id', { key: `${key}`, entry: '' })),
    );
    expect(await registries[0].log.read('id')).toHaveLength(6);
    expect(await query(direct, "select from pg_locks where locktype = 'advisory'")).toEqual([]);
  });

  it('says where to put the options that it does not pass on', async () => {
    await expect(open(changed(await newSchema(), { port: bouncer.port }))).rejects.toThrow(
      /unsupported startup parameter.*ALTER ROLE/,
    );
  });

  it('says so when TLS is asked for and not offered', async () => {
    const env = changed(postgres.env, { port: bouncer.port, search: 'sslmode=verify-full' });
    await expect(open(env)).rejects.toThrow(/Turn TLS on.*sslmode=disable/);
  });
});

describe('with TLS', () => {
  const CHART = { PGSSLMODE: 'verify-full', PGSSLROOTCERT: authority.cert };
  const tlsOnly = (parts: Partial<URL>) =>
    changed(postgres.env, { hostname: 'localhost', pathname: '/tls_only', ...parts });
  const setVariables = (variables: object) =>
    jest.replaceProperty(process, 'env', { ...variables });
  beforeAll(() => query(postgres.env, 'create database tls_only'));
  afterEach(() => jest.restoreAllMocks());

  it.each([
    ["the chart's variables", CHART, ''],
    ["the chart's variables and a mode", CHART, 'sslmode=verify-full'],
    ['the address', { ...CHART, PGSSLROOTCERT: stranger.cert }, `sslrootcert=${authority.cert}`],
  ])('trusts the authority in %s', async (_, variables, search) => {
    setVariables(variables);
    expect(await doctor(tlsOnly({ search }))).toMatchObject({ status: 'ok' });
  });

  it('is not turned on by an authority alone', async () => {
    setVariables({ PGSSLROOTCERT: stranger.cert });
    expect(await doctor(postgres.env)).toMatchObject({ status: 'ok' });
  });

  it.each([
    ['no TLS', {}, {}, /requires TLS.*sslmode=verify-full/],
    [
      'no authority',
      { PGSSLMODE: 'require' },
      {},
      /TLS certificate is not trusted.*database\.caSecret/,
    ],
    ['another authority', { ...CHART, PGSSLROOTCERT: stranger.cert }, {}, /not trusted/],
    ['a missing file', { ...CHART, PGSSLROOTCERT: `${authority.cert}.gone` }, {}, /gone.*for TLS/],
    ['another name', CHART, { hostname: '127.0.0.1' }, /TLS certificate is for another name/],
  ])('explains %s', async (_, variables, parts, explanation) => {
    setVariables(variables);
    await expect(open(tlsOnly(parts))).rejects.toThrow(explanation);
  });
});

describe('homes', () => {
  const newHome = () => path.join(scratchFolder(), 'home');
  const claim = async (env: Env, PADDOCK_HOME: string) =>
    (await open({ ...env, PADDOCK_HOME })).claimForHome();

  it("keeps a registry to the first home's local workers, wherever that home moves", async () => {
    const [env, first, second, moved] = [await newSchema(), newHome(), newHome(), newHome()];
    await Promise.all([claim(env, first), claim(env, first)]);
    await expect(claim(env, second)).rejects.toThrow(`belongs to the local worker of ${first}`);
    await expect(claim({ ...env, PADDOCK_STORE: 's3://bucket' }, second)).rejects.toThrow(Refusal);
    renameSync(first, moved);
    await claim(env, moved);
  });

  it('lets another home in after the statement that the refusal gives', async () => {
    const env = await newSchema();
    await claim(env, newHome());
    await query(env, /delete from .*;/.exec(String(await failure(claim(env, newHome()))))![0]);
    await expect(claim(env, newHome())).resolves.toBeUndefined();
  });

  it('leaves the home of a Kubernetes worker untouched', async () => {
    const [env, home] = [await newSchema(), newHome()];
    await claim(env, newHome());
    await claim({ ...env, ...CLUSTER }, home);
    expect(existsSync(home)).toBe(false);
  });
});

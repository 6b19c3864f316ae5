import type { PostgresPool, PostgresPoolClient } from 'kysely';
import { DatabaseError, Pool, type PoolClient } from 'pg';
import { UNTRUSTED } from '../network';
import { describeError } from '../refusal';

const CONNECT_TIMEOUT_MS = 10_000;

// `exclusively` must see what the lock's last holder wrote, whatever the server's default level.
// A worker that freezes or vanishes inside a transaction must not keep its lock from the others.
const BEGIN =
  "begin isolation level read committed; set local idle_in_transaction_session_timeout = '20s'";

/** SQLSTATE classes: a connection fault, and a server that is stopping or has ended the session. */
const LOST = /^(08|57P|25P03)/;

/** The fix for each cause. The first that matches applies. */
const ADVICE: [cause: RegExp, fix: string][] = [
  [
    UNTRUSTED,
    "Its TLS certificate is not trusted. Set PGSSLROOTCERT to a file with its authority's " +
      'certificate, or database.caSecret in the Helm chart.',
  ],
  [
    /altnames|cert's CN/,
    'Its TLS certificate is for another name. Use a name that it has in PADDOCK_DATABASE_URL.',
  ],
  [
    /certificate (has expired|is not yet valid)/,
    'Renew its TLS certificate, or correct this clock.',
  ],
  [
    /no encryption|SSL off|SSL (connection is )?required|connection is insecure/,
    'If it requires TLS, add ?sslmode=verify-full to PADDOCK_DATABASE_URL.',
  ],
  [
    /does not support SSL/,
    'Turn TLS on at the server, or put sslmode=disable in PADDOCK_DATABASE_URL.',
  ],
  [
    /E(NOENT|ACCES).*open '/,
    'Correct that path for TLS, in PGSSLROOTCERT or PADDOCK_DATABASE_URL.',
  ],
  [
    /unsupported startup parameter/,
    'A pooler does not pass that on. Remove it from PADDOCK_DATABASE_URL and PGOPTIONS, and set ' +
      'it with ALTER ROLE.',
  ],
  [/statement pooling/, "Set PgBouncer's pool_mode to transaction or session."],
  [/./, 'Check that it is running, and that PADDOCK_DATABASE_URL is right.'],
];

/** The address without its user, password and options: the only form that may be shown. */
export function showDatabase(url: string): string {
  const { host, pathname, searchParams } = new URL(url);
  return `PostgreSQL at ${host || (searchParams.get('host') ?? 'localhost')}${pathname}`;
}

/** Connections that outlive a restart of the server, and whose faults say what to do. */
export function createPool(url: string, queryTimeoutMs?: number): PostgresPool {
  const pool = new Pool({
    connectionString: withAuthority(url),
    fallback_application_name: 'paddock',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: queryTimeoutMs,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // Without listeners, these events end the process. The query in flight still rejects.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  return {
    connect: async () => {
      try {
        return guard(await pool.connect(), url);
      } catch (error) {
        throw unavailable(url, error);
      }
    },
    end: () => pool.end(),
  };
}

/** `pg` reads libpq's PGSSLMODE, but not its PGSSLROOTCERT. As there, the address comes first. */
function withAuthority(url: string): string {
  const { PGSSLMODE, PGSSLROOTCERT: file } = process.env;
  const given = new URL(url).searchParams;
  const mode = given.get('sslmode') || PGSSLMODE || 'disable';
  if (!file || file === 'system' || mode === 'disable' || given.has('sslrootcert')) return url;
  return `${url}${url.includes('?') ? '&' : '?'}sslmode=${mode}&sslrootcert=${encodeURI(file)}`;
}

function guard(client: PoolClient, url: string): PostgresPoolClient {
  let lost: Error | undefined;
  async function query(text: string, parameters: readonly unknown[]): Promise<unknown> {
    if (lost) throw lost;
    try {
      return await client.query(text === 'begin' ? BEGIN : text, parameters.map(withoutNul));
    } catch (error) {
      if (error instanceof DatabaseError && !LOST.test(error.code ?? '')) throw error;
      throw (lost = unavailable(url, error));
    }
  }
  return {
    query: query as PostgresPoolClient['query'],
    release: (discard?: boolean) => client.release(discard === true || lost !== undefined),
  };
}

/** PostgreSQL's text cannot hold NUL, not even to compare with. JSON has it escaped already. */
function withoutNul(value: unknown): unknown {
  return typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : value;
}

/** Not a Refusal, since a later try may succeed. It has no cause, which could carry the URL. */
function unavailable(url: string, error: unknown): Error {
  const cause = describeError(error);
  const [, fix] = ADVICE.find(([pattern]) => pattern.test(cause))!;
  return new Error(`${showDatabase(url)} cannot be used (${cause}). ${fix}`);
}

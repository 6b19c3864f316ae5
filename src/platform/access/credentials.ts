import { randomBytes } from 'node:crypto';
import { plainLine, timestamp, type Database, type Tables } from '../database/tables';
import { fingerprint } from '../fingerprint';
import { Refusal } from '../refusal';
import { type Identity, type KeyInfo, OPERATOR, PIPELINE } from './identity';
import { KeyUsage } from './usage';

type Credential = Tables['credentials'];

const DAY_SECONDS = 86_400;
const LIFETIME_SECONDS = { key: undefined, link: DAY_SECONDS, session: 30 * DAY_SECONDS };
export const MAX_NAME_LENGTH = 100;
const KEY_INFO = ['key_id', 'developer_uid', 'role', 'created_at', 'revoked_at'] as const;
const USAGE = ['last_used_at', 'requests', 'input_tokens', 'output_tokens'] as const;
const UNUSED = { last_used_at: null, requests: 0, input_tokens: 0, output_tokens: 0 };

/** API keys, sign-in tokens and browser sessions. They are long and random, so a plain hash serves. */
export class Credentials {
  readonly usage: KeyUsage;

  constructor(private readonly db: Database) {
    this.usage = new KeyUsage(db);
  }

  async create(developer: string, role?: Identity['role']): Promise<KeyInfo & { key: string }> {
    const developer_uid = developerName(developer);
    const isOperator = developer_uid === OPERATOR || role === 'operator';
    const identity = { developer_uid, role: isOperator ? 'operator' : 'developer' } as const;
    const { token, key_id, created_at } = await this.issue('key', identity);
    return { key_id, ...identity, created_at, revoked_at: null, ...UNUSED, key: token };
  }

  async list(): Promise<KeyInfo[]> {
    // Counts that cannot be saved now are kept, and must not stop a list or a revocation.
    await this.usage.save().catch(() => undefined);
    const keys = this.db.selectFrom('credentials').where('kind', '=', 'key');
    const rows = await keys.select(KEY_INFO).select(USAGE).orderBy('created_at').execute();
    // PostgreSQL's driver gives a bigint as text.
    return rows.map((row) => ({
      ...row,
      requests: Number(row.requests),
      input_tokens: Number(row.input_tokens),
      output_tokens: Number(row.output_tokens),
    }));
  }

  async revoke(keyId: string): Promise<KeyInfo> {
    await this.db
      .updateTable('credentials')
      .set({ revoked_at: timestamp() })
      .where((is) => is.and({ key_id: plainLine(keyId), revoked_at: null }))
      .execute();
    const key = (await this.list()).find(({ key_id }) => key_id === keyId);
    if (key) return key;
    // What was given may be a whole key, so it is not shown.
    throw new Refusal('There is no key with that id. "paddock keys list" shows them.', 'unknown');
  }

  async identifyKey(key: string): Promise<Identity | undefined> {
    return identityOf(await this.find(key, ['key']));
  }

  async identifySession(token: string): Promise<Identity | undefined> {
    return identityOf(await this.find(token, ['session']));
  }

  async createSignInToken(): Promise<string> {
    return (await this.issue('link', { developer_uid: OPERATOR, role: 'operator' })).token;
  }

  async openSession(
    key: string,
  ): Promise<{ token: string; identity: Identity; seconds: number } | undefined> {
    const found = await this.find(key, ['key', 'link']);
    const identity = identityOf(found);
    if (!identity) return undefined;
    const { token } = await this.issue('session', identity, found?.key_id);
    // Check again: a revocation between the lookup and the insert would have missed this session.
    if (await this.find(key, ['key', 'link'])) {
      return { token, identity, seconds: LIFETIME_SECONDS.session };
    }
    await this.closeSession(token);
    return undefined;
  }

  async closeSession(token: string): Promise<void> {
    await this.db
      .deleteFrom('credentials')
      .where((is) => is.and({ hash: hashOf(token), kind: 'session' }))
      .execute();
  }

  /** A session has the id of the key that began it. */
  private async issue(
    kind: Credential['kind'],
    identity: Identity,
    key_id = randomBytes(4).toString('hex'),
  ): Promise<{ token: string; key_id: string; created_at: string }> {
    const token = `pdk_${key_id}_${randomBytes(24).toString('hex')}`;
    const seconds = LIFETIME_SECONDS[kind];
    const created_at = timestamp();
    const expires_at = seconds ? timestamp(Date.now() + seconds * 1000) : null;
    await this.db.deleteFrom('credentials').where('expires_at', '<', created_at).execute();
    await this.db
      .insertInto('credentials')
      .values({ hash: hashOf(token), kind, key_id, ...identity, created_at, expires_at, ...UNUSED })
      .execute();
    return { token, key_id, created_at };
  }

  private async find(token: string, kinds: Credential['kind'][]): Promise<Credential | undefined> {
    const query = this.db.selectFrom('credentials').selectAll().where('hash', '=', hashOf(token));
    const found = await query.executeTakeFirst();
    if (!found || found.revoked_at || !kinds.includes(found.kind)) return undefined;
    return found.expires_at && found.expires_at < timestamp() ? undefined : found;
  }
}

/** The id inside a valid key, or inside a session that the key began. */
export function keyIdIn(token: string): string | undefined {
  return token.split('_')[1];
}

function hashOf(token: string): string {
  return fingerprint(token, 64);
}

function identityOf(found: Credential | undefined): Identity | undefined {
  return found && { developer_uid: found.developer_uid, role: found.role };
}

function developerName(given: string): string {
  const name = String(given ?? '').trim();
  if (name === PIPELINE) throw new Refusal(`The name "${name}" is Paddock's own. Choose another.`);
  if (name && name.length <= MAX_NAME_LENGTH && !/[\p{Cc}\u2028\u2029]/u.test(name)) return name;
  throw new Refusal(`A developer's name must be one line of 1 to ${MAX_NAME_LENGTH} characters.`);
}

import type { CookieSerializeOptions } from '@fastify/cookie';
import rateLimit from '@fastify/rate-limit';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Config } from '../config';
import { keyIdIn } from '../platform/access/credentials';
import type { Identity } from '../platform/access/identity';
import { fingerprint } from '../platform/fingerprint';
import { Refusal } from '../platform/refusal';
import type { LocalPaddock } from '../sdk/paddock';
import { TooMany } from './failures';
import type { Route } from './route';
import { proxyIdentifier } from './sign-on-proxy';

export const FAILED_SIGN_INS_PER_MINUTE = 20;

const NO_KEY = 'Sign in, or send an API key as "Authorization: Bearer <key>".';
const BAD_KEY = 'The API key is unknown or revoked. Ask the operator for a new one.';
const KEY_ONLY = 'This GET changes state, so it needs "Authorization: Bearer <key>". Or use POST.';

type Check = (request: FastifyRequest) => Promise<void>;

interface Authenticator {
  /** Throws unless the request may use the route now. */
  admit: (request: FastifyRequest, route: Route) => Promise<void>;
  callerOf: (request: FastifyRequest) => Identity | undefined;
  /** The id of the key behind what `callerOf` gave, unless a sign-on proxy vouched for it. */
  keyBehind: (caller: Identity) => string | undefined;
  confirm: Check;
  countFailedSignIn: Check;
}

export async function createAuthenticator(
  app: FastifyInstance,
  { access, installation }: LocalPaddock,
  config: Config,
): Promise<Authenticator> {
  await app.register(rateLimit, { global: false });
  const callers = new WeakMap<FastifyRequest, Identity>();
  const keyIds = new WeakMap<Identity, string | undefined>();
  const cookie = cookieName(installation);
  const identifyByProxy = proxyIdentifier(config);

  function perMinute(max: number, what: string, by: 'developer' | 'address'): Check {
    const keyGenerator = (request: FastifyRequest): string =>
      callers.get(request)?.developer_uid ?? '';
    const count = app.createRateLimit({
      ...{ max, timeWindow: 60_000 },
      ...(by === 'developer' && { keyGenerator }),
    });
    return async (request) => {
      const used = await count(request);
      if (used.isAllowed || !used.isExceeded) return;
      const wait = Math.max(1, used.ttlInSeconds);
      throw new TooMany(`The limit is ${max} ${what} a minute. Try again in ${wait} s.`, wait);
    };
  }
  const countRequest = perMinute(config.PADDOCK_REQUESTS_PER_MINUTE, 'requests', 'developer');
  const countCostly = {
    submit: perMinute(config.PADDOCK_SUBMITS_PER_MINUTE, 'submits', 'developer'),
    check: perMinute(config.PADDOCK_SUBMITS_PER_MINUTE, 'checks', 'developer'),
  };
  const countFailedSignIn = perMinute(FAILED_SIGN_INS_PER_MINUTE, 'failed sign-ins', 'address');

  /** Each request has an identity object of its own. */
  function heldBy(caller: Identity, token: string): Identity {
    keyIds.set(caller, keyIdIn(token));
    return caller;
  }

  async function identify(request: FastifyRequest): Promise<Identity> {
    const key = keyOf(request);
    if (key !== undefined) {
      const owner = await access.identifyKey(key);
      if (owner) return heldBy(owner, key);
      await countFailedSignIn(request);
      throw new Refusal(BAD_KEY, 'unauthorized');
    }
    const token = request.cookies[cookie];
    const signedIn = token && (await access.identifySession(token));
    const caller = signedIn ? heldBy(signedIn, token) : identifyByProxy(request);
    if (!caller) throw new Refusal(NO_KEY, 'unauthorized');
    requireShownDeveloper(request, caller);
    return caller;
  }

  return {
    countFailedSignIn,
    callerOf: (request) => callers.get(request),
    keyBehind: (caller) => keyIds.get(caller),
    confirm: async (request) => void (await identify(request)),
    async admit(request, { audience, method, countsAs }) {
      if (audience === 'anyone') return;
      const caller = await identify(request);
      callers.set(request, caller);
      const keyId = keyIds.get(caller);
      if (keyId) access.usage.count(keyId, { requests: 1 });
      if (audience === 'key' && bearerOf(request) === undefined) {
        throw new Refusal(KEY_ONLY, 'forbidden');
      }
      if (method !== 'GET' && keyOf(request) === undefined) requireOwnPage(request, config);
      if (caller.role === 'operator') return;
      await countRequest(request);
      if (audience === 'operator') throw new Refusal('Only an operator may do this.', 'forbidden');
      if (countsAs) await countCostly[countsAs](request);
    },
  };
}

function bearerOf({ headers }: FastifyRequest): string | undefined {
  return /^bearer\s+(.*)/i.exec(headers.authorization ?? '')?.[1];
}

/** Tells API keys apart without holding one. A browser session has none. */
export function keyIdOf(request: FastifyRequest): string | undefined {
  const key = keyOf(request);
  return key && fingerprint(key, 16);
}

function keyOf(request: FastifyRequest): string | undefined {
  return bearerOf(request) ?? request.headers.developer_key?.toString();
}

/** Browsers share cookies between ports, so two installations on one host need two names. */
export function cookieName(installation: string): string {
  return `paddock_${fingerprint(installation, 12)}`;
}

export function cookieOptions(request: FastifyRequest, config: Config): CookieSerializeOptions {
  const secure = request.protocol === 'https' || /^https:/i.test(config.PADDOCK_PUBLIC_URL ?? '');
  return { path: '/', httpOnly: true, sameSite: 'strict', secure };
}

/** SameSite is not enough: another port or a sibling domain counts as the same site. */
export function refuseOtherSites({ headers }: FastifyRequest, config: Config): void {
  const { origin, host, 'sec-fetch-site': site } = headers;
  const publicOrigin = config.PADDOCK_PUBLIC_URL && new URL(config.PADDOCK_PUBLIC_URL).origin;
  const isOwn =
    site === undefined
      ? [undefined, `http://${host}`, `https://${host}`, publicOrigin].includes(origin)
      : site === 'same-origin';
  if (isOwn) return;
  throw new Refusal("This request came from another site. Use the portal's pages.", 'forbidden');
}

/** Tabs share one cookie, so a page names the developer that it shows, and is refused as any other. */
export function requireShownDeveloper({ headers }: FastifyRequest, caller: Identity): void {
  const shown = headers['x-paddock-developer'];
  if (shown === undefined || shown === encodeURIComponent(caller.developer_uid)) return;
  throw new Refusal(
    `This browser is now signed in as ${caller.developer_uid}, so nothing was done. Sign in again.`,
    'unauthorized',
  );
}

/** Guards against CSRF: another origin needs CORS to add this header, and the portal allows none. */
export function requireOwnPage(request: FastifyRequest, config: Config): void {
  refuseOtherSites(request, config);
  if (request.headers['x-paddock-page'] === '1') return;
  throw new Refusal(
    'Without a key, a request that changes something needs the header "X-Paddock-Page: 1". ' +
      'From a script, send "Authorization: Bearer <key>" instead.',
    'forbidden',
  );
}

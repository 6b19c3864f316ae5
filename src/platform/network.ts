import http from 'node:http';
import https from 'node:https';
import { BlockList, isIP } from 'node:net';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { describeError } from './refusal';

const LOOPBACK = 'localhost,127.0.0.0/8,::1';
const CLUSTER = '.svc,.cluster.local';
/** No proxy on another machine can reach these. */
const ALWAYS_DIRECT = `${LOOPBACK},${CLUSTER}`;
/** The same limit as in Node's fetch. */
const MAX_SILENCE_SECONDS = 300;
const BODILESS_STATUSES = [204, 205, 304];

/** How Node says that it does not know the authority that signed a server's certificate. */
export const UNTRUSTED = /self.signed|unable to (verify|get (local )?issuer)/i;

type ProxyName = 'HTTP_PROXY' | 'HTTPS_PROXY';

export type ProxyVariables = Partial<Record<ProxyName | 'NO_PROXY', string>>;

export interface Agents {
  httpAgent?: http.Agent;
  httpsAgent?: http.Agent;
}

/** The variables under one spelling, for this process and for pods. Empty without a proxy. */
export function proxyVariables(env: NodeJS.ProcessEnv): ProxyVariables {
  const [HTTP_PROXY, HTTPS_PROXY, listed] = ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY'].map(
    (name) => (env[name.toLowerCase()] || env[name])?.trim() || undefined,
  );
  if (!HTTP_PROXY && !HTTPS_PROXY) return {};
  if (listed === '*') return {};
  const NO_PROXY = listed ? `${listed},${ALWAYS_DIRECT}` : ALWAYS_DIRECT;
  return { HTTP_PROXY, HTTPS_PROXY, NO_PROXY };
}

/** Node ignores the proxy variables. Where one is unset, so is its agent. */
export function proxyAgents(timeoutSeconds: number, env = process.env): Agents {
  const { HTTP_PROXY, HTTPS_PROXY, NO_PROXY = '' } = proxyVariables(env);
  const options = { keepAlive: true, timeout: timeoutSeconds * 1000 };

  function route(agent: http.Agent, name: ProxyName, address: string): http.Agent {
    const direct = agent.createConnection.bind(agent);
    const Tunnel = name === 'HTTPS_PROXY' ? HttpsProxyAgent : HttpProxyAgent;
    const proxy = parseProxy(address);
    const tunnel = proxy && new Tunnel({ ...options, proxy });
    // An empty NO_PROXY asks for no exceptions, and a proxy on this machine can reach loopback.
    const isEmpty = (env.no_proxy || (env.NO_PROXY ?? env.no_proxy)) === '';
    const exempt = isEmpty && isListed(LOOPBACK, proxy?.hostname ?? '', '') ? CLUSTER : NO_PROXY;
    // One S3 client may call several hosts, so each connection is decided by itself.
    agent.createConnection = (target, done) => {
      const at = `${target.host}:${target.port}`;
      if (isListed(exempt, target.host ?? '', String(target.port))) return direct(target, done);
      const fail = (what: string): void =>
        done!(new Error(`${what}; correct ${name}, or list the host in NO_PROXY`), undefined!);
      if (!tunnel)
        return void fail(`${name} is not http://user:password@host:port, percent-encoded`);
      return tunnel.createConnection(target, (error, socket) => {
        if (error) fail(`proxy ${proxy.host} did not connect to ${at} (${describeError(error)})`);
        else done!(null, socket);
      });
    };
    return agent;
  }

  return {
    httpAgent: HTTP_PROXY ? route(new http.Agent(options), 'HTTP_PROXY', HTTP_PROXY) : undefined,
    httpsAgent: HTTPS_PROXY
      ? route(new https.Agent(options), 'HTTPS_PROXY', HTTPS_PROXY)
      : undefined,
  };
}

export interface Outgoing {
  method?: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export type Fetch = (url: URL, outgoing: Outgoing) => Promise<Response>;

/** A `fetch` that obeys the proxy variables, which Node 20's cannot. It follows no redirect. */
export function proxiedFetch(): Fetch {
  const { httpAgent, httpsAgent } = proxyAgents(MAX_SILENCE_SECONDS);
  return (url, { method, headers, body, signal }) =>
    new Promise<http.IncomingMessage>((resolve, reject) => {
      const isSecure = url.protocol === 'https:';
      const request = (isSecure ? https : http).request(url, {
        agent: isSecure ? httpsAgent : httpAgent,
        method,
        headers: { 'user-agent': 'paddock', 'accept-encoding': 'identity', ...headers },
        signal,
        timeout: MAX_SILENCE_SECONDS * 1000,
      });
      request.on('timeout', () => {
        request.destroy(new Error(`timed out after ${MAX_SILENCE_SECONDS} s without data`));
      });
      request.on('response', resolve).on('error', reject).end(body);
    }).then(asResponse);
}

function asResponse(message: http.IncomingMessage): Response {
  const { statusCode: status = 0, headersDistinct } = message;
  const headers = Object.entries(headersDistinct).map(([name, all = []]): [string, string] => [
    name,
    all.join(', '),
  ]);
  if (BODILESS_STATUSES.includes(status)) {
    message.resume();
    return new Response(null, { status, headers });
  }
  // Node's own adapters either buffer thousands of chunks, or cannot cancel while they wait for one.
  const chunks = message[Symbol.asyncIterator]() as AsyncIterator<Uint8Array, undefined>;
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void message.destroy(),
  });
  return new Response(body, { status, headers });
}

export function isUntrusted(error: unknown): boolean {
  return UNTRUSTED.test(describeError(error));
}

export const TRUST_ADVICE =
  "Set NODE_EXTRA_CA_CERTS to a file with its authority's certificate, or caSecret in the Helm chart.";

/** Undefined for an address in which part of a password could be taken for the host, and be shown. */
function parseProxy(address: string): URL | undefined {
  try {
    const url = new URL(address.includes('://') ? address : `http://${address}`);
    decodeURIComponent(url.username + url.password);
    const isPlain = url.pathname + url.search + url.hash === '/';
    return isPlain && /^https?:$/.test(url.protocol) ? url : undefined;
  } catch {
    return undefined;
  }
}

/** As in Go and curl: a name covers its subdomains, and a range its addresses. */
function isListed(noProxy: string, host: string, port: string): boolean {
  const family = isIP(host) === 6 ? 'ipv6' : 'ipv4';
  return (noProxy.toLowerCase().match(/[^\s,]+/g) ?? []).some((entry) => {
    const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
    if (bits === undefined) {
      const name = entry.replace(/^\*?\./, '');
      return (
        entry === '*' || [host, `${host}:${port}`].some((one) => `.${one}`.endsWith(`.${name}`))
      );
    }
    const most = family === 'ipv6' ? 128 : 32;
    if (!isIP(host) || isIP(network) !== isIP(host) || Number(bits) > most) return false;
    const range = new BlockList();
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  });
}

import { once } from 'node:events';
import http from 'node:http';
import net, { type AddressInfo } from 'node:net';
import { jest } from '@jest/globals';
import { z } from 'zod';
import { endpointAt } from '../../src/assessments/family-friendly/judge/endpoint';
import { loadConfig } from '../../src/config';
import { pinSource } from '../../src/platform/hub';
import { HubUnavailable, statusOfHub } from '../../src/platform/hub/request';
import { proxyAgents } from '../../src/platform/network';
import { Requests } from '../../src/sdk/remote/requests';
import { type Hub, startHub } from '../support/hub-server';
import { PROXY_PASSWORD, startPrivateNetwork } from '../support/private-network';
import { scratchFolder } from '../support/scratch';

let hub: Hub;
let network: Awaited<ReturnType<typeof startPrivateNetwork>>;

beforeAll(async () => {
  hub = await startHub();
  network = await startPrivateNetwork({ 'hub.test': hub.url });
});
afterEach(() => jest.restoreAllMocks());
afterAll(() => (network.stop(), hub.close()));

function accessTo(endpoint: string, env: NodeJS.ProcessEnv, timeoutSeconds = 10) {
  jest.replaceProperty(process, 'env', env);
  return { endpoint, cache: scratchFolder(), timeoutSeconds };
}

test.each(['HTTP_PROXY', 'http_proxy'])('%s leads to the hub', async (name) => {
  const access = accessTo('http://hub.test', { [name]: network.url });
  expect(await statusOfHub({ access })).toBe(401);
  expect(hub.requests.at(-1)?.headers.host).toBe('hub.test');
  expect(hub.requests.at(-1)?.headers).not.toHaveProperty('proxy-authorization');
});

test.each([
  [
    'a judge',
    () => {
      const server = { url: 'http://hub.test', seconds: 10, settings: 'PADDOCK_JUDGE' };
      return endpointAt(server, 'moderations').post({}, z.unknown());
    },
  ],
  [
    'a portal',
    () => {
      const config = loadConfig({ PADDOCK_URL: 'http://hub.test', PADDOCK_KEY: 'key' });
      return new Requests(config).json({ path: '/session' });
    },
  ],
])('the proxy leads to %s', async (_, ask) => {
  jest.replaceProperty(process, 'env', { HTTP_PROXY: network.url });
  hub.intercept((_, response) => !!response.setHeader('content-type', 'application/json').end('7'));
  expect(await ask().finally(() => hub.intercept(undefined))).toBe(7);
});

test("leaving a portal's silent stream closes its connection", async () => {
  let closed;
  hub.intercept((_, response) => {
    closed = once(response, 'close');
    return !!response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: a\n\n');
  });
  const portal = new Requests(loadConfig({ PADDOCK_URL: hub.url, PADDOCK_KEY: 'key' }));
  const events = portal.events({ path: '/events' });
  expect((await events.next()).value).toMatchObject({ data: 'a' });
  hub.intercept(undefined);
  await events.return(undefined);
  await closed;
}, 10_000);

test.each([
  [undefined, '127.0.0.1', 'direct'],
  ['corp.test', 'localhost', 'direct'],
  ['', '127.0.0.1', 'proxy'],
  ['', 'minio.storage.svc', 'direct'],
  ['', 'minio.storage.svc.cluster.local', 'direct'],
  ['corp.test', 's3.corp.test', 'direct'],
  ['other.test, .CORP.test', 'corp.test', 'direct'],
  ['*.corp.test', 's3.corp.test', 'direct'],
  ['corp.test:9000', 'corp.test', 'direct'],
  ['192.0.2.0/24', '192.0.2.7', 'direct'],
  ['a.test,*', 'corp.test', 'direct'],
  ['corp.test', 'notcorp.test', 'proxy'],
  ['corp.test:443', 'corp.test', 'proxy'],
  ['192.0.2.0/30,192.0.2.0/99', '192.0.2.7', 'proxy'],
])('with NO_PROXY=%s, the way to %s is: %s', async (NO_PROXY, host, way) => {
  const direct = jest.spyOn(http.Agent.prototype, 'createConnection');
  // Whatever is asked for, the connection goes to one of this test's servers.
  const ports = [new URL(network.url).port, new URL(hub.url).port].map(Number);
  direct.mockImplementation(({ port }) =>
    net.connect(port === 9000 ? ports[1] : ports[0], '127.0.0.1'),
  );
  const { httpAgent: agent } = proxyAgents(10, { HTTP_PROXY: network.url, NO_PROXY });
  const taken = await once(http.get({ host, port: 9000, agent }), 'response').then(
    () => 'direct',
    (error: Error) => error.message.split(' ')[0],
  );
  agent?.destroy();
  expect(taken).toBe(way);
});

test.each([
  ['a wrong password', () => `http://ada:sesame@${network.address}`, /proxy 127.*407.*HTTPS_PROXY/],
  ['an unencoded password', () => `http://ada:sesame/@${network.address}`, /percent-encoded/],
  ['another protocol', () => `socks5://ada:sesame@${network.address}`, /HTTPS_PROXY is not http/],
])('%s is explained, and no password is shown', async (_, proxy, explanation) => {
  const access = accessTo('https://hub.test', { HTTPS_PROXY: proxy() });
  const error = String(await statusOfHub({ access }).catch((thrown: unknown) => thrown));
  expect(error).toMatch(explanation);
  expect(error).not.toContain('sesame');
});

test.each([
  ["a proxy's 403", 'https://blocked.test', /blocked\.test:443 .*403.*NO_PROXY/],
  ['an unknown authority', 'https://hub.test', /unable to verify.*NODE_EXTRA_CA_CERTS/],
])('%s is an outage, and not the fault of a repository', async (_, endpoint, explanation) => {
  const access = accessTo(endpoint, { HTTPS_PROXY: network.url });
  const error = await pinSource('acme/tiny', undefined, access).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(HubUnavailable);
  expect(String(error)).toMatch(explanation);
  expect(String(error)).not.toContain(PROXY_PASSWORD);
});

test('a proxy that says nothing is given up on', async () => {
  const silent = net.createServer((socket) => socket.resume());
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  const HTTPS_PROXY = `127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const status = statusOfHub({ access: accessTo('https://hub.test', { HTTPS_PROXY }, 0.1) });
  await expect(status.finally(() => silent.close())).rejects.toThrow(/timed out|timeout/);
});

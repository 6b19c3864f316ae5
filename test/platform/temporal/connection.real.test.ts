import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { jest } from '@jest/globals';
import { Connection } from '@temporalio/client';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { NativeConnection } from '@temporalio/worker';
import { loadConfig } from '../../../src/config';
import { freePort } from '../../../src/platform/processes';
import { Refusal } from '../../../src/platform/refusal';
import { connectionOptions, connectTemporal } from '../../../src/platform/temporal/connection';
import { CHECKS } from '../../../src/stack/checks';
import { makeCertificates } from '../../support/certificates';
import { programPath } from '../../support/programs';
import { scratchFolder } from '../../support/scratch';
import { SERVER_NAME, startTlsProxy } from './tls-proxy';

type Env = Record<string, string>;
type Kind = 'mTLS' | 'API key' | 'plain';

const CERT = 'TEMPORAL_TLS_CLIENT_CERT_PATH';
const KEY = 'TEMPORAL_TLS_CLIENT_KEY_PATH';
const AUTHORITY = 'TEMPORAL_TLS_SERVER_CA_CERT_PATH';

const certificates = makeCertificates(SERVER_NAME);
const { authority, client, stranger } = certificates;
let temporal: TestWorkflowEnvironment;
let proxies: Awaited<ReturnType<typeof startTlsProxy>>[] = [];

function settings(kind: Kind, changes: Env = {}) {
  const trust = { [AUTHORITY]: authority.cert, TEMPORAL_TLS_SERVER_NAME: SERVER_NAME };
  const env = {
    mTLS: {
      ...trust,
      TEMPORAL_ADDRESS: proxies[0].address,
      [CERT]: client.cert,
      [KEY]: client.key,
    },
    'API key': { ...trust, TEMPORAL_ADDRESS: proxies[1].address, TEMPORAL_API_KEY: 'sesame' },
    plain: { TEMPORAL_ADDRESS: temporal.address },
  }[kind];
  return loadConfig({ PADDOCK_HOME: scratchFolder(), ...env, ...changes });
}

function savedOnWindows(file: string): string {
  const copy = path.join(scratchFolder(), 'copy.pem');
  writeFileSync(copy, `\uFEFF${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`);
  return copy;
}

beforeAll(async () => {
  const executable = { type: 'existing-path', path: await programPath('temporal') } as const;
  temporal = await TestWorkflowEnvironment.createLocal({ server: { executable, ip: '127.0.0.1' } });
  proxies = [
    await startTlsProxy(temporal.address, certificates),
    await startTlsProxy(temporal.address, certificates, 'sesame'),
  ];
});
afterEach(() => jest.restoreAllMocks());
afterAll(async () => {
  for (const proxy of proxies) proxy.stop();
  await temporal.teardown();
});

it.each<[string, Kind, Env]>([
  ['a client certificate', 'mTLS', {}],
  ['an API key', 'API key', {}],
  ['an API key and no TLS', 'plain', { TEMPORAL_API_KEY: 'sesame', TEMPORAL_TLS: 'false' }],
  [
    'files that have a BOM and CRLF',
    'mTLS',
    {
      [CERT]: savedOnWindows(client.cert),
      [KEY]: savedOnWindows(client.key),
      [AUTHORITY]: savedOnWindows(authority.cert),
    },
  ],
])('connects the client, the worker and doctor with %s', async (name, kind, changes) => {
  const config = settings(kind, changes);
  const sdk = await connectTemporal(config);
  const native = await NativeConnection.connect(await connectionOptions(config));
  try {
    await sdk.workflow.start('Any', { taskQueue: name, workflowId: name });
    const task = await native.workflowService.pollWorkflowTaskQueue({
      namespace: 'default',
      taskQueue: { name },
    });
    expect(task.workflowExecution?.workflowId).toBe(name);
  } finally {
    await Promise.all([sdk.connection.close(), native.close()]);
  }
  const check = CHECKS.find((one) => one.name === 'temporal server')!;
  expect(await check.run(config)).toMatchObject({ status: 'ok' });
});

it.each<[string, Kind, Env, RegExp]>([
  ['a missing file', 'mTLS', { [KEY]: `${client.key}.gone` }, /KEY_PATH cannot be read.*gone/],
  ['half a key pair', 'mTLS', { [KEY]: '' }, /CERT_PATH is set, but \w+KEY_PATH is not/],
  ["another pair's key", 'mTLS', { [KEY]: stranger.key }, /is not that of the certificate/],
  ['a key for a certificate', 'mTLS', { [CERT]: client.key }, /is not a certificate in PEM/],
  ['PEM text for a path', 'mTLS', { [KEY]: '-----BEGIN hunter2' }, /holds PEM text/],
  ['an untrusted server', 'mTLS', { [AUTHORITY]: '' }, /is not trusted.*CA_CERT_PATH/s],
  ['a misnamed server', 'mTLS', { TEMPORAL_TLS_SERVER_NAME: 'other.test' }, /for another name/],
  ['no client certificate', 'mTLS', { [CERT]: '', [KEY]: '' }, /wants a client certificate/],
  ["a stranger's certificate", 'mTLS', { [CERT]: stranger.cert, [KEY]: stranger.key }, /CERT_PATH/],
  ['a wrong API key', 'API key', { TEMPORAL_API_KEY: 'hunter2' }, /rejected the API key/],
  ['no API key', 'API key', { TEMPORAL_API_KEY: '' }, /without an API key/],
  ['TLS turned off', 'API key', { TEMPORAL_TLS: 'false' }, /set TEMPORAL_TLS=true/],
  ['the TLS that a key implies', 'plain', { TEMPORAL_API_KEY: 'hunter2' }, /TEMPORAL_TLS=false/],
])('explains %s', async (_, kind, changes, explanation) => {
  const error = await connectTemporal(settings(kind, changes)).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(Refusal);
  expect(String(error)).toMatch(explanation);
  expect(String(error)).not.toContain('hunter2');
});

it('is not led to a proxy that is meant for the hub', async () => {
  jest.replaceProperty(process, 'env', { https_proxy: `http://127.0.0.1:${await freePort()}` });
  const { connection } = await connectTemporal(settings('API key'));
  const answer = connection.workflowService.describeNamespace({ namespace: 'default' });
  expect((await answer.finally(() => connection.close())).namespaceInfo?.name).toBe('default');
});

it.each([
  ['1.25.2', 'off', /^problem .*Temporal 1\.25\.2, which is too old/],
  ['1.9.0', 'off', /^problem .*Temporal 1\.9\.0/],
  ['1.25.2', 'on', /^ok/],
  ['1.26.2', 'on', /^ok/],
  ['', 'on', /^ok/],
])(
  'doctor judges a server of version "%s" with Update-with-Start %s',
  async (serverVersion, state, verdict) => {
    const lazy = Connection.lazy.bind(Connection);
    const denial = { code: 7, details: 'ExecuteMultiOperation API is disabled', metadata: {} };
    jest.spyOn(Connection, 'lazy').mockImplementation((options) => {
      const connection = lazy(options);
      Object.assign(connection.workflowService, {
        getSystemInfo: async () => ({ serverVersion }),
        ...(state === 'off' && {
          executeMultiOperation: () => Promise.reject(Object.assign(new Error(), denial)),
        }),
      });
      return connection;
    });
    const check = CHECKS.find((one) => one.name === 'temporal server')!;
    const { status, detail } = await check.run(settings('plain'));
    expect(`${status} ${detail}`).toMatch(verdict);
  },
);

it("keeps credentials from Paddock's own dev server", async () => {
  const options = await connectionOptions(settings('API key', { TEMPORAL_ADDRESS: '' }));
  expect(Object.keys(options)).toEqual(['address']);
});

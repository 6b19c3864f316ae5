import { Connection, isGrpcServiceError } from '@temporalio/client';
import { UNTRUSTED } from '../network';
import { describeError, Refusal } from '../refusal';
import type { Endpoint } from './security';

/** The first with Update-with-Start on by default. Every submission begins with one. */
export const OLDEST_SERVER = '1.26.2';

const INVALID_ARGUMENT = 3;
const NOT_FOUND = 5;
const PERMISSION_DENIED = 7;
const UNAUTHENTICATED = 16;

const EXPIRED = /certificate has expired/i;
const MISNAMED = /altnames|does not match|not cert's CN/i;
const UNREACHABLE = /ECONNREFUSED|ENOTFOUND|EHOSTUNREACH|Name resolution|DEADLINE_EXCEEDED/i;

/** The client would obey `https_proxy`, even for loopback. A worker's connection never does. */
export const NO_PROXY = { channelArgs: { 'grpc.enable_http_proxy': 0 } };

/** Without the client's own retries, a server that is not there says so at once, and why. */
export async function askOnce<T>(
  endpoint: Endpoint,
  seconds: number,
  question: (service: Connection['workflowService']) => Promise<T>,
): Promise<T> {
  const connection = Connection.lazy({ ...endpoint, ...NO_PROXY, interceptors: [] });
  try {
    const deadline = Date.now() + seconds * 1000;
    return await connection.withDeadline(deadline, () => question(connection.workflowService));
  } finally {
    await connection.close();
  }
}

/** Refuses, with the fix, unless the server lets this caller in and has the namespace. */
export async function requireNamespace(endpoint: Endpoint, namespace: string): Promise<void> {
  try {
    await askOnce(endpoint, 10, (service) => service.describeNamespace({ namespace }));
  } catch (error) {
    throw new Refusal(explain(error, endpoint, namespace));
  }
}

/** The server's version, if that is too old and Update-with-Start has not been turned on by hand. */
export function outdatedVersion(
  endpoint: Endpoint,
  namespace: string,
): Promise<string | undefined> {
  return askOnce(endpoint, 10, async (service) => {
    // A hosted service may keep its version to itself.
    const version = (await service.getSystemInfo({}).catch(() => undefined))?.serverVersion ?? '';
    const isOlder = version.localeCompare(OLDEST_SERVER, 'en', { numeric: true }) < 0;
    if (!/^1\.\d+\.\d+/.test(version) || !isOlder) return undefined;
    // An empty request starts nothing, and is called invalid only where the feature is on.
    const error = await service
      .executeMultiOperation({ namespace })
      .catch((thrown: unknown) => thrown);
    return isGrpcServiceError(error) && Number(error.code) === INVALID_ARGUMENT
      ? undefined
      : version;
  });
}

function explain(error: unknown, { address, tls, apiKey }: Endpoint, namespace: string): string {
  const code = isGrpcServiceError(error) ? Number(error.code) : undefined;
  // A server may quote the key that it rejects.
  const cause = apiKey ? describeError(error).replaceAll(apiKey, '***') : describeError(error);
  const server = `Temporal at ${address}`;
  if (code === NOT_FOUND) {
    return (
      `${server} has no namespace "${namespace}". ` +
      'Create it with "temporal operator namespace create", or change TEMPORAL_NAMESPACE.'
    );
  }
  if (code === UNAUTHENTICATED || code === PERMISSION_DENIED) {
    return (
      `${server} rejected ${apiKey ? 'the API key' : 'a caller without an API key'} (${cause}). ` +
      `Set TEMPORAL_API_KEY, or a client certificate, with access to namespace "${namespace}".`
    );
  }
  if (UNREACHABLE.test(cause)) {
    return (
      `No Temporal server answers at ${address} (${cause}). ` +
      'Start it, or correct TEMPORAL_ADDRESS. With that unset, "paddock up" runs its own.'
    );
  }
  if (!tls) {
    return (
      `No Temporal server answers at ${address} (${cause}). ` +
      'Correct TEMPORAL_ADDRESS, or set TEMPORAL_TLS=true if the server needs TLS.'
    );
  }
  if (UNTRUSTED.test(cause) || EXPIRED.test(cause)) {
    return (
      `The certificate of ${server} is not trusted (${cause}). ` +
      "Set TEMPORAL_TLS_SERVER_CA_CERT_PATH to its authority's certificate."
    );
  }
  if (MISNAMED.test(cause)) {
    return (
      `The certificate of ${server} is for another name (${cause}). ` +
      'Set TEMPORAL_TLS_SERVER_NAME to a name that it has.'
    );
  }
  return (
    `The TLS connection to ${server} failed (${cause}). If it wants a client certificate, check ` +
    'TEMPORAL_TLS_CLIENT_CERT_PATH. If it has no TLS, set TEMPORAL_TLS=false.'
  );
}

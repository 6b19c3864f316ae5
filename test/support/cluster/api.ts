import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

export interface Access {
  server: string;
  /** In PEM. It signs itself, so it is also the authority. */
  certificate: string;
  token: string;
}

export interface RequestOptions {
  contentType?: string;
}

export const MERGE_PATCH = 'application/merge-patch+json';

export function statusOf(error: unknown): number | undefined {
  return (error as { status?: number }).status;
}

/** A client that shares no code with the one under test. */
export function connect({ server, certificate, token }: Access) {
  async function open(method: string, path: string, body?: unknown, options: RequestOptions = {}) {
    const { contentType = method === 'PATCH' ? MERGE_PATCH : 'application/json' } = options;
    const payload = typeof body === 'string' ? body : (JSON.stringify(body) ?? '');
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': contentType,
      'content-length': Buffer.byteLength(payload),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      https
        .request(server + path, { method, headers, ca: certificate }, resolve)
        .on('error', reject)
        .end(payload);
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const answer = await text(response);
    throw Object.assign(new Error(`${method} ${path}: ${status} ${answer}`), {
      status,
      body: answer,
    });
  }

  /** Parsed JSON, or the text of an answer that is not JSON, such as a log. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  async function request<T = any>(...args: Parameters<typeof open>): Promise<T> {
    const response = await open(...args);
    const answer = await text(response);
    return response.headers['content-type']?.includes('json') ? JSON.parse(answer) : (answer as T);
  }

  return { open, request };
}

export type Api = ReturnType<typeof connect>;

const GROUPS = {
  jobs: '/apis/batch/v1',
  pods: '/api/v1',
  deployments: '/apis/apps/v1',
  replicasets: '/apis/apps/v1',
  services: '/api/v1',
  secrets: '/api/v1',
  configmaps: '/api/v1',
  inferenceservices: '/apis/serving.kserve.io/v1beta1',
};

export type Kind = keyof typeof GROUPS;

export const KINDS = Object.keys(GROUPS) as Kind[];

export function pathOf(
  kind: Kind,
  { namespace, name }: { namespace?: string; name?: string } = {},
) {
  return [GROUPS[kind], namespace && `namespaces/${namespace}`, kind, name]
    .filter(Boolean)
    .join('/');
}

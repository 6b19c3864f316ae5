import { once } from 'node:events';
import { createServer } from 'node:http';
import { describeError, Refusal } from '../refusal';

export interface Probes {
  isAlive(): boolean;
  isReady(): boolean;
}

type Answer = [status: number, body: string, type?: string];

/** Serves the metrics and any probes, until the returned function is called. `setting` names the port. */
export async function listen(
  { host, port, setting }: { host: string; port: number; setting: string },
  metrics: { contentType: string; scrape(): Promise<string> },
  probes?: Probes,
): Promise<() => void> {
  async function answer(method = '', url = ''): Promise<Answer> {
    if (method !== 'GET' && method !== 'HEAD') return [405, 'Use GET.\n'];
    const [path] = url.split('?');
    if (path === '/metrics') return [200, await metrics.scrape(), metrics.contentType];
    if (!probes) return [404, 'The only path is /metrics.\n'];
    switch (path) {
      case '/healthz':
        return probes.isAlive() ? [200, 'ok\n'] : [503, 'The worker has failed. Restart it.\n'];
      case '/readyz':
        return probes.isReady() ? [200, 'ok\n'] : [503, 'The worker is not polling.\n'];
      default:
        return [404, 'The paths are /metrics, /healthz and /readyz.\n'];
    }
  }

  const server = createServer((request, response) => {
    void answer(request.method, request.url)
      .catch((error: unknown): Answer => [500, `${describeError(error)}\n`])
      .then(([status, body, type = 'text/plain; charset=utf-8']) =>
        response.writeHead(status, { 'content-type': type }).end(body),
      );
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new Refusal(
      `Cannot serve metrics on port ${port} of ${host} (${describeError(error)}). ` +
        `Change ${setting} or PADDOCK_HOST.`,
    );
  }
  return () => server.close().closeAllConnections();
}

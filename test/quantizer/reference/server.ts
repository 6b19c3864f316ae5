import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../../src/platform/processes';
import { programPath } from '../../support/programs';

/** Serves a GGUF file with a bare llama-server while `work` runs. */
export async function withServer(file, flags, work) {
  const port = await freePort();
  const args = ['-m', file, '--host', '127.0.0.1', '--port', `${port}`, '-c', '512', '-np', '1'];
  const server = spawn(await programPath('llama-server'), [...args, '-t', '1', ...flags], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  server.stderr.on('data', (text) => (log += text));
  const closed = once(server, 'close');
  const url = `http://127.0.0.1:${port}`;
  try {
    while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
      if (server.exitCode !== null || server.signalCode) throw new Error(log.slice(-2000));
      await sleep(25);
    }
    return await work(
      async (route, body) =>
        (await fetch(url + route, { method: 'POST', body: JSON.stringify(body) })).json(),
      url,
    );
  } finally {
    server.kill('SIGKILL');
    await closed;
  }
}

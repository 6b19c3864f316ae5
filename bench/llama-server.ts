import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ensureDebianLlama } from '../scripts/debian-llama';
import { loadConfig } from '../src/config';
import { connectInference } from '../src/engines/llama-cpp/connect';
import { processCommand } from '../src/engines/llama-cpp/server-command';
import { cacheRepository, hubAccess, pinSource } from '../src/platform/hub';
import { freePort } from '../src/platform/processes';
import type { ServerShape } from '../src/platform/runtime/server';
import { MODEL_FILE, quantizeToFile } from '../src/quantizer';
import { programPath } from '../test/support/programs';
import { scratchFolder } from '../test/support/scratch';

export const EXAMPLE = 'HuggingFaceTB/SmolLM2-135M-Instruct';

/** The two kinds of build that can be had without GitHub. Debian's is like the makers'. */
export const BUILDS = {
  Debian: async () =>
    path.join(await ensureDebianLlama(loadConfig(process.env).PADDOCK_CACHE), 'llama-server'),
  'conda-forge': () => programPath('llama-server'),
};

export const weightsOf = (repo: string) => cacheRepository(repo, hubAccess(loadConfig()));

/** A folder with the model at Q8_0. */
export async function quantized(repo: string): Promise<string> {
  const folder = scratchFolder();
  const source = await pinSource(await weightsOf(repo), undefined, hubAccess(loadConfig()));
  await quantizeToFile(source, 'q8_0', path.join(folder, MODEL_FILE));
  return folder;
}

export interface Change {
  args?: string[];
  env?: NodeJS.ProcessEnv;
}

/** Starts it as Paddock would on the CPU, but for `change`. */
export async function startServer(
  program: string,
  folder: string,
  shape: ServerShape = { purpose: 'chat', slots: 4, context: 2048 },
  change: Change = {},
) {
  const at = { folder, host: '127.0.0.1', port: await freePort(), key: 'bench' };
  const config = loadConfig({ PADDOCK_LLAMA_SERVER_PATH: program, PADDOCK_DEVICE: 'cpu' });
  const { args, env, secrets } = await processCommand(shape, at, config);
  const server = spawn(program, [...args, ...(change.args ?? [])], {
    env: { ...env, ...secrets, ...change.env },
    stdio: 'ignore',
  });
  const exited = once(server, 'exit');
  const endpoint = { url: `http://${at.host}:${at.port}`, key: at.key };
  const inference = connectInference(endpoint);
  while (!(await inference.isHealthy())) {
    if ((server.exitCode ?? server.signalCode) !== null) throw new Error('llama-server ended.');
    await sleep(100);
  }
  async function stop(): Promise<void> {
    server.kill('SIGKILL');
    await exited;
  }
  return { endpoint, inference, pid: server.pid!, stop };
}

/** Keeps `clients` of them in flight. */
export async function inParallel<Item>(
  clients: number,
  items: Item[],
  work: (item: Item, index: number) => Promise<unknown>,
): Promise<void> {
  const left = items.entries();
  const client = async () => {
    for (const [index, item] of left) await work(item, index);
  };
  await Promise.all(Array.from({ length: clients }, client));
}

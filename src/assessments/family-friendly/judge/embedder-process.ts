import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../config';
import { engineOf } from '../../../engines';
import type { Inference } from '../../../engines/inference';
import { cacheRepository, hubAccess, pinSource } from '../../../platform/hub';
import { freePort } from '../../../platform/processes';
import { startTied } from '../../../platform/processes/tied';
import { ensureProgram } from '../../../platform/programs';
import { CONVERTER_VERSION, MODEL_FILE, quantizeToFile } from '../../../quantizer';
import { EMBEDDER_SERVICE, type Embedder, EMBEDDER_QUANTIZATION, EMBEDDER_REPO } from './embedder';

const HOST = '127.0.0.1';
const START_SECONDS = 120;
const LOG_TAIL_CHARACTERS = 1500;

export interface EmbedderProcess {
  embedder: Embedder;
  stop(): Promise<void>;
}

/** An embedder for use without the stack. It never outlives this process. */
export async function startEmbedder(
  config: Config,
  say: (line: string) => void,
): Promise<EmbedderProcess> {
  const engine = engineOf();
  const program = await ensureProgram(engine.program, config, say);
  const folder = await cacheEmbedder(config, say);
  const at = { folder, host: HOST, port: await freePort(), key: randomUUID() };
  const { args, env, secrets } = await engine.processCommand(
    { purpose: 'embedding', ...EMBEDDER_SERVICE },
    at,
    config,
  );
  const { child: server, stop } = startTied(program, args, { ...process.env, ...env, ...secrets });
  let log = '';
  server.stderr.on('data', (chunk) => (log = (log + String(chunk)).slice(-LOG_TAIL_CHARACTERS)));
  server.on('error', (error) => (log += error.message));

  const embedder = engine.connect({ url: `http://${HOST}:${at.port}`, key: at.key });
  if (await becomesHealthy(embedder, server)) return { embedder, stop };
  await stop();
  throw new Error(
    `${program} did not start the judge's embedder. If the model's file is damaged, delete ` +
      `${folder} and try again. Its last lines:\n${log.trim()}`,
  );
}

async function becomesHealthy(inference: Inference, server: ChildProcess): Promise<boolean> {
  const deadline = Date.now() + START_SECONDS * 1000;
  while (server.exitCode === null && server.signalCode === null && Date.now() < deadline) {
    if (await inference.isHealthy()) return true;
    await sleep(25);
  }
  return false;
}

/** The folder of the converted embedder under PADDOCK_CACHE. Only the first call needs the hub. */
export async function cacheEmbedder(config: Config, say: (line: string) => void): Promise<string> {
  const name = `${path.basename(EMBEDDER_REPO)}-${EMBEDDER_QUANTIZATION}-${CONVERTER_VERSION}`;
  const folder = path.join(config.PADDOCK_CACHE, 'judge', name);
  const file = path.join(folder, MODEL_FILE);
  if (existsSync(file)) return folder;

  const access = hubAccess(config, config.HF_TOKEN);
  const checkpoint = await cacheRepository(EMBEDDER_REPO, access, say);
  say(`Converting ${EMBEDDER_REPO} into ${folder}`);
  await mkdir(folder, { recursive: true });
  await quantizeToFile(await pinSource(checkpoint, undefined, access), EMBEDDER_QUANTIZATION, file);
  return folder;
}

import { createReadStream } from 'node:fs';
import { mkdir, readFile, stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../config';
import { ifPresent } from '../../disk';
import { freePort, isAlive } from '../../processes';
import { lastLinesOf } from '../../processes/last-lines';
import { ensureProgram } from '../../programs';
import type { ArtifactStore } from '../../store/store';
import type { Death, Service, ServiceResult, Watcher } from '../runtime';
import { serverNamed, type Servers } from '../server';
import { Workspace } from './workspace';

const HOST = '127.0.0.1';
const POLL_MS = 50;
const LOG_END_BYTES = 4096;
const SECRETS = /^(HF_TOKEN|AWS_|PADDOCK_|TEMPORAL_|OTEL_)/;

/** A service is a detached process of its engine, on a loopback port. */
export class LocalServices {
  constructor(
    private readonly config: Config,
    private readonly store: ArtifactStore,
    private readonly servers: Servers,
  ) {}

  apply({ name, spec, key }: Service, signal?: AbortSignal): Promise<void> {
    const workspace = this.workspace(name);
    return workspace.exclusively(async () => {
      if (await workspace.isRunning()) return;
      await workspace.clear();
      await mkdir(workspace.folder, { recursive: true });
      const folder = await this.store.materialize(spec.artifact, workspace.folder, signal);
      const server = serverNamed(this.servers, spec.engine);
      const program = await ensureProgram(server.program, this.config, undefined, signal);
      const port = await freePort();
      const at = { folder, host: HOST, port, key };
      const { args, env, secrets, devices } = await server.processCommand(spec, at, this.config);
      const inherited = Object.entries(process.env).filter(([name]) => !SECRETS.test(name));
      const variables = { ...Object.fromEntries(inherited), ...env, ...secrets };
      const note = { url: `http://${HOST}:${port}`, devices };
      await workspace.start(note, program, args, variables, workspace.folder);
    }, signal);
  }

  async await({ name, spec, key }: Service, { signal }: Watcher): Promise<ServiceResult> {
    const workspace = this.workspace(name);
    const started = await workspace.exclusively(() => workspace.read(), signal);
    if (!started) throw new Error(`Service ${name} was removed while it was starting`);
    const { url, devices = [] } = started.note;
    const server = serverNamed(this.servers, spec.engine);
    const inference = server.connect({ url, key });
    while (await isAlive(started.id)) {
      if (await inference.isHealthy(signal)) return { outcome: 'ready', url };
      await sleep(POLL_MS, undefined, { signal });
    }
    const exit = server.explainExit((await ifPresent(readFile(workspace.logFile, 'utf8'))) ?? '');
    if (devices.length === 0 || exit.outcome === 'refused') return exit;
    const advice =
      `It ran on ${devices.join(' and ')}. If other programs hold memory there, lower ` +
      'PADDOCK_MEMORY_GB; to serve without it, set PADDOCK_DEVICE=cpu';
    return { ...exit, cause: `${exit.cause}. ${advice}` };
  }

  isUp(name: string): Promise<boolean> {
    return this.workspace(name).isRunning();
  }

  async deathOf(name: string): Promise<Death | undefined> {
    const workspace = this.workspace(name);
    if (!(await workspace.read()) || (await workspace.isRunning())) return undefined;
    // Under the lock, so that a service that is being stopped is not taken for dead.
    return workspace.exclusively(async () => {
      const id = (await workspace.read())?.id;
      if (!id || (await isAlive(id))) return undefined;
      const { size = 0 } = (await ifPresent(stat(workspace.logFile))) ?? {};
      const start = Math.max(0, size - LOG_END_BYTES);
      const end = await ifPresent(text(createReadStream(workspace.logFile, { start })));
      return { instance: `${id.pid}/${id.started}`, last_lines: lastLinesOf(end) };
    });
  }

  delete(name: string): Promise<boolean> {
    const workspace = this.workspace(name);
    return workspace.exclusively(() => workspace.clear());
  }

  private workspace(name: string): Workspace<{ url: string; devices?: string[] }> {
    return new Workspace(this.config, 'services', name);
  }
}

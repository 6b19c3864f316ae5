import { readdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Config } from '../../../config';
import { ifPresent, readJsonIfWhole } from '../../disk';
import {
  isAlive,
  readProcessRecord,
  startDetached,
  stopOrphans,
  stopProcess,
  withLock,
  type ProcessId,
} from '../../processes';

export type WorkspaceKind = 'jobs' | 'services';

const STOP_GRACE_SECONDS = 5;

/** One job's or service's folder under PADDOCK_HOME: its process, its output, its scratch files. */
export class Workspace<Note> {
  readonly folder: string;
  readonly logFile: string;
  private readonly lock: string;

  constructor(config: Config, kind: WorkspaceKind, name: string) {
    this.folder = path.join(kindFolder(config, kind), name);
    this.logFile = this.file('output.log');
    this.lock = path.join(config.PADDOCK_HOME, 'locks', `${kind}-${name}`);
  }

  static async all(config: Config, kind: WorkspaceKind): Promise<Workspace<unknown>[]> {
    return (await Workspace.names(config, kind)).map((name) => new Workspace(config, kind, name));
  }

  static async names(config: Config, kind: WorkspaceKind): Promise<string[]> {
    return (await ifPresent(readdir(kindFolder(config, kind)))) ?? [];
  }

  file(name: string): string {
    return path.join(this.folder, name);
  }

  /** Keeps two workers from starting the same process, or one from deleting what another starts. */
  exclusively<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return withLock(this.lock, work, { signal });
  }

  /** The note is written first, so a process never runs without one. */
  async start(
    note: Note,
    command: string,
    args: string[],
    env: NodeJS.ProcessEnv,
    cwd?: string,
  ): Promise<void> {
    await writeFile(this.file('note.json'), JSON.stringify(note));
    const { logFile } = this;
    await startDetached({
      command,
      args,
      env,
      cwd,
      logFile,
      recordFile: this.file('process.json'),
    });
  }

  /** What was started here, whether or not it still runs. */
  async read(): Promise<{ id: ProcessId; note: Note } | undefined> {
    const id = await readProcessRecord(this.file('process.json'));
    const note = id && (await readJsonIfWhole<Note>(this.file('note.json')));
    return id && note ? { id, note } : undefined;
  }

  async isRunning(): Promise<boolean> {
    const started = await this.read();
    return started !== undefined && (await isAlive(started.id));
  }

  /** Stops the process and removes the folder. Says whether a process had been started. */
  async clear(): Promise<boolean> {
    const id = await readProcessRecord(this.file('process.json'));
    if (id) {
      await stopProcess(id, STOP_GRACE_SECONDS);
      await stopOrphans(id, this.logFile);
    }
    await rm(this.folder, { recursive: true, force: true });
    return id !== undefined;
  }
}

function kindFolder(config: Config, kind: WorkspaceKind): string {
  return path.join(config.PADDOCK_HOME, kind);
}

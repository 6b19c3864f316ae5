import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { lstat, readdir, readlink, rm, symlink } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import type { Config } from '../../config';
import { withLock } from '../processes';
import { formatBytes } from '../units';
import type { Program } from './catalog';
import { findCondaClient, installFromConda } from './conda';
import { isExecutable } from './find';
import { installFromRelease } from './release';

export type InstallSettings = Pick<Config, 'PADDOCK_CACHE' | 'PADDOCK_RELEASES_URL'>;

type WriteLine = (line: string) => void;

// A conda environment cannot be moved. So each attempt gets a folder of its own, and this link to
// the executable, made last, is what marks one as whole.
const INSTALLED = 'installed';

function folderOf(program: Program, settings: InstallSettings): string {
  return path.join(settings.PADDOCK_CACHE, 'programs', titleOf(program).join('-'));
}

function titleOf({ name, version, variant }: Program): string[] {
  return variant ? [name, version, variant] : [name, version];
}

export async function findInstalled(
  program: Program,
  settings: InstallSettings,
): Promise<string | undefined> {
  const file = await readlink(path.join(folderOf(program, settings), INSTALLED)).catch(() => '');
  return file && (await isExecutable(file)) ? file : undefined;
}

/** Installs under PADDOCK_CACHE, unless another process does so first. */
export function install(
  program: Program,
  settings: InstallSettings,
  say: WriteLine,
  signal?: AbortSignal,
): Promise<string> {
  const parent = folderOf(program, settings);
  const onWait = (): void => say(`Waiting for another process to install ${program.name}.`);
  return withLock(
    `${parent}.lock`,
    async () =>
      (await findInstalled(program, settings)) ?? installAnew(program, settings, say, signal),
    { onWait, signal },
  );
}

async function installAnew(
  program: Program,
  settings: InstallSettings,
  say: WriteLine,
  signal?: AbortSignal,
): Promise<string> {
  const parent = folderOf(program, settings);
  const folder = path.join(parent, randomBytes(4).toString('hex'));
  const title = `Installing ${titleOf(program).join(' ')}`;

  async function fill(): Promise<string> {
    if ('archives' in program) {
      const from = settings.PADDOCK_RELEASES_URL;
      say(`${title} from its makers' releases at ${from}, into ${folder}.`);
      return installFromRelease(from, program, folder, say, signal);
    }
    const client = await findCondaClient();
    if (!client) throw new Error("conda-forge's build needs micromamba, mamba or conda.");
    const { megabytes } = program.conda;
    const size = megabytes ? ` (about ${formatBytes(megabytes * 1e6)})` : '';
    say(`${title}${size} from conda-forge with ${client}, into ${folder}.`);
    return installFromConda(client, program, folder, signal);
  }

  await clear(parent);
  try {
    const file = await fill();
    // A build for a newer system library may unpack well, and then fail to run.
    await tryRun(program, file, signal);
    const size = formatBytes(await bytesIn(folder));
    await symlink(file, path.join(parent, INSTALLED));
    say(`Installed ${program.name} (${size}) at ${file}.`);
    return file;
  } catch (error) {
    await clear(parent);
    throw error;
  }
}

export async function tryRun(program: Program, file: string, signal?: AbortSignal): Promise<void> {
  const args = program.versionArgs ?? ['--version'];
  await promisify(execFile)(file, args, { signal, timeout: 120_000 });
}

/** Best effort: an interrupted installer may still be writing there. Leftovers are never used. */
async function clear(parent: string): Promise<void> {
  await rm(parent, { recursive: true, force: true, maxRetries: 3 }).catch(() => undefined);
}

async function bytesIn(folder: string): Promise<number> {
  let bytes = 0;
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    bytes += entry.isDirectory() ? await bytesIn(file) : (await lstat(file)).size;
  }
  return bytes;
}

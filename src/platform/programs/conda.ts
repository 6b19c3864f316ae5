import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { MIB } from '../units';
import type { CondaBuild } from './catalog';
import { findOnPath, isExecutable } from './find';

export async function findCondaClient(): Promise<string | undefined> {
  for (const name of ['micromamba', 'mamba', 'conda']) {
    const client = await findOnPath(name);
    if (client) return client;
  }
  // A client set up as a shell function is not on PATH, but exports where it is.
  for (const client of [process.env.MAMBA_EXE, process.env.CONDA_EXE]) {
    if (client && (await isExecutable(client))) return client;
  }
  return undefined;
}

export async function installFromConda(
  client: string,
  program: CondaBuild,
  folder: string,
  signal?: AbortSignal,
): Promise<string> {
  const wanted = [program.conda.package, program.version, program.conda.build ?? []]
    .flat()
    .join('=');
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const args = ['create', '--yes', '--quiet', '--prefix', folder, ...channel, wanted];
  try {
    await promisify(execFile)(client, args, { signal, maxBuffer: 64 * MIB, env: process.env });
  } catch (error) {
    const { stdout = '', stderr = '', message } = error as Error & Record<string, string>;
    const lastLines = `${stdout}${stderr}`.trim().split('\n').slice(-12).join('\n');
    throw new Error(
      `${path.basename(client)} could not install ${wanted}:\n${lastLines || message}`,
    );
  }
  return path.join(folder, 'bin', program.name);
}

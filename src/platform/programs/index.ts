import path from 'node:path';
import type { Config } from '../../config';
import { describeError, Refusal } from '../refusal';
import type { Program, Installable } from './catalog';
import {
  findInstalled,
  install,
  type InstallSettings,
  tryRun,
  findOnPath,
  isExecutable,
} from './install';

export type { Installable, Program } from './catalog';

export function sayOnStderr(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** Looks in the program's setting, on PATH, then under PADDOCK_CACHE. Installs nothing. */
export async function findProgram(
  program: Installable,
  config: Config,
): Promise<string | undefined> {
  const { name } = program;
  const given = config[program.setting];
  if (given === undefined) {
    return (await findOnPath(name)) ?? firstInstalled(program.builds(config), config);
  }
  const file = given.includes(path.sep) ? path.resolve(given) : await findOnPath(given);
  if (file && (await isExecutable(file))) return file;
  throw new Refusal(
    `${program.setting} is "${given}", which is not an executable file. ` +
      `Point it at ${name}, or unset it to let Paddock find or install one.`,
  );
}

export async function ensureProgram(
  program: Installable,
  config: Config,
  say = sayOnStderr,
  signal?: AbortSignal,
): Promise<string> {
  return (await findProgram(program, config)) ?? installBest(program, config, say, signal);
}

async function firstInstalled(builds: Program[], config: Config): Promise<string | undefined> {
  for (const build of builds) {
    const file = await findInstalled(build, config);
    if (!file) continue;
    // A change of driver can break an accelerated build that once ran.
    const starts = (): Promise<boolean> =>
      tryRun(build, file).then(
        () => true,
        () => false,
      );
    if (build === builds.at(-1) || (await starts())) return file;
  }
  return undefined;
}

/** Falls back on the next build where one cannot be installed, or does not start. */
export async function installBest(
  program: Installable,
  config: Config,
  say: (line: string) => void,
  signal?: AbortSignal,
): Promise<string> {
  const builds = program.builds(config);
  if (builds.length === 0) throw new Refusal(program.ifMissing ?? `Install ${program.name}.`);
  for (const build of builds.slice(0, -1)) {
    try {
      const file = await install(build, config, say, signal);
      await tryRun(build, file, signal);
      return file;
    } catch (error) {
      signal?.throwIfAborted();
      const cause = describeError(error).replace(/\nTry again .*$/, '');
      say(`The ${build.variant} build does not work here, so Paddock tries the next one. ${cause}`);
    }
  }
  return install(builds.at(-1)!, config, say, signal);
}

/** The same for a program that has one build and no setting, such as a server that only tests need. */
export async function ensureOtherProgram(
  program: Program,
  settings: InstallSettings,
  say = sayOnStderr,
): Promise<string> {
  const found = (await findOnPath(program.name)) ?? (await findInstalled(program, settings));
  return found ?? install(program, settings, say);
}

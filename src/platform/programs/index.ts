import path from 'node:path';
import type { Config } from '../../config';
import { describeError, Refusal } from '../refusal';
import { type Installable, type Program, sourceOf } from './catalog';
import { findOnPath, isExecutable } from './find';
import { findInstalled, install, type InstallSettings, tryRun } from './install';

export type { Installable, Program } from './catalog';

export function sayOnStderr(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** The builds that Paddock may install here, best first. */
export function allowedBuilds(program: Installable, config: Config): Program[] {
  const from = config.PADDOCK_PROGRAMS_FROM;
  return program.builds(config).filter((build) => !from || sourceOf(build) === from);
}

/** Looks in the program's setting, on PATH, then under PADDOCK_CACHE. Installs nothing. */
export async function findProgram(
  program: Installable,
  config: Config,
): Promise<string | undefined> {
  const { name } = program;
  const given = config[program.setting];
  if (given === undefined) {
    return (await findOnPath(name)) ?? firstInstalled(allowedBuilds(program, config), config);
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
    if (build.variant === builds.at(-1)?.variant || (await starts())) return file;
  }
  return undefined;
}

/** Falls back on the next build where one cannot be installed, or does not start. */
async function installBest(
  program: Installable,
  config: Config,
  say: (line: string) => void,
  signal?: AbortSignal,
): Promise<string> {
  if (program.ifMissing && program.builds(config).length === 0)
    throw new Refusal(program.ifMissing);
  const builds = allowedBuilds(program, config);
  const causes: string[] = [];
  for (const build of builds) {
    try {
      const file = await install(build, config, say, signal);
      // It may be one that was installed earlier, and no longer starts.
      await tryRun(build, file, signal);
      return file;
    } catch (error) {
      signal?.throwIfAborted();
      const cause = describeError(error).trim();
      causes.push(cause);
      if (build !== builds.at(-1)) say(`That build cannot be used here. ${cause}`);
    }
  }
  const { name } = program;
  const from = config.PADDOCK_PROGRAMS_FROM;
  const remedy = from ? `Unset PADDOCK_PROGRAMS_FROM, which allows only "${from}"` : 'Try again';
  throw new Error(
    `Could not install ${name}.\n${[...new Set(causes)].join('\n') || 'No build suits this machine.'}\n` +
      `${remedy}, or install ${name} and put it on PATH.`,
  );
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

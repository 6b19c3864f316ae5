import type { Config } from '../../config';

export type Platform = `${'linux' | 'darwin'}-${'x64' | 'arm64'}`;

export interface Archive {
  /** Under GitHub's address. */
  path: string;
  /** As its makers published it. */
  sha256: string;
}

interface Build {
  /** The executable's file name. */
  name: string;
  version: string;
  /** Tells builds of one version apart, such as `cuda`. */
  variant?: string;
  /** What makes it print its version, where that is not `--version`. */
  versionArgs?: string[];
}

export interface MakersBuild extends Build {
  /** The one with the executable, then any with libraries that belong beside it. */
  archives: Archive[];
}

export interface CondaBuild extends Build {
  /** Its conda-forge package, and the disk space that it takes with its libraries on Linux x64. */
  conda: { package: string; build?: string; megabytes?: number };
}

/** One build of a program, from one source. */
export type Program = MakersBuild | CondaBuild;

/** A program that Paddock finds or installs, unless a setting says where it is. */
export interface Installable {
  name: string;
  setting: keyof Config & `PADDOCK_${string}_PATH`;
  /** The builds that could run on this machine, best first. */
  builds(config: Config): Program[];
  /** What to do, where it is not found and has no builds. */
  ifMissing?: string;
}

export function sourceOf(program: Program): NonNullable<Config['PADDOCK_PROGRAMS_FROM']> {
  return 'conda' in program ? 'conda' : 'makers';
}

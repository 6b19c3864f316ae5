import type { Config } from '../../config';

export type Platform = `${'linux' | 'darwin'}-${'x64' | 'arm64'}`;

export interface Program {
  /** The executable's file name. */
  name: string;
  version: string;
  /** Tells builds of one version apart, such as `cuda`. */
  variant?: string;
  /** What makes it print its version, where that is not `--version`. */
  versionArgs?: string[];
  /** Its conda-forge package, and the disk space that it takes with its libraries on Linux x64. */
  conda: { package: string; build?: string; megabytes?: number };
  /** Its makers' archive for each platform, as a path under GitHub's address. */
  releases?: Partial<Record<Platform, string>>;
}

/** A program that Paddock finds or installs, unless a setting says where it is. */
export interface Installable {
  name: string;
  setting: keyof Config & `PADDOCK_${string}_PATH`;
  /** The builds that could run on this machine, best first. */
  builds(config: Config): Program[];
  /** What to do, where it is not found and has no builds. */
  ifMissing?: string;
}

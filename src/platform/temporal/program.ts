import type { CondaBuild, Installable, MakersBuild, Platform } from '../programs/catalog';

const NAME = 'temporal';
const VERSION = '1.7.0';

/** What the release's checksums.txt calls each platform, and its digest there. */
const ARCHIVES: Partial<Record<string, [target: string, sha256: string]>> = {
  'linux-x64': ['linux_amd64', '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed'],
  'linux-arm64': [
    'linux_arm64',
    'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
  ],
  'darwin-x64': [
    'darwin_amd64',
    'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
  ],
  'darwin-arm64': [
    'darwin_arm64',
    '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
  ],
} satisfies Record<Platform, [string, string]>;

export const CONDA_TEMPORAL: CondaBuild = {
  name: NAME,
  version: VERSION,
  conda: { package: 'temporalio-cli', megabytes: 600 },
};

function makersBuilds(): MakersBuild[] {
  const archive = ARCHIVES[`${process.platform}-${process.arch}`];
  if (!archive) return [];
  const [target, sha256] = archive;
  const path = `temporalio/cli/releases/download/v${VERSION}/temporal_cli_${VERSION}_${target}.tar.gz`;
  return [{ name: NAME, version: VERSION, archives: [{ path, sha256 }] }];
}

/** Temporal's command, which is also its development server. */
export const TEMPORAL: Installable = {
  name: NAME,
  setting: 'PADDOCK_TEMPORAL_PATH',
  builds: () => [...makersBuilds(), CONDA_TEMPORAL],
};

import { existsSync, readdirSync } from 'node:fs';
import os from 'node:os';
import type { Archive, CondaBuild, Platform, Program } from '../../platform/programs/catalog';
import { backendOf } from './devices';

/** What can be detected of a machine before llama.cpp is installed. */
export interface Machine {
  platform: string;
  arch: string;
  hasNvidiaDriver: boolean;
  /** Any GPU with a driver shows as one on Linux. */
  hasRenderNode: boolean;
}

export type BuildName = 'cuda' | 'metal' | 'vulkan' | 'plain';

const NAME = 'llama-server';
/** The build of release 0.7.0. The Dockerfile names it too. */
export const MAKERS_VERSION = '11669';

function archive(target: string, sha256: string, prefix = ''): Archive {
  const tag = `b${MAKERS_VERSION}`;
  const file = `${prefix}llama-${tag}-bin-${target}.tar.gz`;
  return { path: `ggml-org/llama.cpp/releases/download/${tag}/${file}`, sha256 };
}

/** Each holds code for every kind of CPU, and loads the best at run time. */
const ARCHIVES: Record<BuildName, Partial<Record<Platform, Archive[]>>> = {
  // CUDA 13 has dropped cards older than Turing.
  cuda: {
    'linux-x64': [
      archive(
        'ubuntu-cuda-12.8-x64',
        '4703ed1a3cd6e8504affb6cb9866f501e96d634d68a002dc9a8251c9e2819b49',
      ),
      archive(
        'ubuntu-cuda-12.8-x64',
        'ab3eda89a82096bcba00b6448218c3c11eec2016b0f38d64884dc29736549f26',
        'cudart-',
      ),
    ],
  },
  metal: {
    'darwin-arm64': [
      archive('macos-arm64', 'dbed55493d72bc1ba2babc8770d669c2289b5bc4ee9fb2a4dfc158d45b7d13fd'),
    ],
  },
  vulkan: {
    'linux-x64': [
      archive(
        'ubuntu-vulkan-x64',
        'e8709e5ba6c1b093dea7f3de57f4aba842f9a188fba6b465782d65d6fcfa4d9f',
      ),
    ],
    'linux-arm64': [
      archive(
        'ubuntu-vulkan-arm64',
        'd283522e479c0d532e3a04d715dd852ffb2d95925caa6d41ef2ba53a65e46a51',
      ),
    ],
  },
  plain: {
    'linux-x64': [
      archive('ubuntu-x64', 'cf07c1c112d709bd67e522017471de57ed0ec8bea031d732c5422351c07f65ac'),
    ],
    'linux-arm64': [
      archive('ubuntu-arm64', '9ac6fda2058d35677608a06f751a50122ddfa4ce0ddb7f084466b8e79b6d4a99'),
    ],
    'darwin-x64': [
      archive('macos-x64', 'cab28238d78158109b48deb27b05d50e0dcef56275d2e76da9ca8281526c7532'),
    ],
  },
};

/** conda-forge's newest. On x64 it uses no vector instructions above SSE3. */
export const CONDA_LLAMA: CondaBuild = {
  name: NAME,
  version: '9222',
  // Left to itself, conda would take a CUDA build wherever it sees the driver.
  conda: { package: 'llama.cpp', build: 'cpu*', megabytes: 950 },
};

const PACKAGES: Record<BuildName, CondaBuild['conda']> = {
  cuda: { package: 'llama.cpp', build: 'cuda129*' },
  metal: { package: 'llama.cpp' },
  // conda-forge's "cpu" builds for Linux have Vulkan in them.
  vulkan: CONDA_LLAMA.conda,
  plain: CONDA_LLAMA.conda,
};

/** The makers' build of that kind, if they publish one for the machine, then conda-forge's. */
export function sourcesOf(
  build: BuildName,
  { platform, arch }: Pick<Machine, 'platform' | 'arch'>,
): Program[] {
  const variant = build === 'plain' ? undefined : build;
  const archives = ARCHIVES[build][`${platform}-${arch}` as Platform];
  return [
    ...(archives ? [{ name: NAME, version: MAKERS_VERSION, variant, archives }] : []),
    { ...CONDA_LLAMA, variant, conda: PACKAGES[build] },
  ];
}

/** The builds to try, best first. A backend that PADDOCK_DEVICE names has no fallback. */
export function chooseBuilds(machine: Machine, wanted: readonly string[]): BuildName[] {
  // On Apple silicon every build has Metal, so there is nothing plainer to fall back on.
  if (machine.platform === 'darwin') return [machine.arch === 'arm64' ? 'metal' : 'plain'];
  const backends = wanted.map(backendOf);
  if (backends.includes('cuda')) return ['cuda'];
  if (backends.includes('vulkan')) return ['vulkan'];
  if (!backends.includes('auto')) return ['plain'];
  if (machine.hasNvidiaDriver) return ['cuda', 'vulkan', 'plain'];
  return machine.hasRenderNode ? ['vulkan', 'plain'] : ['plain'];
}

export function lookAtMachine(): Machine {
  const { platform } = process;
  // A Node for Intel on Apple silicon says x64.
  const isApple = platform === 'darwin' && os.cpus()[0]?.model.includes('Apple');
  return {
    platform,
    arch: isApple ? 'arm64' : process.arch,
    hasNvidiaDriver: ['/dev/nvidiactl', '/usr/lib/wsl/lib/libcuda.so.1'].some(existsSync),
    hasRenderNode: existsSync('/dev/dri') && readdirSync('/dev/dri').join().includes('renderD'),
  };
}

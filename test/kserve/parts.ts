import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';

export const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

/** Arguments of `unshare`. Every process inside ends with the first. */
export const ISOLATION = [
  ...(process.getuid?.() === 0 ? [] : ['--map-current-user', '--keep-caps']),
  ...['--net', '--mount', '--pid', '--mount-proc', '--kill-child'],
];

const ENTRY_POINT = 'python/storage-initializer/scripts/initializer-entrypoint';

/** The parts of KServe that the user has named. Throws instructions for all that is missing. */
export function requireParts() {
  const [manager, source, python] = ['MANAGER', 'SOURCE', 'PYTHON'].map((name) =>
    path.resolve(process.env[`KSERVE_${name}`] ?? ''),
  );
  const runs = (command: string, ...args: string[]) => spawnSync(command, args).status === 0;
  const missing = [
    !runs(manager, '--help') &&
      "Set KSERVE_MANAGER to the path of KServe 0.20's controller, the program named manager.",
    !['charts/kserve-resources', 'config', ENTRY_POINT].every((part) =>
      existsSync(path.join(source, part)),
    ) && 'Set KSERVE_SOURCE to a checkout of KServe v0.20.0, for its charts and configuration.',
    !runs(python, '-c', 'import kserve_storage') &&
      'Set KSERVE_PYTHON to the path of a Python that has the package kserve-storage 0.20.0.',
    !runs('kubectl', 'kustomize', '--help') && 'Install kubectl, and put it on the PATH.',
    !runs('unshare', ...ISOLATION, 'ip', 'link', 'set', 'lo', 'up') &&
      'Run this on Linux with util-linux and iproute2, as root or with user namespaces allowed.',
  ].filter(Boolean);
  if (missing.length > 0) throw new Error(`test:kserve cannot run yet.\n- ${missing.join('\n- ')}`);
  return { manager, source, initializer: [python, path.join(source, ENTRY_POINT)] };
}

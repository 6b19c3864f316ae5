import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { loadConfig } from '../../src/config';
import { cacheRepository, hubAccess } from '../../src/platform/hub';
import { PACKAGE_ROOT } from '../../src/platform/paths';
import { scratchFolder } from '../support/scratch';
import { ISOLATION, MODEL, requireParts } from './parts';

/** Services' names resolve through a file of the test's own, which only this namespace sees. */
const SET_UP = 'ip link set lo up && mount --bind "$HOSTS_FILE" /etc/hosts && "$@"; exit $?';

// KServe's webhook server binds every interface, so the tests proper run where loopback is the
// only one. This file fetches what they need first.
test.each(['helm', 'kustomize'])(
  'controller.isolated.ts passes with KServe installed by %s',
  async (KSERVE_INSTALL) => {
    requireParts();
    const MODEL_FOLDER = await cacheRepository(MODEL, hubAccess(loadConfig()));
    const HOSTS_FILE = path.join(scratchFolder(), 'hosts');
    writeFileSync(HOSTS_FILE, '127.0.0.1 localhost\n');
    const jest = [
      ...[process.execPath, '--experimental-vm-modules', require.resolve('jest/bin/jest')],
      ...['--config', 'jest.heavy.config.js', '--verbose'],
      ...['--testMatch', '<rootDir>/test/kserve/*.isolated.ts'],
    ];
    const own = Object.entries(process.env).filter(([name]) => !/_proxy$|_CA_/i.test(name));
    const { status } = spawnSync('unshare', [...ISOLATION, 'sh', '-c', SET_UP, 'sh', ...jest], {
      cwd: PACKAGE_ROOT,
      env: { ...Object.fromEntries(own), KSERVE_INSTALL, MODEL_FOLDER, HOSTS_FILE },
      stdio: 'inherit',
    });
    expect(status).toBe(0);
  },
  3_600_000,
);

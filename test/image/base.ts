import fs from 'node:fs';
import path from 'node:path';
import { installFromConda } from '../../src/platform/programs/conda';
import { scratchFolder } from '../support/scratch';
import { cached, debianMirror, run } from './machine';

const SUITE = 'trixie';
const NODE = { name: 'node', version: '24', conda: { package: 'nodejs' } };

/** An archive of a root file system like that of the Dockerfile's base: a bare Debian, and Node. */
export function baseArchive(conda: string): Promise<string> {
  return cached(`node-${NODE.version}-${SUITE}.tar`, async (archive) => {
    const root = path.join(scratchFolder(), 'root');
    const debootstrap = ['debootstrap', '--variant=minbase', SUITE, root, await debianMirror()];
    // Its mounts end with the namespace, however it ends.
    await run(['unshare', '--mount', ...debootstrap]);
    // Under /usr/local, Node's libraries would hide those that the Dockerfile must install.
    await installFromConda(conda, NODE, path.join(root, 'opt/node'));
    for (const name of ['node', 'npm', 'npx']) {
      fs.symlinkSync(`/opt/node/bin/${name}`, path.join(root, 'usr/local/bin', name));
    }
    const unused = ['dev/*', 'var/cache/apt/*', 'var/lib/apt/lists/*', 'opt/node/include'];
    const excluded = unused.map((pattern) => `--exclude=./${pattern}`);
    await run(['tar', '--create', '--file', archive, '--directory', root, ...excluded, '.']);
  });
}

import fs from 'node:fs';
import path from 'node:path';
import { PACKAGE_ROOT } from '../../src/platform/paths';
import { scratchFolder } from '../support/scratch';
import { baseArchive } from './base';
import type { BuiltImage } from './container';
import { mirrorVolumes, requireBuilder, run } from './machine';
import { startReleaseMirror } from './release-mirror';

const BASE = 'localhost/base';
const IMAGE = 'localhost/paddock';
const BASE_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** Builds the project's Dockerfile. The images and their files live in a scratch folder. */
export async function buildImage(): Promise<BuiltImage> {
  const { bwrap, conda } = await requireBuilder();
  const folder = scratchFolder();
  const storage = ['root', 'runroot'].map((name) => `--${name}=${path.join(folder, name)}`);
  // Its mounts end with the namespace, however it ends.
  const buildah = (...args: string[]) =>
    run(['unshare', '--mount', 'buildah', ...storage, ...args], { TMPDIR: folder });

  const base = await buildah('from', 'scratch');
  await buildah('add', base, await baseArchive(conda), '/');
  await buildah('config', `--env=PATH=${BASE_PATH}`, base);
  await buildah('commit', '--rm', base, BASE);

  const root = path.join(folder, 'files');
  const volumes = await mirrorVolumes();
  const mirror = await startReleaseMirror(conda);
  await buildah(
    ...['bud', '--isolation=chroot', '--pull-never', '--jobs=3', ...volumes],
    ...[`--tag=${IMAGE}`, `--output=type=local,dest=${root}`],
    `--build-arg=LLAMA_SHA256=${mirror.sha256}`,
    ...[`--build-arg=BASE=${BASE}`, `--build-arg=RELEASES_URL=${mirror.url}`, PACKAGE_ROOT],
  ).finally(mirror.close);
  // buildah closes this folder to other users.
  fs.chmodSync(root, 0o755);

  const { OCIv1 } = JSON.parse(await buildah('inspect', '--type=image', IMAGE));
  return { root, config: OCIv1.config, bwrap };
}

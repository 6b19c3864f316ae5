import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { rootCertificates } from 'node:tls';
import { loadConfig } from '../../src/config';
import { withLock } from '../../src/platform/processes';
import { findCondaClient } from '../../src/platform/programs/conda';
import { findOnPath } from '../../src/platform/programs/find';
import { scratchFolder } from '../support/scratch';

export const CONFIG = loadConfig({ PADDOCK_CACHE: process.env.PADDOCK_CACHE });

const PACKAGES = { buildah: 'buildah', debootstrap: 'debootstrap', bwrap: 'bubblewrap' };

/** Returns the program's output, or throws with the end of it. */
export async function run(command: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const child = spawn(command[0], command.slice(1), {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  if (code === 0) return stdout.trim();
  throw new Error(`${command.join(' ')} failed:\n${stdout.slice(-3000)}\n${stderr.slice(-3000)}`);
}

/** Throws, with instructions, unless this machine can build an image and run it. */
export async function requireBuilder(): Promise<{ bwrap: string; conda: string }> {
  if (process.getuid?.() !== 0) {
    throw new Error(
      'test:image needs root, for debootstrap and to run pods as other users. ' +
        'On Debian, run: sudo --preserve-env env "PATH=$PATH:/usr/sbin" npm run test:image',
    );
  }
  const missing = [];
  for (const [program, name] of Object.entries(PACKAGES)) {
    if (!(await findOnPath(program))) missing.push(name);
  }
  if (missing.length > 0) {
    throw new Error(`test:image lacks programs. Run: apt-get install ${missing.join(' ')}`);
  }
  const conda = await findCondaClient();
  if (!conda) throw new Error('test:image takes Node from conda-forge. Put micromamba on PATH.');
  const bwrap = await findOnPath('bwrap');
  const trial = [bwrap, '--unshare-pid', '--ro-bind', '/', '/', '--proc', '/proc', 'true'];
  await run(trial).catch(({ message }) => {
    throw new Error(
      'test:image needs the right to make namespaces and mounts. Run it on a virtual machine, ' +
        `or in a privileged container.\n${message}`,
    );
  });
  return { bwrap, conda };
}

/** A file or folder in Paddock's cache. It appears by a rename, and so is always whole. */
export function cached(name: string, make: (target: string) => Promise<unknown>): Promise<string> {
  const target = path.join(CONFIG.PADDOCK_CACHE, 'test-image', name);
  // The base holds a system's setuid programs.
  fs.mkdirSync(path.dirname(target), { recursive: true, mode: 0o700 });
  return withLock(`${target}.lock`, async () => {
    if (fs.existsSync(target)) return target;
    const partial = `${target}.partial`;
    fs.rmSync(partial, { force: true });
    await make(partial);
    fs.renameSync(partial, target);
    return target;
  });
}

export async function debianMirror(): Promise<string> {
  const format = ['--format', '$(REPO_URI)', 'Label: Debian'];
  const [mirror] = (await run(['apt-get', 'indextargets', ...format])).split('\n');
  if (mirror) return mirror;
  throw new Error('apt knows no Debian mirror. Run test:image on Debian, after "apt-get update".');
}

/** Arguments for buildah that lend a build the machine's apt and npm settings, and npm's cache. */
export async function mirrorVolumes(): Promise<string[]> {
  const folder = scratchFolder();
  const lend = (inside: string, lines: string[]): string => {
    const file = path.join(folder, path.basename(inside));
    fs.writeFileSync(file, `${lines.join('\n')}\n`);
    return `--volume=${file}:${inside}:ro`;
  };
  const contentOf = (file = '') => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');
  const [registry, cafile, userconfig, cache] = await Promise.all(
    ['registry', 'cafile', 'userconfig', 'cache'].map((key) => run(['npm', 'config', 'get', key])),
  );
  const apt = (await run(['apt-config', 'dump', 'Acquire'])).split('\n');
  const authorities = '/run/authorities.pem';
  fs.mkdirSync(cache, { recursive: true });
  return [
    lend(authorities, [
      ...rootCertificates,
      ...[cafile, process.env.NODE_EXTRA_CA_CERTS].map(contentOf),
    ]),
    lend('/etc/apt/apt.conf.d/99machine', [
      ...apt.filter((line) => /^Acquire::(Check-|https?::Proxy)/i.test(line)),
      `Acquire::https::CaInfo "${authorities}";`,
    ]),
    lend('/root/.npmrc', [
      ...[contentOf(userconfig), `registry=${registry}`, `cafile=${authorities}`],
      ...['cache=/root/.npm', 'prefer-offline=true', 'update-notifier=false'],
    ]),
    `--volume=${cache}:/root/.npm`,
  ];
}

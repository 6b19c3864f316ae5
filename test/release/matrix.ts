// `npm run test:install [-- WORD]` installs the last commit in each way that docs/one-machine.md gives.
// WORD keeps only the cases that have it. Each case runs as an ordinary user, with a read-only
// install folder, spaces in every path and the default ports taken.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { PACKAGE_ROOT } from '../../src/platform/paths';
import { findCondaClient, installFromConda } from '../../src/platform/programs/conda';
import { compileSdkUsers, pack, run, type Shell, useInstallation } from './trial';

const CASES = [
  { node: '20', from: 'tarball', into: 'global' },
  { node: '24', from: 'tarball', into: 'project' },
  { node: '20', from: 'git', into: 'project' },
  { node: '24', from: 'git', into: 'global' },
] as const;
type Case = (typeof CASES)[number];

const USUAL_PORTS = [7233, 8233, 8750];
const NOBODY = 65_534;
const ASSESSING_SECONDS = 300;
const user = process.getuid!() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'paddock install '));
fs.chmodSync(root, 0o755);

/** Nothing of the maintainer's own Paddock, nor of the npm that runs this script. */
const plainEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(PADDOCK|TEMPORAL|AWS|XDG|MAMBA_ROOT|npm)_|^HF_TOKEN$/.test(name),
  ),
);

function folder(name: string, owner: { uid?: number; gid?: number } = {}): string {
  const made = path.join(root, name);
  fs.mkdirSync(made, { recursive: true });
  if (owner.uid) fs.chownSync(made, owner.uid, owner.gid!);
  return made;
}

/** A PATH that finds this version of Node, and its npm, first. */
async function pathWithNode(version: string): Promise<string> {
  const prefix = path.join(root, `node${version}`);
  if (!fs.existsSync(prefix)) {
    const client = await findCondaClient();
    assert(client, 'This needs micromamba, mamba or conda.');
    await installFromConda(client, { name: 'node', version, conda: { package: 'nodejs' } }, prefix);
  }
  const outside = process.env.PATH!.split(path.delimiter).filter((at) => !/node_modules/.test(at));
  return [path.join(prefix, 'bin'), ...outside].join(path.delimiter);
}

let tarball: Promise<string> | undefined;

async function sourceOf(from: Case['from']): Promise<string> {
  const clone = path.join(root, 'clone');
  if (!fs.existsSync(clone)) await run({}, 'git', 'clone', '--quiet', PACKAGE_ROOT, clone);
  if (from === 'git') return `git+${pathToFileURL(clone)}`;
  return (tarball ??= pack(clone, root));
}

async function install({ from, into }: Case, target: string, PATH: string) {
  const npm = (...args: string[]) =>
    run({ cwd: target, env: { ...plainEnv, PATH } }, 'npm', ...args, '--no-audit', '--no-fund');
  const source = await sourceOf(from);
  if (into === 'global') {
    await npm('install', '--global', '--install-links', '--prefix', target, source);
    return { paddock: path.join(target, 'bin/paddock'), sdkUsers: [] };
  }
  fs.writeFileSync(path.join(target, 'package.json'), '{}');
  await npm('install', source, '@types/node@20');
  const paddock = path.join(target, 'node_modules/.bin/paddock');
  return { paddock, sdkUsers: await compileSdkUsers(target) };
}

/** Scoring and profiling need the package's assets, and a model from the hub. */
async function requireAssessed(shell: Shell, paddock: string, id: string): Promise<void> {
  for (const giveUpAt = Date.now() + ASSESSING_SECONDS * 1000; ; await sleep(2000)) {
    const record = JSON.parse(await run(shell, paddock, 'status', id, '--json'));
    const states = [record.family_friendly?.state, record.profile?.state];
    if (states.every((state) => state === 'completed')) return;
    if (!states.includes('failed') && Date.now() < giveUpAt) continue;
    assert.fail(`It was not scored and profiled:\n${await run(shell, paddock, 'logs', id)}`);
  }
}

async function check(one: Case, name: string): Promise<void> {
  const PATH = await pathWithNode(one.node);
  const target = folder(`${name}/install folder`);
  const { paddock, sdkUsers } = await install(one, target, PATH);
  await run({}, 'chmod', '-R', 'a-w', target);

  const HOME = folder('user', user);
  const cwd = folder(`${name}/work`, user);
  const env = {
    ...{ ...plainEnv, PATH, HOME },
    PADDOCK_HOME: path.join(cwd, 'my home'),
    PADDOCK_CACHE: path.join(HOME, 'my cache'),
    PADDOCK_PROGRAMS_FROM: 'conda',
    PADDOCK_SCORE_REPLIES: '8',
    PADDOCK_PROFILE_BATCH_SIZES: '1',
    PADDOCK_PROFILE_REQUESTS: '4',
  };
  const shell = { ...user, cwd, env };
  assert.match(await run(shell, 'node', '--version'), new RegExp(`^v${one.node}\\.`));
  try {
    const { stack, id } = await useInstallation(shell, paddock, sdkUsers);
    for (const address of [stack.temporal_address, stack.temporal_ui_url, stack.portal_url]) {
      assert(!USUAL_PORTS.includes(Number(address.split(':').at(-1))), `${address} was taken.`);
    }
    await requireAssessed(shell, paddock, id);
    await run(shell, paddock, 'doctor');
    await run(shell, paddock, 'down');
    const insisting = { ...shell, env: { ...env, PADDOCK_PORT: '8750' } };
    await assert.rejects(run(insisting, paddock, 'up', '--detach'), /8750, which is not free/);
  } finally {
    await run(shell, paddock, 'down');
  }
}

async function main(word = ''): Promise<void> {
  // A port that something else already has is just as taken.
  for (const port of USUAL_PORTS) {
    const server = net.createServer((socket) => socket.destroy()).on('error', () => {});
    server.listen(port, '127.0.0.1').unref();
  }
  const named = CASES.map((one) => [one, `node ${one.node} ${one.from} ${one.into}`] as const);
  const chosen = named.filter(([, name]) => name.includes(word));
  assert(chosen.length > 0, `No case has "${word}" in its name.`);
  for (const [one, name] of chosen) {
    const startedAt = Date.now();
    try {
      await check(one, name);
      console.log(`passed  ${name} (${Math.round((Date.now() - startedAt) / 1000)} s)`);
    } catch (error) {
      console.log(`FAILED  ${name}\n${error.message}`);
      process.exitCode = 1;
    }
  }
  await run({}, 'chmod', '-R', 'u+w', root);
  if (process.exitCode) console.log(`What they left is in ${root}.`);
  else fs.rmSync(root, { recursive: true });
}

void main(process.argv[2]);

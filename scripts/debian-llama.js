// Debian unstable's llama.cpp: current, and like its makers' builds in choosing code for the CPU.
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { run } = require('./run');

const SOURCE =
  'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian sid main';
const PROGRAMS = ['llama-server', 'llama-quantize'];

/**
 * Downloads the package and all that it needs, with apt state of its own, and unpacks them.
 * @param {string} root
 */
async function unpack(root) {
  const state = fs.mkdtempSync(path.join(os.tmpdir(), 'paddock-apt-'));
  for (const name of ['lists', 'archives'])
    fs.mkdirSync(path.join(state, name, 'partial'), { recursive: true });
  fs.writeFileSync(path.join(state, 'sources'), SOURCE);
  fs.writeFileSync(path.join(state, 'status'), '');
  const options = [
    ...[`Dir::Etc::SourceList=${state}/sources`, 'Dir::Etc::SourceParts=/dev/null'],
    ...[`Dir::State::Lists=${state}/lists`, `Dir::State::Status=${state}/status`],
    ...[`Dir::Cache=${state}`, 'Debug::NoLocking=1'],
  ].flatMap((option) => ['-o', option]);
  const download = ['install', '--download-only', '--no-install-recommends', 'llama.cpp-tools'];
  try {
    for (const args of [['update'], download]) await run('apt-get', ['-qq', ...options, ...args]);
    for (const name of fs.readdirSync(path.join(state, 'archives')))
      if (name.endsWith('.deb')) await run('dpkg', ['-x', `${state}/archives/${name}`, root]);
  } catch (cause) {
    throw new Error("This needs apt, dpkg, debian-archive-keyring and Debian's mirror.", { cause });
  } finally {
    fs.rmSync(state, { recursive: true });
  }
}

/**
 * Returns a folder for PATH. Delete its parent to get a newer build.
 * @param {string} cache
 */
async function ensureDebianLlama(cache) {
  const root = path.join(cache, 'programs', 'llama-debian');
  const bin = path.join(root, 'for-path');
  if (PROGRAMS.every((name) => fs.existsSync(path.join(bin, name)))) return bin;
  console.error(`Unpacking Debian's llama.cpp into ${root}.`);
  fs.rmSync(root, { recursive: true, force: true });
  fs.mkdirSync(bin, { recursive: true });
  await unpack(root);

  // It needs a newer C library than the system may have, so it starts through its own loader.
  const lib = path.join(root, 'usr/lib', `${os.machine()}-linux-gnu`);
  const loader = fs.readdirSync(lib).find((name) => name.startsWith('ld-linux'));
  // It looks for its code for each CPU beside the running program, which is then the loader.
  for (const name of fs.readdirSync(path.join(lib, 'ggml/backends0')))
    fs.symlinkSync(path.join('ggml/backends0', name), path.join(lib, name));
  for (const name of PROGRAMS) {
    const script = [
      '#!/bin/sh',
      `root="\${0%/*}/.."; lib="$root/${path.relative(root, lib)}"`,
      `exec "$lib/${loader}" --library-path "$lib:$lib/llama" "$root/usr/bin/${name}" "$@"`,
    ];
    fs.writeFileSync(path.join(bin, name), `${script.join('\n')}\n`, { mode: 0o755 });
  }
  return bin;
}

module.exports = { ensureDebianLlama };

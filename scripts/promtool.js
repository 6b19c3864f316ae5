// Prometheus's promtool, which checks the chart's rules. conda-forge's package of Prometheus lacks it.
const fs = require('node:fs');
const path = require('node:path');
const { findOnPath } = require('./browser');
const { run } = require('./run');

const ADVICE =
  'The tests need promtool. Install Prometheus (on macOS: brew install prometheus), and put it on PATH.';

/** From Debian 13 on, it has a package of its own. */
const DOWNLOAD =
  'apt-get -qq "$@" download promtool 2>/dev/null || apt-get -qq "$@" download prometheus';

/**
 * Unpacks Debian's package, since installing it would take root and start a server.
 * @param {string} cwd
 */
async function unpack(cwd) {
  const ownLists = [`Dir::State::Lists=${cwd}/lists`, `Dir::Cache=${cwd}`, 'Debug::NoLocking=1'];
  const download = (/** @type {string[]} */ ...options) =>
    run('sh', ['-c', DOWNLOAD, 'sh', '-o', 'APT::Sandbox::User=root', ...options], { cwd });
  await download().catch(async () => {
    // The system's lists of packages are missing, or out of date.
    const options = ownLists.flatMap((option) => ['-o', option]);
    fs.mkdirSync(path.join(cwd, 'lists', 'partial'), { recursive: true });
    await run('apt-get', ['-qq', ...options, 'update']);
    await download(...options);
  });
  await run('sh', ['-c', 'dpkg-deb --fsys-tarfile *.deb | tar -x ./usr/bin/promtool'], { cwd });
  return path.join(cwd, 'usr/bin/promtool');
}

/**
 * Looks on PATH, then under the cache, and else takes Debian's.
 * @param {string} cache
 */
async function ensurePromtool(cache) {
  const file = findOnPath('promtool') ?? path.join(cache, 'programs', 'promtool');
  if (fs.existsSync(file)) return file;
  if (!findOnPath('apt-get')) throw new Error(ADVICE);
  console.error(`Unpacking Debian's promtool into ${file}.`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const draft = fs.mkdtempSync(`${file}-draft-`);
  try {
    fs.renameSync(await unpack(draft), file);
  } catch (cause) {
    throw new Error(`apt could not download promtool. ${ADVICE}`, { cause });
  } finally {
    fs.rmSync(draft, { recursive: true });
  }
  return file;
}

module.exports = { ensurePromtool };

// The browser that the tests of the portal's pages drive.
const fs = require('node:fs');
const path = require('node:path');
const { run } = require('./run');

const ADVICE =
  'The tests need Chromium. Install it (on Debian: apt-get install chromium), or set ' +
  'CHROMIUM_PATH to a Chromium or Chrome.';

/** @param {string[]} names */
function findOnPath(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  return names
    .flatMap((name) => folders.map((folder) => path.resolve(folder, name)))
    .find((file) => fs.existsSync(file));
}

const MAC_BROWSERS = ['Chromium', 'Google Chrome'].map(
  (name) => `/Applications/${name}.app/Contents/MacOS/${name}`,
);

const lookForBrowser = () =>
  process.env.CHROMIUM_PATH ||
  findOnPath('chromium', 'google-chrome', 'chromium-browser') ||
  MAC_BROWSERS.find((file) => fs.existsSync(file));

function findBrowser() {
  const found = lookForBrowser();
  if (!found) throw new Error(ADVICE);
  if (!fs.existsSync(found)) throw new Error(`CHROMIUM_PATH names no file: ${found}. ${ADVICE}`);
  return found;
}

/** @param {string[]} args */
function apt(...args) {
  const command = ['DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', '-y', ...args];
  return process.getuid?.() === 0 ? run('env', command) : run('sudo', ['-n', 'env', ...command]);
}

/** Installs Debian's Chromium where there is no browser, and apt asks for no password. */
async function ensureBrowser() {
  if (!lookForBrowser() && findOnPath('apt-get')) {
    console.error('Installing Chromium with apt.');
    try {
      await apt('update');
      await apt('install', '--no-install-recommends', 'chromium', 'fonts-liberation');
    } catch (error) {
      throw new Error(`apt could not install a browser. ${ADVICE}`, { cause: error });
    }
  }
  findBrowser();
}

module.exports = { ensureBrowser, findBrowser, findOnPath };

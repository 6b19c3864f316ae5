import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { loadConfig } from '../../../src/config';
import { ensureProgram, findProgram } from '../../../src/platform/programs';
import { findOnPath } from '../../../src/platform/programs/find';
import { TEMPORAL } from '../../../src/platform/temporal/program';
import { scratchFolder } from '../../support/scratch';

const realPath = process.env.PATH;
let archive, published, bin, settings, requests, answer, lines;
const releases = http.createServer((request, response) => {
  requests.push(request.url);
  answer(response);
});
/** Temporal's builds, as if its makers had published these archives. */
const AS_PUBLISHED = {
  ...TEMPORAL,
  builds(config) {
    const [makers, conda] = TEMPORAL.builds(config);
    const archives = published.map((bytes, index) => ({
      path: makers.archives[0].path + (index || ''),
      sha256: createHash('sha256').update(bytes).digest('hex'),
    }));
    return [{ ...makers, archives }, conda];
  },
};
const ensure = (more = {}, signal = undefined) =>
  ensureProgram(AS_PUBLISHED, loadConfig({ ...settings, ...more }), (l) => lines.push(l), signal);
const outputOf = (file) => execFileSync(file, { encoding: 'utf8' }).trim();

function addCondaClient() {
  const made = script(path.join(scratchFolder(), 'temporal'), 'echo from conda');
  script(`${bin}/mamba`, `echo "$@" >${bin}/args; mkdir -p "$5/bin"; cp ${made} "$5/bin"`);
}

function script(file, body = '') {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return file;
}

function archiveOf(body, file = 'nested/temporal') {
  const folder = scratchFolder();
  script(path.join(folder, file), body);
  return execFileSync('tar', ['-czf', '-', '-C', folder, path.dirname(file)]);
}

beforeAll(async () => {
  archive = archiveOf('echo from the release');
  await once(releases.listen(0, '127.0.0.1'), 'listening');
});
afterAll(() => void releases.close().closeAllConnections());

beforeEach(async () => {
  // A PATH with no conda client and no temporal.
  process.env.PATH = realPath;
  bin = scratchFolder();
  for (const name of ['tar', 'gzip', 'mkdir', 'cp']) {
    symlinkSync(await findOnPath(name), path.join(bin, name));
  }
  Object.assign(process.env, { PATH: bin, MAMBA_EXE: '', CONDA_EXE: '' });
  settings = {
    PADDOCK_CACHE: path.join(scratchFolder(), 'a cache'),
    PADDOCK_RELEASES_URL: `http://127.0.0.1:${(releases.address() as AddressInfo).port}`,
  };
  published = [archive];
  [requests, lines, answer] = [[], [], (response) => response.end(archive)];
});

it('prefers the setting to PATH, and PATH to installing', async () => {
  const onPath = script(path.join(bin, 'temporal'));
  const named = script(path.join(scratchFolder(), 'mine'));
  expect(await ensure({ PADDOCK_TEMPORAL_PATH: named })).toBe(named);
  expect(await ensure()).toBe(onPath);
  expect(existsSync(settings.PADDOCK_CACHE)).toBe(false);
});

it('refuses a setting that names no program', async () => {
  await expect(ensure({ PADDOCK_TEMPORAL_PATH: bin })).rejects.toThrow(/PADDOCK_TEMPORAL_PATH is/);
});

it('asks a conda client for the pinned package, from conda-forge alone', async () => {
  addCondaClient();
  expect(await ensure({ PADDOCK_PROGRAMS_FROM: 'conda' })).toMatch(
    /a cache\/programs\/.*\/bin\/temporal$/,
  );
  expect(readFileSync(`${bin}/args`, 'utf8')).toMatch(
    /--override-channels --channel conda-forge temporalio-cli=\d/,
  );
  expect(requests).toEqual([]);
});

it('downloads once for two callers, and says what, where and how large', async () => {
  const [first, second] = await Promise.all([ensure(), ensure()]);
  expect(second).toBe(first);
  expect(execFileSync(first, { encoding: 'utf8' })).toBe('from the release\n');
  expect(requests).toEqual([
    expect.stringMatching(
      /^\/temporalio\/cli\/releases\/download\/v([\d.]+)\/temporal_cli_\1_(linux|darwin)_a..64.tar.gz$/,
    ),
  ]);
  expect(lines).toContain(`Downloading ${archive.length} B.`);
  expect(lines).toContain(`Installed temporal (32 B) at ${first}.`);
});

it("prefers the makers' build to conda-forge's, wherever their server redirects to", async () => {
  addCondaClient();
  answer = (response) =>
    requests.length > 1 ? response.end(archive) : response.writeHead(302, { location: '/b' }).end();
  expect(outputOf(await ensure())).toBe('from the release');
  expect(existsSync(`${bin}/args`)).toBe(false);
});

it("puts a second archive's libraries beside the program, before it is tried", async () => {
  published = [archiveOf('. "${0%/*}/library"'), archiveOf('echo loaded', 'other/library')];
  answer = (response) => response.end(published[requests.length - 1]);
  expect(outputOf(await ensure())).toBe('loaded');
});

const serving = (bytes) => (answer = (response) => response.end(bytes));
const FAULTS = [
  ['is not there', () => (answer = (response) => response.writeHead(404).end()), 'answered 404'],
  ['is cut off', () => (answer = (response) => response.destroy()), 'socket hang up'],
  ['is a web page', () => serving('<html>Sign in'), 'its makers published'],
  ['is not the published one', () => serving(archiveOf(`>${bin}/ran`)), 'its makers published'],
  [
    'does not start',
    () => serving((published = [archiveOf('echo no libgomp >&2; exit 1')])[0]),
    'no libgomp',
  ],
];

it.each(FAULTS)(
  'turns to conda-forge after one try at an archive that %s',
  async (_, harm, why) => {
    addCondaClient();
    harm();
    expect(outputOf(await ensure())).toBe('from conda');
    expect(lines.join('\n')).toContain(why);
    expect(requests).toHaveLength(1);
    expect(existsSync(`${bin}/ran`)).toBe(false);
  },
);

it.each(FAULTS)('keeps nothing of an archive that %s, and succeeds next time', async (_, harm) => {
  harm();
  await expect(ensure()).rejects.toThrow(/^Could not install temporal[^]*needs micromamba/);
  expect(await findProgram(TEMPORAL, loadConfig(settings))).toBeUndefined();
  serving((published = [archive])[0]);
  expect(outputOf(await ensure())).toBe('from the release');
});

it('gives both causes when both sources fail', async () => {
  script(`${bin}/conda`, 'echo nothing provides it >&2; exit 1');
  answer = (response) => response.writeHead(404).end();
  await expect(ensure()).rejects.toThrow(/answered 404[^]*nothing provides it[^]*on PATH/);
});

it('tries no other source than PADDOCK_PROGRAMS_FROM, and says so', async () => {
  addCondaClient();
  answer = (response) => response.writeHead(503).end();
  await expect(ensure({ PADDOCK_PROGRAMS_FROM: 'makers' })).rejects.toThrow(
    /answered 503\nUnset PADDOCK_PROGRAMS_FROM/,
  );
  expect(existsSync(`${bin}/args`)).toBe(false);
});

it('stops when interrupted, and keeps nothing', async () => {
  const interrupt = new AbortController();
  answer = (response) => response.write('x', () => interrupt.abort(new Error('Interrupted.')));
  await expect(ensure({}, interrupt.signal)).rejects.toThrow(/^Interrupted\.$/);
  expect(await findProgram(TEMPORAL, loadConfig(settings))).toBeUndefined();
});

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { sourcesOf } from '../../src/engines/llama-cpp/builds';
import { PACKAGE_ROOT } from '../../src/platform/paths';
import { scratchFolder } from '../support/scratch';

function linesOf(file: string): string[] {
  const text = fs.readFileSync(path.join(PACKAGE_ROOT, file), 'utf8');
  const lines = text.replaceAll('\\\n', '').split('\n');
  return lines.filter((line) => line.trim() && !line.startsWith('#'));
}

let current: string | undefined;
const instructions = linesOf('Dockerfile').map((line) => {
  const [verb, ...words] = line.split(' ');
  if (verb === 'FROM') current = words.at(-1);
  return { stage: current, verb, words };
});

/** Runs a stage's commands as a builder would, with programs that only print their arguments. */
function runStage(name: string, buildArguments: Record<string, string>) {
  const folder = scratchFolder();
  for (const program of ['apt-get', 'curl', 'tar']) {
    fs.writeFileSync(path.join(folder, program), `#!/bin/sh\necho ${program} "$@"`, {
      mode: 0o755,
    });
  }
  fs.writeFileSync(path.join(folder, 'sha256sum'), '#!/bin/sh\nread -r line; echo "check $line"', {
    mode: 0o755,
  });
  const wordsOf = (wanted: string) =>
    instructions.flatMap(({ stage, verb, words }) =>
      stage === name && verb === wanted ? words.join(' ') : [],
    );
  const defaults = Object.fromEntries(wordsOf('ARG').map((argument) => argument.split('=')));
  const env = { ...defaults, ...buildArguments, PATH: folder };
  const script = wordsOf('RUN').join(' && ');
  return spawnSync('/bin/sh', ['-c', script], { env, cwd: folder, encoding: 'utf8' });
}

test.each([
  ['amd64', 'x64'],
  ['arm64', 'arm64'],
])("the %s image fetches and checks the catalog's release of llama.cpp", (TARGETARCH, arch) => {
  const [archive] = sourcesOf('plain', { platform: 'linux', arch })[0].archives;
  const { status, stdout } = runStage('llama', { TARGETARCH, RELEASES_URL: 'mirror' });
  const download = stdout.split('\n').find((line) => line.startsWith('curl '));
  expect(status).toBe(0);
  expect(download.split(' ').at(-1)).toBe(`mirror/${archive.path}`);
  expect(stdout).toMatch(new RegExp(`^check ${archive.sha256} .*\ntar `, 'm'));
});

test('another build of llama.cpp is checked against the digest given, or said to be unchecked', () => {
  const other = { TARGETARCH: 'amd64', LLAMA_BUILD: '9222' };
  expect(runStage('llama', { ...other, LLAMA_SHA256: 'abc' }).stdout).toContain('check abc ');
  expect(runStage('llama', other)).toMatchObject({
    status: 0,
    stdout: expect.not.stringContaining('check '),
    stderr: expect.stringContaining('9222 is not checked'),
  });
});

test('a build for another platform fails, and says which there are', () => {
  expect(runStage('llama', { TARGETARCH: 's390x' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('amd64 or arm64'),
  });
});

test('the build context holds what the image copies, and nothing else', () => {
  const copied = instructions
    .filter(({ verb, words }) => verb === 'COPY' && !words[0].startsWith('--from'))
    .flatMap(({ words }) => words.slice(0, -1));
  const [first, ...exceptions] = linesOf('.dockerignore');
  expect(first).toBe('*');
  expect(new Set(exceptions)).toEqual(new Set(copied.map((file) => `!${file}`)));
  expect(copied.filter((file) => !fs.existsSync(path.join(PACKAGE_ROOT, file)))).toEqual([]);
});

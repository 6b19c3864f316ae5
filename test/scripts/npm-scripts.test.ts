import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import path from 'node:path';
import { PACKAGE_ROOT } from '../../src/platform/paths';
import { scratchFolder } from '../support/scratch';

const WRITE = `const fs = require('fs');
  const write = (file, text) => {
    fs.mkdirSync(require('path').dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  };`;
const REPORT = `const { argv, env } = process;
  const names = Object.keys(env).filter((name) => /^(PADDOCK|TEMPORAL)_/.test(name));
  console.log(JSON.stringify({ args: argv.slice(2), names }));
  process.exitCode = 7;`;
const TSC = `${WRITE} console.log('step:tsc');
  if (fs.readFileSync('src/a.ts', 'utf8') === 'broken') process.exit(2);
  write('dist/a.js', ''); write('dist/workflows/index.js', '');`;
const ASC = `${WRITE} console.log('step:asc'); write('dist/kernels.wasm', '');`;

/** The real scripts, in a tiny project whose npm, compilers, bundler and jest only say that they ran. */
function freshClone() {
  const root = scratchFolder();
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    fs.writeFileSync(path.join(root, file), text, { mode: 0o755 });
  };
  const lock = (version) =>
    write('package-lock.json', JSON.stringify({ packages: { 'node_modules/x': { version } } }));
  for (const name of ['build', 'dependencies', 'run', 'start', 'test']) {
    write(`scripts/${name}.js`, fs.readFileSync(path.join(PACKAGE_ROOT, `scripts/${name}.js`)));
  }
  write(
    'scripts/bundle.js',
    `${WRITE} console.log('step:bundle'); write('dist/workflow-bundle.js', '');`,
  );
  write(
    'path/npm',
    `#!/usr/bin/env node\n${WRITE} console.log('step:' + process.argv[2]);
    const { packages } = require('../package-lock.json');
    write('node_modules/x/package.json', JSON.stringify(packages['node_modules/x']));
    write('node_modules/typescript/bin/tsc', ${JSON.stringify(TSC)});
    write('node_modules/assemblyscript/bin/asc.js', ${JSON.stringify(ASC)});
    write('node_modules/jest/bin/jest.js', ${JSON.stringify(REPORT)});
    write('node_modules/.package-lock.json', '');`,
  );
  write('package.json', JSON.stringify({ engines: { node: '>=20.9' } }));
  write('bin/paddock.js', REPORT);
  for (const file of ['tsconfig.json', 'src/a.ts', 'src/workflows/index.ts']) write(file, '');
  lock('1.0.0');

  const run = (script, args = [], env = {}) => {
    const PATH = [path.join(root, 'path'), path.dirname(process.execPath)].join(path.delimiter);
    const options = { cwd: root, env: { PATH, ...env }, encoding: 'utf8' as const };
    const result = spawnSync(process.execPath, [`scripts/${script}.js`, ...args], options);
    const steps = (result.stderr.match(/(?<=step:)\w+/g) ?? []).sort();
    return { status: result.status, stdout: result.stdout, steps };
  };
  return { root, write, lock, run };
}

it('sets up a fresh clone, then hands stdout, arguments and exit code to the command', () => {
  expect(freshClone().run('start', ['--once', 'a b'])).toEqual({
    steps: ['asc', 'bundle', 'ci', 'tsc'],
    stdout: '{"args":["start","--once","a b"],"names":[]}\n',
    status: 7,
  });
});

it('redoes only the steps whose inputs changed or whose output is gone', () => {
  const { root, write, lock, run } = freshClone();
  run('build');
  expect(run('build').steps).toEqual([]);
  write('src/a.ts', 'changed');
  write('dist/orphan.js', '');
  expect(run('build').steps).toEqual(['bundle', 'tsc']);
  expect(fs.existsSync(path.join(root, 'dist/orphan.js'))).toBe(false);
  fs.rmSync(path.join(root, 'dist/workflow-bundle.js'));
  expect(run('build').steps).toEqual(['bundle']);
  write('src/quantizer/assembly/index.ts', 'changed');
  expect(run('build').steps).toEqual(['asc', 'tsc']);
  expect(run('build').steps).toEqual([]);
  lock('1.0.1');
  expect(run('build').steps).toEqual(['asc', 'bundle', 'ci', 'tsc']);
});

it('never starts on a failed build, however often it is asked', () => {
  const { write, run } = freshClone();
  write('src/a.ts', 'broken');
  run('start');
  expect(run('start')).toEqual({ status: 2, stdout: '', steps: ['tsc'] });
});

it("hides the user's settings from the tests, all but the cache, and keeps them off GitHub", () => {
  const settings = { PADDOCK_HOME: 'x', TEMPORAL_ADDRESS: 'x', PADDOCK_CACHE: 'x' };
  const { status, stdout } = freshClone().run('test', ['--unit', 'some/path'], settings);
  expect(status).toBe(7);
  expect(JSON.parse(stdout)).toEqual({
    args: ['some/path', '--selectProjects', 'unit'],
    names: ['PADDOCK_CACHE', 'PADDOCK_PROGRAMS_FROM'],
  });
});

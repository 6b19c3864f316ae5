const path = require('node:path');
const { build } = require('./build');
const { readJson } = require('./dependencies');
const { ROOT, main, run } = require('./run');

/** The user's own stack, buckets and keys are none of the tests' business. */
function testEnvironment() {
  const kept = Object.entries(process.env).filter(
    ([name]) =>
      /^PADDOCK_(CACHE|VLLM_PATH)$/.test(name) || !/^(PADDOCK|TEMPORAL|AWS|OTEL)_/.test(name),
  );
  return {
    ...Object.fromEntries(kept),
    PADDOCK_PROGRAMS_FROM: 'conda',
    AWS_EC2_METADATA_DISABLED: 'true',
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --disable-warning=ExperimentalWarning`.trim(),
  };
}

/**
 * Done ahead, so that no test spends its time limit on a download.
 * @param {boolean} onDebian
 */
async function installPrograms(onDebian) {
  const { ensureOtherProgram } = require(path.join(ROOT, 'dist/platform/programs'));
  const { CONDA_TEMPORAL } = require(path.join(ROOT, 'dist/platform/temporal/program'));
  const { CONDA_LLAMA } = require(path.join(ROOT, 'dist/engines/llama-cpp/builds'));
  const { loadConfig } = require(path.join(ROOT, 'dist/config'));
  const config = loadConfig({ PADDOCK_CACHE: process.env.PADDOCK_CACHE });
  if (onDebian) {
    const bin = await require('./debian-llama').ensureDebianLlama(config.PADDOCK_CACHE);
    process.env.PATH = bin + path.delimiter + process.env.PATH;
  }
  for (const program of [CONDA_TEMPORAL, CONDA_LLAMA, ...readJson('test/support/programs.json')]) {
    await ensureOtherProgram(program, config);
  }
  await require('./browser').ensureBrowser();
  await require('./promtool').ensurePromtool(config.PADDOCK_CACHE);
}

main(async () => {
  const isUnitOnly = process.argv[2] === '--unit';
  const onDebian = process.argv[2] === '--debian';
  const args = process.argv.slice(isUnitOnly || onDebian ? 3 : 2);
  // Last, or jest would take the arguments after it for more projects.
  if (isUnitOnly) args.push('--selectProjects', 'unit');
  await build();
  if (!isUnitOnly) await installPrograms(onDebian);
  const jest = path.join(ROOT, 'node_modules/jest/bin/jest.js');
  await run(process.execPath, ['--experimental-vm-modules', jest, ...args], {
    stdio: 'inherit',
    env: testEnvironment(),
  });
});

const { mkdtempSync, realpathSync, rmSync } = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const vm = require('node:vm');
const { TestEnvironment } = require('jest-environment-node');

/** No test replaces these. Date and the timers are not among them. */
const BUILT_INS = [
  ...['Array', 'ArrayBuffer', 'BigInt', 'Boolean', 'Buffer', 'DataView', 'Error', 'JSON', 'Map'],
  ...['Math', 'Number', 'Object', 'Promise', 'Reflect', 'RegExp', 'Set', 'String', 'Symbol'],
  ...['Float32Array', 'Float64Array', 'Int32Array', 'Uint8Array', 'Uint16Array', 'Uint32Array'],
];

/** Gives each test file a folder that outlasts all of its afterAll hooks. See scratch.ts. */
module.exports = class extends TestEnvironment {
  async setup() {
    await super.setup();
    // In jest's sandbox each use of a global is a call into Node. A constant is as quick as usual.
    vm.runInContext(`const { ${BUILT_INS.join()} } = globalThis;`, this.context);
    // A tiny model's threads spend ten times as long waking each other as computing.
    this.global.process.env.OMP_THREAD_LIMIT = '1';
    this.scratchRoot = realpathSync(mkdtempSync(path.join(os.tmpdir(), 'paddock-test-')));
    this.global.scratchRoot = this.scratchRoot;
    // The default home may hold the developer's own settings file.
    this.global.process.env.PADDOCK_HOME = path.join(this.scratchRoot, 'home');
    // So may the hub's, with the developer's saved token.
    this.global.process.env.HF_TOKEN_PATH = path.join(this.scratchRoot, 'token');
  }

  async teardown() {
    await super.teardown();
    if (this.scratchRoot) rmSync(this.scratchRoot, { recursive: true, force: true, maxRetries: 3 });
  }
};

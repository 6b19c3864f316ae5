// The real worker, on a runtime whose jobs and services are all one server that answers at once.
// Usage: worker.js <that server's address>
const { randomUUID } = require('node:crypto');
const { Readable } = require('node:stream');
const { runRole } = require('../../../dist/cli/role');
const { MAX_ID_LENGTH } = require('../../../dist/platform/runtime/names');
const { runWorker } = require('../../../dist/worker');

const [url] = process.argv.slice(2);

async function openStandIn(_config, store) {
  const orders = new Map();
  return {
    sharesMachine: false,
    maxNameLength: MAX_ID_LENGTH,
    async startJob({ name, order }) {
      orders.set(name, order);
      return { instance: randomUUID(), startedAt: Date.now() };
    },
    async followJob(name, watcher) {
      await (
        await fetch(`${url}/job`, { method: 'POST', body: '{}', signal: watcher.signal })
      ).text();
      const { artifact, ...recipe } = orders.get(name);
      const resume = () => Readable.from([Buffer.from('GGUF')]);
      const file = { name: 'model.gguf', bytes: 4, recipe: '', resume };
      await store.put(artifact, [file], { ...recipe, engine: 'llama.cpp', converter_version: 1 });
      await watcher.onLines(0, ['Stored a stand-in']);
      return { outcome: 'succeeded' };
    },
    deleteJob: async (name) => void orders.delete(name),
    applyService: async () => {},
    awaitService: async () => ({ outcome: 'ready', url }),
    isServiceUp: async () => true,
    deleteService: async () => false,
    deathOf: async () => undefined,
    list: async () => ({ jobs: [...orders.keys()], services: [] }),
    close() {},
  };
}

runRole({
  name: 'worker',
  unfinished: 'Another worker will repeat it',
  run: (...args) => runWorker(...args, openStandIn),
});

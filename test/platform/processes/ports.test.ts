import { execFile } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { promisify } from 'node:util';
import { freePort, isPortFree } from '../../../src/platform/processes';

const BUILT = path.join(__dirname, '../../../dist/platform/processes/ports');
const many = (count) => Promise.all(Array.from({ length: count }, freePort));

// Of 10,000 ports, 300 draws and 300 more would share about nine.
test('a port that nothing listens on yet is not given again, here or in another process', async () => {
  const ours = await many(300);
  const script = `Promise.all(Array.from({ length: 300 }, require(process.argv[1]).freePort))
    .then((ports) => console.log(JSON.stringify(ports)))`;
  const { stdout } = await promisify(execFile)(process.execPath, ['-e', script, BUILT]);
  expect(new Set([...ours, ...JSON.parse(stdout)]).size).toBe(600);
});

test('a port is below those that Linux (from 32768) and macOS (49152) hand out', async () => {
  expect(Math.max(...(await many(20)))).toBeLessThan(32_768);
});

test('a server can listen on it, and then it is not free', async () => {
  const port = await freePort();
  expect(await isPortFree(port)).toBe(true);
  const server = net.createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  expect(await isPortFree(port)).toBe(false);
  await once(server.close(), 'close');
});

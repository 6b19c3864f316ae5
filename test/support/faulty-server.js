// Stands in front of a real llama-server, and slows or breaks the completions that a plan names.
// Usage: faulty-server.js <plan file> <llama-server> <its arguments>
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const http = require('node:http');
const { text } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const { freePort } = require('../../dist/platform/processes/ports');

const [planFile, server, ...args] = process.argv.slice(2);
const portAt = args.indexOf('--port') + 1;
const port = Number(args[portAt]);
let completions = 0;

const readPlan = () => JSON.parse(fs.readFileSync(planFile, 'utf8'));
const loadedAt = Date.now() + (readPlan().loadSeconds ?? 0) * 1000;

async function trickle(answer, response, seconds) {
  for (const event of (await text(answer)).split(/(?<=\n\n)/)) {
    response.write(event);
    await sleep(seconds * 1000);
  }
  response.end();
}

function forward(innerPort, request, response) {
  const { method, url: path, headers } = request;
  const inner = http.request({ host: '127.0.0.1', port: innerPort, method, path, headers });
  inner.on('response', (answer) => {
    const { secondsPerLine } = readPlan();
    response.writeHead(answer.statusCode, answer.headers);
    if (!secondsPerLine || path !== '/completion') return answer.pipe(response);
    trickle(answer, response, secondsPerLine).catch(() => response.destroy());
  });
  inner.on('error', () => response.destroy());
  response.on('close', () => inner.destroy());
  request.pipe(inner);
}

freePort().then((innerPort) => {
  const child = spawn(server, args.with(portAt, String(innerPort)), { stdio: 'inherit' });
  child.on('exit', () => process.exit(1));
  process.on('SIGTERM', () => child.kill('SIGKILL'));
  http
    .createServer((request, response) => {
      const number = request.url === '/completion' ? ++completions : undefined;
      const { slow = [], seconds = 0, broken = [] } = readPlan();
      if (Date.now() < loadedAt) return response.writeHead(503).end();
      if (broken.includes(number)) return response.write('\n', () => response.destroy());
      setTimeout(forward, slow.includes(number) ? seconds * 1000 : 0, innerPort, request, response);
    })
    .listen(port, '127.0.0.1');
});

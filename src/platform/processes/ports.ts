import { randomInt } from 'node:crypto';
import dgram from 'node:dgram';
import { type EventEmitter, once } from 'node:events';
import net from 'node:net';

const LOOPBACK = '127.0.0.1';
/** Below the ports that systems give to outgoing connections and to servers that ask for port 0. */
const [FIRST_PORT, LAST_PORT] = [20_000, 29_999];
const TRIES = 100;
/** Long enough for a slow program, such as vLLM, to start listening. */
const RESERVED_MS = 120_000;

/** A port for a program that is about to start. No other Paddock is given it meanwhile. */
export async function freePort(): Promise<number> {
  for (let tries = 0; tries < TRIES; tries++) {
    const port = randomInt(FIRST_PORT, LAST_PORT + 1);
    if ((await reserve(port)) && (await isPortFree(port))) return port;
  }
  throw new Error(`Found no free port from ${FIRST_PORT} to ${LAST_PORT} on ${LOOPBACK}.`);
}

/** The UDP port of the same number is the lock: it leaves TCP free, and ends with this process. */
async function reserve(port: number): Promise<boolean> {
  const lock = dgram.createSocket('udp4').unref().bind(port, LOOPBACK);
  const isReserved = await listens(lock);
  setTimeout(() => lock.close(), isReserved ? RESERVED_MS : 0).unref();
  return isReserved;
}

export async function isPortFree(port: number, host = LOOPBACK): Promise<boolean> {
  // On macOS the bind succeeds beside a server that listens on every interface.
  if (process.platform === 'darwin' && (await isListening(port, host))) return false;
  const server = net.createServer((socket) => socket.destroy()).listen(port, host);
  if (!(await listens(server))) return false;
  await once(server.close(), 'close');
  return true;
}

export async function isListening(port: number, host = LOOPBACK): Promise<boolean> {
  const socket = net.connect({ port, host });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(3000) });
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

function listens(socket: EventEmitter): Promise<boolean> {
  return once(socket, 'listening').then(
    () => true,
    () => false,
  );
}

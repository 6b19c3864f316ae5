import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream/promises';
import { free } from './free';
import { timeoutError } from './request';
import type { HubAccess } from './source';

/**
 * Hands `take` a body as fast as it comes, and fails if it stalls. Each chunk is freed after the call.
 * Node allocates every byte twice, in the socket and in the parser. Left to the garbage collector,
 * that starts ten full collections a second, which take a fifth of a job's CPU time.
 */
export async function receive(
  response: IncomingMessage,
  access: HubAccess,
  take: (chunk: Buffer) => void,
): Promise<void> {
  const { socket } = response;
  const stall = (): void => void response.destroy(timeoutError(access));
  const timer = setTimeout(stall, access.timeoutSeconds * 1000);
  // This runs after the parser's listener, so nothing needs the bytes once the body has taken them.
  const onParsed = (raw: Buffer): void => {
    if (response.readableLength === 0) free(raw);
  };
  socket.on('data', onParsed);
  response.on('data', (chunk: Buffer) => {
    timer.refresh();
    take(chunk);
    free(chunk);
  });
  try {
    await finished(response);
  } finally {
    clearTimeout(timer);
    socket.off('data', onParsed);
  }
}

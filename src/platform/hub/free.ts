import { MessageChannel } from 'node:worker_threads';

const { port1: closedPort } = new MessageChannel();
closedPort.close();

/**
 * Releases the memory now, without waiting for the garbage collector, by sending it to a closed
 * port. The array becomes empty. A view of a larger buffer is left alone.
 */
export function free({ buffer, length }: Uint8Array): void {
  if (length === 0 || length !== buffer.byteLength) return;
  closedPort.postMessage(null, [buffer as ArrayBuffer]);
}

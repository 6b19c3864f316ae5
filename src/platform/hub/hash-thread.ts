import { createHash } from 'node:crypto';
import { parentPort, workerData } from 'node:worker_threads';
import type { HashReply } from './hash';

const hash = createHash(workerData as string);

parentPort?.on('message', (bytes: Uint8Array<ArrayBuffer>) => {
  const reply: HashReply = { digest: hash.update(bytes).copy().digest('hex'), batch: bytes.buffer };
  parentPort?.postMessage(reply, [bytes.buffer]);
});

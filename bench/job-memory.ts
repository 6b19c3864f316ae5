import { once } from 'node:events';
import fs from 'node:fs';
import net, { type AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { startMinio } from '../test/support/minio';
import { scratchFolder } from '../test/support/scratch';
import { writeLargeLlama } from './large-model';
import type { Benchmark, Row } from './measure';
import { type JobRun, runJob } from './run-job';
import { startThrottledHub, throttle } from './throttled-hub';

const SLOW_STORE_BYTES_PER_SECOND = 40e6;

/** The job's peak memory on an unlimited link, which fills every buffer before the slowest stage. */
export const run: Benchmark = async () => {
  const minio = await startMinio();
  const relay = await startSlowRelay(Number(new URL(minio.url).port));
  const store = minio.env;
  const slowStore = { ...store, PADDOCK_S3_ENDPOINT: relay.url };
  const rows: Row[] = [];
  try {
    for (const gigabytes of [0.8, 8]) {
      const folder = writeLargeLlama(scratchFolder(), gigabytes);
      const hub = await startThrottledHub(folder);
      try {
        rows.push(row(`${gigabytes} GB into MinIO`, await runJob(hub.url, { store })));
        if (gigabytes > 1) continue;
        rows.push(
          row('With a store that takes 40 MB/s', await runJob(hub.url, { store: slowStore })),
          row(
            'With a slow kernel, Q4_K_M',
            await runJob(hub.url, { store, quantization: 'q4_k_m' }),
          ),
        );
      } finally {
        hub.close();
        fs.rmSync(folder, { recursive: true });
      }
    }
    return rows;
  } finally {
    relay.close();
    await minio.stop();
  }
};

function row(measure: string, { peakBytes, seconds }: JobRun): Row {
  return {
    measure,
    result: `${(peakBytes / 1e6).toFixed(0)} MB, in ${seconds.toFixed(1)} s`,
    target: '400 MB',
    met: peakBytes > 0 && peakBytes <= 400e6,
  };
}

/** Passes connections on to a loopback port, and slows what they send. */
async function startSlowRelay(port: number): Promise<{ url: string; close(): void }> {
  const pace = throttle();
  async function* slowed(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const chunk of chunks) {
      await pace(chunk.length, SLOW_STORE_BYTES_PER_SECOND);
      yield chunk;
    }
  }
  const server = net.createServer((client) => {
    const target = net.connect(port, '127.0.0.1');
    pipeline(client, slowed, target).catch(() => client.destroy());
    target.pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close(),
  };
}

import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { startMinio } from '../test/support/minio';
import { scratchFolder } from '../test/support/scratch';
import { writeLargeLlama } from './large-model';
import { type Benchmark, type Row, median, milliseconds } from './measure';
import { releaseFolder } from './release';
import { REPO, runJob } from './run-job';
import { type ThrottledHub, startThrottledHub } from './throttled-hub';

const GIGABYTES = Number(process.env.BENCH_JOB_GB ?? 2);
const ROUNDS = 3;
const WEIGHTS = 'model.safetensors';

/** The whole job, from a loopback hub to Q8_0 in a store, with every hash checked. */
export const run: Benchmark = async () => {
  const root = releaseFolder();
  const folder = writeLargeLlama(scratchFolder(), GIGABYTES);
  const megabytes = fs.statSync(path.join(folder, WEIGHTS)).size / 1e6;
  const hub = await startThrottledHub(folder);
  const speed = (seconds: number): string =>
    `${seconds.toFixed(1)} s, ${(megabytes / seconds).toFixed(0)} MB/s`;
  try {
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) {
      rounds.push({ release: await runJob(hub.url, { root }), now: await runJob(hub.url) });
    }
    const release = median(rounds.map((round) => round.release.seconds));
    const now = median(rounds.map((round) => round.now.seconds));

    hub.limits = { connection: 50e6 };
    const limitedRelease = await runJob(hub.url, { root });
    const limited = await runJob(hub.url);
    if (limited.parts !== rounds[0].now.parts) throw new Error('Two jobs stored different bytes.');

    return [
      { measure: `${GIGABYTES} GB into a folder, by the first release`, result: speed(release) },
      {
        measure: 'The same, now',
        result: `${speed(now)}, ${(release / now).toFixed(2)} times`,
        target: '2 times',
        met: release / now >= 2,
      },
      {
        measure: 'At 50 MB/s a connection, by the first release',
        result: speed(limitedRelease.seconds),
      },
      {
        measure: 'The same, now',
        result: speed(limited.seconds),
        target: '200 MB/s',
        met: megabytes / limited.seconds >= 200,
      },
      ...(await intoMinio(hub, speed)),
    ];
  } finally {
    hub.close();
  }
};

/** Beside a download of the weights that does nothing with them. */
async function intoMinio(hub: ThrottledHub, speed: (seconds: number) => string): Promise<Row[]> {
  hub.limits = { link: 200e6 };
  const minio = await startMinio();
  try {
    const download = await milliseconds(async () => {
      const request = http.get(`${hub.url}/${REPO}/resolve/main/${WEIGHTS}`);
      const [response] = await once(request, 'response');
      await once(response.resume(), 'end');
    });
    const { seconds } = await runJob(hub.url, { store: minio.env });
    const ratio = (1000 * seconds) / download;
    return [
      { measure: 'On a link of 200 MB/s, the download alone', result: speed(download / 1000) },
      {
        measure: 'The whole job into MinIO',
        result: `${speed(seconds)}, ${ratio.toFixed(2)} times`,
        target: '1.15 times',
        met: ratio <= 1.15,
      },
    ];
  } finally {
    await minio.stop();
  }
}

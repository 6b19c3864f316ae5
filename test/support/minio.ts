import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { S3Client } from '@aws-sdk/client-s3';
import { PACKAGE_ROOT } from '../../src/platform/paths';
import { freePort, isAlive, startDetached, stopProcess } from '../../src/platform/processes';
import { programPath } from './programs';
import { scratchFolder } from './scratch';

/** The published policy, filled in as a reader would for `env`'s store. */
const POLICY = readFileSync(path.join(PACKAGE_ROOT, 'deploy', 's3-policy.json'), 'utf8')
  .replaceAll('paddock/', 'artifacts/')
  .replaceAll('my-bucket', 'paddock');

/** A real MinIO on loopback. `env` points Paddock at a bucket on it that does not exist yet. */
export async function startMinio(data = scratchFolder()) {
  const folder = scratchFolder();
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const credentials = { accessKeyId: 'paddock', secretAccessKey: randomBytes(12).toString('hex') };
  const logFile = path.join(folder, 'minio.log');
  const consolePort = await freePort();

  async function launch() {
    const id = await startDetached({
      command: await programPath('minio'),
      args: [
        ...['server', data, '--address', address],
        ...['--console-address', `127.0.0.1:${consolePort}`],
      ],
      env: {
        HOME: folder,
        PATH: process.env.PATH,
        MINIO_ROOT_USER: credentials.accessKeyId,
        MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
        MINIO_UPDATE: 'off',
        MINIO_BROWSER: 'off',
      },
      logFile,
      recordFile: path.join(folder, 'process.json'),
    });
    const stop = () => stopProcess(id, 0);
    const deadline = Date.now() + 60_000;
    while (!(await fetch(`${url}/minio/health/cluster`).catch(() => undefined))?.ok) {
      if (!(await isAlive(id)) || Date.now() > deadline) {
        await stop();
        throw new Error(`MinIO did not start. See ${logFile}.`);
      }
      await sleep(100);
    }
    return stop;
  }

  let end = await launch();
  const env: Record<string, string> = {
    PADDOCK_STORE: 's3://paddock/artifacts',
    PADDOCK_S3_ENDPOINT: url,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  return {
    ...{ url, credentials, env },
    /** `env` with temporary keys that may do only what the published policy allows. */
    async limitedEnv(): Promise<Record<string, string>> {
      const form = { Action: 'AssumeRole', Version: '2011-06-15', Policy: POLICY };
      const request = {
        ...{ method: 'POST', protocol: 'http:', hostname: '127.0.0.1', path: '/' },
        headers: { host: address, 'content-type': 'application/x-www-form-urlencoded' },
        body: new URLSearchParams(form).toString(),
      };
      const signer = await new S3Client({ credentials, region: env.AWS_REGION }).config.signer();
      const answer = await fetch(url, await signer.sign(request, { signingService: 'sts' }));
      const xml = await answer.text();
      if (!answer.ok) throw new Error(`MinIO refused the policy: ${xml}`);
      const field = (name: string): string => xml.split(new RegExp(`</?${name}>`))[1];
      return {
        ...env,
        AWS_ACCESS_KEY_ID: field('AccessKeyId'),
        AWS_SECRET_ACCESS_KEY: field('SecretAccessKey'),
        AWS_SESSION_TOKEN: field('SessionToken'),
      };
    },
    /** Also starts it again after `stop`, on the same port and with the same data. */
    async restart() {
      await end();
      end = await launch();
    },
    stop: () => end(),
  };
}

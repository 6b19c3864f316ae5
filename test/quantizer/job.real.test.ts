import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { S3 } from '@aws-sdk/client-s3';
import { loadConfig } from '../../src/config';
import { pinSource } from '../../src/platform/hub';
import { COMMAND_PATH } from '../../src/platform/paths';
import { openStore } from '../../src/platform/store';
import { quantizeToFile } from '../../src/quantizer/file';
import { eventually } from '../support/eventually';
import { type Hub, startHub } from '../support/hub-server';
import { startMinio } from '../support/minio';
import { scratchFolder } from '../support/scratch';
import { encodeSafetensorsHeader, writeTinyLlama } from '../support/tiny-model';

/** About 30 MB. Its wide matrices repeat a pattern, which is much quicker than drawing them. */
function writeWideLlama(width = 40_000): string {
  const folder = writeTinyLlama(scratchFolder());
  const file = path.join(folder, 'model.safetensors');
  const tiny = fs.readFileSync(file);
  const dataStart = 8 + tiny.readUInt32LE(0);
  const { __metadata__, ...tensors } = JSON.parse(tiny.toString('utf8', 8, dataStart));
  const header = { __metadata__ };
  let end = 0;
  const data = Object.keys(tensors).map((name) => {
    const { dtype, shape, data_offsets } = tensors[name];
    const own = tiny.subarray(dataStart).subarray(...data_offsets);
    const isWide = name.includes('.mlp.');
    const bytes = isWide ? Buffer.alloc((own.length / 128) * width, own.subarray(4)) : own;
    header[name] = {
      dtype,
      shape: shape.map((size: number) => (isWide && size === 128 ? width : size)),
      data_offsets: [end, (end += bytes.length)],
    };
    return bytes;
  });
  fs.writeFileSync(file, Buffer.concat([encodeSafetensorsHeader(header), ...data]));
  const configFile = path.join(folder, 'config.json');
  const config = JSON.parse(fs.readFileSync(configFile, 'utf8'));
  fs.writeFileSync(configFile, JSON.stringify({ ...config, intermediate_size: width }));
  return folder;
}

const folder = writeWideLlama();
const weights = fs.readFileSync(path.join(folder, 'model.safetensors'));
const expected = path.join(scratchFolder(), 'model.gguf');
let hub: Hub;
let minio: Awaited<ReturnType<typeof startMinio>>;
let order: string;

beforeAll(async () => {
  [hub, minio] = await Promise.all([startHub({ 'acme/wide': folder }), startMinio()]);
  Object.assign(process.env, minio.env);
  const access = { endpoint: hub.url, cache: scratchFolder(), timeoutSeconds: 10 };
  const source = await pinSource('acme/wide', undefined, access);
  await quantizeToFile(source, 'f16', expected);
  order = JSON.stringify({ artifact: 'wide', source: source.pinned, quantization: 'f16' });
});
afterAll(() => Promise.all([hub?.close(), minio?.stop()]));

test.each(['a folder', 'S3'])('a job that is killed goes on from what is in %s', async (kind) => {
  const home = scratchFolder();
  const settings = { PADDOCK_HOME: home, PADDOCK_CACHE: home, ...(kind === 'S3' && minio.env) };
  const env = { ...settings, HF_ENDPOINT: hub.url, PADDOCK_JOB: order };
  const start = (): ChildProcess => spawn(process.execPath, [COMMAND_PATH, 'job'], { env });
  const store = await openStore(loadConfig(settings));
  const checkpoint = 'artifacts/wide/.checkpoint-latest';
  const s3 = new S3({
    endpoint: minio.url,
    credentials: minio.credentials,
    region: 'us-east-1',
    forcePathStyle: true,
  });
  const hasCheckpoint = async (): Promise<unknown> =>
    kind === 'S3'
      ? s3.headObject({ Bucket: 'paddock', Key: checkpoint }).catch(() => undefined)
      : fs.existsSync(path.join(home, checkpoint));

  // The download hangs just short of its end.
  hub.intercept(({ method, url, headers }) => {
    const isLastRange = headers.range?.endsWith(`-${weights.length - 1}`);
    return method === 'GET' && url.endsWith('.safetensors') && isLastRange;
  });
  const killed = start();
  try {
    await eventually(hasCheckpoint, 30);
    killed.kill('SIGKILL');
    await once(killed, 'exit');

    hub.intercept(undefined);
    const log = await text(start().stdout);
    expect(log).toMatch(/Kept \d+% .* from an earlier attempt[^]*Stored/);
    expect(Number(/Kept \d+% \(([\d.]+) MB/.exec(log)[1])).toBeGreaterThan(8);
    const stored = path.join(await store.materialize('wide', scratchFolder()), 'model.gguf');
    expect(fs.readFileSync(stored).equals(fs.readFileSync(expected))).toBe(true);
    expect(await hasCheckpoint()).toBeFalsy();
  } finally {
    killed.kill('SIGKILL');
    store.close();
    s3.destroy();
  }
});

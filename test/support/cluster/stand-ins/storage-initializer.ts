import { createWriteStream, mkdirSync } from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import {
  GetObjectCommand,
  HeadBucketCommand,
  paginateListObjectsV2,
  S3Client,
} from '@aws-sdk/client-s3';

/** Copies all that is under an S3 prefix, knowing only what the storage Secret says. */
async function download(uri: string, folder: string, env: NodeJS.ProcessEnv): Promise<void> {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (!accessKeyId || !secretAccessKey) throw new Error('Unable to locate credentials');
  if (!env.AWS_ENDPOINT_URL)
    throw new Error('The Secret names no endpoint, and tests do not call AWS');
  const [, Bucket, Prefix] = /^s3:\/\/([^/]+)\/(.*)$/.exec(uri) ?? [];
  if (!Bucket) throw new Error(`Cannot recognize storage type for ${uri}`);
  const client = new S3Client({
    endpoint: env.AWS_ENDPOINT_URL,
    region: env.AWS_DEFAULT_REGION ?? 'us-east-1',
    forcePathStyle: env.S3_USER_VIRTUAL_BUCKET !== 'true',
    credentials: { accessKeyId, secretAccessKey },
  });
  // As in KServe's own, which therefore needs s3:ListBucket on the whole bucket.
  await client.send(new HeadBucketCommand({ Bucket }));
  let copied = 0;
  for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix })) {
    for (const { Key = '' } of Contents) {
      const file = path.join(folder, Key.slice(Prefix.length) || path.basename(Key));
      mkdirSync(path.dirname(file), { recursive: true });
      const { Body } = await client.send(new GetObjectCommand({ Bucket, Key }));
      await pipeline(Body as Readable, createWriteStream(file));
      copied++;
    }
  }
  client.destroy();
  if (copied === 0) throw new Error(`Failed to fetch model. No model found in ${Prefix}.`);
  console.log(`Copied ${copied} files from ${uri}`);
}

download(process.argv[2], process.argv[3], process.env).catch((error) => {
  console.error(String(error));
  process.exit(1);
});

import { createHash } from 'node:crypto';
import type { Readable } from 'node:stream';
import * as s3 from '@aws-sdk/client-s3';
import { S3Client } from '@aws-sdk/client-s3';
import type { Config } from '../../config';
import { isUntrusted, proxyAgents, TRUST_ADVICE } from '../network';
import { describeError } from '../refusal';
import { StoreUnavailable } from './store';

const DELETE_BATCH = 1000;

export interface Upload {
  Key: string;
  UploadId: string;
}

/** The S3 requests that the store makes. Every fault comes out as `StoreUnavailable`. */
export class Bucket {
  private readonly client: s3.S3Client;
  private readonly at: { Bucket: string };

  constructor(
    readonly name: string,
    private readonly settings: S3Settings,
  ) {
    this.client = createS3Client(settings);
    this.at = { Bucket: name };
  }

  /** Returns whether it created the bucket. */
  async createIfMissing(Prefix: string): Promise<boolean> {
    // HeadBucket needs the right to list the whole bucket, which a policy for one prefix lacks.
    const list = new s3.ListObjectsV2Command({ ...this.at, Prefix, MaxKeys: 1 });
    if (await this.unless(['NoSuchBucket'], this.client.send(list))) return false;
    const region = await this.client.config.region();
    // AWS needs the region for all but us-east-1. R2's region is "auto".
    const CreateBucketConfiguration = [DEFAULT_REGION, 'auto'].includes(region)
      ? undefined
      : { LocationConstraint: region as s3.BucketLocationConstraint };
    const create = new s3.CreateBucketCommand({ ...this.at, CreateBucketConfiguration });
    return (await this.unless(['BucketAlreadyOwnedByYou'], this.client.send(create))) !== undefined;
  }

  /** Any other failure is left for the download to report. */
  isHeadDenied(): Promise<boolean> {
    return this.client.send(new s3.HeadBucketCommand(this.at)).then(
      () => false,
      (error: Partial<s3.S3ServiceException>) => error.$metadata?.httpStatusCode === 403,
    );
  }

  async put(Key: string, Body: Uint8Array | string): Promise<void> {
    await this.checked(this.client.send(new s3.PutObjectCommand({ ...this.at, Key, Body })));
  }

  /** The caller must iterate over the body, or it holds its socket. */
  async get(
    Key: string,
    signal?: AbortSignal,
    start = 0,
  ): Promise<AsyncIterable<Buffer> | undefined> {
    const Range = start > 0 ? `bytes=${start}-` : undefined;
    const get = new s3.GetObjectCommand({ ...this.at, Key, Range });
    const sent = this.client.send(get, { abortSignal: signal });
    const response = await this.unless(['NoSuchKey', 'NoSuchBucket', 'InvalidRange'], sent, signal);
    return response && this.watch(response.Body as Readable, signal);
  }

  /** Keys, or with a delimiter the "folders", under a prefix. */
  async list(Prefix: string, Delimiter?: '/'): Promise<string[]> {
    const found: string[] = [];
    let ContinuationToken: string | undefined;
    do {
      const list = new s3.ListObjectsV2Command({
        ...this.at,
        Prefix,
        Delimiter,
        ContinuationToken,
      });
      const page = await this.unless(['NoSuchBucket'], this.client.send(list));
      const names = Delimiter
        ? page?.CommonPrefixes?.map((folder) => folder.Prefix!)
        : page?.Contents?.map((object) => object.Key!);
      found.push(...(names ?? []));
      ContinuationToken = page?.IsTruncated ? page.NextContinuationToken : undefined;
    } while (ContinuationToken);
    return found;
  }

  async delete(keys: string[]): Promise<void> {
    for (let start = 0; start < keys.length; start += DELETE_BATCH) {
      const Objects = keys.slice(start, start + DELETE_BATCH).map((Key) => ({ Key }));
      const batch = new s3.DeleteObjectsCommand({ ...this.at, Delete: { Objects, Quiet: true } });
      const { Errors = [] } = await this.checked(this.client.send(withMd5(batch)));
      // Failures come inside a 200.
      const failed = Errors.find(({ Code }) => Code !== 'NoSuchKey');
      if (failed) throw this.fault(new Error(`could not delete ${failed.Key} (${failed.Code})`));
    }
  }

  async beginUpload(Key: string): Promise<Upload> {
    const begin = new s3.CreateMultipartUploadCommand({ ...this.at, Key });
    return { Key, UploadId: (await this.checked(this.client.send(begin))).UploadId! };
  }

  /** Returns the part's ETag. */
  async uploadPart(
    upload: Upload,
    PartNumber: number,
    Body: Uint8Array,
    sha256: string,
  ): Promise<string> {
    const part = new s3.UploadPartCommand({ ...this.at, ...upload, PartNumber, Body });
    // Spares the signer hashing the part on the main thread. The service checks the part against it.
    part.middlewareStack.add(
      (next) => (args) => {
        const { headers } = args.request as { headers: Record<string, string> };
        headers['x-amz-content-sha256'] = sha256;
        return next(args);
      },
      { step: 'build' },
    );
    return (await this.checked(this.client.send(part))).ETag!;
  }

  /** The ETags by part number, or undefined if the upload is gone. */
  async listParts(upload: Upload): Promise<Map<number, string> | undefined> {
    const etags = new Map<number, string>();
    let PartNumberMarker: string | undefined;
    do {
      const list = new s3.ListPartsCommand({ ...this.at, ...upload, PartNumberMarker });
      const page = await this.unless(['NoSuchUpload'], this.client.send(list));
      if (!page) return undefined;
      for (const { PartNumber, ETag } of page.Parts ?? []) etags.set(PartNumber!, ETag!);
      PartNumberMarker = page.IsTruncated ? page.NextPartNumberMarker : undefined;
    } while (PartNumberMarker);
    return etags;
  }

  async completeUpload(upload: Upload, etags: string[]): Promise<void> {
    const Parts = etags.map((ETag, index) => ({ ETag, PartNumber: index + 1 }));
    const input = { ...this.at, ...upload, MultipartUpload: { Parts } };
    await this.checked(this.client.send(new s3.CompleteMultipartUploadCommand(input)));
  }

  async abortUploads(Key: string): Promise<void> {
    let after: { KeyMarker?: string; UploadIdMarker?: string } = {};
    for (;;) {
      const list = new s3.ListMultipartUploadsCommand({ ...this.at, Prefix: Key, ...after });
      const page = await this.checked(this.client.send(list));
      for (const { UploadId } of page.Uploads?.filter((upload) => upload.Key === Key) ?? []) {
        const abort = new s3.AbortMultipartUploadCommand({ ...this.at, Key, UploadId });
        await this.unless(['NoSuchUpload'], this.client.send(abort));
      }
      if (!page.IsTruncated) return;
      after = { KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker };
    }
  }

  close(): void {
    this.client.destroy();
  }

  /** The SDK's time-out ends with the headers, so a body that stalls needs one of its own. */
  private async *watch(body: Readable, signal?: AbortSignal): AsyncIterable<Buffer> {
    const seconds = this.settings.PADDOCK_S3_TIMEOUT_SECONDS;
    const stall = (): void => void body.destroy(new Error(`nothing arrived for ${seconds} s`));
    let timer = setTimeout(stall, seconds * 1000);
    try {
      for await (const chunk of body) {
        clearTimeout(timer);
        yield chunk as Buffer;
        signal?.throwIfAborted();
        timer = setTimeout(stall, seconds * 1000);
      }
    } catch (error) {
      signal?.throwIfAborted();
      throw this.fault(error);
    } finally {
      clearTimeout(timer);
    }
  }

  private async checked<T>(request: Promise<T>): Promise<T> {
    return (await this.unless([], request))!;
  }

  private async unless<T>(
    expected: string[],
    request: Promise<T>,
    signal?: AbortSignal,
  ): Promise<T | undefined> {
    try {
      return await request;
    } catch (error) {
      signal?.throwIfAborted();
      if (expected.includes((error as Error).name)) return undefined;
      throw this.fault(error);
    }
  }

  private fault(cause: unknown): StoreUnavailable {
    const { name, $metadata } = cause as Partial<s3.S3ServiceException>;
    const status = $metadata?.httpStatusCode;
    const endpoint = this.settings.PADDOCK_S3_ENDPOINT;
    const where = `s3://${this.name}${endpoint ? ` at ${endpoint}` : ''}`;
    const what = `${describeError(cause)}${status ? ` (HTTP ${status})` : ''}`;
    const isDenied = status === 401 || status === 403 || name === 'CredentialsProviderError';
    let fix = isUntrusted(cause) ? `. ${TRUST_ADVICE}` : '';
    if (isDenied) {
      fix =
        ' Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and their rights to the bucket. ' +
        'deploy/s3-policy.json has the rights that Paddock needs.';
    }
    return new StoreUnavailable(`The artifact store ${where} failed: ${what}${fix}`, { cause });
  }
}

type S3Settings = Pick<Config, 'PADDOCK_S3_ENDPOINT' | 'PADDOCK_S3_TIMEOUT_SECONDS'>;

const DEFAULT_REGION = 'us-east-1';

/** Credentials come from the SDK's usual places, the AWS_* variables first. */
function createS3Client(settings: S3Settings): S3Client {
  const { env } = process;
  // On Node 20 the SDK warns about its later releases, which would end up in submissions' logs.
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const endpoint = settings.PADDOCK_S3_ENDPOINT || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  const timeout = settings.PADDOCK_S3_TIMEOUT_SECONDS * 1000;
  return new S3Client({
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || DEFAULT_REGION,
    ...(endpoint ? { endpoint, forcePathStyle: true } : { followRegionRedirects: true }),
    // Some S3 services reject the checksums that the SDK sends by default.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: {
      // A limit on silence, not on the whole request: a large part on a slow line takes long.
      connectionTimeout: timeout,
      socketTimeout: timeout,
      ...proxyAgents(settings.PADDOCK_S3_TIMEOUT_SECONDS),
    },
  });
}

/** A batch delete must carry a checksum. Older services know only MD5, and reject the SDK's own. */
function withMd5(command: s3.DeleteObjectsCommand): s3.DeleteObjectsCommand {
  command.middlewareStack.add(
    (next) => (args) => {
      const { body, headers } = args.request as { body: string; headers: Record<string, string> };
      for (const name of Object.keys(headers)) {
        if (/^x-amz-(sdk-)?checksum-/i.test(name)) delete headers[name];
      }
      headers['content-md5'] = createHash('md5').update(body).digest('base64');
      return next(args);
    },
    // After the SDK has added its own, and before it signs.
    { step: 'build', priority: 'low' },
  );
  return command;
}

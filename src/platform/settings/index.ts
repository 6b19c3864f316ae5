import os from 'node:os';
import path from 'node:path';
import {
  folder,
  text,
  webUrl,
  bearerToken,
  flag,
  port,
  seconds,
  atMost,
  oneOf,
  positive,
} from './fields';

export const PROGRAM_SETTINGS = {
  PADDOCK_CACHE: folder.prefault(path.join(os.homedir(), '.cache', 'paddock')),
  PADDOCK_TEMPORAL_PATH: text.optional(),
  PADDOCK_PROGRAMS_FROM: oneOf('makers', 'conda').optional(),
  PADDOCK_RELEASES_URL: webUrl.default('https://github.com'),
};

export const DATABASE_SETTINGS = {
  PADDOCK_DATABASE_URL: text
    .refine(isPostgresUrl, {
      error:
        'must be postgres://user:password@host:port/database, with any of @ / ? # in the ' +
        'password percent-encoded',
    })
    .optional(),
};

const name = text.max(200, { error: 'must have at most 200 characters' });

export const TEMPORAL_SETTINGS = {
  TEMPORAL_ADDRESS: text.optional(),
  TEMPORAL_NAMESPACE: name.default('default'),
  PADDOCK_TASK_QUEUE: name.default('paddock'),
  PADDOCK_TEMPORAL_UI_PORT: port.optional(),
  PADDOCK_TEMPORAL_UI_WRITES: flag.default(false),
  TEMPORAL_TLS: flag.optional(),
  TEMPORAL_API_KEY: bearerToken.optional(),
  TEMPORAL_TLS_CLIENT_CERT_PATH: folder.optional(),
  TEMPORAL_TLS_CLIENT_KEY_PATH: folder.optional(),
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: folder.optional(),
  TEMPORAL_TLS_SERVER_NAME: text.optional(),
};

export const HUB_SETTINGS = {
  HF_ENDPOINT: webUrl.default('https://huggingface.co'),
  HF_TOKEN: text.optional(),
  PADDOCK_SHARE_HF_TOKEN: flag.default(false),
  PADDOCK_HUB_TIMEOUT_SECONDS: seconds.default(30),
};

export const STORE_SETTINGS = {
  PADDOCK_STORE: text
    .regex(/^s3:\/\/[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](\/.*)?$|^(?![a-z0-9]+:\/\/)/i, {
      error: 'must be a folder or s3://bucket/prefix',
    })
    .optional(),
  PADDOCK_S3_ENDPOINT: webUrl.optional(),
  PADDOCK_S3_TIMEOUT_SECONDS: seconds.default(30),
};

/** How the worker and the portal log, listen and stop. */
export const PROCESS_SETTINGS = {
  PADDOCK_LOG_FORMAT: oneOf('text', 'json').default('text'),
  PADDOCK_LOG_LEVEL: oneOf('debug', 'info', 'warn', 'error').default('info'),
  PADDOCK_HOST: text.default('127.0.0.1'),
  PADDOCK_METRICS_PORT: port.optional(),
  PADDOCK_PORTAL_METRICS_PORT: port.optional(),
  PADDOCK_SHUTDOWN_SECONDS: positive.max(...atMost(3600)).default(3),
};

function isPostgresUrl(value: string): boolean {
  if (!/^postgres(ql)?:\/\//.test(value) || !URL.canParse(value)) return false;
  // Otherwise part of a password would be taken for the host or the database, and be shown.
  const { pathname, search, hash } = new URL(value);
  return !`${pathname}${search}`.includes('@') && hash === '';
}

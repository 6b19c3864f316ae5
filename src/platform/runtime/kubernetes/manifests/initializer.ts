import { rootCertificates } from 'node:tls';
import type { V1ConfigMap } from '@kubernetes/client-node';
import { API_VERSIONS } from '../kinds';
import type { Workload } from '../labels';
import { type ManifestContext, metadataOf } from './pod';

// What KServe's storage initializer, which downloads a service's artifact, can be told.

/** The only name under which the initializer looks for authorities. */
const BUNDLE_KEY = 'cabundle.crt';

/** What the worker has for S3 that KServe does not pass on. Paddock then does the download. */
export function beyondInitializer(context: ManifestContext): string | undefined {
  const { s3, network } = context;
  if (s3.keys.AWS_SESSION_TOKEN) return 'AWS_SESSION_TOKEN';
  if (s3.isConfined) return 'keys for only one prefix';
  if (Object.values(network.proxy).some(Boolean)) return 'a proxy';
  // KServe ignores the annotations of a Secret that has no keys.
  if (s3.keys.AWS_SECRET_ACCESS_KEY || !authoritiesForS3(context)) return undefined;
  return 'a private authority without S3 keys';
}

/** For the service's Secret. */
export function s3Annotations(
  context: ManifestContext,
  workload: Workload,
): Record<string, string> {
  const { AWS_REGION } = context.s3.settings;
  const endpoint = endpointOf(context);
  return {
    ...(AWS_REGION && { 'serving.kserve.io/s3-region': AWS_REGION }),
    ...(endpoint && {
      'serving.kserve.io/s3-endpoint': endpoint.host + endpoint.pathname.replace(/\/$/, ''),
      'serving.kserve.io/s3-usehttps': endpoint.protocol === 'https:' ? '1' : '0',
      'serving.kserve.io/s3-usevirtualbucket': 'false',
    }),
    ...(bundleManifest(context, workload) && {
      'serving.kserve.io/s3-cabundle-configmap': workload.name,
    }),
  };
}

/** The initializer trusts nothing but this bundle, so it has the public authorities too. */
export function bundleManifest(
  context: ManifestContext,
  workload: Workload,
): V1ConfigMap | undefined {
  const authorities = authoritiesForS3(context);
  if (!authorities || beyondInitializer(context)) return undefined;
  return {
    apiVersion: API_VERSIONS.configmaps,
    kind: 'ConfigMap',
    metadata: metadataOf(context, workload),
    data: { [BUNDLE_KEY]: [...rootCertificates, authorities].join('\n') },
  };
}

function authoritiesForS3(context: ManifestContext): string | undefined {
  return endpointOf(context)?.protocol === 'http:' ? undefined : context.network.authorities;
}

function endpointOf({ s3: { settings } }: ManifestContext): URL | undefined {
  return settings.PADDOCK_S3_ENDPOINT ? new URL(settings.PADDOCK_S3_ENDPOINT) : undefined;
}

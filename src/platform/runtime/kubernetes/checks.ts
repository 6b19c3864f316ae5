import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import type { Config } from '../../../config';
import type { Servers } from '../server';
import { Api, unless } from './api';
import { NO_KSERVE } from './cluster';
import { API_VERSIONS } from './kinds';
import { beyondInitializer } from './manifests/initializer';
import { jobManifests } from './manifests/job';
import { manifestContext } from './manifests/pod';
import { kserveManifests, plainManifests } from './manifests/service';
import { neededPermissions, type Permission } from './permissions';

// Each of these describes what it found, or throws what is wrong. None changes anything.

export async function checkPermissions(config: Config): Promise<string> {
  const api = new Api(config);
  const needed = neededPermissions(config.PADDOCK_KSERVE);
  const allowed = await Promise.all(needed.map((permission) => isAllowed(api, permission)));
  const missing = needed.filter((_, index) => !allowed[index]);
  const place = `namespace ${api.namespace} at ${api.server}`;
  if (missing.length === 0) return `all ${needed.length} are granted in ${place}`;
  const list = missing.map(({ verb, resource }) => `${verb} ${resource}`).join(', ');
  throw new Error(`in ${place}, these are denied: ${list}`);
}

export async function checkKServe(config: Config, servers: Servers): Promise<string> {
  if (!config.PADDOCK_KSERVE) return 'not used: services are plain Deployments';
  const version = API_VERSIONS.inferenceservices;
  if (!(await unless(404, new Api(config).call(`/apis/${version}`)))) throw new Error(NO_KSERVE);
  const need = beyondInitializer(manifestContext(config, 'doctor', servers, process.env));
  if (!need) return `${version} is served`;
  return `${version} is served. KServe's initializer cannot be given ${need}, so Paddock's own downloads artifacts`;
}

/** Sends a job and a service as dry runs, which try the patches and the cluster's policies. */
export async function checkManifests(
  config: Config,
  servers: Servers,
  engine: string,
): Promise<string> {
  const api = new Api(config);
  const context = manifestContext(config, 'doctor', servers, process.env);
  const artifact = 'paddock-doctor';
  const source = { repo: 'owner/name', revision: 'main' };
  const job = { name: artifact, order: { artifact, source, quantization: 'q8_0' } } as const;
  const sizes = { slots: 1, context: 256, memory_bytes: 1e8, artifact_bytes: 1e7 };
  const spec = { engine, purpose: 'chat', artifact, ...sizes } as const;
  const service = { name: artifact, spec, key: 'none' };
  const dryRun = { dryRun: 'All' };

  await api.create('jobs', jobManifests(context, job)[1], dryRun);
  if (config.PADDOCK_KSERVE) {
    await api.create(
      'inferenceservices',
      kserveManifests(context, service, 's3://b/a/')[1],
      dryRun,
    );
  } else await api.create('deployments', plainManifests(context, service)[2], dryRun);
  return 'the API server accepts a job and a service with these settings';
}

async function isAllowed(api: Api, { group, resource: full, verb }: Permission): Promise<boolean> {
  const [resource, subresource] = full.split('/');
  const resourceAttributes = { namespace: api.namespace, group, resource, subresource, verb };
  const { status } = await api.call<V1SelfSubjectAccessReview>(
    '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    { method: 'POST', body: { spec: { resourceAttributes } } },
  );
  return status?.allowed === true;
}

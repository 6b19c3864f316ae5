import type { V1Job, V1Secret } from '@kubernetes/client-node';
import { type Job, jobSettings } from '../../runtime';
import { API_VERSIONS } from '../kinds';
import type { Workload } from '../labels';
import {
  confined,
  environment,
  MAIN_CONTAINER,
  metadataOf,
  podTemplate,
  secretManifest,
  type ManifestContext,
} from './pod';
import { resourcesOf, sizeJob } from './sizing';

/** What a container writes here, Kubernetes puts in the pod's status. */
const RESULT_FILE = '/dev/termination-log';

/** Autoscalers would otherwise end a job in order to give up its node. */
const NO_EVICTION = {
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  'karpenter.sh/do-not-disrupt': 'true',
};

export function jobManifests(
  context: ManifestContext,
  { name, order, hubToken }: Job,
): [V1Secret, V1Job] {
  const { config, s3 } = context;
  const workload: Workload = { name, component: 'quantizer', artifact: order.artifact };
  const plain = { ...jobSettings(config, order), ...s3.settings, PADDOCK_JOB_RESULT: RESULT_FILE };
  const secret = { ...s3.keys, HF_TOKEN: hubToken };
  const container = confined({
    name: MAIN_CONTAINER,
    image: config.PADDOCK_IMAGE,
    command: ['paddock', 'job'],
    env: environment(workload, plain, secret),
    terminationMessagePath: RESULT_FILE,
    resources: resourcesOf(sizeJob(config, order), config),
  });
  const job: V1Job = {
    apiVersion: API_VERSIONS.jobs,
    kind: 'Job',
    metadata: metadataOf(context, workload),
    spec: {
      // The workflow counts the attempts, so that each is in its history.
      backoffLimit: 0,
      template: podTemplate(
        context,
        workload,
        { restartPolicy: 'Never', containers: [container] },
        NO_EVICTION,
      ),
    },
  };
  return [secretManifest(context, workload, secret), job];
}

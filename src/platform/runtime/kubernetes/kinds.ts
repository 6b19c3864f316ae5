import type {
  CoreV1Event,
  V1Condition,
  V1ConfigMap,
  V1Deployment,
  V1Job,
  V1ObjectMeta,
  V1Pod,
  V1PodSpec,
  V1Secret,
  V1Service,
} from '@kubernetes/client-node';

export interface InferenceService {
  apiVersion?: string;
  kind?: string;
  metadata?: V1ObjectMeta;
  spec?: {
    predictor: V1PodSpec &
      Pick<V1ObjectMeta, 'labels' | 'annotations'> & { minReplicas: number; maxReplicas: number };
  };
  status?: { conditions?: Partial<V1Condition>[]; address?: { url?: string } };
}

/** What Paddock reads and writes, by its name in the API. Times in them are really ISO texts. */
export interface Objects {
  jobs: V1Job;
  pods: V1Pod;
  events: CoreV1Event;
  secrets: V1Secret;
  configmaps: V1ConfigMap;
  services: V1Service;
  deployments: V1Deployment;
  inferenceservices: InferenceService;
}

export type Kind = keyof Objects;

export const API_VERSIONS: Record<Kind, string> = {
  jobs: 'batch/v1',
  pods: 'v1',
  events: 'v1',
  secrets: 'v1',
  configmaps: 'v1',
  services: 'v1',
  deployments: 'apps/v1',
  inferenceservices: 'serving.kserve.io/v1beta1',
};

export function epochMs(time: Date | string | undefined): number {
  return new Date(time ?? NaN).getTime();
}

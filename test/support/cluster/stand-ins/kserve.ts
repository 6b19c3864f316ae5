import type { V1Deployment, V1ObjectMeta, V1Secret, V1Service } from '@kubernetes/client-node';
import { type Api, pathOf, statusOf } from '../api';
import { type InferenceService, INSTALLS, podOf, SERVER } from './kserve-pod';
import { type Mirror, reconcile } from './mirror';

/**
 * KServe's controller as its Helm chart installs it, on a cluster without Knative. It does not
 * follow changes to a spec.
 */
export function runKServe(
  api: Api,
  inferenceServices: Mirror<InferenceService>,
  deployments: Mirror<V1Deployment>,
  services: Mirror<V1Service>,
): void {
  async function create(route: string, object: object): Promise<void> {
    await api.request('POST', route, object).catch((error) => {
      if (statusOf(error) !== 409) throw error;
    });
  }

  function rejectKnative(owner: InferenceService): Promise<void> {
    const { namespace, uid } = owner.metadata;
    return create(`/api/v1/namespaces/${namespace}/events`, {
      metadata: { name: uid },
      involvedObject: { ...referenceTo(owner), namespace },
      type: 'Warning',
      reason: 'ServerlessModeRejected',
    });
  }

  async function createDeployment(owner: InferenceService, metadata: V1ObjectMeta): Promise<void> {
    const template = podOf(owner, await storageSecretOf(api, owner), 'helm');
    const { labels } = template.metadata;
    await create(pathOf('deployments', { namespace: metadata.namespace }), {
      metadata: { ...metadata, labels },
      spec: {
        // KServe leaves this to an autoscaler.
        replicas: owner.spec.predictor.minReplicas,
        selector: { matchLabels: { app: labels.app } },
        template,
      },
    });
  }

  async function report(owner: InferenceService, condition, url?: string): Promise<void> {
    const last = owner.status?.conditions?.find(({ type }) => type === 'Ready');
    if (last?.status === condition.status && last?.message === condition.message) return;
    const conditions = ['PredictorReady', 'Ready'].map((type) => ({
      type,
      lastTransitionTime: new Date(),
      ...condition,
    }));
    await api.request('PATCH', `${pathOf('inferenceservices', owner.metadata)}/status`, {
      metadata: { uid: owner.metadata.uid },
      status: { conditions, url, address: url && { url } },
    });
  }

  async function sync(owner: InferenceService): Promise<void> {
    const { namespace, annotations, deletionTimestamp } = owner.metadata;
    if (deletionTimestamp) return;
    const mode = annotations?.['serving.kserve.io/deploymentMode'];
    if (mode !== 'RawDeployment' && mode !== 'Standard') return rejectKnative(owner);

    const name = `${owner.metadata.name}-predictor`;
    const ownerReferences = [{ ...referenceTo(owner), controller: true, blockOwnerDeletion: true }];
    const metadata = { name, namespace, labels: owner.metadata.labels, ownerReferences };
    const deployment = deployments.find(namespace, name);
    const service = services.find(namespace, name);
    // KServe's own Service is on port 80, which a test may not bind.
    const server = owner.spec.predictor.containers.find((one) => one.name === SERVER);
    const port = server.ports?.[0]?.containerPort ?? 8080;
    const spec = { selector: { app: `isvc.${name}` }, ports: [{ name: 'http', port }] };
    try {
      if (!deployment) await createDeployment(owner, metadata);
      if (!service) await create(pathOf('services', { namespace }), { metadata, spec });
    } catch (error) {
      if (!statusOf(error)) throw error;
      const message = `fails to reconcile predictor: ${JSON.parse(error.body).message}`;
      return report(owner, { status: 'False', reason: 'ReconcileFailed', message });
    }
    if (!service || !deployment?.status?.availableReplicas)
      return report(owner, { status: 'False' });
    return report(owner, { status: 'True' }, `http://${service.spec.clusterIP}:${port}`);
  }

  reconcile([inferenceServices, deployments, services], () => inferenceServices.all(), sync);
}

function referenceTo({ metadata: { name, uid } }: InferenceService) {
  return { apiVersion: 'serving.kserve.io/v1beta1', kind: 'InferenceService', name, uid };
}

async function storageSecretOf(api: Api, { metadata }: InferenceService): Promise<V1Secret> {
  const name = metadata.annotations?.[INSTALLS.helm.secretAnnotation];
  return name ? api.request('GET', pathOf('secrets', { namespace: metadata.namespace, name })) : {};
}

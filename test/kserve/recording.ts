import { readFileSync } from 'node:fs';
import path from 'node:path';
import type { V1Container, V1Pod, V1Secret } from '@kubernetes/client-node';
import type { InferenceService, Install } from '../support/cluster/stand-ins/kserve-pod';

/** What Paddock sent, and the pod that KServe's own controller and webhooks made of it. */
export interface Recording {
  secret: V1Secret;
  inferenceService: InferenceService;
  pod: V1Pod;
}

export const recordingsFile = (install: Install) =>
  path.join(__dirname, 'fixtures', `${install}.json`);

export function readRecordings(install: Install): Record<string, Recording> {
  return JSON.parse(readFileSync(recordingsFile(install), 'utf8'));
}

/** What Kubernetes fills in, in any pod. */
const DEFAULTS = [
  ...['dnsPolicy', 'restartPolicy', 'schedulerName', 'serviceAccount', 'nodeName', 'tolerations'],
  ...['priority', 'preemptionPolicy', 'imagePullPolicy', 'terminationMessagePath', 'scheme'],
  ...['successThreshold', 'defaultMode', 'pod-template-hash'],
];

/** All of a pod that bears on how it runs. Settings for hub downloads do not. */
export function essenceOf({ metadata, spec }: V1Pod): object {
  const essence = (key: string, value: unknown) => {
    if (key === 'env')
      return (value as V1Container['env']).filter(({ name }) => !name.startsWith('HF_'));
    // The API server writes 2000m as 2.
    if (key === 'cpu') return String(value).replace(/000m$/, '');
    return DEFAULTS.includes(key) ? undefined : value;
  };
  return JSON.parse(JSON.stringify({ labels: metadata.labels, spec }, essence));
}

import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import { parse } from 'yaml';

const SCHEMALESS = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'inferenceservices.serving.kserve.io' },
  spec: {
    group: 'serving.kserve.io',
    scope: 'Namespaced',
    names: { kind: 'InferenceService', plural: 'inferenceservices' },
    versions: [
      {
        name: 'v1beta1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: {
          openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
        },
      },
    ],
  },
};

/** KServe's own definition if KSERVE_CRD names a copy, otherwise one that accepts any field. */
export function kserveDefinition(): object {
  const file = process.env.KSERVE_CRD;
  if (!file) return SCHEMALESS;
  const bytes = readFileSync(file);
  const source = (file.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString();
  const definition: V1CustomResourceDefinition = parse(source);
  delete definition.spec.conversion;
  return definition;
}

import { z } from 'zod';
import {
  count,
  countFromZero,
  flag,
  number,
  oneOf,
  positive,
  seconds,
  structured,
  text,
  words,
} from '../../settings/fields';

const mapping = z.record(z.string(), z.unknown());
const podPatch = structured(
  z.strictObject({ metadata: mapping.optional(), spec: mapping.optional() }),
  'a mapping with a pod\'s "metadata" or "spec"',
);

/** Where jobs and services run, and on Kubernetes, how. */
export const CLUSTER_SETTINGS = {
  PADDOCK_RUNTIME: oneOf('local', 'kubernetes').default('local'),
  KUBECONFIG: text.optional(),
  PADDOCK_NAMESPACE: text
    .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, { error: "must be a namespace's name" })
    .optional(),
  PADDOCK_KSERVE: flag.default(true),
  PADDOCK_IMAGE: text.optional(),
  PADDOCK_SERVICE_IMAGE: text.optional(),
  PADDOCK_PULL_SECRETS: words.optional(),
  PADDOCK_SERVICE_ACCOUNT: text.optional(),
  PADDOCK_FIXED_USER: flag.default(true),
  PADDOCK_REPLICAS: count.default(1),
  PADDOCK_GPUS: countFromZero.default(0),
  PADDOCK_GPU_MEMORY_GB: positive.optional(),
  PADDOCK_GPU_RESOURCE: text.default('nvidia.com/gpu'),
  PADDOCK_SERVICE_CPUS: positive.optional(),
  PADDOCK_MEMORY_HEADROOM: number.min(1, { error: 'must be 1 or more' }).default(1.25),
  PADDOCK_JOB_CPUS: positive.default(2),
  PADDOCK_JOB_MEMORY_GB: positive.default(2),
  PADDOCK_NODE_SELECTOR: structured(
    z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)),
    'a mapping of labels, such as {"pool": "models"}',
  ).optional(),
  PADDOCK_TOLERATIONS: structured(z.array(mapping), 'a list of tolerations').optional(),
  PADDOCK_POD_PATCH: podPatch.optional(),
  PADDOCK_MODEL_POD_PATCH: podPatch.optional(),
  PADDOCK_SCHEDULE_TIMEOUT_SECONDS: seconds.default(1500),
};

interface GpuSettings {
  PADDOCK_GPUS: number;
  PADDOCK_GPU_MEMORY_GB?: number;
  PADDOCK_ENGINE: string;
  PADDOCK_IMAGE?: string;
  PADDOCK_SERVICE_IMAGE?: string;
  PADDOCK_VLLM_IMAGE?: string;
}

/** A message for each setting that the Kubernetes runtime needs and does not have. */
export function clusterProblems(
  settings: GpuSettings & { PADDOCK_RUNTIME: string; PADDOCK_STORE?: string },
): string[] {
  if (settings.PADDOCK_RUNTIME !== 'kubernetes') return [];
  const needs = [
    !settings.PADDOCK_IMAGE && "PADDOCK_IMAGE must name Paddock's own image",
    !/^s3:\/\//i.test(settings.PADDOCK_STORE ?? '') &&
      'PADDOCK_STORE must be s3://bucket/prefix, which pods can reach',
  ];
  return [
    ...needs.flatMap((need) => (need ? `PADDOCK_RUNTIME is "kubernetes", so ${need}.` : [])),
    ...gpuProblems(settings),
  ];
}

/** On an image without a GPU build, a model would hold its GPU and run on two cores. */
function gpuProblems(settings: GpuSettings): string[] {
  if (settings.PADDOCK_GPUS === 0 && settings.PADDOCK_GPU_MEMORY_GB === undefined) return [];
  const asked = `${settings.PADDOCK_GPUS ? 'PADDOCK_GPUS' : 'PADDOCK_GPU_MEMORY_GB'} asks for GPUs`;
  if (settings.PADDOCK_ENGINE === 'vllm') {
    if (settings.PADDOCK_VLLM_IMAGE) return [];
    return [
      `${asked}, so PADDOCK_VLLM_IMAGE must name vLLM's image, such as vllm/vllm-openai:v0.32.0.`,
    ];
  }
  if (settings.PADDOCK_SERVICE_IMAGE) return [];
  return [
    `${asked}, so PADDOCK_SERVICE_IMAGE must name an image with a GPU build of llama-server. ` +
      `If PADDOCK_IMAGE has one, set PADDOCK_SERVICE_IMAGE=${settings.PADDOCK_IMAGE ?? 'that image'}`,
  ];
}

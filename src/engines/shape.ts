import type { ServiceSpec } from '../platform/runtime/server';
import type { ModelFacts } from '../quantizer/model';
import type { Engine } from './engine';
import { type Serving, totalBytes } from './memory';

export type ServiceShape = Omit<ServiceSpec, 'artifact'>;

/**
 * Contexts come in a few sizes, so that versions of a model with other token limits can still
 * share a service.
 */
export function shapeService(
  engine: Engine,
  facts: ModelFacts,
  tokensNeeded: number,
  settings: Serving,
): ServiceShape {
  let context = settings.context;
  while (context < tokensNeeded) context *= 2;
  context = Math.min(context, facts.context_length);
  const estimate = engine.estimateMemory(facts, { ...settings, context });
  return {
    engine: engine.name,
    purpose: facts.purpose,
    slots: settings.slots,
    context,
    memory_bytes: totalBytes(estimate),
    artifact_bytes: facts.artifact_bytes,
    cache_bytes: estimate.cache_bytes,
    attention_heads: facts.attention_heads,
  };
}

export interface Deployment extends ServiceSpec {
  reward?: ServiceSpec;
}

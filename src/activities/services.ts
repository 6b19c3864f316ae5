import { engineOf } from '../engines';
import type { Inference } from '../engines/inference';
import { Refusal } from '../platform/refusal';
import type { TokenizerFacts } from '../quantizer/model';
import { cancellation } from './context';
import type { Dependencies } from './dependencies';

export type ServiceConnection = { inference: Inference } | { cause: string };

/** Starts a service unless it is running, and waits until it answers. The caller has reserved it. */
export async function reachService(
  { registry, reconciler }: Dependencies,
  name: string,
  tokenizer?: TokenizerFacts,
): Promise<ServiceConnection> {
  const { spec } = await registry.services.get(name);
  const result = await reconciler.reach(name, cancellation());
  if (result.outcome === 'refused') throw new Refusal(result.cause);
  if (result.outcome !== 'ready') return result;
  const endpoint = { url: result.url, key: registry.serviceKey(name) };
  return { inference: engineOf(spec).connect(endpoint, tokenizer) };
}

/** For work that has no attempts to count: a service that is down is an outage. */
export async function requireService(
  dependencies: Dependencies,
  name: string,
  tokenizer?: TokenizerFacts,
): Promise<Inference> {
  const reached = await reachService(dependencies, name, tokenizer);
  if ('cause' in reached) throw new Error(reached.cause);
  return reached.inference;
}

/** For a function or a blend, which has no slots of its own. */
const LEAST_AT_ONCE = 4;

/** How many requests an assessment keeps in flight: one for each slot of its chat service. */
export async function requestsAtOnce(
  { config, registry }: Dependencies,
  services: string[],
): Promise<number> {
  if (config.PADDOCK_SCORE_CONCURRENCY) return config.PADDOCK_SCORE_CONCURRENCY;
  const replicas = config.PADDOCK_RUNTIME === 'local' ? 1 : config.PADDOCK_REPLICAS;
  const found = await Promise.all(services.map((name) => registry.services.find(name)));
  const slots = found.flatMap((one) =>
    one?.spec.purpose === 'chat' ? one.spec.slots * replicas : [],
  );
  return slots.length > 0 ? Math.max(LEAST_AT_ONCE, Math.min(...slots)) : LEAST_AT_ONCE;
}

export async function liveServiceOf({ registry }: Dependencies, id: string): Promise<string> {
  const [holding] = await registry.services.heldBy(id, 'model');
  if (!holding) throw new Refusal(`${id} has no service. Deploy it first.`);
  return holding.name;
}

import type { Registry } from '../registry';
import type { Erasure } from './types';

/** Keyed by the installation's secret, so that trying names does not reveal the user. */
export function hashUser(registry: Registry, product: string, userId?: string): string {
  return registry.serviceKey(JSON.stringify(['user', product, userId])).slice(0, 24);
}

/** Without `userId`, it erases what the product sent with none. */
export async function erase(
  registry: Registry,
  product: string,
  userId?: string,
): Promise<Erasure> {
  const { texts } = registry;
  const user = hashUser(registry, product, userId);
  return {
    product,
    ...(await texts.erase(product, user, userId === undefined)),
    battles_without_user_id: await texts.countUnnamed(product),
    // Even if nothing was found: the files may still hold a battle that expired without a vote.
    files_purged: await texts.purge(),
  };
}

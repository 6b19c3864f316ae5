import type { Router } from '../arena/aliases/routing';
import type { LocalArena } from '../arena/types';
import { OPERATOR } from '../platform/access/identity';
import { Refusal } from '../platform/refusal';
import type { Registry } from '../registry';
import type { Order } from '../submission/messages';
import type { Aliases } from './aliases';
import type { Commands } from './commands';
import type { LocalPaddock } from './paddock';

/** Lets every method that takes an id take an alias. Chats choose their own side of a promotion. */
export function withAliases(
  paddock: Omit<LocalPaddock, 'aliases'>,
  registry: Registry,
  commands: () => Promise<Commands>,
): LocalPaddock {
  const resolving =
    <Rest extends unknown[], Result>(method: (id: string, ...rest: Rest) => Promise<Result>) =>
    async (name: string, ...rest: Rest): Promise<Result> =>
      method(await registry.aliases.resolve(name), ...rest);
  const byId = { ...paddock };
  for (const name of TAKING_AN_ID) {
    const method = paddock[name] as (id: string, ...rest: unknown[]) => Promise<unknown>;
    Object.assign(byId, { [name]: resolving(method) });
  }
  return {
    ...byId,
    aliases: localAliases(registry, commands),
    async *follow(name, options) {
      yield* paddock.follow(await registry.aliases.resolve(name), options);
    },
    arena: {
      ...paddock.arena,
      feedback: resolving((id, page?: { before?: number }) => paddock.arena.feedback(id, page)),
      addFeedback: routingFeedback(paddock.arena, registry),
    },
  };
}

const TAKING_AN_ID = [
  ...['get', 'input', 'logs', 'evaluations', 'quality', 'replies', 'prompt', 'waitUntil'],
  ...['export', 'openExport', 'steer', 'deactivate', 'redeploy', 'evaluate', 'teardown'],
  ...['resubmit', 'approve', 'reject'],
] as const;

/** During a promotion, feedback goes to the side that its user is on. */
function routingFeedback(arena: LocalArena, registry: Registry): LocalArena['addFeedback'] {
  let loading: Promise<Router> | undefined;
  return async (name, given, options) => {
    const { feedbackSchema } = await import('../arena/input.js');
    const route = await registry.aliases.route(name);
    const said = route?.promotion ? feedbackSchema.safeParse(given).data : undefined;
    if (!said?.user_id) return arena.addFeedback(route?.target ?? name, given, options);
    loading ??= import('../arena/aliases/routing.js').then(({ Router }) => new Router(registry));
    const router = await loading;
    const developer = options?.voter ?? OPERATOR;
    const destination = await router.route(name, { developer, user_id: said.user_id });
    const { hashUser } = await import('../arena/erasure.js');
    const user = hashUser(registry, developer, said.user_id);
    const since = Date.parse(route!.promotion!.started_at);
    const hasOpposite = (): Promise<boolean> =>
      registry.feedback.hasThumb(destination.id, user, !said.thumbs_up, since);
    const hadOpposite = await hasOpposite();
    const added = await arena.addFeedback(destination.id, given, options);
    if (hadOpposite && !(await hasOpposite()))
      await router.retractThumb(destination, !said.thumbs_up);
    router.noteThumb(destination, said.thumbs_up);
    await router.flush();
    return added;
  };
}

/** Only promotions need Temporal, so an alias can be rolled back while that is down. */
function localAliases(registry: Registry, commands: () => Promise<Commands>): Aliases {
  const { aliases } = registry;
  const checked = async (order: Order = {}): Promise<Order> => {
    (await import('./failures.js')).checkOrder(order);
    return order;
  };
  return {
    list: () => aliases.list(),
    get: (name) => aliases.get(name),
    history: (name) => aliases.history(name),
    set: async (name, id, order) => aliases.set(name, id, await checked(order)),
    rollback: async (name, order) => aliases.rollback(name, await checked(order)),
    remove: async (name, order) => aliases.remove(name, await checked(order)),
    async promote(alias, candidate, options) {
      const { checkPromotion } = await import('../arena/aliases/verdicts.js');
      // The workflow checks too. Here, a refusal keeps its fields and starts nothing.
      const { plan } = await checkPromotion(registry, { ...options, alias, candidate });
      return (await commands()).promote(plan);
    },
    async steer(name, command, given) {
      const { isUnderWay, PROMOTION_COMMANDS } = await import('../arena/aliases/messages.js');
      if (!PROMOTION_COMMANDS.includes(command)) {
        throw new Refusal(`A promotion takes these orders: ${PROMOTION_COMMANDS.join(', ')}.`);
      }
      const order = await checked(given);
      const { promotion } = await aliases.get(name);
      if (!promotion) throw new Refusal(`${name} has had no promotion to ${command}.`, 'conflict');
      // An abort must not wait for a worker. The workflow learns of it at its next review.
      return command === 'abort' || !isUnderWay(promotion)
        ? registry.promotions.steer(promotion.number, command, order)
        : (await commands()).steerPromotion(promotion, command, order);
    },
  };
}

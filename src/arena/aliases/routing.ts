import { ReplyFailure } from '../../chat/replier';
import { BadRequest, InferenceError, Interrupted } from '../../engines/inference';
import { fingerprint } from '../../platform/fingerprint';
import type { Registry } from '../../registry';
import { bucketOf, type Side, type TallyKind } from './evidence';
import { isUnderWay } from './messages';
import type { Observation } from './promotions';

/** A candidate gets no traffic while no workflow is there to roll it back. */
export const UNWATCHED_SECONDS = 300;

const FLUSH_MS = 500;

/** Where one request goes. */
export interface Destination {
  id: string;
  /** Only during a promotion. `user` is a salted hash. */
  trial?: { alias: string; promotion: number; step: number; side: Side; user?: string };
}

/** A product's own user. Two developers may use the same id for different people. */
export interface EndUser {
  developer: string;
  user_id?: string;
}

/** Sends one process's requests to their submissions, and tells promotions how they went. */
export class Router {
  private unsaved = new Map<number, Observation[]>();
  private readonly lastFailures = new Map<string, number>();
  private timer?: NodeJS.Timeout;
  private saving: Promise<void> = Promise.resolve();

  constructor(private readonly registry: Pick<Registry, 'aliases' | 'promotions'>) {}

  /** Reads the registry each time, so that a move holds in every portal from the next request on. */
  async route(name: string, { developer, user_id }: EndUser): Promise<Destination> {
    const route = await this.registry.aliases.route(name);
    if (!route) return { id: name };
    const { target, promotion, salt } = route;
    if (!promotion || !isUnderWay(promotion)) return { id: target };
    if (Date.now() - Date.parse(promotion.checked_at) > UNWATCHED_SECONDS * 1000) {
      return { id: target };
    }
    const { number, step, steps } = promotion;
    const user = user_id ? fingerprint(JSON.stringify([salt, developer, user_id]), 24) : undefined;
    // A user's draw is the same at every step, so a rising share never sends anyone back.
    const draw = user ? parseInt(user.slice(0, 8), 16) / 2 ** 32 : Math.random();
    const side = draw < steps[step]! / 100 ? 'candidate' : 'incumbent';
    return { id: promotion[side], trial: { alias: name, promotion: number, step, side, user } };
  }

  /** Whether the name may still send requests there. */
  async isCurrent(name: string, { id }: Destination): Promise<boolean> {
    const route = id === name ? undefined : await this.registry.aliases.route(name);
    if (!route || route.target === id) return true;
    return route.promotion?.candidate === id && isUnderWay(route.promotion);
  }

  noteReply({ trial }: Destination, ms: number): void {
    if (!trial) return;
    this.note(trial, 'request');
    this.note(trial, 'latency', `latency/${trial.step}`, bucketOf(ms));
  }

  /** Counts only what may be the submission's own fault. */
  async noteError({ trial }: Destination, error: unknown, beganAt: number): Promise<void> {
    if (!trial || !(await this.isFaultOfModel(trial.alias, error, beganAt))) return;
    this.note(trial, 'request');
    this.note(trial, 'error');
    // One crash fails every request in flight, and is one piece of evidence. Both sides share this
    // clock: with one each, an outage of both would count as often on the smaller side.
    if (beganAt < (this.lastFailures.get(trial.alias) ?? 0)) return;
    this.lastFailures.set(trial.alias, Date.now());
    this.note(trial, 'failure', 'failure');
  }

  noteThumb({ trial }: Destination, isUp: boolean): void {
    const kind = isUp ? 'thumb_up' : 'thumb_down';
    if (trial) this.note(trial, kind, kind);
  }

  /** For a user who has corrected their only such thumb. */
  async retractThumb({ trial }: Destination, isUp: boolean): Promise<void> {
    if (!trial?.user) return;
    const kind = isUp ? 'thumb_up' : 'thumb_down';
    const { promotion, side, user } = trial;
    await this.registry.promotions.retract(promotion, { side, kind, once: `${kind}/${user}` });
  }

  /** Never fails. What an outage of the registry loses, it loses for both sides alike. */
  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const batches = this.unsaved;
    this.unsaved = new Map();
    return (this.saving = this.saving.then(async () => {
      for (const [promotion, observations] of batches) {
        await this.registry.promotions.observe(promotion, observations).catch(() => undefined);
      }
    }));
  }

  private async isFaultOfModel(alias: string, error: unknown, beganAt: number): Promise<boolean> {
    if (error instanceof ReplyFailure) return true;
    if (!(error instanceof InferenceError) || error instanceof BadRequest) return false;
    if (error.kind !== 'unreachable' || error instanceof Interrupted) return true;
    // A service that stays down is to blame only if a worker was there to restart it.
    const route = await this.registry.aliases.route(alias).catch(() => undefined);
    return Date.parse(route?.promotion?.checked_at ?? '') >= beganAt;
  }

  private note(
    { promotion, step, side, user }: NonNullable<Destination['trial']>,
    kind: TallyKind,
    onceAs?: string,
    bucket = 0,
  ): void {
    const batch = this.unsaved.get(promotion) ?? [];
    this.unsaved.set(promotion, batch);
    batch.push({ step, side, kind, bucket, once: user && onceAs && `${onceAs}/${user}` });
    this.timer ??= setTimeout(() => void this.flush(), FLUSH_MS).unref();
  }
}

import type { PromotionCommand, PromotionOptions } from '../arena/aliases/messages';
import type { Alias, AliasChange, Promotion } from '../arena/aliases/record';
import type { Order } from '../submission/messages';

/** Stable names for submissions. Anyone may read them, and only operators may do the rest. */
export interface Aliases {
  list(): Promise<Alias[]>;
  get(name: string): Promise<Alias>;
  /** Who changed it and why, newest first. */
  history(name: string): Promise<AliasChange[]>;
  /** Points it at a deployed submission, from the next request on. This ends its promotion. */
  set(name: string, id: string, order?: Order): Promise<Alias>;
  /** Aborts its promotion if one is under way, and otherwise points it at its previous target. */
  rollback(name: string, order?: Order): Promise<Alias>;
  remove(name: string, order?: Order): Promise<Alias>;
  /** Starts `PromotionWorkflow`, and returns once the candidate gets traffic. */
  promote(name: string, id: string, options?: PromotionOptions): Promise<Promotion>;
  /** Pauses, resumes, finishes or aborts its promotion. */
  steer(name: string, command: PromotionCommand, order?: Order): Promise<Promotion>;
}

import type { Json } from '../../platform/database/tables';
import type { BattleResult } from './battles';
import type { Divergence } from './divergence';
import type { Sample } from './faults';
import type { CheckResult, Fault } from './record';

/** What a run stores as it goes, by kind, so that it can resume. */
export interface Results {
  /** `set` is the digest of the conversations that it was drawn from. */
  reply: Sample & { set: string; faults?: Fault[] };
  check: CheckResult & { system?: string; error?: string };
  /** What a baseline that is an alias stood for. */
  baseline_id: string;
  baseline_reply: Sample;
  baseline_check: Results['check'];
  battle: BattleResult;
  divergence: Divergence | null;
  /** The reward model that judges its battles, as it was inspected. */
  reward_judge: unknown;
  /** These belong to an artifact and a text, and so serve every run that has both. */
  passage: { bits: number; bytes: number; tokens: number } | null;
}
export type Kind = keyof Results;

export function passagesOwner(artifact: string, textDigest: string): string {
  return `${artifact}/${textDigest}`;
}

declare module '../../platform/database/tables' {
  interface Tables {
    /** `owner` is a submission's id, or else from `passagesOwner`. */
    quality_results: { owner: string; kind: Kind; position: number; detail: Json };
  }
}

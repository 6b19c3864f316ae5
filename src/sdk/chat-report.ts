import type { Identity } from '../platform/access/identity';

/** `refused` is the request's fault, `busy` a full queue, and `cancelled` a caller who left. */
export const CHAT_OUTCOMES = ['ok', 'refused', 'busy', 'cancelled', 'error'] as const;
export type ChatOutcome = (typeof CHAT_OUTCOMES)[number];

/** How one chat went. It holds nothing that the caller typed. */
export interface ChatReport {
  /** The submission's id. Missing if the caller named none that could answer. */
  model?: string;
  caller?: Identity;
  outcome: ChatOutcome;
  seconds: number;
  /** The part of `seconds` spent in a service's queue, or waiting for it to wake. */
  queueSeconds: number;
  /** Only a streamed reply has one. */
  firstTokenSeconds?: number;
  /** Both are 0 unless the reply was finished. */
  input_tokens: number;
  output_tokens: number;
}

export type ChatWatcher = (report: ChatReport) => void;

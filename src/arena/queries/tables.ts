import type { Json } from '../../platform/database/tables';
import type { PairCount } from '../ratings/ratings';
import type { Winner } from '../types';

/** Why a row has lost its text. */
export type Removal = 'erased' | 'expired';

declare module '../../platform/database/tables' {
  interface Tables {
    uses: { submission_id: string; used_at: string };
    battles: {
      battle_id: string;
      voter: string;
      left_id: string;
      right_id: string;
      /** Null once it has its vote. */
      expires_at: string | null;
      content: Json;
      /** Null if the product named no user. */
      user_hash: string | null;
      started_at: string | null;
      removed: Removal | null;
      /** 1 if its voter chose the two submissions. */
      aimed: number | null;
    };
    votes: {
      number: number;
      timestamp: string;
      left_id: string;
      right_id: string;
      winner: Winner;
      battle_id: string | null;
      /** Null if a portal of the first release took it during an upgrade. */
      voter: string | null;
      aimed: number | null;
    };
    /** Those that have given no reply in a battle, until retirement has looked into it. */
    missed_battles: { submission_id: string };
    pair_counts: PairCount;
    vote_totals: { submission_id: string; votes: number };
    feedback: {
      submission_id: string;
      /** A hash of the user, and of the chat's id or else the conversation. */
      subject: string;
      given_at: number;
      thumbs_up: number;
      content: Json;
      user_hash: string | null;
      removed: Removal | null;
    };
  }
}

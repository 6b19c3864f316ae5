import { interval } from '../capacity/settings';
import {
  atMost,
  count,
  countFromZero,
  flag,
  longSeconds,
  positive,
  words,
} from '../platform/settings/fields';

export const ARENA_SETTINGS = {
  PADDOCK_BATTLE_REPLY_SECONDS: positive.max(...atMost(3600)).default(30),
  PADDOCK_BATTLE_EXPIRY_SECONDS: positive.max(...atMost(604_800)).default(3600),
  PADDOCK_CONVERSATION_RETENTION_SECONDS: longSeconds.optional(),
  PADDOCK_RETIRE_INTERVAL_SECONDS: interval,
  PADDOCK_RETIRE_DRY_RUN: flag.default(false),
  PADDOCK_RETIRE_LOSING: flag.default(true),
  PADDOCK_RETIRE_MIN_VOTES: count.default(30),
  PADDOCK_RETIRE_MIN_DEPLOYED: countFromZero.default(2),
  PADDOCK_RETIRE_PINNED: words.default([]),
  PADDOCK_RETIRE_VOTERS: words.default([]),
  PADDOCK_RETIRE_VOTE_QUOTA: count.optional(),
  PADDOCK_RETIRE_IDLE_SECONDS: longSeconds.optional(),
  PADDOCK_RETIRE_MAX_DEPLOYED: count.optional(),
};

import { atMost, count, flag, folder, positive } from '../../platform/settings/fields';
import { DEFAULT_THRESHOLD, type StoppingRule } from './score';

const share = positive.lt(1, { error: 'must be a share below 1, such as 0.8' });

/** Few on one machine, where a model may give only one reply a second. */
const DEFAULT_REPLIES = { local: 120, kubernetes: 5000 };

export const SCORING_SETTINGS = {
  PADDOCK_SCORE_REPLIES: count.optional(),
  PADDOCK_SCORE_CONCURRENCY: count.max(...atMost(4096)).optional(),
  PADDOCK_SCORE_THRESHOLD: share.default(DEFAULT_THRESHOLD),
  PADDOCK_SCORE_PRECISION: positive
    .lt(0.5, { error: 'must be below 0.5, such as 0.05' })
    .optional(),
  PADDOCK_SCORE_GATE: flag.default(false),
  PADDOCK_SCORE_CONVERSATIONS: folder.optional(),
};

export function stoppingRule(settings: {
  PADDOCK_RUNTIME: keyof typeof DEFAULT_REPLIES;
  PADDOCK_SCORE_REPLIES?: number;
  PADDOCK_SCORE_THRESHOLD: number;
  PADDOCK_SCORE_PRECISION?: number;
}): StoppingRule {
  return {
    threshold: settings.PADDOCK_SCORE_THRESHOLD,
    precision: settings.PADDOCK_SCORE_PRECISION ?? null,
    target: settings.PADDOCK_SCORE_REPLIES ?? DEFAULT_REPLIES[settings.PADDOCK_RUNTIME],
  };
}

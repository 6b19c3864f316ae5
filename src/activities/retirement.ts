import { aliasGuard } from '../arena/aliases/queries';
import { readCandidates } from '../arena/retirement/candidates';
import {
  type DueRetirement,
  guardOf,
  planRetirement,
  type RetirementPolicy,
} from '../arena/retirement/rules';
import { findSilent } from '../arena/retirement/silence';
import type { Config } from '../config';
import { PIPELINE } from '../platform/access/identity';
import { Refusal } from '../platform/refusal';
import type { LongActivities, QuickActivities } from './contract';
import type { Dependencies } from './dependencies';

export function createRetirement(
  dependencies: Pick<Dependencies, 'config' | 'registry' | 'deactivate'>,
): Pick<QuickActivities, 'reviewDeployed'> & Pick<LongActivities, 'retireSubmission'> {
  const { config, registry } = dependencies;
  const policy = policyOf(config);

  /** Logs once for each deployment and rule, however many rounds reach the same decision. */
  function warn(due: DueRetirement, topic: string, entry: string): Promise<void> {
    const key = `retirement/${due.deployed_at}/${due.rule}/${topic}`;
    return registry.log.append(due.submission_id, { key, entry, level: 'WARNING' });
  }

  return {
    async reviewDeployed({ dry_run: asked = false, installation = registry.installation }) {
      const isOwn = installation === registry.installation;
      // Read first, so that a redeploy during the chats voids the decision.
      const candidates = isOwn ? await readCandidates(registry, Date.now(), config) : [];
      const silent = isOwn && policy.losing ? await findSilent(config, registry) : new Set();
      const plan = planRetirement(
        candidates.map((one) => ({ ...one, silent: silent.has(one.submission_id) })),
        policy,
      );
      const retired = plan.retired.flatMap((retirement) =>
        candidates
          .filter(({ submission_id }) => submission_id === retirement.submission_id)
          .map(({ deployed_at }) => ({ ...retirement, deployed_at })),
      );
      if (config.PADDOCK_RETIRE_DRY_RUN && !asked) {
        for (const due of retired) {
          await warn(
            due,
            'dry',
            `Auto deactivation would act, but this is a dry run: ${due.reason}`,
          );
        }
      }
      return { dry_run: !!asked || config.PADDOCK_RETIRE_DRY_RUN, retired, spared: plan.spared };
    },

    async retireSubmission(due) {
      const order = { ordered_by: PIPELINE, reason: `auto deactivation: ${due.reason}` };
      const record = await registry.records.get(due.submission_id);
      // An earlier attempt at this activity may have got this far.
      if (record.status === 'inactive' && record.status_reason === order.reason) return null;
      if (record.status_changed_at !== due.deployed_at) return 'its status changed meanwhile';
      const { length: left } = await registry.records.summaries({ status: 'deployed' });
      const aliased = aliasGuard(await registry.aliases.list(), due.submission_id);
      const guard = guardOf({ ...record, aliased }, policy, left);
      if (guard !== undefined) return guard;
      try {
        await dependencies.deactivate(due.submission_id, order);
        return null;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        await warn(due, 'refused', `Auto deactivation did not go through. ${error.message}`);
        return error.message;
      }
    },
  };
}

function policyOf(config: Config): RetirementPolicy {
  return {
    losing: config.PADDOCK_RETIRE_LOSING,
    minVotes: config.PADDOCK_RETIRE_MIN_VOTES,
    minDeployed: config.PADDOCK_RETIRE_MIN_DEPLOYED,
    pinned: config.PADDOCK_RETIRE_PINNED,
    voteQuota: config.PADDOCK_RETIRE_VOTE_QUOTA,
    idleSeconds: config.PADDOCK_RETIRE_IDLE_SECONDS,
    maxDeployed: config.PADDOCK_RETIRE_MAX_DEPLOYED,
  };
}

import { isServerAddress } from '../../assessments/quality/settings';
import { engineOf } from '../../engines';
import { hardwareFor } from '../../engines/hardware';
import { Refusal } from '../../platform/refusal';
import { isAliasName } from '../../submission/alias-names';
import { servingOn } from '../../submission/preflight';
import { inspectRewardRepo, rewardRecipe, rewardShape } from '../../submission/preflight/reward';
import { cancellation, logOf } from '../context';
import type { LongActivities } from '../contract';
import type { Dependencies } from '../dependencies';
import { ownerOf } from '../places';
import { compareWithBaseline, isOnItsWay } from './baseline';
import { judgeBattles } from './battles';
import { checkHealth, checkOwnChecks } from './health';
import { QualityRun } from './run';

/**
 * A run keeps to the target that an alias had when the run first asked. The target itself is
 * compared with the one before it.
 */
async function baselineOf({
  id,
  submission,
  dependencies,
}: QualityRun): Promise<string | undefined> {
  const { quality, aliases } = dependencies.registry;
  const named = submission.input.baseline;
  if (!isAliasName(named)) return named;
  const [known] = await quality.results(id, 'baseline_id');
  if (known) return known;
  const alias = await aliases.route(named);
  if (!alias)
    throw new Refusal(`Its baseline, the alias ${named}, has been removed. Set it again.`);
  const found = alias.target === id ? alias.previous : alias.target;
  if (found) await quality.put(id, 'baseline_id', 0, found);
  return found ?? undefined;
}

export function createQuality(
  dependencies: Dependencies,
): Pick<LongActivities, 'checkQuality' | 'inspectBattleJudge' | 'judgeBattles'> {
  const { config, registry } = dependencies;
  return {
    // One activity, so that the profile cannot take the machine between its parts.
    checkQuality: ({ submission_id: id, waits_for_baseline }) =>
      QualityRun.around(dependencies, id, async (run) => {
        if (!run.quality.health) await checkHealth(run);
        if (!run.quality.checks) await checkOwnChecks(run);
        const named = await baselineOf(run);
        if (named === undefined) return 'done';
        const baseline = await registry.submissions.get(named);
        const waits = waits_for_baseline && isOnItsWay(baseline);
        if (waits) await run.record({ cause: `Waiting for its baseline, ${named}` });
        const wantsJudge = !waits && (await compareWithBaseline(run, baseline));
        // Whatever comes next may be a long wait, and must not keep these services awake.
        await registry.reservations.drop(ownerOf({ submission_id: id, role: 'quality' }));
        if (waits) return 'baseline_not_ready';
        return wantsJudge ? 'needs_battles' : 'done';
      }),

    async inspectBattleJudge({ submission_id: id }) {
      const { PADDOCK_BATTLE_JUDGE: named, HF_TOKEN: hubToken } = config;
      await logOf(registry, id)('battles', 'A judge will compare its replies with the baseline');
      if (named === undefined || isServerAddress(named)) return null;
      const engine = engineOf({ engine: config.PADDOCK_ENGINE });
      const options = { field: 'PADDOCK_BATTLE_JUDGE', hubToken, signal: cancellation() };
      const { reward } = await inspectRewardRepo(named, { engine: engine.name }, config, options);
      await registry.quality.put(id, 'reward_judge', 0, reward);
      return {
        recipe: rewardRecipe(engine, reward.source),
        shape: rewardShape(
          engine,
          reward,
          servingOn(engine, await hardwareFor(engine, config), config),
        ),
      };
    },

    judgeBattles: ({ submission_id, judge }) =>
      QualityRun.around(dependencies, submission_id, (run) => judgeBattles(run, judge)),
  };
}

import { isServerAddress } from '../../assessments/quality/settings';
import { engineOf } from '../../engines';
import { hardwareFor } from '../../engines/hardware';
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
        const named = run.submission.input.baseline;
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

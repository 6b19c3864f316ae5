import { decide } from '../../assessments/quality/baseline';
import { chatJudge } from '../../assessments/quality/battle-judge';
import {
  type BattleResult,
  judgeBattle,
  MAX_BATTLES,
  type Preference,
  tallyBattles,
} from '../../assessments/quality/battles';
import type { Sample } from '../../assessments/quality/faults';
import type { Conversation } from '../../chat/conversation';
import { type Reward, scoreReply } from '../../chat/reward';
import { describeError, Refusal } from '../../platform/refusal';
import type { InspectedReward } from '../../submission/findings';
import { cancellation } from '../context';
import { requireService } from '../services';
import { factsOf } from './baseline';
import { askBaseline, askForReplies } from './measures';
import type { QualityRun } from './run';

/** Each side writes this many replies at a stretch, so that few wakes are needed where only one fits. */
const ROUND = 16;

type Judge = (conversation: Conversation) => (first: string, second: string) => Promise<Preference>;

/** `service` is the reward model's, or null for a judge on another server. */
export async function judgeBattles(run: QualityRun, service: string | null): Promise<void> {
  const { config, registry } = run.dependencies;
  const compared = run.quality.against_baseline!;
  const baseline = await registry.submissions.get(compared.baseline);
  const [reward] = (await registry.quality.results(run.id, 'reward_judge')) as InspectedReward[];
  if (!service && !config.PADDOCK_BATTLE_JUDGE) {
    throw new Refusal(
      'This worker has no PADDOCK_BATTLE_JUDGE. Give every worker the same settings.',
    );
  }
  if (baseline.status !== 'deployed') {
    const note = `The battles were not finished, as the baseline became ${baseline.status}.`;
    return run.record({
      against_baseline: { ...compared, notes: [...new Set([...compared.notes, note])] },
    });
  }
  const name = service ? reward!.source.repo : (config.PADDOCK_BATTLE_JUDGE_MODEL ?? 'the judge');

  for (let count = ROUND; ; count = Math.min(count + ROUND, MAX_BATTLES)) {
    const own = await askForReplies(run, count);
    const theirs = await askBaseline(run, baseline.submission_id, own);
    const results = await run.complete('battle', count, {
      services: service ? [service] : [],
      async connect() {
        const judge = service ? await rewardJudge(run, service, reward!) : outsideJudge(run);
        return (at) => fight(own[at]!, theirs[at]!, judge);
      },
    });
    const { hasEnded, ...tally } = tallyBattles(results);
    if (!hasEnded) continue;
    const measures = { ...compared, battles: { ...tally, judge: name } };
    const decision = decide({ ...factsOf(run, baseline), ...measures });
    return run.record({ against_baseline: { ...measures, ...decision } });
  }
}

/** A request may fail through no fault of the model, so that decides nothing. */
async function fight(own: Sample, theirs: Sample, judge: Judge): Promise<BattleResult> {
  if (own.error !== undefined || theirs.error !== undefined) return 'tie';
  return judgeBattle(own.reply, theirs.reply, judge(own.conversation));
}

function outsideJudge(run: QualityRun): Judge {
  return (conversation) => async (first, second) => {
    const asking = chatJudge(run.dependencies.config, conversation, cancellation())(first, second);
    try {
      // It does not load this machine, so a slow one must not hold up other measurements.
      await run.lock.stepAside(asking.then(() => undefined));
      return await asking;
    } catch (error) {
      cancellation().throwIfAborted();
      await run.record({ cause: `Waiting for the judge: ${describeError(error)}` });
      throw error;
    }
  };
}

async function rewardJudge(
  { dependencies }: QualityRun,
  service: string,
  inspected: InspectedReward,
): Promise<Judge> {
  const reward: Reward = {
    ...inspected,
    inference: await requireService(dependencies, service, inspected.facts.tokenizer),
    context: (await dependencies.registry.services.get(service)).spec.context,
  };
  return (conversation) => {
    const scores = new Map<string, number>();
    return async (first, second) => {
      for (const reply of [first, second].filter((one) => !scores.has(one))) {
        scores.set(
          reply,
          (await scoreReply(reward, conversation, reply.trim(), cancellation())).score,
        );
      }
      const lead = scores.get(first)! - scores.get(second)!;
      return lead > 0 ? 'first' : lead < 0 ? 'second' : null;
    };
  };
}

import { resolveFormat } from '../../chat';
import type { Config } from '../../config';
import { engineOf, type Engine } from '../../engines';
import type { Serving } from '../../engines/memory';
import { shapeService, type ServiceShape } from '../../engines/shape';
import { hubAccess, pinSource } from '../../platform/hub';
import { parseRepo } from '../../platform/hub/reference';
import { refuseProblems } from '../../platform/input/problems';
import type { PinnedSource } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import type { Recipe } from '../../quantizer/model';
import type { InspectedReward } from '../findings';
import type { Submission } from '../input';
import { checkReachable, checkSize } from './limits';

/** One type for all, so that everyone who uses a reward model shares its service. */
export function rewardRecipe(engine: Engine, source: PinnedSource): Required<Recipe> {
  return { engine: engine.name, source, quantization: engine.types[0] };
}

/** The submission's reward model, or else the operator's. `hubToken` is the submitter's. */
export async function inspectReward(
  { engine, reward_repo, reward_formatter }: Submission,
  config: Config,
  { hubToken, signal }: { hubToken?: string; signal?: AbortSignal },
): Promise<{ reward?: InspectedReward; notes: string[] }> {
  const named = reward_repo ?? config.PADDOCK_DEFAULT_REWARD_REPO;
  if (!named) {
    const unused = 'reward_formatter has no effect: there is no reward model.';
    return { notes: reward_formatter ? [unused] : [] };
  }
  return inspectRewardRepo(named, { engine, reward_formatter }, config, {
    field: reward_repo ? 'reward_repo' : 'PADDOCK_DEFAULT_REWARD_REPO',
    hubToken: reward_repo ? hubToken : config.HF_TOKEN,
    signal,
  });
}

/** A refusal names `field`, which is where `named` came from. */
export async function inspectRewardRepo(
  named: string,
  { engine, reward_formatter }: { engine?: string } & Pick<Submission, 'reward_formatter'>,
  config: Config,
  { field, hubToken, signal }: { field: string; hubToken?: string; signal?: AbortSignal },
): Promise<{ reward: InspectedReward; notes: string[] }> {
  try {
    const { repo, revision, subfolder } = parseRepo(named);
    checkReachable(config, repo);
    const source = await pinSource(repo, revision, hubAccess(config, hubToken), signal, {
      subfolder,
    });
    const server = engineOf({ engine });
    const { quantization } = rewardRecipe(server, source.pinned);
    const { facts, head } = await server.inspectReward(source, quantization);
    checkSize(config, repo, facts);
    const { notes, format_name, formatter } = await resolveFormat(reward_formatter, facts);
    return {
      reward: { source: source.pinned, facts, head, format_name, formatter },
      notes: notes.map((note) => `For the reward model: ${note.replace('Set ', 'Set reward_')}`),
    };
  } catch (error) {
    if (!(error instanceof Refusal) || error.kind !== 'invalid') throw error;
    const problem = error.message.replace(/^model_repo /, '').replaceAll('model_repo', field);
    return refuseProblems([`${field} ${problem}`]);
  }
}

/** The same for every submission, whatever its token limits. */
export function rewardShape(
  engine: Engine,
  { facts }: InspectedReward,
  serving: Serving,
): ServiceShape {
  return shapeService(engine, facts, 0, serving);
}

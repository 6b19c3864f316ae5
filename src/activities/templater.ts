import { engineOf } from '../engines';
import { hardwareFor } from '../engines/hardware';
import { formatBytes } from '../platform/units';
import { serviceShape, servingOn } from '../submission/preflight';
import { rewardShape } from '../submission/preflight/reward';
import { logOf } from './context';
import type { QuickActivities } from './contract';
import type { Dependencies } from './dependencies';

export function createTemplater({
  config,
  registry,
}: Dependencies): Pick<QuickActivities, 'templateService'> {
  return {
    async templateService({ submission_id, artifact, reward }) {
      // The download is over, so the token is no longer needed.
      await registry.hubTokens.delete(submission_id);
      const stored = await registry.submissions.getInspected(submission_id);
      const { model } = stored;
      const engine = engineOf(stored);
      const serving = servingOn(engine, await hardwareFor(engine, config), config);
      const spec = { ...serviceShape(engine, model, serving), artifact };
      await logOf(registry, submission_id)(
        'spec',
        `${spec.engine} will serve ${spec.slots} chats at once, with ${spec.context} tokens of ` +
          `context each, in about ${formatBytes(spec.memory_bytes)} of memory`,
      );
      if (!reward || !model.reward) return spec;
      const shape = rewardShape(engine, model.reward, serving);
      await logOf(registry, submission_id)(
        'reward',
        `The reward model will read up to ${shape.context} tokens, in about ` +
          `${formatBytes(shape.memory_bytes)} of memory`,
      );
      return { ...spec, reward: { ...shape, artifact: reward } };
    },
  };
}

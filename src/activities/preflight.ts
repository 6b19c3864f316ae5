import { isComposite } from '../chat/composite';
import { artifactKey, engineOf } from '../engines';
import { Refusal } from '../platform/refusal';
import { describeMemory, describeModel, inspectSubmission } from '../submission/preflight';
import { checkDisk } from '../submission/preflight/limits';
import { rewardRecipe } from '../submission/preflight/reward';
import { checkToolCalls } from '../submission/preflight/tool-calls';
import { cancellation, logOf } from './context';
import type { LongActivities } from './contract';
import type { Dependencies } from './dependencies';

export function createPreflight({
  config,
  registry,
  store,
}: Dependencies): Pick<LongActivities, 'preflight'> {
  return {
    async preflight({ submission_id }) {
      const log = logOf(registry, submission_id);
      const { input, engine } = await registry.submissions.get(submission_id);
      if (isComposite(input)) throw new Refusal(`A ${input.kind} has no weights to inspect.`);
      const missing = await engineOf({ engine }).whyMissing(config);
      if (missing) throw new Refusal(missing);
      const options = {
        hubToken: await registry.hubTokens.read(submission_id),
        signal: cancellation(),
      };
      const inspected = await inspectSubmission({ ...input, engine }, config, options);
      const { quantization, memory } = inspected;
      const tools = await checkToolCalls(engineOf({ engine }), inspected.model, config);
      const notes = [...inspected.notes, ...tools.notes];
      const model = { ...inspected.model, ...tools, notes };
      const recipe = { engine, source: model.source, quantization };
      if (!(await registry.artifacts.findByKey(artifactKey(recipe))))
        await checkDisk(store, model).catch(fullDiskAsOutage);
      const reward = model.reward && rewardRecipe(engineOf({ engine }), model.reward.source);
      if (model.reward && reward && !(await registry.artifacts.findByKey(artifactKey(reward))))
        await checkDisk(store, model.reward).catch(fullDiskAsOutage);
      await registry.submissions.save(submission_id, 'model', model);
      await log('model', describeModel(model));
      if (model.reward) await log('reward', `Reward model ${describeModel(model.reward)}`);
      await log('memory', describeMemory(model, memory, input));
      for (const [index, note] of notes.entries()) await log(`note/${index}`, note, 'WARNING');
      return { ...recipe, reward };
    },
  };
}

/** A disk that is full for now is an outage to retry, and no reason to refuse the model. */
function fullDiskAsOutage(error: unknown): never {
  throw error instanceof Refusal && error.kind === 'unavailable' ? new Error(error.message) : error;
}

import { pinSource } from '../../platform/hub';
import { quote } from '../../platform/hub/contents';
import { readingAhead } from '../../platform/hub/read-ahead';
import { Refusal } from '../../platform/refusal';
import { withBase } from '../../quantizer/adapter/base';
import { unlessRefused } from '../../quantizer/route';
import { buildFolder, FOLDER_VERSION } from '../../quantizer/vllm/job';
import { planFolder } from '../../quantizer/vllm/plan';
import type { Engine } from '../engine';

/** Best first. */
const AUTO_ORDER = ['none', 'fp8'] as const;

type Models = Pick<
  Engine,
  | 'pin'
  | 'inspect'
  | 'inspectReward'
  | 'bestThatFits'
  | 'notesOnType'
  | 'artifactVersion'
  | 'buildArtifact'
>;

/** vLLM's models: safetensors in a folder, as transformers saves them. */
export const vllmModels: Models = {
  async pin({ repo, revision, subfolder, file, base }, _type, access, signal) {
    if (file) {
      throw new Refusal(
        `model_file ${quote(file)} is a GGUF file, which vLLM does not serve. ` +
          'Submit it with engine: llama.cpp, or name a repository of safetensors.',
      );
    }
    const source = await pinSource(repo, revision, access, signal, { subfolder });
    return withBase(readingAhead(source), base, access, signal);
  },

  inspect: async (source, type) => (await planFolder(source, type)).facts,

  async inspectReward(source, type) {
    const { facts } = await planFolder(readingAhead(source), type, 'reward');
    // vLLM applies the score head itself.
    return { facts, head: [1] };
  },

  async bestThatFits(known, fits) {
    const { source } = known;
    let smallest = known.facts;
    for (const type of AUTO_ORDER) {
      const facts =
        type === known.type
          ? known.facts
          : await unlessRefused(() => vllmModels.inspect(source, type));
      if (!facts) continue;
      if (facts.artifact_bytes < smallest.artifact_bytes) smallest = facts;
      if (fits(facts)) return { best: { source, type, facts }, smallest };
    }
    return { smallest };
  },

  // A type that cannot be made is refused, never replaced.
  notesOnType: () => [],

  artifactVersion: FOLDER_VERSION,
  buildArtifact: (order, { source, store, say }) => buildFolder(order, source, store, say),
};

import {
  configuredBiases,
  describeDecoder,
  siluSchema,
  withDefaults,
  CHAT_DECODER,
} from './decoder';
import { parseConfig, type Family } from './family';

const DEFAULTS = { max_position_embeddings: 2048 };

export const llama: Family = {
  ...CHAT_DECODER,
  name: 'llama',
  modelType: 'llama',
  classes: ['LlamaForCausalLM', 'LLaMAForCausalLM'],
  describe(json, files) {
    parseConfig(siluSchema, json, files);
    return describeDecoder(withDefaults(DEFAULTS, json), files, {
      ropeScalings: ['linear', 'dynamic', 'yarn', 'llama3'],
      interleaved: true,
      biased: configuredBiases(json, files),
      unusedKeys: ['sliding_window'],
    });
  },
};

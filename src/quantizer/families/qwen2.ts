import { describeDecoder, withDefaults, CHAT_DECODER } from './decoder';
import type { Family } from './family';
import { QWEN_DEFAULTS, qwenDecoder } from './qwen';

/** Qwen 1.5, 2 and 2.5. */
export const qwen2: Family = {
  ...CHAT_DECODER,
  name: 'qwen2',
  modelType: 'qwen2',
  classes: ['Qwen2ForCausalLM'],
  describe(json, files) {
    return describeDecoder(withDefaults(QWEN_DEFAULTS, json), files, {
      ...qwenDecoder(json, files),
      biased: (name) => /\.[qkv]_proj$/.test(name),
      headsFillHidden: true,
    });
  },
};

import { bert } from './bert';
import type { Family } from './family';
import { gemma2 } from './gemma2';
import { gemma3, wrappedGemma3 } from './gemma3';
import { gemma4, gemma4Unified, wrappedGemma4, wrappedGemma4Unified } from './gemma4';
import { glm, glm4 } from './glm4';
import { gpt2 } from './gpt2';
import { granite, granite4 } from './granite';
import { lfm2 } from './lfm2';
import { llama } from './llama';
import { ministral3, wrappedMinistral3 } from './ministral3';
import { mistral, wrappedMistral } from './mistral';
import { mixtral } from './mixtral';
import { olmo2, olmo3 } from './olmo';
import { phi3 } from './phi3';
import { qwen2 } from './qwen2';
import { qwen3 } from './qwen3';
import { qwen3_5, wrappedQwen3_5 } from './qwen3-5';
import { qwen3_5Moe, wrappedQwen3_5Moe } from './qwen3-5-moe';
import { qwen3Moe } from './qwen3-moe';
import { smollm3 } from './smollm3';

export const FAMILIES: Family[] = [
  llama,
  mistral,
  ministral3,
  // Before Mistral's, which takes every other text model in order to refuse it by name.
  wrappedMinistral3,
  wrappedMistral,
  mixtral,
  gemma2,
  gemma3,
  wrappedGemma3,
  gemma4,
  wrappedGemma4,
  gemma4Unified,
  wrappedGemma4Unified,
  qwen2,
  qwen3,
  qwen3Moe,
  qwen3_5,
  wrappedQwen3_5,
  qwen3_5Moe,
  wrappedQwen3_5Moe,
  phi3,
  glm,
  glm4,
  granite,
  granite4,
  olmo2,
  olmo3,
  smollm3,
  lfm2,
  gpt2,
  bert,
  asReward(gpt2, 'GPT2ForSequenceClassification'),
  asReward(llama, 'LlamaForSequenceClassification'),
  asReward(qwen2, 'Qwen2ForSequenceClassification'),
  asReward(qwen3, 'Qwen3ForSequenceClassification'),
];

/**
 * A decoder's sequence classifier. Its GGUF file is the decoder alone, since Paddock applies the
 * score head itself. llama.cpp loads a decoder without an output matrix as a tied one.
 */
function asReward(decoder: Family, className: string): Family {
  return {
    ...decoder,
    purpose: 'reward',
    classes: [className],
    ignored: new RegExp(`${decoder.ignored.source}|^(score|lm_head)\\.weight$`),
    async describe(config, files) {
      const model = await decoder.describe(config, files);
      return { ...model, tensors: model.tensors.filter(({ to }) => to !== 'output.weight') };
    },
  };
}

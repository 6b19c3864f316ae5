import { vllm } from '../../../src/engines/vllm';
import { readRecording, startReplay } from './recording';
import { describeScenarios } from './scenarios';

describeScenarios(async (name) => {
  const { tokenizer, exchanges } = readRecording(name);
  const { url, close } = await startReplay(exchanges);
  return {
    inference: vllm.connect({ url, key: 'the-key' }, tokenizer),
    tokenizer,
    close: async () => close(),
  };
});

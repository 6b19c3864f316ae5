import { Interrupted } from '../../../src/engines/inference';
import { vllm } from '../../../src/engines/vllm';
import expected from './expected.json';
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

it('takes the death of its engine process for an outage, and not for a bad request', async () => {
  const message = 'EngineCore encountered an issue. See stack trace (above) for the root cause.';
  const { exchanges } = readRecording('reward');
  const dead = exchanges.map((one) => ({
    ...one,
    status: 500,
    response: JSON.stringify({ error: { message } }),
  }));
  const { url, close } = await startReplay(dead);
  const asking = vllm.connect({ url, key: 'the-key' }).lastStates(expected.reward.inputs);
  await expect(asking.finally(close)).rejects.toThrow(Interrupted);
});

import path from 'node:path';
import { pinSource } from '../../../src/platform/hub';
import { quantizeToFile } from '../../../src/quantizer';
import { scratchFolder } from '../../support/scratch';
import cases from '../reference/cases.json';
import { withServer } from '../reference/server';
import { twins } from './expected.json';
import { HYBRIDS, type Hybrid, writeHybrid } from './twins';

jest.mock('../../../src/quantizer/converter', () => jest.requireActual('../shared-converter'));

const access = { endpoint: 'http://127.0.0.1', cache: scratchFolder(), timeoutSeconds: 10 };
const LOGPROB_TOLERANCE = 0.05;

/** Converts a twin, and compares what llama-server makes of it with what transformers did. */
async function compare(twin: Hybrid, expected) {
  const file = path.join(scratchFolder(), 'model.gguf');
  const source = await pinSource(writeHybrid(scratchFolder(), twin), undefined, access);
  await quantizeToFile(source, 'f16', file);

  return withServer(file, ['--fit', 'off'], async (post) => {
    const token_ids = [];
    for (const content of cases.texts)
      token_ids.push((await post('/tokenize', { content, add_special: true })).tokens.join(' '));
    const answer = await post('/completion', {
      ...{ prompt: cases.prompt, n_predict: expected.greedy.length },
      ...{ temperature: 0, n_probs: 100, return_tokens: true },
    });
    const top = answer.completion_probabilities[0].top_logprobs;
    const errors = expected.top_ids.map((id, rank) =>
      Math.abs((top.find((one) => one.id === id)?.logprob ?? -100) - expected.top_logprobs[rank]),
    );
    return { token_ids, greedy: answer.tokens, worstError: Math.max(...errors) };
  });
}

test.each(Object.keys(HYBRIDS))(
  'the tiny %s reads and predicts as in transformers',
  async (name) => {
    const { token_ids, greedy, worstError } = await compare(HYBRIDS[name], twins[name]);
    expect(token_ids).toEqual(twins[name].token_ids);
    expect(worstError).toBeLessThan(LOGPROB_TOLERANCE);
    expect(greedy).toEqual(twins[name].greedy);
  },
);

const changing = (pattern: RegExp, change) => (twin: Hybrid) => ({
  ...twin,
  edit(tensors) {
    for (const name of Object.keys(tensors).filter((key) => pattern.test(key)))
      tensors[name].values = tensors[name].values.map(change);
  },
});
const setting = (config: object) => (twin: Hybrid) => ({
  ...twin,
  config: { ...twin.config, ...config },
});
const rope = HYBRIDS['gemma4-moe'].config.rope_parameters;
const wholeRope = { ...rope, full_attention: { ...rope.full_attention, partial_rotary_factor: 1 } };

test.each([
  // Tiling backwards beforehand cancels the converter's own.
  [
    "the tiling of each value head's decay",
    'qwen3.5-wrapped',
    changing(/A_log/, (_, head, all) => all[(head % 3) * 2 + Math.floor(head / 3)]),
  ],
  ['the scale of each expert', 'gemma4-moe', changing(/per_expert_scale/, () => 1)],
  ['the proportional rope', 'gemma4-moe', setting({ rope_parameters: wholeRope })],
])('the comparison fails without %s', async (_, name, spoil) => {
  const { worstError } = await compare(spoil(HYBRIDS[name]), twins[name]);
  expect(worstError).toBeGreaterThan(5 * LOGPROB_TOLERANCE);
});

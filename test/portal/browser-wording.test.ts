import { fitGenerationParams } from '../../src/chat/generation-fit';
import { DEFAULT_GENERATION_PARAMS } from '../../src/chat/generation';
import { parseRepo } from '../../src/platform/hub/reference';
import { forWeb } from '../../src/portal/web/wording';
import { noWorker } from '../../src/sdk/failures';

test.each([
  ['Check its formatter and stopping_words.', 'Check its prompt format and “Stopping words”.'],
  ['generation_params.temperature is 200.', '“Temperature” is 200.'],
  ['Remove it, or set engine: llama.cpp.', 'Remove it, or set “Engine” to llama.cpp.'],
  [
    'Try again, or ask the operator to raise PADDOCK_WAKE_TIMEOUT_SECONDS.',
    'Try again, or ask the operator for help.',
  ],
  ['the job ran past PADDOCK_JOB_TIMEOUT_SECONDS (4 h)', 'the job ran past the time limit (4 h)'],
  [
    'a_v1 does not answer. If Paddock is stopped, start it with "paddock up". Otherwise see "paddock logs a_v1".',
    'a_v1 does not answer. Ask the operator for help.',
  ],
  [
    'Could not fetch a/b/config.json from huggingface.co: timed out. Check the network and HF_ENDPOINT, or try again later.',
    'The hub at huggingface.co is down or cannot be reached: timed out. Try again later.',
  ],
])('the pages reword: %s', (message, worded) => expect(forWeb(message)).toBe(worded));

test.each([
  'acme/top_p and acme-top_k_v1 have base_model.safetensors.',
  'This is "best_of", but cannot fill {user_name}.',
  'The gate review was rejected by ann: lower top_p, and see "paddock logs".',
  'The constructor of to_string is __proto__.',
])('ids, paths, quotes, placeholders and an operator’s words stay: %s', (message) => {
  expect(forWeb(message)).toBe(message);
});

test("Paddock's own messages lose their fields, commands and examples of old models", () => {
  const params = { ...DEFAULT_GENERATION_PARAMS, best_of: 2, dry_base: 2, xtc_threshold: 0.1 };
  const messages = [...fitGenerationParams(params, 256).notes, noWorker('Try again.').message];
  try {
    parseRepo('a/b/c');
  } catch (error) {
    messages.push(error.message);
  }
  expect(messages).toHaveLength(6);
  expect(forWeb(messages.join('\n'))).not.toMatch(/_|paddock |bert/);
});

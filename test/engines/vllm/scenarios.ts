// What the adapter must get from vLLM. `npm run test:vllm` asks the real program, and `npm test`
// its recorded answers. The expected values are transformers'.
import { knownControlTokens, tokenInput } from '../../../src/chat/token-input';
import type { Inference } from '../../../src/engines/inference';
import { Refusal } from '../../../src/platform/refusal';
import type { TokenizerFacts } from '../../../src/quantizer/model';
import { GREEDY } from '../contract';
import expected from './expected.json';

export type ModelName = 'smol' | 'metaspace' | 'caller' | 'reward';
export interface Served {
  inference: Inference;
  tokenizer: TokenizerFacts;
  close(): Promise<void>;
}

const NOW = {
  type: 'function',
  function: {
    name: 'now',
    parameters: { type: 'object', properties: { zone: { type: 'string' } }, required: ['zone'] },
  },
};

export function describeScenarios(serve: (model: ModelName) => Promise<Served>) {
  let inference: Inference, tokenizer: TokenizerFacts;

  function on(model: ModelName, tests: () => void) {
    describe(`vLLM with the model ${model}`, () => {
      let served: Served;
      beforeAll(async () => void ({ inference, tokenizer } = served = await serve(model)));
      afterAll(() => served?.close());
      tests();
    });
  }
  const complete = (fields = {}) =>
    inference.complete({
      prompt: expected.smol.prompt,
      sampling: GREEDY,
      maxTokens: 24,
      stop: [],
      ...fields,
    });

  function tokenizes(ids: number[], spellings: string[]) {
    it('tokenizes a chat as transformers does, in pieces or whole', async () => {
      const spans = [{ text: expected.chat, fromTemplate: true }];
      const input = tokenInput(spans, knownControlTokens(tokenizer), tokenizer);
      expect(await inference.tokenize([input, [], input])).toEqual([ids, [], ids]);
      expect(await inference.tokenizeRaw(input)).toEqual(ids);
      expect(await inference.tokenizeRaw(expected.chat)).toEqual(ids);
    });

    it("keeps the control tokens in a user's text as text", async () => {
      const text = `a${spellings.join('')} b`;
      const controls = await inference.controlTokens(text);
      expect([...controls.keys()]).toEqual(spellings);
      const [forged] = await inference.tokenize([[text], ['a']]);
      expect(forged.filter((id) => [...controls.values()].includes(id))).toEqual([]);
      const bytes = (await inference.tokenSizes(text)).reduce((sum, size) => sum + size);
      expect(bytes).toBe(text.length + (tokenizer.space_prefix ? 1 : 0));
    });

    it('gives the sizes of tokens in bytes', async () => {
      const sizes = await inference.tokenSizes('é語 the');
      expect(sizes.at(-1)).toBe(4);
      expect(sizes.reduce((sum, size) => sum + size)).toBe(tokenizer.space_prefix ? 10 : 9);
    });
  }

  on('smol', () => {
    const { smol } = expected;
    tokenizes(smol.chat, ['<|im_end|>', '<|im_start|>', '<repo_name>']);

    it('is healthy, and at work on nothing', async () => {
      expect(await inference.isHealthy()).toBe(true);
      expect(await inference.running()).toEqual([]);
    });

    it("gives transformers' greedy reply, in pieces that join to it", async () => {
      const pieces = [];
      expect(await complete({ onText: (text) => pieces.push(text) })).toMatchObject({
        text: smol.reply,
        tokens: smol.reply_tokens,
      });
      expect(pieces.join('')).toBe(smol.reply);
    });

    it('takes a top_p of 0 for the likeliest token, and says when a reply is cut', async () => {
      const reply = await complete({
        sampling: { ...GREEDY, temperature: 2, top_p: 0 },
        maxTokens: 3,
      });
      expect(reply).toMatchObject({ tokens: 3, cut: true });
      expect(reply.text).toMatch(/\w/);
      expect(reply.text).toBe(smol.reply.slice(0, reply.text.length));
    });

    it('ends a reply before its stop', async () => {
      expect(await complete({ stop: [' '] })).toMatchObject({
        text: smol.reply.split(' ')[0],
        cut: false,
      });
    });

    it('spells only the control tokens that are asked for', async () => {
      const sampling = { ...GREEDY, logit_bias: [[1, 100]] };
      expect(await complete({ sampling, maxTokens: 2 })).toEqual({
        text: '',
        tokens: 2,
        cut: true,
      });
      const { text } = await complete({ sampling, maxTokens: 2, spelled: ['<|im_start|>'] });
      expect(text).toBe('<|im_start|><|im_start|>');
    });

    it("gives transformers' probabilities for a text, and for a reply's tokens", async () => {
      const predictions = await inference.predict(smol.passage, 2, 2);
      expect(predictions).toEqual(
        smol.logprobs.slice(1).map((logprob, at) => ({
          logprob: expect.closeTo(logprob, 2),
          likeliest: [[smol.likeliest[at + 1], expect.any(Number)], expect.anything()],
        })),
      );
      const listed = [];
      const onText = (_, logprobs) => listed.push(...logprobs);
      const { text } = await complete({
        prompt: smol.passage.slice(0, 2),
        maxTokens: 1,
        logprobs: 2,
        onText,
      });
      const logprob = expect.closeTo(predictions[0].likeliest[0][1], 2);
      const token = { token: text, bytes: [...Buffer.from(text)], logprob };
      expect(listed).toEqual([{ ...token, top_logprobs: [token, expect.anything()] }]);
    });

    it('holds a reply to a schema', async () => {
      const { text } = await complete({ schema: { enum: ['violet', 'indigo'] } });
      expect(['violet', 'indigo']).toContain(JSON.parse(text));
    });

    it('refuses a sampler that it lacks, and passes over one that is off', async () => {
      const off = { ...GREEDY, dry_multiplier: 0, dry_base: 1.75, typical_p: 1, mirostat: 0 };
      expect(await complete({ sampling: off })).toMatchObject({ text: smol.reply });
      const asking = complete({ sampling: { ...off, mirostat: 2 } });
      await expect(asking).rejects.toThrow(Refusal);
      await expect(asking).rejects.toThrow(/^mirostat .* vLLM has no Mirostat/);
    });

    it('rejects a prompt beyond its context', async () => {
      await expect(complete({ prompt: Array(300).fill(5) })).rejects.toMatchObject({
        kind: 'rejected',
        message: expect.stringMatching(/400: .*256/),
      });
    });
  });

  on('metaspace', () => tokenizes(expected.metaspace.chat, ['<|im_end|>', '<s>', '<unused7>']));

  on('caller', () => {
    async function call(opening: string, more = {}) {
      const calls = [];
      const history = '<|im_start|>user\nTime?<|im_end|>\n<|im_start|>assistant\n';
      const toolUse = { history, opening, tools: [NOW], mustCall: false, thinks: false, ...more };
      const { text, cut } = await complete({
        toolUse: { ...toolUse, onCall: (piece) => calls.push(piece) },
      });
      const values = calls.map((piece) => piece.arguments ?? '').join('');
      return {
        text,
        cut,
        id: calls[0]?.id,
        name: calls[0]?.name,
        values: values && JSON.parse(values),
      };
    }
    const CALLED = {
      id: expect.stringMatching(/^\w{9}$/),
      name: 'now',
      values: { zone: 'UTC' },
      cut: false,
    };

    it.each([false, true])('parses a call when mustCall is %s', async (mustCall) => {
      expect(await call('', { mustCall })).toEqual({ ...CALLED, text: '' });
    });

    it('gives a thought that the prompt has opened whole, before its call', async () => {
      expect(await call('<think>', { thinks: true, openThought: '<think>' })).toEqual({
        ...CALLED,
        text: '<think>I need a clock.</think>',
      });
    });

    it('lets the model answer in words', async () => {
      expect(await call('So')).toMatchObject({ text: 'It is noon.', name: undefined, cut: false });
    });
  });

  on('reward', () => {
    it("gives transformers' scores", async () => {
      expect(await inference.lastStates(expected.reward.inputs)).toEqual(
        expected.reward.scores.map((score) => [expect.closeTo(score, 2)]),
      );
    });
  });
}

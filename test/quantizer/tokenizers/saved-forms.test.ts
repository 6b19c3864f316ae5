import { folderFiles } from '../../../src/platform/hub/folder';
import { Refusal } from '../../../src/platform/refusal';
import { describeTokenizer } from '../../../src/quantizer/tokenizer';
import { folderWith } from '../../support/checkpoint';
import { forms } from './fixtures/forms.json';
import { filesOf } from './forms';

const CONFIG = 'tokenizer_config.json';

/** Describes a form after `change` has edited its files, and what stands for config.json. */
function described(name, change = () => {}) {
  const [files, config] = [filesOf(name), { model_type: 'llama' }];
  const copy = structuredClone(files);
  change(copy, config);
  const contents = Object.entries(copy).map(([file, content]) => {
    if (file.endsWith('.model')) return [file, Buffer.from(content, 'base64')];
    return [file, typeof content === 'string' ? content : JSON.stringify(content)];
  });
  const folder = folderFiles(folderWith(Object.fromEntries(contents)), 'acme/tiny');
  return describeTokenizer(folder, config, forms[name].size, 'chat');
}

const configured = (settings) => (files) => Object.assign(files[CONFIG], settings);
const generating = (settings) => (files) => (files['generation_config.json'] = settings);
const defined = (edit) => (files) => edit(files['tokenizer.json']);

/** Replaces tokenizer.json with vocab.json and merges.txt, and returns its added tokens. */
function withoutDefinition(files) {
  const { model, added_tokens } = files['tokenizer.json'];
  delete files['tokenizer.json'];
  files['vocab.json'] = model.vocab;
  files['merges.txt'] = `#version: 0.2\n${model.merges.map((pair) => pair.join(' ')).join('\n')}\n`;
  return added_tokens;
}
const asDecoder = (added) => Object.fromEntries(added.map(({ id, ...token }) => [id, token]));
const asList = (added) => Object.fromEntries(added.map(({ id, content }) => [content, id]));

/** Adds a field to a part of tokenizer.model, which replaces that part. */
const withPart = (bytes) => (files) => {
  const model = Buffer.from(files['tokenizer.model'], 'base64');
  files['tokenizer.model'] = Buffer.concat([model, Buffer.from(bytes)]).toString('base64');
};

test.each([
  [
    'vocab.json, merges.txt and added_tokens_decoder',
    (files) =>
      configured({
        tokenizer_class: 'Qwen3_5Tokenizer',
        added_tokens_decoder: asDecoder(withoutDefinition(files)),
      })(files),
  ],
  [
    "added_tokens.json, and no class but the model's",
    (files, config) => {
      files['added_tokens.json'] = asList(withoutDefinition(files));
      delete files[CONFIG].tokenizer_class;
      config.model_type = 'qwen3_5';
    },
  ],
  [
    'its pattern in pretokenize_regex',
    (files) => {
      const { Regex } = files['tokenizer.json'].pre_tokenizer.pretokenizers[0].pattern;
      configured({ tokenizer_class: 'Qwen2Tokenizer', pretokenize_regex: Regex })(files);
      files['added_tokens.json'] = asList(withoutDefinition(files));
    },
  ],
  [
    'a token that only added_tokens.json has, and one of another model',
    (files) => {
      const last = files['tokenizer.json'].added_tokens.pop();
      files['added_tokens.json'] = { ...asList([last]), '<stale>': 99_999 };
    },
  ],
  [
    'special_tokens_map.json',
    (files) => {
      files['special_tokens_map.json'] = { eos_token: { content: files[CONFIG].eos_token } };
      delete files[CONFIG].eos_token;
    },
  ],
  [
    'its end token in text_config',
    (files, config) => {
      config.text_config = { eos_token_id: forms['Qwen3.5'].eos };
      delete files[CONFIG].eos_token;
    },
  ],
])('a tokenizer saved with %s is the same one', async (_, change) => {
  expect(await described('Qwen3.5', change)).toEqual(await described('Qwen3.5'));
});

test.each([
  ['a string', configured({ chat_template: 'T' })],
  ['a list', configured({ chat_template: [{ name: 'default', template: 'T' }] })],
  ['a mapping', configured({ chat_template: { rag: 'R', default: 'T' } })],
  ['chat_template.json', (files) => (files['chat_template.json'] = { chat_template: 'T' })],
  [
    "chat_template.jinja, before the config's",
    (files) => ((files['chat_template.jinja'] = 'T'), configured({ chat_template: 'old' })(files)),
  ],
])('a chat template is read from %s', async (_, change) => {
  expect((await described('SmolLM3', change)).facts.chat_template).toBe('T');
});

test("a template gets the model's own named tokens", async () => {
  const named = { boi_token: '<think>', extra_special_tokens: { eot_token: '<|im_end|>' } };
  const { facts } = await described('SmolLM3', configured({ ...named, bos_token: null }));
  expect(facts.named_tokens).toEqual({
    eos_token: '<|im_end|>',
    boi_token: '<think>',
    eot_token: '<|im_end|>',
  });
});

test("Gemma 4's thought markers keep their text in a reply, and its turn markers do not", async () => {
  const { added_tokens } = (await described('Gemma 4')).facts;
  const spelled = added_tokens.filter(({ control }) => !control).map(({ text }) => text);
  expect(spelled).toEqual(['<|channel>', '<channel|>']);
});

test.each([
  ['legacy', { legacy: true }, { space_prefix: 'unspaced', adds_bos: true }],
  ['add_prefix_space', { add_prefix_space: false }, { space_prefix: undefined }],
  ['add_bos_token', { add_bos_token: false }, { adds_bos: false }],
  ['no add_bos_token', { add_bos_token: undefined }, { adds_bos: true, bos_token: '<s>' }],
])('tokenizer.model follows %s', async (_, settings, expected) => {
  const { facts } = await described('tokenizer.model', configured(settings));
  expect({ space_prefix: undefined, ...facts }).toMatchObject({ ...expected, notes: [] });
});

test.each([
  ['Unigram', withPart([18, 2, 24, 1]), /is of type "Unigram"/],
  ['no byte fallback', withPart([18, 2, 24, 2]), /no tokens for single bytes/],
  ['its own code', configured({ auto_map: { AutoTokenizer: ['a.B', null] } }), /own code/],
  ['its end cut off', withPart([10, 99]), /no other tokenizer.*save_pretrained/],
  ["tiktoken's format", (files) => (files['tokenizer.model'] = btoa('IQ== 0\n')), /no other/],
])('a tokenizer.model with %s is refused', async (_, change, message) => {
  const attempt = described('tokenizer.model', change);
  await expect(attempt).rejects.toThrow(message);
  await expect(attempt).rejects.toBeInstanceOf(Refusal);
});

test('a split that drops what its pattern matches is refused', async () => {
  const drop = defined(({ pre_tokenizer }) => (pre_tokenizer.pretokenizers[0].invert = false));
  await expect(described('Phi-4', drop)).rejects.toThrow(/has the steps/);
});

test('only the forms that llama.cpp cannot follow exactly have a note', async () => {
  const noted = [];
  for (const name in forms) if ((await described(name)).facts.notes.length > 0) noted.push(name);
  expect(noted).toEqual(['Ministral 3', 'Phi-4-mini', 'GLM-4', 'tekken.json']);
});

test.each([
  ['GLM-4', () => {}, /"<sop>" is not put around each text/],
  ['tokenizer.model', withPart([26, 0]), /runs of spaces are not collapsed/],
  ['tokenizer.model', withPart([26, 5, 18, 1, 0, 32, 0]), /normalization rule/],
  ['Mixtral', configured({ add_prefix_space: false }), /add_prefix_space: false/],
  ['SmolLM3', configured({ add_bos_token: true }), /add_bos_token: true/],
  ['SmolLM3', configured({ add_eos_token: true }), /add_eos_token: true/],
  ['SmolLM3', configured({ split_special_tokens: true }), /split_special_tokens: true/],
  ['SmolLM3', configured({ fix_mistral_regex: true }), /fix_mistral_regex: true/],
  ['SmolLM3', configured({ pad_token: '!' }), /"!" is read as ordinary text/],
  ['SmolLM3', configured({ auto_map: { AutoTokenizer: ['a.B', null] } }), /class never runs/],
  ['SmolLM3', defined(({ model }) => (model.dropout = 0.1)), /dropout/],
  ['SmolLM3', generating({ eos_token_id: [10, 11, 12] }), /"-" in eos_token_id does not end/],
  [
    'SmolLM3',
    generating({ do_sample: true, temperature: 0.6, top_p: 1, suppress_tokens: [5] }),
    /which sets temperature 0.6, suppress_tokens\.$/,
  ],
  [
    'SmolLM3',
    generating({ temperature: 0.6, repetition_penalty: 1.1, bad_words_ids: [] }),
    /which sets repetition_penalty 1.1\.$/,
  ],
])('with %s, a setting that is not applied is noted (%#)', async (name, change, note) => {
  expect((await described(name, change)).facts.notes).toEqual([expect.stringMatching(note)]);
});

import path from 'node:path';
import { knownControlTokens, tokenInput } from '../../../src/chat/token-input';
import { loadConfig } from '../../../src/config';
import { connectInference } from '../../../src/engines/llama-cpp/connect';
import { hubAccess, pinSource } from '../../../src/platform/hub';
import { quantizeToFile } from '../../../src/quantizer';
import { scratchFolder } from '../../support/scratch';
import { withServer } from '../reference/server';
import { forms, texts } from './fixtures/forms.json';
import { carrying } from './forms';

jest.mock('../../../src/quantizer/converter', () => jest.requireActual('../shared-converter'));

const tokenize = (file, inputs) =>
  withServer(file, ['--no-warmup', '--no-jinja'], (_, url) =>
    connectInference({ url, key: 'none' }).tokenize(inputs, AbortSignal.timeout(60_000)),
  );

test.each(Object.keys(forms))("llama.cpp gives transformers' token ids for %s", async (name) => {
  const { turn, ids, around } = forms[name];
  const file = path.join(scratchFolder(), 'model.gguf');
  const source = await pinSource(carrying(name), undefined, hubAccess(loadConfig()));
  const { tokenizer } = await quantizeToFile(source, 'f16', file);
  expect(tokenizer.adds_bos ? tokenizer.bos_token : undefined).toBe(around[0]);

  const all = [...texts, turn];
  const controls = knownControlTokens(tokenizer);
  const inputs = all.map((text) => tokenInput([{ text, fromTemplate: true }], controls, tokenizer));
  const found = await tokenize(file, inputs);
  const differing = all.filter((_, at) => found[at].join(' ') !== ids[at]);
  const isNoted = tokenizer.notes.some((note) => note.includes('combining marks'));
  expect(differing.filter((text) => !(isNoted && /\p{M}/u.test(text)))).toEqual([]);
});

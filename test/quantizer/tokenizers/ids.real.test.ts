import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { knownControlTokens, tokenInput } from '../../../src/chat/token-input';
import { loadConfig } from '../../../src/config';
import { connectInference } from '../../../src/engines/llama-cpp/connect';
import { hubAccess, pinSource } from '../../../src/platform/hub';
import { freePort } from '../../../src/platform/processes';
import { quantizeToFile } from '../../../src/quantizer';
import { programPath } from '../../support/programs';
import { scratchFolder } from '../../support/scratch';
import { forms, texts } from './fixtures/forms.json';
import { carrying } from './forms';

jest.mock('../../../src/quantizer/converter', () => jest.requireActual('../shared-converter'));

async function tokenize(file, inputs) {
  const port = await freePort();
  const flags = ['--host', '127.0.0.1', '--port', `${port}`, '-c', '256', '-np', '1', '-t', '1'];
  const program = await programPath('llama-server');
  const server = spawn(program, ['-m', file, '--no-warmup', '--no-jinja', ...flags], {
    stdio: 'ignore',
  });
  const closed = once(server, 'close');
  const inference = connectInference({ url: `http://127.0.0.1:${port}`, key: 'none' });
  const signal = AbortSignal.timeout(60_000);
  try {
    while (!(await inference.isHealthy(signal))) {
      expect([server.exitCode, server.signalCode]).toEqual([null, null]);
      await sleep(50);
    }
    return await inference.tokenize(inputs, signal);
  } finally {
    server.kill('SIGKILL');
    await closed;
  }
}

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

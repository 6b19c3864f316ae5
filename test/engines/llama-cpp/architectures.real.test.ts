import fs from 'node:fs';
import path from 'node:path';
import { submissionLimits } from '../../../src/chat/generation-input';
import { loadConfig } from '../../../src/config';
import { checkArchitecture } from '../../../src/engines/llama-cpp/architectures';
import { FAMILIES } from '../../../src/quantizer/families';
import { parseSubmission } from '../../../src/submission/input';
import { inspectSubmission } from '../../../src/submission/preflight';
import { folderWith, tinyGguf } from '../../support/checkpoint';
import { programPath } from '../../support/programs';
import { scratchFolder } from '../../support/scratch';

const local = (server?: string) =>
  loadConfig({
    PADDOCK_LLAMA_SERVER_PATH: server,
    PADDOCK_CACHE: scratchFolder(),
    PADDOCK_DEVICE: 'cpu',
  });
const real = async () => local(await programPath('llama-server'));
const check = (architecture, config) => checkArchitecture(architecture, 'acme/pony', config);

/** A build that ends with this error on any model. */
function failingWith(error: string): string {
  const server = path.join(scratchFolder(), 'llama-server');
  fs.writeFileSync(server, `#!/bin/sh\necho "${error}" >&2\n`, { mode: 0o755 });
  return server;
}
const OLD =
  "error loading model: error loading model architecture: unknown model architecture: 'a'";
const NEWER = 'error loading model: error loading model hyperparameters: key not found in model';

afterEach(() => jest.restoreAllMocks());
const withEnv = (more: object) => jest.replaceProperty(process, 'env', { ...process.env, ...more });

test('Preflight refuses a file whose architecture llama-server does not know, by name', async () => {
  const text = (await tinyGguf('q8_0')).bytes.toString('latin1');
  const bytes = Buffer.from(text.replaceAll('llama', 'quagg'), 'latin1');
  const config = await real();
  const model_repo = folderWith({ 'pony.gguf': bytes });
  await expect(
    inspectSubmission(parseSubmission({ model_repo }, submissionLimits(config)), config),
  ).rejects.toThrow(/pony.gguf in .* has the architecture "quagg", which this installation/);
});

test('llama-server loads every family that Paddock converts', async () => {
  const config = await real();
  for (const { name } of FAMILIES) expect(await check(name, config)).toEqual([]);
});

test('the build in use decides, whether it is older or newer than the usual one', async () => {
  await expect(check('gemma4', local(failingWith(OLD)))).rejects.toThrow(/llama.cpp \d+ or later/);
  expect(await check('quagg', local(failingWith(NEWER)))).toEqual([]);
});

test('a build that gives no answer is not taken to refuse', async () => {
  const config = local(failingWith('Segmentation fault'));
  expect(await check('gemma4', config)).toEqual([]);
  expect(await check('quagg', config)).toEqual([expect.stringContaining('could not ask')]);
});

test('before any build is installed, the one that Paddock would install decides', async () => {
  withEnv({ PATH: scratchFolder() });
  expect(await check('gemma4', local())).toEqual([]);
  await expect(check('quagg', local())).rejects.toThrow('"quagg"');
});

test('on a cluster, a build is asked only if it is in the image that serves', async () => {
  const cluster = { ...local(failingWith(OLD)), PADDOCK_RUNTIME: 'kubernetes' };
  const doubt = [expect.stringContaining('could not ask')];
  withEnv({ KUBERNETES_SERVICE_HOST: '' });
  expect(await check('quagg', cluster)).toEqual(doubt);
  withEnv({ KUBERNETES_SERVICE_HOST: '127.0.0.1' });
  expect(await check('quagg', { ...cluster, PADDOCK_SERVICE_IMAGE: 'other' })).toEqual(doubt);
  await expect(check('quagg', cluster)).rejects.toThrow('"quagg"');
});

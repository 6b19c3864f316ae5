import { loadConfig, readSettings } from '../../../src/config';
import { hubTokenFor } from '../../../src/submission/preflight';
import { folderWith } from '../../support/checkpoint';

const HOME = folderWith({
  '.cache/huggingface/token': 'hf_home\r\n',
  'xdg/huggingface/token': 'hf_xdg',
  'hf/token': 'hf_own',
  'one-file': 'hf_file',
  empty: '\n',
});

async function configFrom(env) {
  const variables = await readSettings({ HOME, PADDOCK_HOME: HOME, ...env });
  return loadConfig(Object.fromEntries([...variables].map(([name, { value }]) => [name, value])));
}

test.each([
  ['hf_home', {}],
  ['hf_home', { HF_TOKEN: '' }],
  ['hf_xdg', { XDG_CACHE_HOME: `${HOME}/xdg` }],
  ['hf_own', { XDG_CACHE_HOME: `${HOME}/xdg`, HF_HOME: `${HOME}/hf` }],
  ['hf_file', { HF_HOME: `${HOME}/hf`, HF_TOKEN_PATH: `${HOME}/one-file` }],
  ['hf_given', { HF_TOKEN: 'hf_given' }],
  [undefined, { HF_HUB_DISABLE_IMPLICIT_TOKEN: '1' }],
  [undefined, { HF_TOKEN_PATH: `${HOME}/empty` }],
  [undefined, { HF_HOME: `${HOME}/nothing` }],
  [undefined, { HOME: undefined }],
])("the operator's token is %s (%#)", async (token, env) => {
  expect(hubTokenFor('operator', await configFrom(env))).toBe(token);
});

test('a saved token is never shared, unlike HF_TOKEN', async () => {
  const sharing = { PADDOCK_SHARE_HF_TOKEN: 'true' };
  expect(hubTokenFor('bob', await configFrom(sharing))).toBeUndefined();
  expect(hubTokenFor('bob', await configFrom({ ...sharing, HF_TOKEN: 'hf_a' }))).toBe('hf_a');
});

test('a token that cannot be read is left out, with a warning', async () => {
  const warn = jest.fn();
  const variables = await readSettings({ PADDOCK_HOME: HOME, HF_TOKEN_PATH: HOME }, [], warn);
  expect(variables.has('HF_TOKEN')).toBe(false);
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/saved hub token is not used/)]]);
});

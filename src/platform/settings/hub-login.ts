import { existsSync } from 'node:fs';
import path from 'node:path';
import { readTextFile } from '../files/text';
import { describeError } from '../refusal';
import { cleanValue } from './environment';
import type { Variables, Warn } from './files';

const MAX_TOKEN_BYTES = 1e4;

/** Where HF_TOKEN is unset, takes the token that `hf auth login` saved, as huggingface_hub does. */
export async function addSavedToken(variables: Variables, warn: Warn): Promise<void> {
  const get = (name: string): string | undefined => cleanValue(variables.get(name)?.value);
  const within = (folder: string | undefined, name: string): string | undefined =>
    folder && path.join(folder, name);
  const cache = get('XDG_CACHE_HOME') ?? within(get('HOME'), '.cache');
  const file =
    get('HF_TOKEN_PATH') ?? within(get('HF_HOME') ?? within(cache, 'huggingface'), 'token');
  const isDisabled = /^(1|on|yes|true)$/i.test(get('HF_HUB_DISABLE_IMPLICIT_TOKEN') ?? '');
  if (get('HF_TOKEN') || isDisabled || !file || !existsSync(file)) return;

  const saved = await readTextFile(file, MAX_TOKEN_BYTES).catch((error: unknown) =>
    warn(`The saved hub token is not used. ${describeError(error)}`),
  );
  const value = saved?.trim();
  if (!value) return;
  variables.set('HF_TOKEN', { value, source: file });
  // A personal login is never shared. Child processes inherit the two variables together.
  variables.set('PADDOCK_SHARE_HF_TOKEN', { value: 'false', source: file });
}

import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type { Config } from '../../config';
import { type Installable, sayOnStderr, findProgram, installBest } from '../../platform/programs';
import { findOnPath, isExecutable } from '../../platform/programs/find';
import { Refusal } from '../../platform/refusal';
import { chooseBuilds, lookAtMachine, sourcesOf } from './builds';

export const LLAMA_SERVER: Installable = {
  name: 'llama-server',
  setting: 'PADDOCK_LLAMA_SERVER_PATH',
  builds(config) {
    const machine = lookAtMachine();
    const kinds = chooseBuilds(machine, config.PADDOCK_DEVICE);
    return kinds.flatMap((kind) => sourcesOf(kind, machine));
  },
};

/** llama-quantize comes with llama-server. If the user's has none, Paddock's own is installed. */
export async function ensureQuantizer(
  config: Config,
  say = sayOnStderr,
  signal?: AbortSignal,
): Promise<string> {
  const name = 'llama-quantize';
  const beside = async (server: string | undefined): Promise<string | undefined> => {
    for (const file of server ? [server, await realpath(server)] : []) {
      const sibling = path.join(path.dirname(file), name);
      if (await isExecutable(sibling)) return sibling;
    }
    return undefined;
  };
  const found =
    (await beside(await findProgram(LLAMA_SERVER, config))) ??
    (await findOnPath(name)) ??
    (await beside(await installBest(LLAMA_SERVER, config, say, signal)));
  if (found) return found;
  throw new Refusal(
    `There is no ${name} beside llama-server or on PATH. Install it, or choose q8_0 or q4_0.`,
  );
}

import type { Installable } from '../../platform/programs';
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

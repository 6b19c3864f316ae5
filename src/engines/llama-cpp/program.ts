import type { Installable } from '../../platform/programs';
import { chooseBuilds, LLAMA_BUILDS, lookAtMachine } from './builds';

export const LLAMA_SERVER: Installable = {
  name: 'llama-server',
  setting: 'PADDOCK_LLAMA_SERVER_PATH',
  builds: (config) =>
    chooseBuilds(lookAtMachine(), config.PADDOCK_DEVICE).map((build) => LLAMA_BUILDS[build]),
};

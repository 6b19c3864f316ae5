import { loadConfig } from '../../src/config';
import { CONDA_LLAMA } from '../../src/engines/llama-cpp/builds';
import { ensureOtherProgram } from '../../src/platform/programs';
import { CONDA_TEMPORAL } from '../../src/platform/temporal/program';
import testPrograms from './programs.json';

/** Paddock's own programs and those of programs.json, all of which `npm test` installs first. */
export function programPath(name: string): Promise<string> {
  const config = loadConfig({ PADDOCK_CACHE: process.env.PADDOCK_CACHE });
  const program = [CONDA_TEMPORAL, CONDA_LLAMA, ...testPrograms].find((one) => one.name === name);
  if (!program) throw new Error(`Add ${name} to test/support/programs.json.`);
  return ensureOtherProgram(program, config);
}

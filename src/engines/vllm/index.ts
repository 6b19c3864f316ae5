import type { Config } from '../../config';
import { findProgram, type Installable } from '../../platform/programs';
import { describeError } from '../../platform/refusal';
import { SAFETENSORS_QUANTIZATIONS } from '../../quantizer/model';
import type { Engine } from '../engine';
import { connectInference } from './connect';
import { explainExit } from './exit';
import { findHardware } from './hardware';
import { estimateMemory } from './memory';
import { vllmModels } from './model';
import { unhonoured } from './samplers';
import { containerCommand, processCommand } from './server-command';
import { whyNoToolCalls } from './tool-parsers';

const NOT_INSTALLED =
  'vLLM is not installed here. Set engine: llama.cpp, or ask the operator to install vLLM and put ' +
  'it on PATH, or in PADDOCK_VLLM_PATH.';
const NO_IMAGE =
  'This cluster has no image of vLLM. Set engine: llama.cpp, or ask the operator to set ' +
  'PADDOCK_VLLM_IMAGE.';

/** Which build fits depends on the machine's driver and Python, so Paddock installs none. */
const program: Installable = {
  name: 'vllm',
  setting: 'PADDOCK_VLLM_PATH',
  builds: () => [],
  ifMissing: NOT_INSTALLED,
};

/** vLLM's server, on safetensors. */
export const vllm: Engine = {
  name: 'vllm',
  types: SAFETENSORS_QUANTIZATIONS,
  usualSlots: 16,
  unhonoured,
  whyMissing,

  ...vllmModels,

  findHardware,
  estimateMemory,
  whyNoToolCalls: (template, _config, tokenizer) =>
    Promise.resolve(whyNoToolCalls(template, tokenizer)),

  program,
  processCommand,
  containerCommand,
  connect: connectInference,
  explainExit,
};

async function whyMissing(config: Config): Promise<string | undefined> {
  if (config.PADDOCK_RUNTIME !== 'local') return config.PADDOCK_VLLM_IMAGE ? undefined : NO_IMAGE;
  return findProgram(program, config).then(
    (file) => (file ? undefined : NOT_INSTALLED),
    describeError,
  );
}

import { readingAhead } from '../../platform/hub/read-ahead';
import {
  bestThatFits,
  CONVERTER_VERSION,
  identify,
  inspectModel,
  notesOnType,
  pinModel,
  readScoreHead,
} from '../../quantizer';
import { buildArtifact } from '../../quantizer/job';
import { GGUF_QUANTIZATIONS } from '../../quantizer/model';
import type { Engine } from '../engine';
import { checkArchitecture } from './architectures';
import { connectInference } from './connect';
import { findHardware } from './hardware';
import { estimateMemory } from './memory';
import { LLAMA_SERVER } from './program';
import { containerCommand, explainServerExit, processCommand, whyNoImage } from './server-command';
import { whyNoToolCalls } from './tool-template';

/** llama-server, on GGUF files that the quantizer makes or copies. */
export const llamaCpp: Engine = {
  name: 'llama.cpp',
  types: GGUF_QUANTIZATIONS,
  usualSlots: 4,
  unhonoured: () => [],
  whyMissing: (config) => Promise.resolve(whyNoImage(config)),

  pin: pinModel,
  inspect: inspectModel,
  async inspectReward(pinned, type) {
    const source = readingAhead(pinned);
    await identify(source, 'reward');
    const facts = await inspectModel(source, type);
    return { facts, head: await readScoreHead(source, facts.embedding_size) };
  },
  checkArchitecture,
  bestThatFits,
  notesOnType,

  artifactVersion: CONVERTER_VERSION,
  buildArtifact: (order, { source, store, say }) => buildArtifact(order, source, store, say),

  findHardware,
  estimateMemory,
  whyNoToolCalls,

  program: LLAMA_SERVER,
  processCommand,
  containerCommand,
  connect: connectInference,
  explainExit: explainServerExit,
};

import path from 'node:path';
import type { Config } from '../../config';
import { lastLinesOf } from '../../platform/processes/last-lines';
import type {
  Placement,
  Server,
  ServerCommand,
  ServerExit,
  ServerShape,
} from '../../platform/runtime/server';
import { MIB } from '../../platform/units';
import { podsHaveGpus } from '../hardware';
import type { Offload } from './devices';
import { findHardware } from './hardware';
import { CHECKPOINTS, TOKENS_PER_STEP } from './memory';
import { toolSettings } from './tool-template';

interface Place extends Placement {
  threads?: number;
  /** In a pod: use whatever GPUs it was given. */
  gpus?: number;
  /** On one machine: use just these. */
  offload?: Offload;
}

/**
 * Threads that spin while they wait take the cores from other services, and threads that sleep at
 * once are slow to wake. GNU's OpenMP, which all but conda-forge's builds use, can spin briefly first.
 */
const WAITING = { OMP_WAIT_POLICY: 'PASSIVE', GOMP_SPINCOUNT: '300' };

export const processCommand: Server['processCommand'] = async (spec, at, config) => {
  // The judge's embedder stays on the CPU: it is smaller than the driver's overhead on a GPU.
  const offload =
    spec.purpose === 'embedding' ? { devices: [] } : (await findHardware(config)).offload;
  const command = serverCommand(spec, { ...at, offload });
  // llama-server also reads its options from variables, which would override Paddock's choices.
  for (const name of Object.keys(process.env))
    if (name.startsWith('LLAMA_')) command.env[name] ??= undefined;
  return { ...command, devices: offload.devices.map(({ name }) => name) };
};

export const containerCommand: Server['containerCommand'] = (spec, at, config) => {
  const { PADDOCK_IMAGE: own, PADDOCK_SERVICE_IMAGE: given = own } = config;
  // The judge's embedder has no GPU, so it needs no GPU's image.
  const image = spec.purpose === 'embedding' && podsHaveGpus(config) ? own : given;
  return {
    image,
    // llama.cpp's own images start the server by themselves.
    ...(image === own && { command: ['llama-server'] }),
    ...serverCommand(spec, at),
    readyPath: '/health',
  };
};

export function whyNoImage(config: Config): string | undefined {
  if (!podsHaveGpus(config) || config.PADDOCK_SERVICE_IMAGE) return undefined;
  return (
    "This cluster's models run on GPUs, and it has no GPU image of llama.cpp. Set engine: vllm, " +
    'or ask the operator to set PADDOCK_SERVICE_IMAGE.'
  );
}

/** How to run llama-server for a service. The key stays out of the arguments, which `ps` shows. */
export function serverCommand(spec: ServerShape, at: Place): ServerCommand {
  const tools = spec.tool_template === undefined ? undefined : toolSettings(spec.tool_template);
  const common = [
    ['--model', path.join(at.folder, 'model.gguf')],
    ['--host', at.host],
    ['--port', at.port],
    ['--parallel', spec.slots],
    ['--ctx-size', spec.slots * spec.context],
    ['--flash-attn', 'on'],
    // By default, old prompts are kept in up to 8 GiB beside the slots' own caches.
    ['--cache-ram', 0],
    ['--ctx-checkpoints', CHECKPOINTS],
    // Paddock writes the prompts, so a template inside the model's file is never run here.
    tools?.args ?? ['--no-jinja', '--chat-template', 'chatml'],
    ['--poll', 0],
    ['--no-webui', '--offline'],
    // Tells a caller with the key which slots are at work. It shows no prompts.
    ['--slots'],
    // In a container it would start a thread for each of the node's cores.
    at.threads ? ['--threads', at.threads] : [],
    at.gpus ? ['--n-gpu-layers', 'all'] : [],
    at.offload ? offloadArgs(at.offload) : [],
  ];
  const embedding = (size: number): unknown[] => [
    '--embedding',
    '--batch-size',
    size,
    '--ubatch-size',
    size,
  ];
  const own = {
    chat: [],
    // An encoder reads each input in one batch.
    embedding: embedding(spec.context),
    reward: [...embedding(TOKENS_PER_STEP), '--pooling', 'last'],
  };
  return {
    args: [...common.flat(), ...own[spec.purpose]].map(String),
    env: { ...WAITING, ...tools?.env },
    secrets: { LLAMA_API_KEY: at.key },
  };
}

function offloadArgs({ devices, spills }: Offload): string[] {
  if (devices.length === 0) return ['--device', 'none'];
  const named = ['--device', devices.map(({ name }) => name).join()];
  // llama.cpp then places as many layers as there is room for.
  if (spills) return [...named, '--n-gpu-layers', 'auto'];
  // llama.cpp's default split goes by what is free at the moment, which the budget cannot foresee.
  const shares = devices.map(({ bytes }) => Math.round(bytes / MIB)).join();
  const split = devices.length > 1 ? ['--tensor-split', shares] : [];
  return [...named, '--n-gpu-layers', 'all', ...split, '--fit', 'off'];
}

const OUT_OF_MEMORY = /failed to allocate|unable to allocate|out of memory/i;
const BAD_MODEL = /error loading model[^:]*: (.*)/;

/** Why llama-server ended, from its output. A model that it cannot read is `refused`. */
export function explainServerExit(output: string): ServerExit {
  if (OUT_OF_MEMORY.test(output)) {
    return { outcome: 'failed', cause: 'llama-server ran out of memory while loading the model' };
  }
  const complaint = BAD_MODEL.exec(output)?.[1];
  if (complaint) {
    return {
      outcome: 'refused',
      cause:
        `llama-server cannot load this model: ${complaint.trim()}. ` +
        `Check that it loads in transformers, or ask the operator for a newer llama.cpp.`,
    };
  }
  return { outcome: 'failed', cause: `llama-server ended. Its last lines: ${lastLinesOf(output)}` };
}

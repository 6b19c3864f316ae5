import { readFileSync } from 'node:fs';
import path from 'node:path';
import type { Config } from '../../config';
import { assetPath } from '../../platform/paths';
import type { Placement, Server, ServerCommand, ServerShape } from '../../platform/runtime/server';
import { findHardware } from './hardware';
import { TOKENS_PER_STEP } from './memory';
import { toolParserFor } from './tool-parsers';

const KEY_CHECK = assetPath('vllm-server', 'paddock_key.py');

/** The makers' image lacks the key check, so the container writes it to its scratch folder first. */
const WRITE_THEN_SERVE =
  'printf %s "$KEY_CHECK" >"$HOME/paddock_key.py" && ' +
  'PYTHONPATH="$HOME${PYTHONPATH:+:$PYTHONPATH}" exec vllm "$@"';

export const processCommand: Server['processCommand'] = async (spec, at, config) => {
  const { gpus } = await findHardware(config);
  const memory = cacheArgs(spec);
  if (gpus.length > 0) {
    // vLLM refuses to start unless this share is free, and by default wants nearly all.
    const total = gpus.length * Math.min(...gpus.map(({ bytes }) => bytes));
    const share = Math.min(1, Math.max(0.01, (spec.memory_bytes ?? total) / total));
    memory.push('--gpu-memory-utilization', share.toFixed(2));
  }
  const command = serverCommand(spec, at, config, gpus.length, memory);
  Object.assign(command.env, {
    PYTHONPATH: [path.dirname(KEY_CHECK), process.env.PYTHONPATH]
      .filter(Boolean)
      .join(path.delimiter),
    // It leaves its sockets behind. Its working folder is deleted with the service.
    VLLM_RPC_BASE_PATH: '.',
    CUDA_DEVICE_ORDER: 'PCI_BUS_ID',
    CUDA_VISIBLE_DEVICES: gpus.map(({ index }) => index).join(),
    // Each service would otherwise bind its threads to the same cores.
    VLLM_CPU_OMP_THREADS_BIND: process.env.VLLM_CPU_OMP_THREADS_BIND ?? 'nobind',
    // With fewer threads than they have asked for, its CPU kernels give NaN.
    OMP_THREAD_LIMIT: undefined,
    // It would override the cache that the budget has set aside.
    VLLM_CPU_KVCACHE_SPACE: undefined,
    ...(process.platform === 'linux' && { GLOO_SOCKET_IFNAME: 'lo', NCCL_SOCKET_IFNAME: 'lo' }),
  });
  return { ...command, devices: gpus.map(({ index }) => `CUDA${index}`) };
};

export const containerCommand: Server['containerCommand'] = (spec, at, config) => {
  // A pod has its GPUs to itself, so the cache takes what the weights leave.
  const command = serverCommand(spec, at, config, at.gpus, at.gpus ? [] : cacheArgs(spec));
  Object.assign(command.env, {
    KEY_CHECK: readFileSync(KEY_CHECK, 'utf8'),
    // PyTorch fails for a user id that has no name.
    USER: 'vllm',
    OMP_NUM_THREADS: String(at.threads),
    VLLM_CPU_OMP_THREADS_BIND: 'nobind',
  });
  return {
    image: config.PADDOCK_VLLM_IMAGE,
    command: ['sh', '-c', WRITE_THEN_SERVE, 'vllm'],
    ...command,
    readyPath: '/health',
  };
};

function serverCommand(
  spec: ServerShape,
  at: Placement,
  config: Config,
  gpus: number,
  memory: string[],
): ServerCommand {
  const parser = spec.tool_template && toolParserFor(spec.tool_template)?.name;
  const args = [
    ['serve', at.folder],
    ['--served-model-name', 'model'],
    ['--host', at.host],
    ['--port', at.port],
    ['--middleware', 'paddock_key.RequireKey'],
    ['--max-num-seqs', spec.slots],
    ['--max-model-len', spec.context],
    [
      '--max-num-batched-tokens',
      Math.max(TOKENS_PER_STEP, spec.purpose === 'chat' ? 0 : spec.context),
    ],
    // The artifact is a transformers checkpoint, whatever else its makers publish.
    ['--config-format', 'hf', '--tokenizer-mode', 'hf', '--load-format', 'safetensors'],
    ['--language-model-only'],
    // A repository's own defaults would change the samplers, and cap the reply.
    ['--generation-config', 'vllm'],
    // Paddock writes the prompts, so the model's own template is never run here.
    ['--chat-template', '{{ messages[0].content }}', '--chat-template-content-format', 'string'],
    ['--max-logprobs', -1],
    ['--disable-uvicorn-access-log'],
    spec.purpose === 'chat' ? [] : ['--runner', 'pooling'],
    parser ? ['--enable-auto-tool-choice', '--tool-call-parser', parser] : [],
    parallelArgs(gpus, spec.attention_heads),
    memory,
    // Last, since the last value of an option counts.
    config.PADDOCK_VLLM_ARGS ?? [],
  ];
  return {
    args: args.flat().map(String),
    env: {
      VLLM_NO_USAGE_STATS: '1',
      DO_NOT_TRACK: '1',
      HF_HUB_OFFLINE: '1',
      HF_HUB_DISABLE_TELEMETRY: '1',
      // Where its own processes listen for each other.
      VLLM_HOST_IP: '127.0.0.1',
      // Threads that spin while they wait take the cores from the other services on the machine.
      OMP_WAIT_POLICY: 'PASSIVE',
    },
    secrets: { VLLM_API_KEY: at.key },
  };
}

function cacheArgs({ cache_bytes }: ServerShape): string[] {
  return cache_bytes ? ['--kv-cache-memory-bytes', String(Math.ceil(cache_bytes))] : [];
}

/** Each layer is split over as many GPUs as share its heads evenly, and the rest take layers in turn. */
function parallelArgs(gpus: number, heads = 1): unknown[] {
  if (gpus < 2) return [];
  let split = 1;
  while (gpus % (2 * split) === 0 && heads % (2 * split) === 0) split *= 2;
  return ['--tensor-parallel-size', split, '--pipeline-parallel-size', gpus / split];
}

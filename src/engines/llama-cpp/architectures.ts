import { randomUUID } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import type { Config } from '../../config';
import { findProgram } from '../../platform/programs';
import { Refusal } from '../../platform/refusal';
import { encodeHeader } from '../../quantizer/gguf';
import { MAKERS_VERSION } from './builds';
import { firstLineOf } from './instructions';
import { LLAMA_SERVER } from './program';

/** These are older than the options that Paddock starts llama-server with. */
const IN_EVERY_BUILD = ['llama', 'gpt2', 'bert', 'gemma2', 'gemma3', 'qwen2', 'qwen3', 'qwen3moe'];

/** What the makers' build in builds.ts loads. It stands in for a build that cannot be asked. */
export const IN_MAKERS_BUILD = `
  afmoe apertus arcee arctic arwkv7 baichuan bailingmoe bailingmoe2 bailingmoe3 bert bitnet bloom
  chameleon chatglm clef codeshell cogvlm cohere2 cohere2moe command-r dbrx deci deepseek
  deepseek2 deepseek2-ocr deepseek32 deepseek4 dflash dots1 dots3note dream eagle3 ernie4_5
  ernie4_5-moe eurobert exaone exaone-moe exaone4 falcon falcon-h1 gemma gemma-embedding
  gemma-embedding2 gemma2 gemma3 gemma3n gemma4 gemma4-assistant glm-dsa glm4 glm4moe glm5-next
  gpt-oss gpt2 gptneox granite granite_swa granitehybrid granitemoe graniteswitch grok grovemoe
  hrm_text hunyuan-dense hunyuan-moe hunyuan_vl hy_v3 hy_v4 internlm2 jais jais2 jamba
  jina-bert-v2 jina-bert-v3 k2-horizon kimi-k3 kimi-linear laguna lfm2 lfm2moe llada llada-moe
  llama llama-embed llama4 maincoder maion-coder mamba mamba2 maple mellum mimo2 minicpm minicpm3
  minimax-01 minimax-m2 minimax-m3 mistral3 mistral4 modern-bert mpt muse-glimmer nanbeige
  nemotron nemotron_h nemotron_h_moe neo-bert nomic-bert nomic-bert-moe olmo olmo2 olmoe openelm
  orion paddleocr pangu-embedded phi2 phi3 phimoe plamo plamo2 plamo3 plm pockettts qwen qwen2
  qwen2moe qwen2vl qwen3 qwen35 qwen35moe qwen3moe qwen3next qwen3tts qwen3vl qwen3vlmoe qwen4exp
  refact rnd1 rwkv6 rwkv6qwen2 rwkv7 seed_oss smallthinker smollm3 spark2_5 stablelm starcoder
  starcoder2 step35 t5 t5encoder talkie vllm-decision2 wavtokenizer-dec xverse
`
  .trim()
  .split(/\s+/);

const LOAD_ERROR = /error loading model: /;
const NO_SUCH_ARCHITECTURE = /(unknown|unsupported) model architecture/;
/** It can exit before its log is written. */
const ATTEMPTS = 3;

/** Refuses an architecture that the build in use cannot load. Returns a note where it is in doubt. */
export async function checkArchitecture(
  architecture: string,
  label: string,
  config: Config,
): Promise<string[]> {
  if (IN_EVERY_BUILD.includes(architecture)) return [];
  const subject = `${label} has the architecture "${architecture}"`;
  const isLocal = config.PADDOCK_RUNTIME === 'local';
  // A pod of Paddock's has the same llama-server as the services, unless they have their own image.
  const isInOwnImage = process.env.KUBERNETES_SERVICE_HOST && !config.PADDOCK_SERVICE_IMAGE;
  const server = isLocal || isInOwnImage ? await findProgram(LLAMA_SERVER, config) : undefined;
  const isUsual = IN_MAKERS_BUILD.includes(architecture);
  // Where none is installed yet, Paddock will install the makers' build or an older one.
  const loads = server ? await askServer(server, architecture) : isLocal ? isUsual : undefined;
  if (loads === false) {
    const build = isUsual ? `llama.cpp ${MAKERS_VERSION} or later` : 'a llama.cpp that knows it';
    throw new Refusal(
      `${subject}, which this installation's llama.cpp cannot load. Ask the operator for ${build}, ` +
        "or submit the model's safetensors with engine: vllm.",
    );
  }
  if (loads || isUsual) return [];
  return [
    `${subject}, which llama.cpp ${MAKERS_VERSION} cannot load. Preflight could not ask the build ` +
      'that will serve it, so the deployment may fail.',
  ];
}

/** Only a yes is kept, so that a refusal ends as soon as the operator upgrades. */
const loadable = new Set<string>();

/**
 * llama-server lists no architectures, so it is given a file that has nothing but the name. It
 * fails at once, either on that name or on the first key that is missing.
 */
export async function askServer(
  server: string,
  architecture: string,
): Promise<boolean | undefined> {
  const key = JSON.stringify([server, architecture]);
  if (loadable.has(key)) return true;
  const file = path.join(os.tmpdir(), `paddock-${randomUUID()}.gguf`);
  await writeFile(file, encodeHeader({ 'general.architecture': architecture }, []), { flag: 'wx' });
  try {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const error = await firstLineOf(server, ['--model', file], LOAD_ERROR);
      if (NO_SUCH_ARCHITECTURE.test(error)) return false;
      if (!error) continue;
      loadable.add(key);
      return true;
    }
    return undefined;
  } finally {
    await rm(file, { force: true });
  }
}

import { execFile } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { DEFAULT_GENERATION_PARAMS } from '../src/chat/generation';
import { loadConfig } from '../src/config';
import { llamaCpp } from '../src/engines/llama-cpp';
import { type ServiceShape, shapeService } from '../src/engines/shape';
import { cacheRepository, hubAccess, pinSource } from '../src/platform/hub';
import { formatParameters, KIB } from '../src/platform/units';
import { MODEL_FILE, quantizeToFile } from '../src/quantizer';
import type { GgufQuantization } from '../src/quantizer/model';
import { HYBRIDS, writeHybrid } from '../test/quantizer/hybrids/twins';
import { scratchFolder } from '../test/support/scratch';
import { writeTinyLlama } from '../test/support/tiny-model';
import { writeLargeLlama } from './large-model';
import { BUILDS, EXAMPLE, startServer } from './llama-server';
import type { Benchmark, Row } from './measure';

const BUILD = (process.env.BENCH_MEMORY_BUILD ?? 'conda-forge') as keyof typeof BUILDS;
const GIGABYTES = Number(process.env.BENCH_MEMORY_GB ?? 0.8);
const TYPE = (process.env.BENCH_MEMORY_TYPE ?? 'q8_0') as GgufQuantization;
const CONTEXTS = (process.env.BENCH_MEMORY_CONTEXTS ?? '512,2048').split(',').map(Number);
/** A repository, or one of the twins. */
const ONLY = process.env.BENCH_MEMORY_MODEL;
const SLOTS = 4;
const REPLY_TOKENS = 8;
const TOLERANCE = 0.2;

type Model = [weights: string, contexts: number[]];

/** Tiny models that are nearly all cache. */
const TWINS: Record<string, { write(folder: string): string; contexts: number[] }> = {
  gemma3: { write: writeSlidingGemma, contexts: [1024, 4096] },
  gemma4: { write: writeSharingGemma4, contexts: [2048] },
  'qwen3.5': { write: writeRecurrentQwen, contexts: [2048] },
};

/** The estimate, beside the most that llama-server holds while every slot's context is filled. */
export const run: Benchmark = async () => {
  const access = hubAccess(loadConfig());
  const twin = (name: string): Model => [TWINS[name].write(scratchFolder()), TWINS[name].contexts];
  const models: Model[] = ONLY
    ? [ONLY in TWINS ? twin(ONLY) : [await cacheRepository(ONLY, access), CONTEXTS]]
    : [
        [await cacheRepository(EXAMPLE, access), CONTEXTS],
        [writeLargeLlama(scratchFolder(), GIGABYTES), CONTEXTS],
        ...Object.keys(TWINS).map(twin),
      ];
  const program = await BUILDS[BUILD]();
  const { trimsCheckpoints } = await llamaCpp.findHardware(
    loadConfig({ PADDOCK_LLAMA_SERVER_PATH: program, PADDOCK_DEVICE: 'cpu' }),
  );
  const rows: Row[] = [];
  for (const [weights, contexts] of models) {
    const folder = scratchFolder();
    const source = await pinSource(weights, undefined, access);
    const facts = await quantizeToFile(source, TYPE, path.join(folder, MODEL_FILE));
    for (const context of contexts) {
      const shape = shapeService(llamaCpp, facts, context, {
        slots: SLOTS,
        context,
        trimsCheckpoints,
      });
      const taken = await peakBytes(program, shape, folder, facts.vocabulary_size);
      const gap = shape.memory_bytes / taken - 1;
      const [estimate, cache, real] = [shape.memory_bytes, shape.cache_bytes ?? 0, taken].map(
        (bytes) => (bytes / 1e6).toFixed(0),
      );
      rows.push({
        measure: `${facts.family} ${formatParameters(facts.parameters)} at ${TYPE}, ${SLOTS} slots of ${shape.context}`,
        result: `estimated ${estimate} MB (${cache} of cache), took ${real} MB (${(100 * gap).toFixed(1)}%)`,
        target: `within ${100 * TOLERANCE}%`,
        met: Math.abs(gap) <= TOLERANCE,
      });
    }
  }
  return rows;
};

/** A Gemma 3 that is nearly all cache, with a window of 512 tokens in ten of twelve layers. */
function writeSlidingGemma(folder: string): string {
  const [layers, headSize, hidden] = [12, 256, 64];
  const norms = {
    'self_attn.q_norm': headSize,
    'self_attn.k_norm': headSize,
    pre_feedforward_layernorm: hidden,
    post_feedforward_layernorm: hidden,
  };
  return writeTinyLlama(folder, {
    tokenizer: 'gemma',
    config: {
      ...{ architectures: ['Gemma3ForCausalLM'], model_type: 'gemma3_text' },
      ...{ num_hidden_layers: layers, hidden_size: hidden, head_dim: headSize },
      ...{ num_key_value_heads: 2, sliding_window: 512, max_position_embeddings: 8192 },
    },
    edit(tensors) {
      for (let layer = 0; layer < layers; layer++) {
        for (const [name, length] of Object.entries(norms)) {
          const values = new Float32Array(length).fill(0.1);
          tensors[`model.layers.${layer}.${name}.weight`] = { shape: [length], values };
        }
      }
    },
  });
}

/** Of its twelve layers, the last three share keys and values. Full layers have wider heads. */
function writeSharingGemma4(folder: string): string {
  const twin = HYBRIDS['gemma4-small-wrapped'];
  const layer_types = Array.from({ length: 12 }, (_, layer) =>
    layer % 3 === 2 ? 'full_attention' : 'sliding_attention',
  );
  const config = {
    ...twin.config,
    ...{ num_hidden_layers: 12, layer_types, num_kv_shared_layers: 3, sliding_window: 512 },
    ...{ num_attention_heads: 4, num_key_value_heads: 4, head_dim: 256, global_head_dim: 512 },
    ...{ attention_k_eq_v: true, num_global_key_value_heads: 2, max_position_embeddings: 8192 },
  };
  return writeHybrid(folder, { ...twin, config });
}

/** Nine layers with the recurrent state of Qwen3.5 9B, and three with attention. */
function writeRecurrentQwen(folder: string): string {
  const twin = HYBRIDS['qwen3.5-wrapped'];
  const config = {
    ...twin.config,
    ...{ num_hidden_layers: 12, layer_types: undefined, max_position_embeddings: 8192 },
    ...{ num_attention_heads: 4, num_key_value_heads: 4, head_dim: 256 },
    ...{ linear_key_head_dim: 128, linear_value_head_dim: 128 },
    ...{ linear_num_key_heads: 16, linear_num_value_heads: 32 },
  };
  return writeHybrid(folder, { ...twin, config });
}

async function peakBytes(
  program: string,
  shape: ServiceShape,
  folder: string,
  vocabulary: number,
): Promise<number> {
  const { inference, pid, stop } = await startServer(program, folder, shape);
  try {
    // Prompts that differ from their first token on, so that no slot reuses another's cache.
    const fill = (_: unknown, slot: number) =>
      inference.complete({
        prompt: Array.from(
          { length: shape.context - 2 * REPLY_TOKENS },
          (_, place) => 10 + ((slot * 31 + place * 7919) % (vocabulary - 10)),
        ),
        sampling: DEFAULT_GENERATION_PARAMS,
        maxTokens: REPLY_TOKENS,
        stop: [],
      });
    const filled = Promise.all(Array.from({ length: shape.slots }, fill)).then(() => true);
    let peak = 0;
    for (let done = false; !done;) {
      done = await Promise.race([filled, sleep(250, false)]);
      peak = Math.max(peak, await residentBytes(pid));
    }
    return peak;
  } finally {
    await stop();
  }
}

async function residentBytes(pid: number): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(pid)]);
  return Number(stdout) * KIB;
}

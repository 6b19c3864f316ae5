import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import type { Metadata } from '../gguf';
import { CHAT_DECODER, siluSchema, withDefaults } from './decoder';
import {
  parseConfig,
  type Architecture,
  type Family,
  type TensorRule,
  type Tiling,
  contextLength,
  dimension,
  embeddingAndHead,
  gatedMlp,
  layerCount,
  perLayer,
  requireMultiple,
  unsupported,
  weightAndBias,
} from './family';
import { describeRope } from './rope';
import { WRAPPED_PREFIX, wrapped } from './wrapper';

const DEFAULTS = {
  hidden_size: 4096,
  intermediate_size: 12_288,
  num_hidden_layers: 32,
  num_key_value_heads: 4,
};

const share = z.number().positive().max(1);
const ropeSchema = z.looseObject({ partial_rotary_factor: share.optional() }).nullish();
const linearSize = z.int().min(1).max(1024);
const configSchema = siluSchema.extend({
  vocab_size: dimension.default(248_320),
  hidden_size: dimension,
  num_hidden_layers: layerCount,
  num_attention_heads: dimension.default(16),
  num_key_value_heads: dimension,
  head_dim: dimension.default(256),
  max_position_embeddings: contextLength.default(32_768),
  rms_norm_eps: z.number().positive().default(1e-6),
  tie_word_embeddings: z.boolean().default(false),
  layer_types: z.array(z.enum(['linear_attention', 'full_attention'])).nullish(),
  full_attention_interval: layerCount.default(4),
  linear_conv_kernel_dim: linearSize.min(2).default(4),
  linear_key_head_dim: linearSize.default(128),
  linear_value_head_dim: linearSize.default(128),
  linear_num_key_heads: linearSize.default(16),
  linear_num_value_heads: linearSize.default(32),
  partial_rotary_factor: share.default(0.25),
  rope_theta: z.unknown().optional(),
  rope_parameters: ropeSchema,
  rope_scaling: ropeSchema,
  // llama.cpp has no setting for these.
  attention_bias: z.literal(false).optional(),
  attn_output_gate: z.literal(true).optional(),
  output_gate_type: z.enum(['silu', 'swish']).nullish(),
});
type Config = z.infer<typeof configSchema>;

interface FeedForward {
  settings: Metadata;
  tensors(layer: number, hidden: number): TensorRule[];
}

/** `mtp.` is a layer for speculative decoding. A text model may keep the names of its wrapper. */
export const QWEN3_5_DECODER = {
  ...CHAT_DECODER,
  prefix: WRAPPED_PREFIX,
  ignored: new RegExp(`^(mtp|visual)\\.|${CHAT_DECODER.ignored.source}`),
};

/** Most layers have linear attention, a gated delta net. The others have gated full attention. */
export function describeQwen3_5(json: unknown, files: ModelFiles, mlp: FeedForward): Architecture {
  const config = parseConfig(configSchema, json, files);
  const { hidden_size: hidden, num_attention_heads: heads, num_key_value_heads: kvHeads } = config;
  const { linear_num_key_heads: keyHeads, linear_num_value_heads: valueHeads } = config;
  requireMultiple(files, ['num_attention_heads', heads], ['num_key_value_heads', kvHeads]);
  requireMultiple(
    files,
    ['linear_num_value_heads', valueHeads],
    ['linear_num_key_heads', keyHeads],
  );
  if (config.linear_key_head_dim !== config.linear_value_head_dim) {
    const setting = `a linear_value_head_dim of ${config.linear_value_head_dim}`;
    throw unsupported(files, setting, 'the same linear_key_head_dim');
  }
  const interval = attentionInterval(config, files);
  const rope = partialRope(config, files);

  return {
    contextLength: config.max_position_embeddings,
    embeddingSize: hidden,
    vocabularySize: config.vocab_size,
    settings: {
      block_count: config.num_hidden_layers,
      full_attention_interval: interval,
      'attention.head_count': heads,
      'attention.head_count_kv': kvHeads,
      'attention.key_length': config.head_dim,
      'attention.value_length': config.head_dim,
      'attention.layer_norm_rms_epsilon': { float: config.rms_norm_eps },
      'ssm.conv_kernel': config.linear_conv_kernel_dim,
      'ssm.state_size': config.linear_key_head_dim,
      'ssm.group_count': keyHeads,
      'ssm.time_step_rank': valueHeads,
      'ssm.inner_size': valueHeads * config.linear_value_head_dim,
      ...rope.settings,
      ...mlp.settings,
    },
    tensors: [
      ...embeddingAndHead(
        'embed_tokens.weight',
        [config.vocab_size, hidden],
        config.tie_word_embeddings,
      ),
      ...norm('norm', 'output_norm', hidden),
      ...perLayer(config.num_hidden_layers, (n) => [
        norm(`layers.${n}.input_layernorm`, `blk.${n}.attn_norm`, hidden),
        (n + 1) % interval ? linearAttention(n, config) : fullAttention(n, config),
        norm(`layers.${n}.post_attention_layernorm`, `blk.${n}.post_attention_norm`, hidden),
        mlp.tensors(n, hidden),
      ]),
    ],
    notes: rope.notes,
  };
}

/** Older builds of llama.cpp read no list of layer types. */
function attentionInterval(config: Config, files: ModelFiles): number {
  const { layer_types: types, num_hidden_layers: layers } = config;
  const interval = types ? types.indexOf('full_attention') + 1 : config.full_attention_interval;
  const isRegular = (type: string, layer: number): boolean =>
    (type === 'full_attention') === ((layer + 1) % interval === 0);
  const isListed = !types || (types.length === layers && types.every(isRegular));
  if (isListed && interval > 1 && interval <= layers) return interval;
  throw unsupported(
    files,
    `its own ${types ? 'layer_types' : 'full_attention_interval'}`,
    'linear attention, and full attention at a regular interval',
  );
}

function partialRope(config: Config, files: ModelFiles): Pick<Architecture, 'settings' | 'notes'> {
  const { rope_theta, max_position_embeddings } = config;
  const { partial_rotary_factor: factor = config.partial_rotary_factor, ...rope_parameters } = {
    ...config.rope_parameters,
    ...config.rope_scaling,
  };
  const rotated = Math.floor(config.head_dim * factor);
  if (rotated === 0 || rotated % 2) {
    throw unsupported(files, `rope on ${rotated} values a head`, 'an even number of them');
  }
  delete rope_parameters.mrope_section;
  delete rope_parameters.mrope_interleaved;
  const rope = describeRope(
    { rope_theta, max_position_embeddings, rope_parameters },
    rotated,
    ['linear', 'dynamic', 'yarn'],
    files,
  );
  // The sections share the rotations among time, height and width, which for text are all the
  // token's position. So mrope_section changes nothing, as long as no rotation is left over.
  const third = (part: number): number => Math.ceil((rotated / 2 - part) / 3);
  const sections = { ints: [third(0), third(1), third(2), 0] };
  return { ...rope, settings: { ...rope.settings, 'rope.dimension_sections': sections } };
}

function norm(from: string, to: string, length: number): TensorRule[] {
  return [{ from: [`${from}.weight`], to: `${to}.weight`, shape: [length], add: 1 }];
}

function fullAttention(layer: number, config: Config): TensorRule[] {
  const [from, to] = [`layers.${layer}.self_attn`, `blk.${layer}.attn`];
  const { hidden_size: hidden, head_dim: headSize } = config;
  const queries = config.num_attention_heads * headSize;
  const keys = config.num_key_value_heads * headSize;
  return [
    // Each head's queries are followed by its gate.
    ...weightAndBias(`${from}.q_proj`, `${to}_q`, [2 * queries, hidden]),
    ...weightAndBias(`${from}.k_proj`, `${to}_k`, [keys, hidden]),
    ...weightAndBias(`${from}.v_proj`, `${to}_v`, [keys, hidden]),
    ...weightAndBias(`${from}.o_proj`, `${to}_output`, [hidden, queries]),
    ...norm(`${from}.q_norm`, `${to}_q_norm`, headSize),
    ...norm(`${from}.k_norm`, `${to}_k_norm`, headSize),
  ];
}

/** transformers gives neighbouring value heads the same key head. llama.cpp cycles through them. */
function linearAttention(layer: number, config: Config): TensorRule[] {
  const { hidden_size: hidden, linear_conv_kernel_dim: kernel, linear_key_head_dim: size } = config;
  const { linear_num_key_heads: groups, linear_num_value_heads: heads } = config;
  const [keys, values] = [groups * size, heads * size];
  const tiled = (headValues: number, skippedHeads = 0): Tiling | undefined => {
    if (heads === groups) return undefined;
    const skip = skippedHeads * headValues;
    return { kind: 'tile', skip, groups, headsPerGroup: heads / groups, headValues };
  };
  const rule = (from: string, to: string, shape: number[], rearrange?: Tiling): TensorRule => ({
    from: [`layers.${layer}.linear_attn.${from}`],
    to: `blk.${layer}.${to}`,
    shape,
    rearrange,
  });
  // The heads of Q and K come before those of V.
  const [channels, before] = [2 * keys + values, 2 * groups];
  return [
    rule('in_proj_qkv.weight', 'attn_qkv.weight', [channels, hidden], tiled(size * hidden, before)),
    rule('in_proj_z.weight', 'attn_gate.weight', [values, hidden], tiled(size * hidden)),
    rule('in_proj_a.weight', 'ssm_alpha.weight', [heads, hidden], tiled(hidden)),
    rule('in_proj_b.weight', 'ssm_beta.weight', [heads, hidden], tiled(hidden)),
    rule('out_proj.weight', 'ssm_out.weight', [hidden, values], tiled(size)),
    rule('dt_bias', 'ssm_dt.bias', [heads], tiled(1)),
    // The one norm whose weight is stored with its 1.
    rule('norm.weight', 'ssm_norm.weight', [size]),
    { ...rule('A_log', 'ssm_a', [heads], tiled(1)), negativeExp: true },
    {
      ...rule('conv1d.weight', 'ssm_conv1d.weight', [channels, 1, kernel]),
      rearrange: tiled(size * kernel, before),
      keepF32: true,
    },
  ];
}

const denseSchema = z.object({ intermediate_size: dimension });

export const qwen3_5: Family = {
  ...QWEN3_5_DECODER,
  name: 'qwen35',
  modelType: 'qwen3_5_text',
  classes: ['Qwen3_5ForCausalLM'],
  describe(given, files) {
    const json = withDefaults(DEFAULTS, given);
    const { intermediate_size: inner } = parseConfig(denseSchema, json, files);
    return describeQwen3_5(json, files, {
      settings: { feed_forward_length: inner },
      tensors: (n, hidden) => gatedMlp(`layers.${n}.mlp`, n, hidden, inner),
    });
  },
};

export const wrappedQwen3_5 = wrapped(qwen3_5, 'qwen3_5', 'Qwen3_5ForConditionalGeneration');

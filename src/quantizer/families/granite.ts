import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import {
  type Decoder,
  type Sizes,
  configuredBiases,
  describeDecoder,
  siluSchema,
  withDefaults,
  CHAT_DECODER,
} from './decoder';
import {
  parseConfig,
  type Architecture,
  type Family,
  type TensorRule,
  dimension,
  unsupported,
  weightAndBias,
} from './family';

const DEFAULTS = { max_position_embeddings: 2048 };

// llama.cpp would take a zero for "not set".
const multiplier = z.number().positive().default(1);
const configSchema = siluSchema.extend({
  attention_multiplier: multiplier,
  embedding_multiplier: multiplier,
  residual_multiplier: multiplier,
  logits_scaling: multiplier,
});

const granite4Schema = z.object({
  layer_types: z.array(z.string()).nullish(),
  num_local_experts: z.int().nullable().default(8),
  position_embedding_type: z.string().nullish(),
  shared_intermediate_size: dimension.default(1024),
});

/** A Llama with four more scales. */
function describeGranite(
  json: unknown,
  files: ModelFiles,
  feedForward?: Decoder['feedForward'],
): Architecture {
  const config = parseConfig(configSchema, json, files);
  return describeDecoder(withDefaults(DEFAULTS, json), files, {
    ropeScalings: ['linear', 'dynamic', 'yarn', 'llama3'],
    interleaved: true,
    biased: configuredBiases(json, files),
    feedForward,
    settings: () => ({
      'attention.scale': { float: config.attention_multiplier },
      embedding_scale: { float: config.embedding_multiplier },
      residual_scale: { float: config.residual_multiplier },
      logit_scale: { float: config.logits_scaling },
    }),
  });
}

function sharedMlp(layer: number, { hidden, inner }: Sizes): TensorRule[] {
  const mlp = `layers.${layer}.shared_mlp`;
  const input = { name: `${mlp}.input_linear.weight`, shape: [2 * inner, hidden] };
  return [
    ...['gate', 'up'].map((role, part) => ({
      from: [`${mlp}.input_linear`],
      fusedIn: { ...input, part },
      to: `blk.${layer}.ffn_${role}.weight`,
      shape: [inner, hidden],
    })),
    ...weightAndBias(`${mlp}.output_linear`, `blk.${layer}.ffn_down`, [hidden, inner]),
  ];
}

export const granite: Family = {
  ...CHAT_DECODER,
  name: 'granite',
  modelType: 'granite',
  classes: ['GraniteForCausalLM'],
  describe: (json, files) => describeGranite(json, files),
};

/** The Granite 4.0 models without an H in their names, which are neither hybrids nor mixtures. */
export const granite4: Family = {
  ...granite,
  modelType: 'granitemoehybrid',
  classes: ['GraniteMoeHybridForCausalLM'],
  describe(json, files) {
    const config = parseConfig(granite4Schema, json, files);
    if (!config.layer_types?.every((type) => type === 'attention' || type === 'full_attention')) {
      throw unsupported(files, 'Mamba layers', 'attention in every layer');
    }
    if (config.num_local_experts) throw unsupported(files, 'experts', 'none');
    if (config.position_embedding_type !== 'rope') {
      throw unsupported(files, 'no rotary positions', 'the position_embedding_type "rope"');
    }
    const intermediate_size = config.shared_intermediate_size;
    return describeGranite({ ...(json as object), intermediate_size }, files, sharedMlp);
  },
};

import { z } from 'zod';
import { type Decoder, describeDecoder, siluSchema, withDefaults, CHAT_DECODER } from './decoder';
import { parseConfig, type Family, contextLength, unsupported } from './family';
import { ropeParametersSchema } from './rope';

const DEFAULTS = { max_position_embeddings: 2048, rms_norm_eps: 1e-5 };
/** In OLMo 3, the last of every so many layers sees the whole context. */
const PERIOD = 4;
const OLMO_3_THETA = 500_000;

/** OLMo normalizes what attention and the MLP return, and not what they are given. */
const OLMO: Decoder = {
  ropeScalings: ['linear', 'dynamic', 'yarn'],
  headsFillHidden: true,
  headNorms: 'joint',
  inputNorm: false,
  norms: {
    post_attention_layernorm: 'post_attention_norm',
    post_feedforward_layernorm: 'post_ffw_norm',
  },
};

// llama.cpp has no setting for these.
const olmo2Schema = siluSchema.extend({
  attention_bias: z.literal(false).optional(),
  tie_word_embeddings: z.literal(false).optional(),
});
const olmo3Schema = olmo2Schema.extend({
  sliding_window: contextLength.default(4096),
  layer_types: z.array(z.string()).nullish(),
  rope_theta: z.number().positive().nullish(),
  rope_scaling: ropeParametersSchema.nullish(),
  rope_parameters: ropeParametersSchema
    .extend({
      full_attention: ropeParametersSchema.nullish(),
      sliding_attention: ropeParametersSchema
        .extend({ rope_type: z.literal('default').optional() })
        .nullish(),
    })
    .nullish(),
});

export const olmo2: Family = {
  ...CHAT_DECODER,
  name: 'olmo2',
  modelType: 'olmo2',
  classes: ['Olmo2ForCausalLM'],
  describe(json, files) {
    parseConfig(olmo2Schema, json, files);
    return describeDecoder(withDefaults(DEFAULTS, json), files, OLMO);
  },
};

/** OLMo 2 with a sliding window. Rope scaling is for the other layers only. */
export const olmo3: Family = {
  ...olmo2,
  modelType: 'olmo3',
  classes: ['Olmo3ForCausalLM'],
  describe(json, files) {
    const config = parseConfig(olmo3Schema, json, files);
    const isUsual = (type: string, layer: number): boolean =>
      type === ((layer + 1) % PERIOD ? 'sliding_attention' : 'full_attention');
    if (config.layer_types?.every(isUsual) === false) {
      const usual = `full attention in the last of every ${PERIOD} layers`;
      throw unsupported(files, 'its own layer_types', usual);
    }
    // The first releases of transformers 5 saved one set of parameters, and not one a layer type.
    const { full_attention, sliding_attention, ...flat } = config.rope_parameters ?? {};
    const full = full_attention ?? flat;
    const theta =
      config.rope_scaling?.rope_theta ?? full.rope_theta ?? config.rope_theta ?? OLMO_3_THETA;
    if ((sliding_attention?.rope_theta ?? theta) !== theta) {
      throw unsupported(files, 'another rope_theta in its sliding layers', 'one for all layers');
    }
    return describeDecoder(
      { ...withDefaults(DEFAULTS, json), rope_theta: theta, rope_parameters: full },
      files,
      { ...OLMO, settings: () => ({ 'attention.sliding_window': config.sliding_window }) },
    );
  },
};

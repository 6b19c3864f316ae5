import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import { describeDecoder, withDefaults, CHAT_DECODER } from './decoder';
import { parseConfig, type Architecture, type Family, unsupported } from './family';
import { GEMMA_DEFAULTS, gemmaDecoder } from './gemma';
import { wrapped } from './wrapper';

const PERIOD = 6;
const DEFAULTS = {
  ...GEMMA_DEFAULTS,
  vocab_size: 262_208,
  max_position_embeddings: 131_072,
  rope_theta: 1_000_000,
};

const positive = z.number().positive();
const localRopeSchema = z.object({
  rope_theta: positive.optional(),
  rope_type: z.literal('default').optional(),
});
const configSchema = z.object({
  final_logit_softcapping: positive.nullish(),
  rope_local_base_freq: positive.default(10_000),
  rope_parameters: z
    .strictObject({
      full_attention: z.looseObject({}).nullish(),
      sliding_attention: localRopeSchema.nullish(),
    })
    .nullish(),
  layer_types: z.array(z.string()).nullish(),
  sliding_window_pattern: z.int().nullish(),
  // llama.cpp has no setting for this.
  attn_logit_softcapping: z.null().optional(),
});

/** In transformers, the wrapper's head applies no soft cap. */
function describeGemma3(json: unknown, files: ModelFiles, isWrapped: boolean): Architecture {
  const config = parseConfig(configSchema, json, files);
  const { rope_parameters: ropes, final_logit_softcapping: cap } = config;
  if (!config.layer_types && (config.sliding_window_pattern ?? PERIOD) !== PERIOD) {
    throw unsupported(files, 'its own sliding_window_pattern', `the usual ${PERIOD}`);
  }
  const localBase = ropes?.sliding_attention?.rope_theta ?? config.rope_local_base_freq;
  const settings = {
    'rope.freq_base_swa': { float: localBase },
    final_logit_softcapping: cap && !isWrapped ? { float: cap } : undefined,
  };
  return describeDecoder(
    { ...withDefaults(DEFAULTS, json), rope_parameters: ropes?.full_attention },
    files,
    {
      ...gemmaDecoder(json, files, { period: PERIOD, largestLayers: 62, settings }),
      headNorms: true,
      unusedKeys: isWrapped ? ['final_logit_softcapping'] : [],
    },
  );
}

export const gemma3: Family = {
  ...CHAT_DECODER,
  name: 'gemma3',
  modelType: 'gemma3_text',
  classes: ['Gemma3ForCausalLM'],
  describe: (json, files) => describeGemma3(json, files, false),
};

export const wrappedGemma3 = wrapped(
  { ...gemma3, describe: (json, files) => describeGemma3(json, files, true) },
  'gemma3',
  'Gemma3ForConditionalGeneration',
);

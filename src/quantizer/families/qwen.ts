import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import { type Decoder, siluSchema } from './decoder';
import { parseConfig, contextLength, layerCount } from './family';

export const QWEN_DEFAULTS = { num_key_value_heads: 32, max_position_embeddings: 32_768 };

const configSchema = siluSchema.extend({
  num_hidden_layers: layerCount,
  use_sliding_window: z.boolean().nullish(),
  sliding_window: contextLength.nullable().default(4096),
  max_window_layers: z.int().default(28),
  layer_types: z.array(z.string()).nullish(),
});

export function qwenDecoder(json: unknown, files: ModelFiles): Decoder {
  const config = parseConfig(configSchema, json, files);
  const someSlide =
    config.layer_types?.includes('sliding_attention') ??
    config.max_window_layers < config.num_hidden_layers;
  return {
    ropeScalings: ['linear', 'dynamic', 'yarn'],
    ignoredWindow: config.use_sliding_window && someSlide ? config.sliding_window : null,
    unusedKeys: ['dual_chunk_attention_config'],
  };
}

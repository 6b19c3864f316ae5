import { z } from 'zod';
import { quote } from '../../platform/hub/contents';
import { parseConfig, type Family, unsupported } from './family';

const configSchema = z.object({
  text_config: z.looseObject({ model_type: z.string().optional() }),
  tie_word_embeddings: z.boolean().optional(),
});

/** transformers has saved both `language_model.model.` and `model.language_model.`. */
export const WRAPPED_PREFIX = /^(model\.)?(language_model\.)?(model\.)?/;
/** The parts that read images and sound. */
const OTHER_SENSES =
  /^((vision|audio)_tower|multi_modal_projector|visual|embed_(vision|audio)|vision_embedder)\./;

/** The text model inside a multimodal one, without its other senses. `fixed` overrides its config. */
export function wrapped(
  text: Family,
  modelType: string,
  className: string,
  fixed: object = {},
): Family {
  return {
    ...text,
    modelType,
    classes: [className],
    prefix: WRAPPED_PREFIX,
    ignored: new RegExp(`${OTHER_SENSES.source}|${text.ignored.source}`),
    describe(json, files) {
      const config = parseConfig(configSchema, json, files);
      const inner = config.text_config.model_type ?? text.modelType;
      if (inner !== text.modelType) {
        throw unsupported(files, `the text model ${quote(inner)}`, `${text.modelType} inside`);
      }
      // Wrappers tie by default, but for Qwen's. A head that was saved all the same is still used.
      const { tie_word_embeddings: outer, text_config } = config;
      const tie_word_embeddings =
        outer || (text_config.tie_word_embeddings ?? outer ?? !modelType.startsWith('qwen'));
      return text.describe({ ...text_config, tie_word_embeddings, ...fixed }, files);
    },
  };
}

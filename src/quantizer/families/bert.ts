import { z } from 'zod';
import { readJson } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import {
  parseConfig,
  type Family,
  type TensorRule,
  dimension,
  perLayer,
  requireMultiple,
  sizesSchema,
  weightAndBias,
} from './family';
import { ownCode } from './notes';

const configSchema = sizesSchema.extend({
  max_position_embeddings: dimension.default(512),
  type_vocab_size: dimension.default(2),
  layer_norm_eps: z.number().positive().default(1e-12),
  hidden_act: z.enum(['gelu', 'gelu_new']).optional(),
  position_embedding_type: z.literal('absolute').optional(),
  is_decoder: z.literal(false).nullish(),
});

const POOLING_TYPES = new Map([
  ['mean', 1],
  ['mean_tokens', 1],
  ['cls', 2],
  ['cls_token', 2],
  ['lasttoken', 3],
]);

/** As sentence-transformers does, a model that names no pooling gets the mean. */
async function poolingType(files: ModelFiles): Promise<number> {
  const config = await readJson(files, '1_Pooling/config.json', z.record(z.string(), z.unknown()));
  const modes = Object.entries(config ?? { pooling_mode: 'mean' }).flatMap(([key, value]) => {
    if (key === 'pooling_mode') return [String(value)];
    return value === true ? (/^pooling_mode_(.*)/.exec(key)?.slice(1) ?? []) : [];
  });
  const type = POOLING_TYPES.get(modes.join());
  if (type !== undefined) return type;
  throw new Refusal(
    `1_Pooling/config.json in ${files.label} asks for pooling that llama.cpp lacks. ` +
      'Choose exactly one of mean, CLS and last token.',
  );
}

/** sentence-transformers keeps a projection after the pooling in a folder of its own. */
async function denseLayerNotes(files: ModelFiles): Promise<string[]> {
  if (!(await files.stat('2_Dense/config.json'))) return [];
  return ['The layer in 2_Dense is left out. An embedding is the pooled output before it.'];
}

export const bert: Family = {
  name: 'bert',
  purpose: 'embedding',
  modelType: 'bert',
  classes: ['BertModel', 'BertForMaskedLM', 'BertForPreTraining'],
  prefix: /^(bert\.)?(encoder\.)?/,
  ignored: /^(pooler|cls)\.|^embeddings\.(position|token_type)_ids$/,
  async describe(json, files) {
    const config = parseConfig(configSchema, json, files);
    const { hidden_size: hidden, intermediate_size: inner, num_attention_heads: heads } = config;
    requireMultiple(files, ['hidden_size', hidden], ['num_attention_heads', heads]);

    const table = (from: string, to: string, rows: number, keepF32: boolean): TensorRule => ({
      from: [`embeddings.${from}_embeddings.weight`],
      to: `${to}.weight`,
      shape: [rows, hidden],
      keepF32,
    });
    // The first checkpoints call a norm's weight and bias gamma and beta.
    const norm = (from: string, to: string): TensorRule[] =>
      Object.entries({ weight: 'gamma', bias: 'beta' }).map(([name, oldName]) => ({
        from: [`${from}.LayerNorm.${name}`, `${from}.LayerNorm.${oldName}`],
        to: `${to}.${name}`,
        shape: [hidden],
      }));
    const linear = (from: string, to: string, rows = hidden, columns = hidden): TensorRule[] =>
      weightAndBias(from, to, [rows, columns], rows);

    return {
      contextLength: config.max_position_embeddings,
      embeddingSize: hidden,
      vocabularySize: config.vocab_size,
      settings: {
        block_count: config.num_hidden_layers,
        feed_forward_length: inner,
        pooling_type: await poolingType(files),
        'attention.head_count': heads,
        'attention.causal': false,
        'attention.layer_norm_epsilon': { float: config.layer_norm_eps },
      },
      tokenizerSettings: { token_type_count: config.type_vocab_size },
      notes: [...(await denseLayerNotes(files)), ...ownCode(json)],
      tensors: [
        table('word', 'token_embd', config.vocab_size, false),
        table('position', 'position_embd', config.max_position_embeddings, true),
        table('token_type', 'token_types', config.type_vocab_size, true),
        ...norm('embeddings', 'token_embd_norm'),
        ...perLayer(config.num_hidden_layers, (n) => [
          linear(`layer.${n}.attention.self.query`, `blk.${n}.attn_q`),
          linear(`layer.${n}.attention.self.key`, `blk.${n}.attn_k`),
          linear(`layer.${n}.attention.self.value`, `blk.${n}.attn_v`),
          linear(`layer.${n}.attention.output.dense`, `blk.${n}.attn_output`),
          norm(`layer.${n}.attention.output`, `blk.${n}.attn_output_norm`),
          linear(`layer.${n}.intermediate.dense`, `blk.${n}.ffn_up`, inner, hidden),
          linear(`layer.${n}.output.dense`, `blk.${n}.ffn_down`, hidden, inner),
          norm(`layer.${n}.output`, `blk.${n}.layer_output_norm`),
        ]),
      ],
    };
  },
};

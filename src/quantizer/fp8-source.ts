/** Checkpoints whose matrices are FP8, each with a tensor of scales to multiply it by. */
import { z } from 'zod';
import { quote } from '../platform/hub/contents';
import { Refusal } from '../platform/refusal';
import { countValues } from './gguf';
import { FP8, type Patch, matrixOf, patched } from './patch/patch';
import { type Shard, type StoredTensor, isFloatType } from './safetensors';

const block = z.tuple([z.int().positive(), z.int().positive()]).nullish().catch(null);
const weightsSchema = z.object({
  type: z.string().optional(),
  num_bits: z.number().optional(),
  block_structure: block,
  group_size: z.int().positive().nullish().catch(null),
});

export const quantizationSchema = z.looseObject({
  quant_method: z.string().optional(),
  quant_algo: z.unknown().optional(),
  weight_block_size: block,
  config_groups: z.record(z.string(), z.object({ weights: weightsSchema })).catch({}),
  transform_config: z.record(z.string(), z.unknown()).nullish().catch(null),
});

/** For the engine's FP8 arithmetic, which llama.cpp does not do. */
const OF_ACTIVATIONS = /[._](input|activation|output|q|k|v|kv|prob)_scale(_ub)?$/;

type Block = [rows: number, columns: number];

/** The sizes of block that may share a scale. Undefined if the method is not plain FP8. */
export function fp8BlocksOf(config: z.infer<typeof quantizationSchema>): Block[] | undefined {
  const { quant_method: method, weight_block_size: size } = config;
  if (method === 'fp8' || method === 'fbgemm_fp8') return size ? [size] : [];
  if (method === 'modelopt' && config.quant_algo === 'FP8') return [];
  const groups = Object.values(config.config_groups).map(({ weights }) => weights);
  const isFp8 = groups.every(({ type, num_bits }) => type === 'float' && num_bits === 8);
  const isRotated = Object.keys(config.transform_config ?? {}).length > 0;
  if (method !== 'compressed-tensors' || groups.length === 0 || !isFp8 || isRotated) return;
  return groups.map(({ block_structure, group_size }) => block_structure ?? [1, group_size ?? 1]);
}

/** The shards as though each FP8 matrix had been saved in float32, and its scales not at all. */
export function withScales(shards: Shard[], blocks: Block[], label: string): Shard[] {
  const refuse = (problem: string): never => {
    throw new Refusal(`${label} ${problem}. Use the original F32, F16 or BF16 weights.`);
  };
  const all = new Map(
    shards.flatMap(({ file, tensors }) => tensors.map((tensor) => [tensor.name, { file, tensor }])),
  );
  const used = new Set<string>();

  function scalesOf({ name, shape, start, end }: StoredTensor): Patch['scales'] {
    const found = all.get(`${name}_scale_inv`) ?? all.get(`${name}_scale`);
    if (!found || shape.length < 2) return refuse(`has no scales for ${quote(name)}, which is FP8`);
    const { file, tensor } = found;
    if (end - start !== countValues(shape)) refuse(`gives ${quote(name)} a wrong byte range`);
    if (!isFloatType(tensor.dtype))
      refuse(`stores ${quote(tensor.name)} as ${quote(tensor.dtype)}`);
    used.add(tensor.name);
    // Stacked experts count as one tall matrix.
    const [rows = 1, columns = 1] = shape.slice(-2);
    const stacked = countValues(shape.slice(0, -2));
    const across = tensor.shape.length === shape.length ? tensor.shape.at(-1)! : 1;
    const down = countValues(tensor.shape) / across;
    const sizes: Block[] = [...blocks, [1, columns], [rows, columns], [stacked * rows, columns]];
    const size = sizes.find(
      ([height, width]) =>
        Math.ceil((stacked * rows) / height) === down &&
        Math.ceil(columns / width) === across &&
        (stacked === 1 || down === 1 || rows % height === 0),
    );
    if (!size) return refuse(`has scales of shape [${tensor.shape.join(', ')}] for ${quote(name)}`);
    return { matrix: matrixOf(file, { ...tensor, shape: [down, across] }), block: size };
  }

  const widened = shards.map(({ tensors }) =>
    tensors.map((tensor) =>
      tensor.dtype === FP8
        ? { ...patched(tensor, { scales: scalesOf(tensor) }), dtype: 'F32' }
        : tensor,
    ),
  );
  return shards.map((shard, at) => ({
    ...shard,
    tensors: widened[at]!.filter(({ name }) => !used.has(name) && !OF_ACTIVATIONS.test(name)),
  }));
}

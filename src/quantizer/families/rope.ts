import { z } from 'zod';
import { quote } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { type Architecture, contextLength, parseConfig, unsupported } from './family';
import { unusedKeys } from './notes';

export type RopeScaling = 'linear' | 'dynamic' | 'yarn' | 'llama3' | 'longrope';

export interface RopeOptions {
  /** Whether `partial_rotary_factor` leaves the rest of each head unrotated. */
  partialRotary?: boolean;
  /** Rope parameters that the family honours itself. */
  ropeKeys?: string[];
}

const positive = z.number().positive();
const fraction = positive.max(1);
export const ropeParametersSchema = z.looseObject({
  rope_theta: positive.optional(),
  rope_type: z.string().optional(),
  type: z.string().optional(),
  partial_rotary_factor: fraction.nullish(),
  original_max_position_embeddings: positive.nullish(),
});
const configSchema = z.object({
  max_position_embeddings: contextLength,
  original_max_position_embeddings: contextLength.nullish(),
  partial_rotary_factor: fraction.nullish(),
  rope_theta: positive.nullish(),
  rope_scaling: ropeParametersSchema.nullish(),
  rope_parameters: ropeParametersSchema.nullish(),
});
const linearSchema = z.object({ factor: positive });
const yarnSchema = z.object({
  factor: z.number().min(1).nullable(),
  original_max_position_embeddings: contextLength,
  attention_factor: positive.nullish(),
  mscale: z.number().min(0).nullish(),
  mscale_all_dim: z.number().min(0).nullish(),
  // llama.cpp would not follow other values of these.
  beta_fast: z.literal(32).nullish(),
  beta_slow: z.literal(1).nullish(),
  truncate: z.literal(true).optional(),
});
const llama3Schema = linearSchema.extend({
  low_freq_factor: positive,
  high_freq_factor: positive,
  original_max_position_embeddings: positive,
});
const longSchema = z.object({
  factor: positive.nullish(),
  original_max_position_embeddings: contextLength.min(2),
  attention_factor: positive.nullish(),
  short_factor: z.array(positive),
  long_factor: z.array(positive),
});

type Described = Pick<Architecture, 'settings' | 'computed' | 'notes'>;

interface Rotation {
  base: number;
  /** How many of a head's values rotate. */
  size: number;
  positions: number;
  files: ModelFiles;
}

interface Scaling {
  keys: string[];
  describe(parameters: unknown, rotation: Rotation): Described;
}

function scaling<T>(
  schema: z.ZodType<T> & { shape: object },
  describe: (parameters: T, rotation: Rotation) => Described,
): Scaling {
  return {
    keys: Object.keys(schema.shape),
    describe: (parameters, rotation) =>
      describe(parseConfig(schema, parameters, rotation.files), rotation),
  };
}

const SCALINGS: Record<RopeScaling | 'default', Scaling> = {
  default: scaling(z.object({}), () => ({ settings: {} })),
  linear: scaling(linearSchema, ({ factor }) => ({
    settings: { 'rope.scaling.type': 'linear', 'rope.scaling.factor': { float: factor } },
  })),
  dynamic: scaling(linearSchema.partial(), (_, { positions }) => ({
    settings: {},
    notes: [
      `The context ends at ${positions} tokens, where dynamic rope scaling would begin: ` +
        'llama.cpp has none.',
    ],
  })),
  yarn: scaling(yarnSchema, describeYarn),
  llama3: scaling(llama3Schema, (parameters, { base, size }) => ({
    settings: {},
    computed: [{ name: 'rope_freqs.weight', values: frequencyFactors(parameters, base, size) }],
  })),
  longrope: scaling(longSchema, describeLongRope),
};

/** Rotary position settings, from `rope_parameters` or the older `rope_theta` and `rope_scaling`. */
export function describeRope(
  json: unknown,
  headSize: number,
  scalings: RopeScaling[],
  files: ModelFiles,
  rope: RopeOptions = {},
): Described {
  const config = parseConfig(configSchema, json, files);
  const {
    rope_parameters: newer,
    rope_scaling: older,
    max_position_embeddings: positions,
  } = config;
  const given = { ...newer, ...older };
  if ('full_attention' in given || 'sliding_attention' in given) {
    throw unsupported(files, 'rope_parameters by layer type', 'one set for all layers');
  }
  const named = older?.rope_type ?? older?.type ?? newer?.rope_type ?? newer?.type ?? 'default';
  const kind = (['default', ...scalings] as const).find((one) => one === named);
  if (!kind) {
    const choices = `none, or one of: ${scalings.join(', ')}`;
    throw unsupported(files, `${quote(named)} rope scaling`, choices);
  }
  const share = given.partial_rotary_factor ?? config.partial_rotary_factor ?? 1;
  const size = rope.partialRotary ? Math.floor(headSize * share) : headSize;
  if (size === 0 || size % 2 !== 0) {
    throw unsupported(files, `${size} rotary values a head`, 'a positive, even number of them');
  }

  const base = given.rope_theta ?? config.rope_theta ?? 10_000;
  // transformers, too, prefers the outer one.
  const original =
    config.original_max_position_embeddings ?? given.original_max_position_embeddings ?? positions;
  const scaled = SCALINGS[kind].describe(
    { ...given, original_max_position_embeddings: original },
    { base, size, positions, files },
  );
  const read = [
    ...Object.keys(ropeParametersSchema.shape),
    ...SCALINGS[kind].keys,
    ...(rope.ropeKeys ?? []),
  ];
  const unused = Object.keys(given).filter((key) => given[key] !== null && !read.includes(key));
  if (share !== 1 && !rope.partialRotary) unused.push('partial_rotary_factor');
  return {
    settings: {
      'rope.dimension_count': size,
      'rope.freq_base': { float: base },
      ...scaled.settings,
    },
    computed: scaled.computed,
    notes: [...(scaled.notes ?? []), ...unusedKeys(unused)],
  };
}

function describeYarn(yarn: z.infer<typeof yarnSchema>, { positions }: Rotation): Described {
  const { original_max_position_embeddings: original, mscale, mscale_all_dim } = yarn;
  const factor = yarn.factor ?? Math.max(1, positions / original);
  const gain = (weight: number): number => 1 + 0.1 * weight * Math.log(factor);
  const wanted =
    yarn.attention_factor ??
    (mscale && mscale_all_dim ? gain(mscale) / gain(mscale_all_dim) : gain(1));
  // llama.cpp multiplies Q and K by the usual gain, and then by this.
  const correction = Math.fround(wanted / gain(1));
  const reach = Math.floor(factor * original);
  return {
    settings: {
      'rope.scaling.type': 'yarn',
      'rope.scaling.factor': { float: factor },
      'rope.scaling.original_context_length': original,
      'rope.scaling.attn_factor': correction === 1 ? undefined : { float: correction },
    },
    notes:
      reach > positions
        ? [
            `The context ends at max_position_embeddings, ${positions} tokens, although YaRN ` +
              `reaches ${reach}.`,
          ]
        : [],
  };
}

function describeLongRope(rope: z.infer<typeof longSchema>, rotation: Rotation): Described {
  const { original_max_position_embeddings: original, long_factor, short_factor } = rope;
  const pairs = rotation.size / 2;
  if (long_factor.length !== pairs || short_factor.length !== pairs) {
    const found = `${long_factor.length} long and ${short_factor.length} short rope factors`;
    throw unsupported(rotation.files, found, `${pairs} of each`);
  }
  const factor = Math.max(1, rope.factor ?? rotation.positions / original);
  const gain = rope.attention_factor ?? Math.sqrt(1 + Math.log(factor) / Math.log(original));
  return {
    settings: {
      'rope.scaling.original_context_length': original,
      'rope.scaling.attn_factor': { float: gain },
    },
    computed: [
      { name: 'rope_factors_long.weight', values: long_factor },
      { name: 'rope_factors_short.weight', values: short_factor },
    ],
    notes: [
      `With a context above ${original} tokens, llama.cpp uses LongRoPE's long factors for every ` +
        'prompt. transformers uses them only for a text that is longer than that.',
    ],
  };
}

/** Fast rotations are kept, slow ones are slowed by the factor, and those between are blended. */
function frequencyFactors(
  scaling: z.infer<typeof llama3Schema>,
  base: number,
  headSize: number,
): number[] {
  const { factor, low_freq_factor: low, high_freq_factor: high } = scaling;
  return Array.from({ length: headSize / 2 }, (_, pair) => {
    const wavelength = 2 * Math.PI * base ** ((2 * pair) / headSize);
    const rotations = scaling.original_max_position_embeddings / wavelength;
    if (rotations >= high) return 1;
    if (rotations <= low) return factor;
    const kept = (rotations - low) / (high - low);
    return 1 / (kept + (1 - kept) / factor);
  });
}

import { z } from 'zod';
import { whole, mapping, number, stoppingEarly, text } from '../platform/input/schema';
import {
  DEFAULT_GENERATION_PARAMS as DEFAULTS,
  type GenerationParams,
  MIN_INPUT_TOKENS,
} from './generation';

/** The operator's upper limits. */
export interface SubmissionLimits {
  max_input_tokens: number;
  max_output_tokens: number;
  best_of: number;
  /** Whether a submission that names no reward model gets the operator's. */
  hasDefaultReward?: boolean;
  defaultEngine?: string;
}

export const MAX_TEXTS = 64;
export const MAX_STOPPING_WORD_LENGTH = 200;
export const MAX_BREAKER_LENGTH = 40;
/** The longest list of breakers, as JSON with every character escaped, is shorter. */
export const MAX_PACKED_LENGTH = 20_000;
const MAX_TOKENS = 1_000_000;

function between(min: number, max: number): z.ZodType<number> {
  return number(`a number from ${min} to ${max}`, (value) => value >= min && value <= max);
}

function positive(max: number): z.ZodType<number> {
  return number(`a number above 0 and at most ${max}`, (value) => value > 0 && value <= max);
}

/** An operator's limit also lowers the default and the minimum, if it is below them. */
function limited(least: number, max: number, usual: number): z.ZodDefault<z.ZodType<number>> {
  return whole(Math.min(least, max), max).default(Math.min(usual, max));
}

/** SillyTavern's presets keep this list as JSON in a string. */
function unpackList(value: unknown): unknown {
  if (typeof value !== 'string' || value.length > MAX_PACKED_LENGTH) return value;
  try {
    return value.startsWith('["') ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

function texts(maxLength: number, least = 0): z.ZodType<string[]> {
  return z.preprocess(
    (value) => (typeof value === 'string' ? [value] : value),
    stoppingEarly(
      z
        .array(text(maxLength).min(1, { error: 'must not be empty' }), {
          error: 'must be a list of texts, such as ["\\n"]',
        })
        .min(least, { error: 'must have an entry, or be left out' })
        .max(MAX_TEXTS, { error: `must have at most ${MAX_TEXTS} entries` }),
    ),
  );
}

function generationFields(limits: SubmissionLimits): {
  [Key in keyof GenerationParams]-?: z.ZodType<GenerationParams[Key]>;
} {
  return {
    temperature: between(0, 100).default(DEFAULTS.temperature),
    top_p: positive(1).default(DEFAULTS.top_p),
    min_p: between(0, 1).default(DEFAULTS.min_p),
    top_k: limited(1, MAX_TOKENS, DEFAULTS.top_k),
    presence_penalty: between(-2, 2).default(DEFAULTS.presence_penalty),
    frequency_penalty: between(-2, 2).default(DEFAULTS.frequency_penalty),
    repetition_penalty: positive(100).optional(),
    dry_multiplier: between(0, 100).optional(),
    dry_base: between(1, 100).optional(),
    dry_allowed_length: whole(0, MAX_TOKENS).optional(),
    dry_penalty_last_n: whole(-1, MAX_TOKENS).optional(),
    dry_sequence_breakers: z.preprocess(unpackList, texts(MAX_BREAKER_LENGTH, 1)).optional(),
    xtc_probability: between(0, 1).optional(),
    xtc_threshold: between(0, 1).optional(),
    stopping_words: texts(MAX_STOPPING_WORD_LENGTH).default(() => [...DEFAULTS.stopping_words]),
    max_input_tokens: limited(MIN_INPUT_TOKENS, limits.max_input_tokens, DEFAULTS.max_input_tokens),
    max_output_tokens: limited(1, limits.max_output_tokens, DEFAULTS.max_output_tokens),
    best_of: limited(1, limits.best_of, DEFAULTS.best_of),
  };
}

export function generationNames(limits: SubmissionLimits): { all: string[]; lists: string[] } {
  const fields: Record<string, z.ZodType> = generationFields(limits);
  const all = Object.keys(fields);
  return { all, lists: all.filter((name) => fields[name]?.safeParse(['text']).success) };
}

export function generationSchema(
  limits: SubmissionLimits,
  explain: Parameters<typeof mapping>[1],
): z.ZodType<GenerationParams> {
  return mapping(generationFields(limits), explain);
}

export function overridesSchema(limits: SubmissionLimits): z.ZodType<Partial<GenerationParams>> {
  const optional = Object.entries(generationFields(limits)).map(([name, field]) => [
    name,
    field instanceof z.ZodDefault ? z.optional(field.unwrap()) : field,
  ]);
  return mapping(Object.fromEntries(optional) as z.ZodRawShape);
}

export function submissionLimits(settings: {
  PADDOCK_MAX_INPUT_TOKENS: number;
  PADDOCK_MAX_OUTPUT_TOKENS: number;
  PADDOCK_MAX_BEST_OF: number;
  PADDOCK_DEFAULT_REWARD_REPO?: string;
  PADDOCK_ENGINE?: string;
}): SubmissionLimits {
  return {
    max_input_tokens: settings.PADDOCK_MAX_INPUT_TOKENS,
    max_output_tokens: settings.PADDOCK_MAX_OUTPUT_TOKENS,
    best_of: settings.PADDOCK_MAX_BEST_OF,
    defaultEngine: settings.PADDOCK_ENGINE,
    hasDefaultReward: settings.PADDOCK_DEFAULT_REWARD_REPO !== undefined,
  };
}

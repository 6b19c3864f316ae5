import { z } from 'zod';
import {
  QUALITY_FIELDS,
  type QualityInput,
  storedQualityInput,
  type StoredQualityInput,
} from '../assessments/quality/input';
import {
  type Named,
  membersCalledIn,
  type Composite,
  type Overrides,
  type BlendSubmission,
  type FunctionSubmission,
} from '../chat/composite';
import { overridesSchema, type SubmissionLimits } from '../chat/generation-input';
import { generationParamsSchema } from '../chat/record';
import { isMapping, looseName, refuseProblems } from '../platform/input/problems';
import {
  choice,
  label,
  mapping,
  number,
  parseOrRefuse,
  stoppingEarly,
  text,
} from '../platform/input/schema';
import { parseSubmission, type Submission, submissionSchema } from './input';
import { labelsSchema } from './labels';

export const MAX_SOURCE_LENGTH = 64_000;
export const MAX_MEMBERS = 32;

/** JavaScript whose default export answers a conversation. */
export interface FunctionInput extends Partial<Named>, QualityInput {
  source: string;
  /** The submissions that it calls, where the source does not spell their ids out in `call`. */
  members?: string[];
}

/** Each reply comes from one member, drawn by weight. */
export interface BlendInput extends Partial<Named>, QualityInput {
  submissions: (string | { submission_id: string; weight?: number; override?: Overrides })[];
  /** Replaces the members' own generation parameters. */
  override?: Overrides;
}

export type AnySubmission = Submission | (Composite & StoredQualityInput);

const storedOverride = generationParamsSchema.partial().optional();
const storedComposite = submissionSchema
  .pick({ developer_uid: true, model_name: true, labels: true })
  .extend(storedQualityInput.shape);

export const anySubmissionSchema = z.union([
  submissionSchema,
  storedComposite.extend({
    kind: z.literal('function'),
    source: z.string(),
    members: z.array(z.string()),
  }),
  storedComposite.extend({
    kind: z.literal('blend'),
    submissions: z.array(
      z.object({ submission_id: z.string(), weight: z.number(), override: storedOverride }),
    ),
    override: storedOverride,
  }),
]) satisfies z.ZodType<AnySubmission>;

const id = label(100);
const named = {
  developer_uid: label(100).default('operator'),
  model_name: label(200).optional(),
  labels: labelsSchema,
  ...QUALITY_FIELDS,
};
const tooMany = { error: `must have at most ${MAX_MEMBERS} members` };

export const FUNCTION_FIELDS = {
  kind: choice(['function']).default('function'),
  source: text(MAX_SOURCE_LENGTH).min(1, { error: 'must not be empty' }),
  members: stoppingEarly(
    z.array(id, { error: 'must be a list of ids' }).max(MAX_MEMBERS, tooMany),
  ).default([]),
  ...named,
};

export function blendFields(limits: SubmissionLimits): z.ZodRawShape {
  // Chaiverse's clients put them under generation_params.
  const unwrap = (value: unknown): unknown =>
    isMapping(value) && Object.keys(value).join() === 'generation_params'
      ? value.generation_params
      : value;
  const override = z.preprocess(unwrap, overridesSchema(limits)).optional();
  const weight = number('a number above 0, up to a million', (value) => value > 0 && value <= 1e6);
  const member = z.preprocess(
    (value) => (typeof value === 'string' ? { submission_id: value } : value),
    mapping({ submission_id: id, weight: weight.default(1), override }),
  );
  const submissions = stoppingEarly(
    z
      .array(member, { error: 'must be a list of ids, or of {submission_id, weight}' })
      .max(MAX_MEMBERS, tooMany)
      .refine(({ length }) => length > 0, { error: 'is empty. Add at least one member.' })
      .meta({ minItems: 1 }),
  );
  return { kind: choice(['blend']).default('blend'), submissions, override, ...named };
}

export function parseFunction(input: unknown): FunctionSubmission {
  const parsed = parseOrRefuse(mapping(FUNCTION_FIELDS), input, 'The function');
  const members = [...new Set([...parsed.members, ...membersCalledIn(parsed.source)])];
  if (members.length > MAX_MEMBERS) refuseProblems([`members ${tooMany.error}.`]);
  return { ...parsed, members };
}

export function parseBlend(input: unknown, limits: SubmissionLimits): BlendSubmission {
  const parsed: unknown = parseOrRefuse(mapping(blendFields(limits)), input, 'The blend');
  return parsed as BlendSubmission;
}

/** A function has `source`, a blend has `submissions`, and anything else should be a model. */
export function kindOfInput(input: unknown): 'model' | Composite['kind'] {
  const keys = isMapping(input) ? Object.keys(input).map(looseName) : [];
  if (keys.includes('modelrepo')) return 'model';
  if (keys.includes('source')) return 'function';
  return keys.includes('submissions') ? 'blend' : 'model';
}

export function parseAnySubmission(input: unknown, limits: SubmissionLimits): AnySubmission {
  const parse = { model: parseSubmission, function: parseFunction, blend: parseBlend };
  return parse[kindOfInput(input)](input, limits);
}

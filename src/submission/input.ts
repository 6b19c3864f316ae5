import { z } from 'zod';
import {
  QUALITY_FIELDS,
  type QualityInput,
  storedQualityInput,
} from '../assessments/quality/input';
import { type FormatterChoice, formatterSchema } from '../chat/formatter-input';
import { PRESET_NAMES, type PresetName } from '../chat/formatter-presets';
import { BEST_OF_WITH_REWARD, type GenerationParams } from '../chat/generation';
import { type SubmissionLimits, generationSchema } from '../chat/generation-input';
import { formatterSchema as wholeFormatter, generationParamsSchema } from '../chat/record';
import { ENGINE_NAMES, type EngineName } from '../engines';
import {
  isGgufName,
  isFolder,
  isPlainPath,
  isRevision,
  parseRepo,
  spellRepo,
} from '../platform/hub/reference';
import {
  NOT_A_MAPPING,
  isMapping,
  looseName,
  refuseProblems,
  show,
} from '../platform/input/problems';
import { addProblem, choice, flag, label, mapping, parseOrRefuse } from '../platform/input/schema';
import { describeError } from '../platform/refusal';
import { QUANTIZATION_CHOICES, type QuantizationChoice } from '../quantizer/model';
import { chooseEngine, engineNamed } from './engine-choice';
import { labelsSchema } from './labels';

export type { SubmissionLimits };

/** What an author submits. Only the repository is needed. */
export interface SubmissionInput extends QualityInput {
  /** `owner/name`, `owner/name@revision`, a model page's address, or a folder's absolute path. */
  model_repo: string;
  /** A branch, tag or commit. */
  revision?: string;
  /** The folder of the repository that holds the model, such as `checkpoint-500`. */
  subfolder?: string;
  /** A ready GGUF file in the repository, to be taken as it is. */
  model_file?: string;
  /** What a LoRA adapter is merged into, named as `model_repo` is. Left out, its config says. */
  base_model?: string;
  developer_uid?: string;
  model_name?: string;
  /** Lists, the leaderboard and comparisons can be narrowed to a label. */
  labels?: string[];
  /** What serves the model. Left out, the operator's default does. */
  engine?: EngineName;
  /** Chaiverse's name for `engine`. A name that is no engine's is passed over. */
  platform?: string;
  /** `auto` is the best type that fits the memory budget. The default depends on the engine. */
  quantization?: QuantizationChoice;
  /** Left out, the model's own format is used. */
  formatter?: PresetName | FormatterChoice;
  /** The model that picks among `best_of` replies, named as `model_repo` is. */
  reward_repo?: string;
  /** Left out, the reward model's own format is used. */
  reward_formatter?: PresetName | FormatterChoice;
  generation_params?: Partial<GenerationParams>;
  /** Leaves out the measurement of latency and throughput. */
  skip_profile?: boolean;
}

const formatterChoice = wholeFormatter
  .partial()
  .extend({ preset: z.enum(PRESET_NAMES).optional() });

export const submissionSchema = z.object({
  model_repo: z.string(),
  revision: z.string().optional(),
  subfolder: z.string().optional(),
  model_file: z.string().optional(),
  /** With `@revision`, if one was given. */
  base_model: z.string().optional(),
  developer_uid: z.string(),
  model_name: z.string().optional(),
  labels: z.array(z.string()).optional(),
  engine: z.enum(ENGINE_NAMES).optional(),
  quantization: z.enum(QUANTIZATION_CHOICES),
  formatter: formatterChoice.optional(),
  /** With `@revision`, if one was given. */
  reward_repo: z.string().optional(),
  reward_formatter: formatterChoice.optional(),
  generation_params: generationParamsSchema,
  ...storedQualityInput.shape,
  skip_profile: z.boolean().optional(),
});
/** A checked submission, with its defaults filled in. */
export type Submission = z.infer<typeof submissionSchema>;

const EXAMPLE = '{"model_repo": "distilbert/distilgpt2"}';

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- zod infers it
export function submissionFields(limits: SubmissionLimits) {
  return {
    model_repo: repository,
    revision: label(200).optional(),
    subfolder: label(512).optional(),
    model_file: label(512).optional(),
    base_model: z.preprocess(unlessBlank, withoutFile('takes no adapter').optional()),
    developer_uid: label(100).default('operator'),
    model_name: label(200).optional(),
    labels: labelsSchema,
    engine: choice(ENGINE_NAMES).optional(),
    platform: z
      .unknown()
      .optional()
      .describe(
        "Chaiverse's name for engine. Here it counts only if that engine can serve the submission.",
      ),
    quantization: choice(QUANTIZATION_CHOICES).optional(),
    formatter: formatterSchema(explainNestedKey).optional(),
    reward_repo: z.preprocess(unlessBlank, withoutFile('has no score head').optional()),
    reward_formatter: z.preprocess(unlessBlank, formatterSchema(explainNestedKey).optional()),
    generation_params: generationSchema(limits, explainNestedKey).prefault({}),
    ...QUALITY_FIELDS,
    skip_profile: flag().optional(),
  };
}

/** Throws a Refusal that names every bad field and its fix. Its result parses to itself. */
export function parseSubmission(input: unknown, limits: SubmissionLimits): Submission {
  if (!isMapping(input)) {
    const found = input === undefined || input === null ? 'empty' : show(input);
    refuseProblems([`The submission is ${found}, but ${NOT_A_MAPPING}, such as ${EXAMPLE}.`]);
  }
  const schema = mapping(submissionFields(limits), explainKey);
  const {
    model_repo: source,
    revision: given,
    subfolder: inner,
    model_file: named,
    base_model,
    reward_repo,
    reward_formatter,
    engine,
    platform,
    quantization,
    ...rest
  } = parseOrRefuse(schema, input, 'It');
  const revision = oneRevision(source, given);
  const subfolder = oneSubfolder(source, inner);
  const model_file = oneFile(source, named);
  if (model_file && base_model) {
    refuseProblems(['base_model is set, but model_file is taken as it is. Remove one of them.']);
  }
  if (!namesBestOf(input) && (reward_repo || limits.hasDefaultReward)) {
    rest.generation_params.best_of = Math.min(BEST_OF_WITH_REWARD, limits.best_of);
  }
  return {
    model_repo: source.repo,
    ...(revision && { revision }),
    ...(subfolder && { subfolder }),
    ...(model_file && { model_file }),
    ...(base_model && { base_model }),
    ...chooseEngine({ ...rest, engine, platform, quantization, model_file }, limits.defaultEngine),
    ...rest,
    ...(reward_repo && { reward_repo }),
    ...(reward_formatter && { reward_formatter }),
  };
}

function field(from: unknown, name: string): unknown {
  return Object.entries(isMapping(from) ? from : {}).find(
    ([key, value]) => looseName(key) === name && value !== null && value !== undefined,
  )?.[1];
}

/** Whether the author chose `best_of`, whose default depends on the operator's reward model. */
function namesBestOf(input: unknown): boolean {
  return field(field(input, 'generationparams'), 'bestof') !== undefined;
}

/** Removes the defaults that depend on the operator's settings, for the worker to fill in from its own. */
export function leaveDefaultsToWorker(submission: Submission, input: unknown): void {
  if (!namesBestOf(input)) Reflect.deleteProperty(submission.generation_params, 'best_of');
  if (field(input, 'engine') !== undefined || engineNamed(field(input, 'platform'))) return;
  delete submission.engine;
  if (field(input, 'quantization') === undefined)
    Reflect.deleteProperty(submission, 'quantization');
}

/** Chaiverse's clients send an empty text for none. */
function unlessBlank(value: unknown): unknown {
  return typeof value === 'string' && value.trim() === '' ? undefined : value;
}

const repository = z
  .string({ error: "must be a repository's name, such as distilbert/distilgpt2" })
  .transform((value, context) => {
    try {
      return parseRepo(value);
    } catch (error) {
      addProblem(context, describeError(error).replace(/^model_repo /, ''));
      return z.NEVER;
    }
  });

function withoutFile(lack: string): z.ZodType<string, string> {
  return repository.transform((reference, context) => {
    if (reference.file)
      addProblem(context, `is a GGUF file, which ${lack}. Name its safetensors model.`);
    return spellRepo(reference);
  });
}

function oneSubfolder(
  { subfolder, file }: ReturnType<typeof parseRepo>,
  typed: string | undefined,
): string | undefined {
  if (typed === undefined) return subfolder;
  const refuse = (problem: string): never =>
    refuseProblems([`subfolder is ${show(typed)}, but ${problem}`]);
  const given = typed.replace(/^\.?\/|\/$/g, '');
  if (!isPlainPath(given)) refuse('must be a path within model_repo, such as checkpoint-500.');
  const named = file ?? subfolder;
  if (named && named !== given) refuse(`model_repo names ${show(named)}. Keep one.`);
  return given;
}

function oneRevision(
  { repo, revision }: ReturnType<typeof parseRepo>,
  given: string | undefined,
): string | undefined {
  if (given === undefined) return revision;
  const refuse = (problem: string): never =>
    refuseProblems([`revision is ${show(given)}, but ${problem}`]);
  if (isFolder(repo)) refuse('model_repo is a folder, which has none. Remove it.');
  if (!isRevision(given)) refuse('must be a branch, tag or commit, such as main.');
  if (revision && revision !== given) refuse(`model_repo names ${show(revision)}. Keep one.`);
  return given;
}

function oneFile(
  { file }: ReturnType<typeof parseRepo>,
  given: string | undefined,
): string | undefined {
  if (given === undefined) return file;
  const refuse = (problem: string): never =>
    refuseProblems([`model_file is ${show(given)}, but ${problem}`]);
  if (!isGgufName(given))
    refuse("must be a GGUF file's path within model_repo, such as model-Q4_K_M.gguf.");
  if (file && file !== given) refuse(`model_repo names ${show(file)}. Keep one.`);
  return given;
}

const TOKEN_KEY = /^(hf|hub|huggingface|use)?(auth|access|api)?token$/;
const GENERATION_KEYS = Object.keys(generationParamsSchema.shape);
const FORMATTER_KEYS = Object.keys(formatterChoice.shape);
const OTHER_NAMES: Record<string, string> = {
  maxtokens: 'max_output_tokens',
  maxnewtokens: 'max_output_tokens',
  stop: 'stopping_words',
};

/** Advice for keys that people often misplace. Null ignores the key, because it has no value. */
function explainKey(key: string, value: unknown): string | null | undefined {
  const unset = value === null || value === undefined || value === '';
  if (TOKEN_KEY.test(key)) {
    return unset
      ? null
      : 'would be stored with the submission. Remove it, and use --token-env NAME instead.';
  }
  if (key === 'rewardrepo' || key === 'rewardformatter') {
    return unset ? null : 'belongs beside model_repo. Move it there.';
  }
  if (key === 'sweep') {
    return unset
      ? 'is empty. Indent its settings under it, each with a list of values, or remove it.'
      : 'belongs beside model_repo, in a file for "paddock submit", which submits each version.';
  }
  if (['submissionid', 'status', 'timestamp'].includes(key)) {
    return 'is set by Paddock, not by a submission. Remove it.';
  }
  const among = (names: string[]): boolean => names.some((name) => looseName(name) === key);
  if (among(GENERATION_KEYS)) return 'belongs under generation_params. Move it there.';
  if (among(FORMATTER_KEYS)) return 'belongs under formatter. Move it there.';
  return undefined;
}

function explainNestedKey(key: string, value: unknown): string | null | undefined {
  if (!Object.hasOwn(OTHER_NAMES, key)) return explainKey(key, value);
  return `is not a known key. Did you mean ${OTHER_NAMES[key]}?`;
}

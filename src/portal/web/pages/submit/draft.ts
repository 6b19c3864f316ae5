import type { StoredQualityInput } from '../../../../assessments/quality/input';
import type { Named, Overrides } from '../../../../chat/composite';
import { TEMPLATE_FIELDS, type Templates } from '../../../../chat/formatter';
import {
  type PresetName,
  PRESETS,
  recognizePreset,
  withoutThinking,
} from '../../../../chat/formatter-presets';
import type { GenerationParams } from '../../../../chat/generation';
import type { Findings } from '../../../../submission/findings';
import type { Submission } from '../../../../submission/input';
import { type OtherSettings, otherSettingsOf, withOtherSettings } from './other-settings';

export const EMPTY_SHARED = {
  model_name: '',
  labels: '',
  baseline: '',
  checks: '',
  conversations: '',
};

/** The fields that every kind of submission has. */
export type SharedDraft = typeof EMPTY_SHARED;

/** The form, as it was typed. An empty field gets its default. */
export interface Draft extends SharedDraft, OtherSettings {
  model_repo: string;
  base_model: string;
  engine: string;
  quantization: string;
  reward_repo: string;
  reward_formatter: string;
  generation: Partial<Record<keyof GenerationParams, string>>;
  preset: PresetName | '';
  /** Each preset's edited templates, which wait while another is chosen. */
  edits: Partial<Record<PresetName | '', Partial<Templates>>>;
  truncate_by_message: boolean;
  skip_profile: boolean;
}

const LISTS = ['stopping_words', 'dry_sequence_breakers'];

export const EMPTY_DRAFT: Draft = {
  model_repo: '',
  base_model: '',
  engine: '',
  quantization: '',
  reward_repo: '',
  reward_formatter: '',
  generation: {},
  preset: '',
  truncate_by_message: false,
  edits: {},
  ...EMPTY_SHARED,
  skip_profile: false,
};

/** What each part of the form is given. Errors are keyed by their field's dotted path. */
export interface FormPart<Typed = Draft> {
  draft: Typed;
  change: (changes: Partial<Typed>) => void;
  errors: Record<string, string>;
}

/** The body for Preflight. It omits the formatter, so that the findings show the model's own. */
export function checkOf(draft: Draft, token: string): object {
  const body = {
    model_repo: draft.model_repo.trim(),
    base_model: draft.base_model.trim() || undefined,
    engine: draft.engine || undefined,
    quantization: draft.quantization || undefined,
    hf_token: token.trim() || undefined,
    reward_repo: draft.reward_repo.trim() || undefined,
    reward_formatter: draft.reward_formatter || undefined,
    generation_params: generationOf(draft.generation),
  };
  return withOtherSettings(body, draft);
}

export function generationOf(typed: Draft['generation']): object {
  const given = Object.entries(typed).filter(([, text]) => text.trim());
  return Object.fromEntries(
    given.map(([name, text]) => [name, LISTS.includes(name) ? words(text) : numberOf(text)]),
  );
}

export function submissionOf(draft: Draft, token: string): object {
  const { preset, edits, truncate_by_message } = draft;
  const body = {
    ...checkOf(draft, token),
    ...sharedOf(draft),
    formatter: {
      ...(preset && !isWhole(edits[preset]) && { preset }),
      ...edits[preset],
      truncate_by_message: truncate_by_message || undefined,
    },
    skip_profile: draft.skip_profile || undefined,
  };
  return withOtherSettings(body, draft);
}

/** The form, filled in so that it gives this input again. */
export function draftOf(input: Submission): Draft {
  const [shared, own] = sharedDraftOf(input);
  const { model_repo, revision, base_model = '', engine = '', quantization, ...tuning } = own;
  const { formatter = {}, reward_repo = '', reward_formatter = {}, ...more } = tuning;
  const { generation_params, skip_profile = false, ...rest } = more;
  const { preset = '', truncate_by_message = false, ...templates } = formatter;
  const [generation, untyped] = generationDraftOf(generation_params);
  const { preset: rewardPreset = '', ...rewardTemplates } = reward_formatter;
  const isRewardPlain = Object.keys(rewardTemplates).length === 0;
  return {
    ...{ ...shared, base_model, engine, quantization, reward_repo, generation, skip_profile },
    ...{ preset, truncate_by_message },
    model_repo: revision ? `${model_repo}@${revision}` : model_repo,
    edits: Object.keys(templates).length > 0 ? { [preset]: templates } : {},
    reward_formatter: isRewardPlain ? rewardPreset : '',
    other: otherSettingsOf({
      ...rest,
      // A copy belongs to whoever submits it.
      developer_uid: undefined,
      generation_params: untyped,
      reward_formatter: isRewardPlain ? undefined : reward_formatter,
    }),
  };
}

/** The parameters as text, and those that their field cannot spell, such as an empty list. */
export function generationDraftOf(given: Overrides = {}): [Draft['generation'], object] {
  const typed: Record<string, string> = {};
  const untyped: Record<string, unknown> = {};
  for (const [name, value] of Object.entries<number | string[]>(given)) {
    const text = Array.isArray(value)
      ? value.map((word) => word.replaceAll('\n', '\\n')).join('\n')
      : String(value);
    const readsBack = JSON.stringify(generationOf({ [name]: text }));
    if (readsBack === JSON.stringify({ [name]: value })) typed[name] = text;
    else untyped[name] = value;
  }
  return [typed, untyped];
}

type Shared = Omit<Named, 'developer_uid'> & StoredQualityInput;

/** The fields that all kinds have, as text, and the rest of the input. */
export function sharedDraftOf<Input extends Shared>(
  input: Input,
): [SharedDraft, Omit<Input, keyof Shared>] {
  const { model_name = '', labels = [], baseline = '', ...more } = input;
  const { checks, conversations, ...rest } = more;
  const lists = { checks: jsonLines(checks), conversations: jsonLines(conversations) };
  const draft = { model_name, labels: labels.join(', '), baseline, ...lists };
  return [draft, rest as Omit<Input, keyof Shared>];
}

export function jsonLines(rows: object[] = []): string {
  return rows.map((row) => JSON.stringify(row)).join('\n');
}

/** The lists go as typed, so that an error's line is the one on the page. */
export function sharedOf({
  model_name,
  labels,
  baseline,
  checks,
  conversations,
}: SharedDraft): object {
  const given = Object.entries({ model_name, labels, baseline, checks, conversations });
  return Object.fromEntries(given.filter(([, text]) => text.trim()));
}

/** The templates that the submission would get. The model's own are known once it is checked. */
export function templatesOf({ edits, preset }: Draft, findings?: Findings): Templates | undefined {
  const edited = edits[preset];
  if (isWhole(edited)) return edited;
  if (!preset) return findings?.formatter;
  const own = findings?.facts.tokenizer.chat_template ?? '';
  const ownIfSame = recognizePreset(own)?.name === preset ? own : null;
  return { ...withoutThinking(PRESETS[preset], ownIfSame), ...edited };
}

function isWhole(templates?: Partial<Templates>): templates is Templates {
  return TEMPLATE_FIELDS.every((field) => templates?.[field] !== undefined);
}

/** Text that is not a number is sent unchanged, so that the portal's error explains it. */
export function numberOf(text: string): number | string {
  const value = Number(text.replace(/^(\s*-?\d+),(\d{1,2}\s*)$/, '$1.$2'));
  return Number.isFinite(value) ? value : text;
}

function words(text: string): string[] {
  return text
    .split('\n')
    .filter(Boolean)
    .map((word) => word.replaceAll('\\n', '\n'));
}

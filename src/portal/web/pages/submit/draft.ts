import type { Templates } from '../../../../chat/formatter';
import {
  type PresetName,
  PRESETS,
  recognizePreset,
  withoutThinking,
} from '../../../../chat/formatter-presets';
import type { GenerationParams } from '../../../../chat/generation';
import type { Findings } from '../../../../submission/findings';

export type QualityDraft = Record<'baseline' | 'checks' | 'conversations', string>;

export const EMPTY_QUALITY: QualityDraft = { baseline: '', checks: '', conversations: '' };

/** The form, as it was typed. An empty field gets its default. */
export interface Draft extends QualityDraft {
  model_repo: string;
  base_model: string;
  model_name: string;
  labels: string;
  engine: string;
  quantization: string;
  hf_token: string;
  reward_repo: string;
  reward_formatter: string;
  generation: Partial<Record<keyof GenerationParams, string>>;
  preset: PresetName | '';
  /** All five templates, once any of them has been edited. */
  edited?: Templates;
  truncate_by_message: boolean;
  skip_profile: boolean;
}

const LISTS = ['stopping_words', 'dry_sequence_breakers'];

export const EMPTY_DRAFT: Draft = {
  model_repo: '',
  base_model: '',
  model_name: '',
  labels: '',
  engine: '',
  quantization: '',
  hf_token: '',
  reward_repo: '',
  reward_formatter: '',
  generation: {},
  preset: '',
  truncate_by_message: false,
  ...EMPTY_QUALITY,
  skip_profile: false,
};

/** What each part of the form is given. Errors are keyed by their field's dotted path. */
export interface FormPart<Typed = Draft> {
  draft: Typed;
  change: (changes: Partial<Typed>) => void;
  errors: Record<string, string>;
}

/** The body for Preflight. It omits the formatter, so that the findings show the model's own. */
export function checkOf(draft: Draft): object {
  const { model_repo, quantization, hf_token, generation } = draft;
  return {
    model_repo: model_repo.trim(),
    base_model: draft.base_model.trim() || undefined,
    engine: draft.engine || undefined,
    quantization: quantization || undefined,
    hf_token: hf_token.trim() || undefined,
    reward_repo: draft.reward_repo.trim() || undefined,
    reward_formatter: draft.reward_formatter || undefined,
    generation_params: generationOf(generation),
  };
}

export function generationOf(typed: Draft['generation']): object {
  const given = Object.entries(typed).filter(([, text]) => text.trim());
  return Object.fromEntries(
    given.map(([name, text]) => [name, LISTS.includes(name) ? words(text) : numberOf(text)]),
  );
}

export function submissionOf(draft: Draft): object {
  const { model_name, preset, edited, truncate_by_message } = draft;
  return {
    ...checkOf(draft),
    model_name: model_name.trim() || undefined,
    labels: draft.labels.trim() || undefined,
    formatter: { ...(edited ?? (preset ? { preset } : {})), truncate_by_message },
    ...qualityOf(draft),
    skip_profile: draft.skip_profile || undefined,
  };
}

/** The lists go as typed, so that an error's line is the one on the page. */
export function qualityOf({ baseline, checks, conversations }: QualityDraft): object {
  const given = Object.entries({ baseline, checks, conversations });
  return Object.fromEntries(given.filter(([, text]) => text.trim()));
}

/** The templates that the submission would get. The model's own are known once it is checked. */
export function templatesOf({ edited, preset }: Draft, findings?: Findings): Templates | undefined {
  if (edited || !preset) return edited ?? findings?.formatter;
  const own = findings?.facts.tokenizer.chat_template ?? '';
  return withoutThinking(PRESETS[preset], recognizePreset(own)?.name === preset ? own : null);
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

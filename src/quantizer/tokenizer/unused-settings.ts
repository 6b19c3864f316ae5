/** Notes on what a repository's tokenizer and generation settings ask for, and Paddock does not do. */
import { z } from 'zod';
import { quote } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { readPythonJson } from '../python-json';
import { tokensAround } from './prompt-facts';
import { BRACKETED, type SavedTokenizer, specialTexts } from './read';
import { type Scheme, stepsOf } from './scheme';

const MOST_SHOWN = 3;

/** Each with the value that has no effect. transformers reads these only under `do_sample`. */
const SAMPLERS = {
  temperature: 1,
  top_p: 1,
  top_k: 0,
  min_p: 0,
  typical_p: 1,
  epsilon_cutoff: 0,
  eta_cutoff: 0,
};
const CONSTRAINTS = {
  repetition_penalty: 1,
  presence_penalty: 0,
  frequency_penalty: 0,
  no_repeat_ngram_size: 0,
  num_beams: 1,
  min_length: 0,
  min_new_tokens: 0,
  stop_strings: null,
  suppress_tokens: null,
  begin_suppress_tokens: null,
  bad_words_ids: null,
  sequence_bias: null,
  forced_bos_token_id: null,
  forced_eos_token_id: null,
};

export async function notesOnGeneration(files: ModelFiles): Promise<string[]> {
  const schema = z.record(z.string(), z.unknown());
  const given = (await readPythonJson(files, 'generation_config.json', schema)) ?? {};
  const set = Object.entries({ ...(given.do_sample ? SAMPLERS : {}), ...CONSTRAINTS }).flatMap(
    ([name, neutral]) => {
      const value = given[name] ?? neutral;
      if (value === neutral || (Array.isArray(value) && value.length === 0)) return [];
      return typeof value === 'number' ? `${name} ${value}` : name;
    },
  );
  if (set.length === 0) return [];
  return [
    `Replies follow generation_params, and not generation_config.json, which sets ${set.join(', ')}.`,
  ];
}

/** For llama.cpp. vLLM runs transformers' own tokenizer. */
export function notesOnSettings(
  { definition, isComplete, settings, template }: SavedTokenizer,
  scheme: Scheme,
  tokens: (string | undefined)[],
  addsBos: boolean,
): string[] {
  const { before, after } = tokensAround(definition);
  const isBert = scheme.model === 'bert';
  const around = isBert ? [] : [...before.slice(1), ...after];
  const added = new Set(definition.added_tokens.map(({ content }) => content));
  const unmatched = [...specialTexts(settings)].filter(
    (text) => !added.has(text) && (!BRACKETED.test(text) || template?.includes(text)),
  );
  const replaced = definition.added_tokens.filter(
    ({ id, content }) => id < tokens.length && content && tokens[id] !== content,
  );
  const normalizer = stepsOf(definition.normalizer).find(({ type }) => type === 'BertNormalizer');
  const differs = (name: string, inForce: boolean): string | false =>
    settings[name] === !inForce && `${name}: ${!inForce} in tokenizer_config.json is not applied`;
  return [
    ...(definition.omissions ?? []),
    around.length > 0 && `${some(around)} is not put around each text`,
    unmatched.length > 0 && `the special token ${some(unmatched)} is read as ordinary text`,
    isComplete &&
      replaced.length > 0 &&
      `the added token ${some(replaced.map(({ content }) => content))} has lost its id to another`,
    !isBert && differs('add_bos_token', addsBos),
    !isBert && after.length === 0 && differs('add_eos_token', false),
    differs('split_special_tokens', false),
    scheme.model === 'llama' && differs('add_prefix_space', scheme.spacePrefix),
    scheme.model === 'gpt2' && differs('add_prefix_space', false),
    scheme.model === 'gpt2' && scheme.pre !== 'tekken' && differs('fix_mistral_regex', false),
    !!definition.model.dropout && 'BPE dropout is not applied',
    normalizer?.handle_chinese_chars === false && 'Chinese characters are always split apart',
    normalizer?.clean_text === false && 'control characters are always removed',
    isComplete && !!settings.auto_map && "the repository's own tokenizer class never runs",
  ].flatMap((difference) =>
    difference ? `Token ids can differ from the repository's tokenizer: ${difference}.` : [],
  );
}

/** Beyond llama.cpp's three, only a special token can end a reply. */
export function notesOnEnds(lost: (string | undefined)[]): string[] {
  return lost.length > 0 ? [`The token ${some(lost)} in eos_token_id does not end a reply.`] : [];
}

function some(texts: (string | undefined)[]): string {
  const more = texts.length > MOST_SHOWN ? ` and ${texts.length - MOST_SHOWN} more` : '';
  return texts.slice(0, MOST_SHOWN).map(quote).join(', ') + more;
}

// The portal words its messages for programs and commands. The pages reword them here.
import type { TemplateField } from '../../chat/formatter';
import type { GenerationParams } from '../../chat/generation';

export const PARAMETER_LABELS: Record<keyof GenerationParams, string> = {
  temperature: 'Temperature',
  top_p: 'Top p',
  min_p: 'Min p',
  top_k: 'Top k',
  presence_penalty: 'Presence penalty',
  frequency_penalty: 'Frequency penalty',
  repetition_penalty: 'Repetition penalty',
  best_of: 'Best of',
  max_input_tokens: 'Max input tokens',
  max_output_tokens: 'Max output tokens',
  stopping_words: 'Stopping words',
  dry_multiplier: 'DRY multiplier',
  dry_base: 'DRY base',
  dry_allowed_length: 'DRY allowed length',
  dry_penalty_last_n: 'DRY range',
  dry_sequence_breakers: 'DRY sequence breakers',
  xtc_probability: 'XTC probability',
  xtc_threshold: 'XTC threshold',
};

export const TEMPLATE_LABELS: Record<TemplateField, string> = {
  memory_template: 'Memory template',
  prompt_template: 'Prompt template',
  bot_template: 'Bot template',
  user_template: 'User template',
  response_template: 'Response template',
};

/** What the forms call the API's fields. */
export const FIELD_LABELS: Record<string, string> = {
  ...PARAMETER_LABELS,
  ...TEMPLATE_LABELS,
  model_repo: 'Repository',
  base_model: 'Base model',
  model_name: 'Name',
  hf_token: 'Access token',
  reward_repo: 'Reward model',
  reward_formatter: 'Reward formatter',
};

/** For fields that no form has under one label. */
const FIELD_PHRASES: Record<string, string> = {
  model_file: "the GGUF file's address",
  user_id: 'user id',
  bot_name: "the character's name",
  user_name: 'your name',
  chat_history: 'the conversation',
  throughput_3p7s: 'the throughput at 3.7 s',
};

const REWORDINGS: [RegExp, string][] = [
  [/ \(--token-env, [^)]*\)/g, ', as the access token'],
  [/Could not fetch \S+ from (\S+): /g, 'The hub at $1 is down or cannot be reached: '],
  [/Check the network and HF_ENDPOINT, or try/g, 'Try'],
  [/, or use the paddock command on Paddock's own machine/g, ''],
  [/, which only the paddock command reads\. Send/g, '. Paste'],
  [/, such as distilbert\/distilgpt2/g, ', such as Qwen/Qwen3-0.6B'],
  [/the last of PADDOCK_PROFILE_BATCH_SIZES/g, 'the largest batch size that the operator allows'],
  [/\bmodel_repo (?=")/g, 'The repository '],
  [/ in model_file\b/g, ' in “Repository”, by its address'],
  [/\b([Ss]et) engine: /g, '$1 “Engine” to '],
  [/\bengine: (?=vllm|llama\.cpp)/g, 'the engine '],
  [/\bset only quantization: /g, 'set only “Weight type” to '],
  [/\b([Ss]et) quantization\b/g, '$1 “Weight type”'],
  [/\bSet formatter\b/g, 'Set “Preset”'],
  [/\b(the|its|a) formatter\b/g, '$1 prompt format'],
];

const VARIABLE = /\b(?:PADDOCK|TEMPORAL|HF|NODE)_[A-Z_]+\b/g;
const COMMAND = /"paddock [a-z][^"]*"/;
const ADVICE = /^(Set|Unset|Check|Change|Correct|Start|See|Use|Otherwise|If|The operator)\b/;
const QUOTES_AN_OPERATOR = /\bThe gate \S+ was (approved|rejected) by /;
const ASK = 'Ask the operator for help.';

/** A quoted value, or else a field's name that is no part of an id, a path or a placeholder. */
const QUOTE_OR_FIELD =
  /"(?:[^"\\\n]|\\.)*"|(?<![\w/.{'-])((?:generation_params|formatter|override)\.)?([a-z][a-z\d_]*)(?:\[\d+\](?:\.\w+)?)?(?![\w/}-]|\.\w)/g;

/** Names fields as the forms do, and leaves commands and variables to the operator. */
export function forWeb(message: string): string {
  return QUOTES_AN_OPERATOR.test(message) ? message : withLabels(withoutCommands(message));
}

/** For a message about a text whose own keys and names must stay as they were typed. */
export function withoutCommands(message: string): string {
  const reworded = REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), message);
  return reworded.replace(/.+/g, (line) => {
    const sentences = line.split(/(?<=\.) (?=[A-Z]|"paddock )/).map(withoutCommand);
    return sentences
      .filter((one, at) => one && (one !== ASK || sentences.indexOf(ASK) === at))
      .join(' ');
  });
}

function withoutCommand(sentence: string): string {
  if (sentence.search(VARIABLE) < 0 && !COMMAND.test(sentence)) return sentence;
  // Such a sentence says which command lists what the pages list.
  if (sentence.startsWith('"paddock ')) return '';
  const asking = /^.*?\bask the operator\b/i.exec(sentence);
  if (asking) return `${asking[0]} for help.`;
  if (ADVICE.test(sentence)) return ASK;
  return sentence
    .replace(/; "paddock .*/, '.')
    .replace(/(past|within) PADDOCK_\w+/, '$1 the time limit')
    .replace(VARIABLE, (_, at: number) => `${at === 0 ? 'The' : 'the'} operator's setting`);
}

function withLabels(message: string): string {
  return message.replace(
    QUOTE_OR_FIELD,
    (found, parent: string | undefined, name: string | undefined, at: number) => {
      if (!name || !(parent || name.includes('_'))) return found;
      if (FIELD_LABELS[name]) return `“${FIELD_LABELS[name]}”`;
      const phrase = FIELD_PHRASES[name] ?? found;
      const beginsSentence = phrase !== found && /(^|\n|\. )$/.test(message.slice(0, at));
      return beginsSentence ? phrase.charAt(0).toUpperCase() + phrase.slice(1) : phrase;
    },
  );
}

/** vLLM runs transformers' own tokenizer, so only its special tokens and template matter here. */
import { z } from 'zod';
import { readJson, readText, readWhole } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import type { TokenizerFacts } from '../model';
import { refuseOwnCode } from '../tokenizer/older-forms';
import { findBoundaries, promptFacts } from '../tokenizer/prompt-facts';
import { type Definition, type Settings, readTokenizer, vocabularySchema } from '../tokenizer/read';
import { stepsOf } from '../tokenizer/scheme';
import { parseSentencePiece } from '../tokenizer/sentencepiece';
import { notesOnGeneration } from '../tokenizer/unused-settings';
import { addedTokensOf, tokensById } from '../tokenizer/vocabulary';

const tekkenSchema = z.object({
  special_tokens: z.array(z.object({ rank: z.int().min(0), token_str: z.string() })).nullish(),
});
const OWN_CLASS =
  "Token ids come from tokenizer.json, since the repository's own tokenizer class never runs.";
/** A line of a tiktoken file: a token in base 64, and its rank. */
const TIKTOKEN = /^[\w+/=]+ 0\r?\n/;

export async function describeTokenizer(
  files: ModelFiles,
  config: object,
  size: number,
): Promise<TokenizerFacts> {
  const saved = await readTokenizer(files, size, (own) => readOlderForms(files, own));
  const { definition, settings } = saved;
  const tokens = tokensById(definition, size, files.label);
  const { bos, leadsText, ends } = await findBoundaries(files, config, saved, tokens);
  const [eos, ...moreEnds] = ends;
  if (eos === undefined) {
    throw new Refusal(
      `The tokenizer of ${files.label} names no token that ends a text. ` +
        'Set eos_token in tokenizer_config.json.',
    );
  }
  const scheme = { model: definition.model.byte_fallback ? 'llama' : 'gpt2' } as const;
  const added = addedTokensOf(definition, scheme, tokens, new Set([bos, ...ends]));
  // transformers heeds add_bos_token only where there is no tokenizer.json.
  const isAsked = !saved.isComplete && settings.add_bos_token === true;
  const space_prefix = spacePrefixOf(definition, settings);
  return {
    ...promptFacts(saved, tokens, added, { bos, eos, moreEnds }),
    adds_bos: bos !== undefined && (leadsText || isAsked),
    needs_nfc: false,
    ...(space_prefix && { space_prefix }),
    notes: [...(settings.auto_map ? [OWN_CLASS] : []), ...(await notesOnGeneration(files))],
  };
}

function spacePrefixOf(definition: Definition, settings: Settings): TokenizerFacts['space_prefix'] {
  const steps = [...stepsOf(definition.normalizer), ...stepsOf(definition.pre_tokenizer)];
  const step = steps.find(({ type }) => type === 'Metaspace' || type === 'Prepend');
  if (!step) return undefined;
  // This class builds its steps from its settings, whatever tokenizer.json says.
  if (settings.tokenizer_class?.startsWith('LlamaTokenizer')) {
    if (settings.add_prefix_space === false) return undefined;
    return settings.legacy ? 'unspaced' : 'first';
  }
  if (step.type === 'Prepend') return 'all';
  if (step.prepend_scheme === 'never' || step.add_prefix_space === false) return undefined;
  return step.prepend_scheme === 'first' ? 'first' : 'unspaced';
}

async function readOlderForms(files: ModelFiles, settings: Settings): Promise<Definition> {
  const fix = 'Load it with AutoTokenizer, and save it as tokenizer.json with save_pretrained.';
  refuseOwnCode(files.label, settings);
  const definition = await readVocabulary(files);
  if (!definition) throw new Refusal(`${files.label} has no tokenizer that Paddock reads. ${fix}`);
  return definition;
}

async function readVocabulary(files: ModelFiles): Promise<Definition | undefined> {
  const plain = (vocab = {}): Definition => ({ added_tokens: [], model: { vocab } });
  const specials = (await readJson(files, 'tekken.json', tekkenSchema))?.special_tokens;
  if (specials) {
    const added_tokens = specials.map(({ rank, token_str }) => ({
      id: rank,
      content: token_str,
      special: true,
    }));
    return { ...plain(), added_tokens };
  }
  const model =
    (await readWhole(files, 'tokenizer.model')) ?? (await readWhole(files, 'spiece.model'));
  if (model && TIKTOKEN.test(model.toString('latin1', 0, 64))) return plain();
  if (model) {
    const pieces = parseSentencePiece(model);
    if (!pieces) return undefined;
    const prepend_scheme = pieces.addsPrefix ? 'first' : 'never';
    const pre_tokenizer = { type: 'Metaspace', prepend_scheme };
    return { ...plain(pieces.vocab), added_tokens: pieces.added_tokens, pre_tokenizer };
  }
  const vocab = await readJson(files, 'vocab.json', vocabularySchema);
  if (vocab) return plain(vocab);
  const words = (await readText(files, 'vocab.txt'))?.replace(/\n+$/, '').split('\n');
  return words && plain(Object.fromEntries(words.map((word, id) => [word, id])));
}

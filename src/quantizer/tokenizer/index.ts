import type { ModelFiles } from '../../platform/hub/source';
import { Refusal } from '../../platform/refusal';
import type { Metadata } from '../gguf';
import type { ModelFacts, TokenizerFacts } from '../model';
import { notesOnDifferences } from './added-tokens';
import { readOlderForm } from './older-forms';
import { findBoundaries, promptFacts } from './prompt-facts';
import { readTokenizer } from './read';
import { chooseScheme, spacePrefixOf } from './scheme';
import { notesOnEnds, notesOnGeneration, notesOnSettings } from './unused-settings';
import { addedTokensOf, tokensById, vocabularySettings } from './vocabulary';

/** llama.cpp finds Gemma 4's thoughts and tool calls by these, and a control token has no text. */
const SPELLED_IN_REPLIES = /^(<\|(channel|tool_call)>|<(channel|tool_call)\|>|<\|"\|>)$/;

/** The tokenizer's GGUF settings, without the leading `tokenizer.ggml.`, and its facts. */
export async function describeTokenizer(
  files: ModelFiles,
  config: unknown,
  size: number,
  purpose: ModelFacts['purpose'],
): Promise<{ settings: Metadata; facts: TokenizerFacts }> {
  const { label } = files;
  const { model_type } = Object(config) as { model_type?: unknown };
  const saved = await readTokenizer(files, size, (own) => readOlderForm(files, own, model_type));
  const { definition, settings } = saved;
  for (const token of definition.added_tokens) {
    if (SPELLED_IN_REPLIES.test(token.content)) token.special = false;
  }
  const refuse = (problem: string, fix: string): never => {
    throw new Refusal(`The tokenizer of ${label} ${problem}. ${fix}`);
  };
  const scheme = chooseScheme(definition, label);
  const wordPiece = scheme.model === 'bert';
  if (wordPiece && purpose === 'chat') {
    refuse('is WordPiece, which cannot spell out replies', 'Use a model with a BPE tokenizer.');
  }

  const tokens = tokensById(definition, size, label);
  const idOf = (text: string | null | undefined): number | undefined =>
    text && tokens.includes(text) ? tokens.indexOf(text) : undefined;
  const found = await findBoundaries(files, config, saved, tokens);
  const bos = wordPiece ? idOf(settings.cls_token ?? '[CLS]') : found.bos;
  // llama.cpp has three places for tokens that end a reply, and knows the usual ones by name too.
  const [eos, eot, eom, ...moreEnds] = wordPiece
    ? [idOf(settings.sep_token ?? '[SEP]')]
    : found.ends;
  if (eos === undefined || (wordPiece && bos === undefined)) {
    refuse(
      wordPiece ? 'lacks [CLS] or [SEP]' : 'names no token that ends a text',
      `Set ${wordPiece ? 'cls_token and sep_token' : 'eos_token'} in tokenizer_config.json.`,
    );
  }
  const unknown = idOf(
    definition.model.unk_token ?? settings.unk_token ?? (wordPiece ? '[UNK]' : null),
  );
  const ids = {
    bos_token_id: bos ?? eos,
    eos_token_id: eos,
    eot_token_id: eot,
    eom_token_id: eom,
    unknown_token_id: unknown,
    ...(wordPiece && {
      // The misspelling is llama.cpp's.
      seperator_token_id: eos,
      padding_token_id: idOf(settings.pad_token ?? '[PAD]'),
      mask_token_id: idOf(settings.mask_token ?? '[MASK]'),
    }),
  };
  // Only Llama's own tokenizer class lets add_bos_token overrule tokenizer.json.
  const asked = scheme.model === 'llama' || !saved.isComplete ? settings.add_bos_token : undefined;
  const addsBos = wordPiece || (bos !== undefined && (asked ?? found.leadsText));
  const specialIds = new Set([...Object.values(ids), ...moreEnds]);
  const added = addedTokensOf(definition, scheme, tokens, specialIds);
  const space_prefix = spacePrefixOf(definition, scheme);
  const lostEnds = moreEnds.filter((end) => !added.some(({ id }) => id === end));

  return {
    settings: {
      ...vocabularySettings(definition, scheme, tokens, specialIds, label),
      ...ids,
      add_bos_token: addsBos,
      add_eos_token: wordPiece,
    },
    facts: {
      ...promptFacts(saved, tokens, added, { bos, eos, moreEnds }),
      adds_bos: addsBos,
      needs_nfc: scheme.needsNfc,
      ...(space_prefix && { space_prefix }),
      notes: [
        ...notesOnDifferences(definition, scheme, added, space_prefix),
        ...notesOnSettings(saved, scheme, tokens, addsBos),
        ...notesOnEnds(lostEnds.map((id) => tokens[id ?? -1])),
        ...(purpose === 'chat' ? await notesOnGeneration(files) : []),
      ],
    },
  };
}

import type { Inference, TokenizerInput } from '../engines/inference';
import { Refusal } from '../platform/refusal';
import { sum } from '../platform/units';
import type { Conversation } from './conversation';
import { promptForSections } from './conversation-prompt';
import type { PromptedModel } from './message-prompt';
import { type PromptSizes, keepBytes, planPrompt } from './prompt-budget';
import {
  type PromptSections,
  type Section,
  type Span,
  expectsBos,
  fillSections,
  inOrder,
  promptSections,
  spanText,
  templateText,
} from './prompt-parts';
import { knownControlTokens, normalized, tokenInput } from './token-input';
import { CUT_PARTS, type CutPart } from './truncation';

export interface Prompt {
  text: string;
  tokens: number[];
  /** Absent if nothing was cut. */
  truncated?: CutPart[];
}

/** Far above any real text's average. Text beyond this is cut before the tokenizer sees it. */
export const MAX_BYTES_PER_TOKEN = 32;

/** A formatter may spell any of a model's control tokens, and only the engine knows them all. */
export async function controlTokensOf(
  inference: Inference,
  { formatter, tokenizer, template }: PromptedModel,
  signal: AbortSignal,
): Promise<ReadonlyMap<string, number>> {
  if (template) return knownControlTokens(tokenizer);
  return inference.controlTokens((tokenizer.bos_token ?? '') + templateText(formatter), signal);
}

/**
 * The prompt for a conversation, cut to `maxTokens`. One that fits takes one round trip. Where a chat
 * template writes it, the formatter only estimates what each message takes.
 */
export async function buildPrompt(
  inference: Inference,
  model: PromptedModel,
  conversation: Conversation & { reply?: string },
  maxTokens: number,
  signal: AbortSignal,
): Promise<Prompt> {
  const { formatter, tokenizer } = model;
  const wantsBos = expectsBos(tokenizer);
  const controls = await controlTokensOf(inference, model, signal);

  const normalize = (text: string): string => normalized(text, tokenizer);
  const toInput = (spans: Span[]): TokenizerInput => tokenInput(spans, controls, tokenizer);
  const fill = (section: Section): Span[] => fillSections([section], conversation);
  const encode = async (sections: PromptSections): Promise<Prompt> => {
    const spans = await promptForSections(model, sections, conversation, signal);
    const [tokens = []] = await inference.tokenize([toInput(spans)], signal);
    const truncated = partsCut(conversation, sections);
    return { text: normalize(spanText(spans)), tokens, ...(truncated.length > 0 && { truncated }) };
  };
  const cut = async (section: Section, tokens: number, side: 'start' | 'end'): Promise<Section> => {
    if (tokens === Infinity) return section;
    const content = await keepTokens(inference, normalize(section.content), tokens, side, signal);
    return { ...section, content };
  };

  const all = withinBytes(
    promptSections(formatter, conversation, conversation.reply),
    maxTokens,
    fill,
  );
  const whole = await encode(all);
  if (whole.tokens.length <= maxTokens) return whole;

  const { sizes, response } = await measure(all, async (sections) => {
    const ids = await inference.tokenize(sections.map(fill).map(toInput), signal);
    return ids.map(({ length }) => length);
  });
  // Tokens merge differently at the cuts, so a plan can overshoot. Each retry aims lower.
  for (let budget = maxTokens - response - Number(wantsBos), retry = 0; budget > 0; retry++) {
    const plan = planPrompt(sizes, budget, formatter.truncate_by_message);
    const [memory, prompt, ...history] = await Promise.all([
      cut(all.memory, plan.memory, 'start'),
      cut(all.prompt, plan.prompt, 'end'),
      ...all.history
        .slice(all.history.length - plan.history.length)
        .map((message, index) => cut(message, plan.history[index] ?? 0, 'end')),
    ]);
    const built = await encode({ memory, prompt, history, response: all.response });
    if (built.tokens.length <= maxTokens) return built;
    budget -= (built.tokens.length - maxTokens) * 2 ** retry;
  }
  throw new Refusal(
    `The prompt format's templates and the names alone take more than max_input_tokens (${maxTokens}). ` +
      'Shorten them, or raise generation_params.max_input_tokens.',
  );
}

function partsCut(whole: Conversation, { memory, prompt, history }: PromptSections): CutPart[] {
  const isCut = {
    memory: memory.content !== whole.memory,
    prompt: prompt.content !== whole.prompt,
    chat_history: whole.chat_history.some(({ message }, at) => history[at]?.content !== message),
  };
  return CUT_PARTS.filter((part) => isCut[part]);
}

/** Leaves out what could never fit, so that the tokenizer's work is bounded by the budget. */
function withinBytes(
  { memory, prompt, history, response }: PromptSections,
  maxTokens: number,
  fill: (section: Section) => Span[],
): PromptSections {
  const limit = maxTokens * MAX_BYTES_PER_TOKEN;
  const shorten = (section: Section, side: 'start' | 'end'): Section => ({
    ...section,
    content: keepBytes(section.content, limit, side),
  });
  const recent: Section[] = [];
  let length = 0;
  for (const message of history.toReversed()) {
    if (length > limit) break;
    recent.push(shorten(message, 'end'));
    length += spanText(fill(message)).length;
  }
  return {
    memory: shorten(memory, 'start'),
    prompt: shorten(prompt, 'end'),
    history: recent.reverse(),
    response,
  };
}

async function measure(
  sections: PromptSections,
  count: (sections: Section[]) => Promise<number[]>,
): Promise<{ sizes: PromptSizes; response: number }> {
  const list = inOrder(sections);
  const templates = [...new Set(list.map(({ template }) => template))];
  const counts = await count([
    ...list,
    ...templates.map((template) => ({ template, content: '' })),
  ]);
  const size = (section: Section): { full: number; empty: number } => ({
    full: counts[list.indexOf(section)] ?? 0,
    empty: counts[list.length + templates.indexOf(section.template)] ?? 0,
  });
  const { memory, prompt, history, response } = sections;
  return {
    sizes: { memory: size(memory), prompt: size(prompt), history: history.map(size) },
    response: size(response).full,
  };
}

export async function keepTokens(
  inference: Inference,
  text: string,
  count: number,
  side: 'start' | 'end',
  signal: AbortSignal,
): Promise<string> {
  const sizes = await inference.tokenSizes(text, signal);
  return keepBytes(text, sum((side === 'start' ? sizes : sizes.reverse()).slice(0, count)), side);
}

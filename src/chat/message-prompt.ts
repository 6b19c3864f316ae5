import { refuseProblems } from '../platform/input/problems';
import type { TokenizerFacts } from '../quantizer/model';
import type { ChatInput, Message } from './completion';
import type { Formatter } from './formatter';
import { expectsBos, type Span, spanText, withOneBos } from './prompt-parts';
import type { ReplyFormat } from './reply/reader';
import { USUAL_THOUGHT } from './reply/thoughts';
import { turnEnds } from './reply/turn-ends';
import { renderMessages, type TemplateModel } from './template/render';
import type { TemplateTraits } from './template/traits';
import { formatMessages, namesIn, withSpeaker } from './turns';

/** A model with a `template` is prompted by its own chat template, and any other by its formatter. */
export interface PromptedModel {
  formatter: Formatter;
  tokenizer: TokenizerFacts;
  template?: TemplateTraits;
  parses_tool_calls?: boolean;
}

export interface MessagePrompt {
  spans: Span[];
  format: Omit<ReplyFormat, 'stops'>;
  /** Set where the reply may call tools. `opening` is the end of the prompt that opens the reply. */
  toolUse?: { opening: string; thinks: boolean };
  /** Where the prompt is not simply the template's rendering of the request. */
  notes: string[];
}

const NO_TOOLS = "this model's prompt format has no tool calls";

/** The prompt for an OpenAI request. It needs no service. A last message of the assistant is left open. */
export async function promptForMessages(
  model: PromptedModel,
  input: ChatInput,
  signal?: AbortSignal,
): Promise<MessagePrompt> {
  const { template, tokenizer } = model;
  refuseUnhonoured(model, input);
  const prompt = template
    ? await fromTemplate({ ...model, template }, input, signal)
    : fromFormatter(model, input);
  if (input.tools && !template?.lists_tools)
    prompt.notes.push(`The tools are left out: ${NO_TOOLS}.`);
  const { bos_token: bos, adds_bos } = tokenizer;
  const isSpelled = bos !== null && model.formatter.memory_template.startsWith(bos);
  return {
    ...prompt,
    spans: withOneBos(prompt.spans, bos, template ? adds_bos : isSpelled || expectsBos(tokenizer)),
  };
}

/** How to read the reply to a prompt that ends in `ending`. */
export function replyFormat(
  { template, formatter, tokenizer }: PromptedModel,
  names: Parameters<typeof turnEnds>[1],
  ending: string,
): Omit<ReplyFormat, 'stops'> {
  const thought = template?.thought ?? USUAL_THOUGHT;
  const ends = template?.turn_ends ?? turnEnds(formatter, names);
  return {
    turnEnds: [...ends, ...(tokenizer.more_end_tokens ?? [])],
    thought,
    startsInThought: ending.trimEnd().endsWith(thought.open),
    trims: true,
  };
}

/** The rendered messages, and then the first words of the answer, behind any header or thought. */
export async function withAnswerBegun(
  model: TemplateModel,
  messages: Message[],
  words: string,
  signal?: AbortSignal,
): Promise<Span[]> {
  const { spans } = await renderMessages(model, messages, {}, signal);
  const { missing_header, answer_opening } = model.template;
  return [...spans, own(missing_header + answer_opening), { text: words, fromTemplate: false }];
}

function own(text: string): Span {
  return { text, fromTemplate: true };
}

function fromFormatter(
  model: PromptedModel,
  { messages, variables, reasoning_effort }: ChatInput,
): MessagePrompt {
  const { spans, continues } = formatMessages(model.formatter, messages, model.tokenizer.bos_token);
  const format = {
    ...replyFormat(model, namesIn(messages), spanText(spans.slice(-3))),
    trims: !continues,
  };
  const idle =
    'chat_template_kwargs and reasoning_effort have no effect: this submission is prompted by a formatter.';
  return { spans, format, notes: variables || reasoning_effort ? [idle] : [] };
}

async function fromTemplate(
  model: PromptedModel & TemplateModel,
  input: ChatInput,
  signal?: AbortSignal,
): Promise<MessagePrompt> {
  const { missing_header, answer_opening, thought, lists_tools } = model.template;
  const last = input.messages.at(-1);
  const open = last?.role === 'assistant' && !last.tool_calls ? last : undefined;
  const messages = open ? input.messages.slice(0, -1) : input.messages;
  const thinking = thinkingOf(input);
  const variables = {
    ...(input.reasoning_effort && { reasoning_effort: input.reasoning_effort }),
    enable_thinking: thinking ?? false,
    ...input.variables,
    ...(lists_tools && input.tools && { tools: input.tools }),
  };
  const { spans, notes } = await renderMessages(model, messages, variables, signal);
  spans.push(own(missing_header));

  const begun = open?.content ? withSpeaker(open) : '';
  const isInThought = !!thought && spanText(spans.slice(-2)).trimEnd().endsWith(thought.open);
  const answersAtOnce = !!input.schema || (begun ? !thinking : isInThought && thinking === false);
  // A token carries the space before it, so a prompt must not end in one.
  if (answersAtOnce) spans.push(own(begun ? answer_opening : answer_opening.replace(/ +$/, '')));
  if (answersAtOnce && isInThought)
    notes.push('The chat template opens a thought, which Paddock closes.');
  if (begun) spans.push({ text: begun, fromTemplate: false });

  const format = { ...replyFormat(model, undefined, spanText(spans.slice(-4))), trims: !begun };
  const isMarkerOwed = !answersAtOnce && !(thought && answer_opening.includes(thought.close));
  if (isMarkerOwed) format.answerMarker = answer_opening.trim();
  if (begun || !mayCallTools(model, input)) return { spans, format, notes };

  const without = await renderMessages(
    model,
    messages,
    { ...variables, add_generation_prompt: false },
    signal,
  );
  const [whole, history] = [spanText(spans), spanText(without.spans)];
  let shared = 0;
  while (shared < history.length && history[shared] === whole[shared]) shared++;
  const toolUse = {
    opening: whole.slice(shared),
    thinks: thinking ?? format.startsInThought === true,
    ...(format.startsInThought && { openThought: format.thought?.open }),
  };
  return { spans, format: { ...format, startsInThought: false }, toolUse, notes };
}

/** Undefined where the request says nothing of it. */
function thinkingOf({ variables, reasoning_effort }: ChatInput): boolean | undefined {
  const asked = variables?.enable_thinking ?? variables?.thinking;
  if (typeof asked === 'boolean') return asked;
  return reasoning_effort === undefined ? undefined : reasoning_effort !== 'none';
}

function mayCallTools(
  { template, parses_tool_calls }: PromptedModel,
  { tools, tool_choice }: ChatInput,
): boolean {
  const isAble =
    !!template?.lists_tools && template.shows_tool_calls && parses_tool_calls !== false;
  return isAble && !!tools && tool_choice !== 'none';
}

function refuseUnhonoured(model: PromptedModel, input: ChatInput): void {
  const { template } = model;
  const { messages, tool_choice = 'auto', schema } = input;
  const call = messages.findIndex(({ tool_calls }) => tool_calls);
  const result = messages.findIndex(({ role }) => role === 'tool');
  const last = messages.at(-1);
  const isForced = tool_choice !== 'auto' && tool_choice !== 'none';
  const problems = [
    isForced &&
      !mayCallTools(model, input) &&
      `tool_choice cannot be honoured: ${NO_TOOLS}. Use "auto" or "none".`,
    isForced &&
      last?.role === 'assistant' &&
      last.content &&
      !last.tool_calls &&
      'tool_choice cannot force a call in a reply that has begun. Remove the last message.',
    call >= 0 &&
      !template?.shows_tool_calls &&
      `messages[${call}].tool_calls cannot be shown: ${NO_TOOLS}. Send it as text.`,
    result >= 0 &&
      !template?.shows_tool_results &&
      `messages[${result}].role cannot be "tool": ${NO_TOOLS}. Send it as the user's.`,
    schema &&
      mayCallTools(model, input) &&
      'response_format would rule out tool calls. Leave it out, or set tool_choice to "none".',
    schema &&
      template?.thought &&
      thinkingOf(input) &&
      'response_format holds from the first token, and leaves no room to think. Turn thinking off.',
  ].flatMap((problem) => problem || []);
  if (problems.length > 0) refuseProblems(problems);
}

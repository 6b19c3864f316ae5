import { type Inference, type TokenLogprobs, withDeadline } from '../engines/inference';
import type { Delta } from './completion';
import type { Conversation } from './conversation';
import { type GenerationParams, dryRange } from './generation';
import { type PromptedModel, replyFormat } from './message-prompt';
import { buildPrompt } from './prompt';
import type { ChatReply, ModelInput } from './record';
import { writeReply, type Written } from './reply/write';
import { bestOf, type Reward, candidateSeeds } from './reward';

export interface ChatModel extends PromptedModel {
  generation_params: GenerationParams;
  /** Picks among `best_of` candidates. Without one, a single reply is written. */
  picker?: Reward;
}

export interface ChatOptions {
  /** For the whole chat, tokenizing included. */
  timeoutSeconds: number;
  /** Stops the clock of `timeoutSeconds`. */
  isPaused?: () => boolean;
  /** How many of `best_of`'s candidates it may write at once. */
  atOnce?: number;
  signal?: AbortSignal;
  seed?: number;
  /** Bypasses the prompt cache and generates exactly `max_output_tokens`. */
  measuring?: boolean;
  /** Gets the reply as it is made, or whole if a reward model picks it. The pieces join to `model_output`. */
  onText?: (text: string) => void;
  /** Gets the prompt, before any of the reply. */
  onInput?: (input: ModelInput) => void;
  /** Gets the probability of each of the reply's tokens, once it is whole. */
  onLogprobs?: (tokens: TokenLogprobs[]) => void;
}

/** The bot's next message. Users' chats, the stress check, scoring and profiling all come here. */
export function chat(
  inference: Inference,
  model: ChatModel,
  conversation: Conversation,
  { timeoutSeconds, isPaused, signal: outer, ...options }: ChatOptions,
): Promise<ChatReply> {
  const { atOnce, seed, measuring, onText, onLogprobs } = options;
  const params = model.generation_params;
  const answer = async (signal: AbortSignal): Promise<ChatReply> => {
    const prompt = await buildPrompt(
      inference,
      model,
      conversation,
      params.max_input_tokens,
      signal,
    );
    const input: ModelInput = {
      model_input: prompt.text,
      input_tokens: prompt.tokens.length,
      ...(prompt.truncated && { truncated: prompt.truncated }),
    };
    options.onInput?.(input);
    const context = prompt.tokens.length + params.max_output_tokens;
    const format = replyFormat(model, conversation, prompt.text);
    const order = {
      prompt: prompt.tokens,
      sampling: { ...params, dry_penalty_last_n: dryRange(params.dry_penalty_last_n, context) },
      maxTokens: params.max_output_tokens,
      format: measuring
        ? { turnEnds: [], stops: [], trims: true }
        : { ...format, stops: params.stopping_words },
      measuring,
      logprobs: onLogprobs && 0,
    };
    const write = (own: number | undefined, until: AbortSignal): Promise<Written> =>
      writeReply(inference, { ...order, seed: own }, until);
    const onDelta =
      onText && (({ content }: Delta): void => (content ? onText(content) : undefined));
    const seeds = candidateSeeds(params, seed);
    const picker = seeds.length > 1 ? model.picker : undefined;
    const reply: Written & { reward_input?: string } = picker
      ? await bestOf(picker, conversation, { seeds, write, atOnce }, signal)
      : await writeReply(inference, { ...order, seed, onDelta }, signal);
    if (picker && reply.text) onText?.(reply.text);
    onLogprobs?.(reply.logprobs ?? []);
    return {
      ...input,
      ...(reply.reward_input && { reward_input: reply.reward_input }),
      model_output: reply.text,
      finish_reason: reply.finish_reason === 'length' ? 'length' : 'stop',
      output_tokens: reply.tokens,
    };
  };
  return withDeadline(timeoutSeconds, outer, answer, isPaused);
}

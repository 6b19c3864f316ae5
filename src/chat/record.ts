import { z } from 'zod';
import { coreSamplersSchema } from '../engines/inference';
import { CUT_PARTS } from './truncation';

export const formatterSchema = z.object({
  memory_template: z.string(),
  prompt_template: z.string(),
  bot_template: z.string(),
  user_template: z.string(),
  response_template: z.string(),
  /** Whether a history that is too long loses whole messages only. */
  truncate_by_message: z.boolean(),
});

export const generationParamsSchema = coreSamplersSchema.extend({
  stopping_words: z.array(z.string()),
  max_input_tokens: z.number(),
  max_output_tokens: z.number(),
  best_of: z.number(),
});

export type Formatter = z.infer<typeof formatterSchema>;
/** How replies are made. They apply to each request. */
export type GenerationParams = z.infer<typeof generationParamsSchema>;

export const shownPromptSchema = z.object({
  prompt: z.string(),
  /** Preflight's notes, and where the prompt is not simply the chat template's rendering. */
  notes: z.array(z.string()),
});
export type ShownPrompt = z.infer<typeof shownPromptSchema>;

/** Names the submission that answered. Behind a blend, that is the member that was drawn. */
export const ANSWERER_HEADER = 'x-paddock-submission';

export const truncatedSchema = z.array(z.enum(CUT_PARTS)).optional();

export const chatReplySchema = z.object({
  model_input: z.string(),
  /** What the reward model read for this reply, if one picked it. */
  reward_input: z.string().optional(),
  model_output: z.string(),
  /** `length` if it ran into `max_output_tokens`. */
  finish_reason: z.enum(['stop', 'length']),
  input_tokens: z.number(),
  output_tokens: z.number(),
  /** What was cut to fit `max_input_tokens`, if anything was. */
  truncated: truncatedSchema,
});
export type ChatReply = z.infer<typeof chatReplySchema>;
/** What is known of a reply before its first word. */
export type ModelInput = Pick<ChatReply, 'model_input' | 'input_tokens' | 'truncated'>;

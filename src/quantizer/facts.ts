import { z } from 'zod';

/** A token that is matched whole, before any merging. The flags are those of tokenizer.json. */
const addedTokenSchema = z.object({
  id: z.number(),
  text: z.string(),
  /** Whether only a prompt's format may spell it. */
  control: z.boolean().optional(),
  lstrip: z.boolean().optional(),
  rstrip: z.boolean().optional(),
  single_word: z.boolean().optional(),
  normalized: z.boolean().optional(),
});
export type AddedToken = z.infer<typeof addedTokenSchema>;

export const modelFactsSchema = z.object({
  family: z.string(),
  purpose: z.enum(['chat', 'embedding', 'reward']),
  parameters: z.number(),
  /** The most tokens that the model can attend to. */
  context_length: z.number(),
  /** Bytes of 16-bit attention cache that one token takes, over all layers. */
  cache_bytes_per_token: z.number(),
  /** The part of that in layers which see only the last `tokens`. */
  sliding_window: z.object({ tokens: z.number(), cache_bytes_per_token: z.number() }).optional(),
  /** Bytes that recurrent layers keep for a conversation, whatever its length. */
  state_bytes: z.number().optional(),
  vocabulary_size: z.number(),
  embedding_size: z.number(),
  feed_forward_size: z.number().optional(),
  /** Accelerators can share a model only if their number divides this. */
  attention_heads: z.number().optional(),
  source_bytes: z.number(),
  artifact_bytes: z.number(),
  /** The type that weights taken as they are really have, or that `auto` picked. */
  quantization: z.string().optional(),
  /** What the repository holds or asks for, and the served model leaves out. */
  notes: z.array(z.string()).optional(),
  /** Only in what the first release stored for a K type. Nothing reads it. */
  job_needs: z.object({ scratch_bytes: z.number(), memory_bytes: z.number() }).optional(),
  tokenizer: z.object({
    chat_template: z.string().nullable(),
    bos_token: z.string().nullable(),
    eos_token: z.string().nullable(),
    /** Whether the tokenizer puts a BOS token before every text. */
    adds_bos: z.boolean(),
    /** Whether text must be put in NFC first, which llama.cpp does not do itself. */
    needs_nfc: z.boolean(),
    // The first release stored none of the rest.
    /** Takes the chat template's place where a request offers tools. */
    tool_template: z.string().optional(),
    /** `bos_token` and the like, as a chat template gets them. */
    named_tokens: z.record(z.string(), z.string()).optional(),
    /** Without the numbered ones that tokenizers keep in reserve. */
    added_tokens: z.array(addedTokenSchema).optional(),
    /** Tokens that end a reply, beyond those that the artifact has room for. */
    more_end_tokens: z.array(z.string()).optional(),
    /**
     * Which stretches between added tokens get a leading space: all, those that have none, or the
     * first if it has none.
     */
    space_prefix: z.enum(['all', 'unspaced', 'first']).optional(),
    /** Where the engine's token ids can differ from the tokenizer's own. */
    notes: z.array(z.string()).optional(),
  }),
});

/** What Preflight learns from a repository's config and headers. */
export type ModelFacts = z.infer<typeof modelFactsSchema>;
export type TokenizerFacts = ModelFacts['tokenizer'];

import { z } from 'zod';
import { formatterSchema, generationParamsSchema } from '../chat/record';
import type { TemplateTraits } from '../chat/template/traits';
import type { MemoryNeeds } from '../engines/memory';
import { pinnedSourceSchema } from '../platform/hub/source';
import { modelFactsSchema } from '../quantizer/facts';
import { submissionSchema } from './input';

const model = z.object({
  source: pinnedSourceSchema,
  facts: modelFactsSchema,
  format_name: z.string(),
  formatter: formatterSchema,
});

export const findingsSchema = z.object({
  /** With its defaults filled in. */
  submission: submissionSchema,
  ...model.shape,
  /** Whether the model's own chat template writes its prompts. `formatter` is then only a likeness of it. */
  uses_chat_template: z.boolean(),
  /** The prompt of Chaiverse's route for a short sample chat. Null if the template fails on it. */
  preview: z.string().nullable(),
  generation_params: generationParamsSchema,
  reward: model.optional(),
  memory_bytes: z.number(),
  memory: z.object({
    weights_bytes: z.number(),
    cache_bytes: z.number(),
    buffer_bytes: z.number(),
    reward_bytes: z.number(),
    slots: z.number(),
    context: z.number(),
    budget_bytes: z.number().nullable(),
  }) satisfies z.ZodType<MemoryNeeds>,
  /** A description of the hardware that serves it. */
  device: z.string().optional(),
  /** Why the engine is slower than that hardware allows. */
  engine_warning: z.string().optional(),
  notes: z.array(z.string()),
});

/** What Preflight says of a submission that passes it. */
export type Findings = z.infer<typeof findingsSchema>;

type Model = z.infer<typeof model>;

export interface InspectedModel
  extends Model, Pick<Findings, 'generation_params' | 'device' | 'engine_warning'> {
  reward?: InspectedReward;
  // The first release stored none of the rest.
  template?: TemplateTraits;
  parses_tool_calls?: boolean;
  notes?: string[];
}

export interface InspectedReward extends Model {
  /** The score head's weights. They are in no record, and so in no history. */
  head: number[];
}

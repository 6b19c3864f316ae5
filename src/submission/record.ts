// One definition gives the record's type and its OpenAPI entry. Workflows import only the types.
import { z } from 'zod';
import { evaluationSchema } from '../assessments/family-friendly/record';
import type { Assessment } from '../assessments/progress';
import { qualitySchema } from '../assessments/quality/record';
import { profileSchema, progressSchema, stressResultSchema } from '../assessments/record';
import type { SubmissionKind } from '../chat/composite';
import { formatterSchema, generationParamsSchema } from '../chat/record';
import { ENGINE_NAMES } from '../engines';
import { gateRunSchema } from './gates/record';
import { STAGES } from './stages';
import { STATUSES, type Status } from './status';

const time = z.iso.datetime({ offset: true });

const stage = z.enum(STAGES);

const stageRun = z.object({
  stage,
  state: progressSchema,
  started_at: time,
  seconds: z.number().nullable(),
});

const failure = z.object({ stage: stage.nullable(), cause: z.string() });

const earlierFailure = failure.extend({ retried_at: time });

export const recordSchema = z.object({
  submission_id: z.string(),
  kind: z.enum(['model', 'function', 'blend'] satisfies SubmissionKind[]),
  /** The submissions that a function or a blend calls. */
  members: z.array(z.string()),
  /** The members that cannot answer now. */
  unavailable_members: z.array(z.string()),
  /** The pending and deployed functions and blends that call this one. */
  dependents: z.array(z.string()),
  /** The inactive ones, which will call it again if they are redeployed. */
  inactive_dependents: z.array(z.string()),
  labels: z.array(z.string()),
  developer_uid: z.string(),
  /** For a function or a blend, its kind. */
  model_repo: z.string(),
  model_name: z.string(),
  reward_repo: z.string().nullable(),
  /** Whether the submission named its reward model, and did not take the operator's. */
  is_custom_reward: z.boolean(),
  /** When it was submitted. */
  timestamp: time,
  workflow_id: z.string(),

  status: z.enum(STATUSES),
  status_reason: z.string(),
  status_ordered_by: z.string(),
  status_changed_at: time,
  /** Why it failed, or why its last redeploy did. */
  failure: failure.nullable(),
  /** The last few failures after which it was resubmitted or redeployed, oldest first. */
  earlier_failures: z.array(earlierFailure),
  /** When an inactive submission will be torn down. */
  teardown_at: time.nullable(),
  /** The stage that a pending submission is in. */
  stage: stage.nullable(),
  /** Each stage's latest run, oldest first. */
  stages: z.array(stageRun),
  /** The gate that a pending submission waits at. */
  gate: gateRunSchema.nullable(),
  /** Its waits in the latest pass through the gates at each point, oldest first. */
  gates: z.array(gateRunSchema),

  revision: z.string().nullable(),
  subfolder: z.string().nullable(),
  base_model: z.string().nullable(),
  base_revision: z.string().nullable(),
  engine: z.enum(ENGINE_NAMES).nullable(),
  /** The type that was asked for, that `auto` picked, or that a ready file really has. */
  quantization: z.string().nullable(),
  /** What served it when it was last deployed: `CPU`, or each accelerator with its memory. */
  device: z.string().nullable(),
  engine_warning: z.string().nullable(),
  model_num_parameters: z.number().nullable(),
  format_name: z.string().nullable(),
  formatter: formatterSchema.nullable(),
  /** Whether the model's own chat template writes its prompts. `formatter` is then only a likeness of it. */
  uses_chat_template: z.boolean(),
  /** What Preflight wants the author to know. */
  notes: z.array(z.string()),
  generation_params: generationParamsSchema,
  /** The artifact and the service that it holds now, which other versions may share. */
  artifact: z.string().nullable(),
  service: z.string().nullable(),
  /** Whether its service, or its reward model's, was stopped to free memory. A chat wakes it. */
  asleep: z.boolean(),

  stress_check: stressResultSchema.nullable(),
  baseline: z.string().nullable(),
  /** The latest quality check, finished or not. */
  quality: qualitySchema.nullable(),
  /** The latest scoring run, finished or not. */
  family_friendly: evaluationSchema.nullable(),
  /** From the latest run that completed. */
  family_friendly_score: z.number().nullable(),
  family_friendly_standard_error: z.number().nullable(),
  family_friendly_verdict: evaluationSchema.shape.verdict,
  family_friendly_replies: evaluationSchema.shape.replies.nullable(),
  skip_profile: z.boolean(),
  profile: profileSchema.nullable(),
  /** From the profile, once it has completed. */
  latencies: profileSchema.shape.points.nullable(),
  throughput_3p7s: z.number().nullable(),
});

export const logLineSchema = z.object({
  /** Counts from 1, without gaps. */
  number: z.number(),
  timestamp: time,
  level: z.enum(['INFO', 'WARNING', 'ERROR']),
  entry: z.string(),
  /** The assessment that wrote it, if one did. */
  assessment: z.enum(['quality', 'scoring', 'profiling'] satisfies Assessment[]).optional(),
});

/** All that is known of a submission. What has not been found out yet is null. */
export type SubmissionRecord = z.infer<typeof recordSchema>;
export type Failure = z.infer<typeof failure>;
export type EarlierFailure = z.infer<typeof earlierFailure>;
export type StageRun = z.infer<typeof stageRun>;
export type LogLine = z.infer<typeof logLineSchema>;
export type LogLevel = LogLine['level'];

export interface StatusChange {
  status: Status;
  reason: string;
  ordered_by: string;
  failure?: Failure;
}

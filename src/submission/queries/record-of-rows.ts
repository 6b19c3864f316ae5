import { parseEvaluation } from '../../assessments/family-friendly/evaluations';
import { throughputAtTarget } from '../../assessments/profile/load';
import { isComposite, membersOf } from '../../chat/composite';
import { DEFAULT_GENERATION_PARAMS } from '../../chat/generation';
import { fromJson, type Tables } from '../../platform/database/tables';
import { labelOf } from '../../platform/hub/source';
import { toGateRun } from '../gates/runs';
import type { EarlierFailure, SubmissionRecord } from '../record';
import type { StoredSubmission } from './submissions';

interface Related {
  asleep: boolean;
  unavailable_members: string[];
  dependents: string[];
  inactive_dependents: string[];
  stages: Tables['stage_runs'][];
  gates: Tables['gate_runs'][];
  holdings: Tables['holdings'][];
  evaluations: Tables['evaluations'][];
}

export function toRecord(stored: StoredSubmission, related: Related): SubmissionRecord {
  const { input, model, profile, status } = stored;
  const weights = isComposite(input) ? undefined : input;
  const base = model?.source.base;
  const evaluations = related.evaluations.map(parseEvaluation);
  const scored = evaluations.findLast(({ state }) => state === 'completed');
  const score = scored?.result;
  const latencies = profile?.state === 'completed' ? profile.points : null;
  const gates = related.gates.map(toGateRun);
  const running = related.stages.findLast(({ state }) => state === 'running');
  return {
    submission_id: stored.submission_id,
    kind: isComposite(input) ? input.kind : 'model',
    developer_uid: stored.developer_uid,
    model_repo: stored.model_repo,
    model_name: input.model_name ?? stored.submission_id,
    labels: input.labels ?? [],
    reward_repo: model?.reward?.source.repo ?? weights?.reward_repo ?? null,
    is_custom_reward: weights?.reward_repo !== undefined,
    timestamp: stored.timestamp,
    workflow_id: stored.workflow_id,
    status,
    status_reason: stored.status_reason,
    status_ordered_by: stored.status_ordered_by,
    status_changed_at: stored.status_changed_at,
    failure: stored.failure,
    earlier_failures: fromJson<EarlierFailure[]>(stored.earlier_failures) ?? [],
    teardown_at: stored.teardown_at,
    stage: status === 'pending' ? (running?.stage ?? null) : null,
    stages: related.stages.map(({ stage, state, started_at, seconds }) => ({
      stage,
      state,
      started_at,
      seconds,
    })),
    gate: gates.find(({ state }) => state === 'waiting') ?? null,
    gates,
    revision: model?.source.revision ?? null,
    subfolder: weights?.subfolder ?? null,
    base_model: base ? labelOf(base) : (weights?.base_model ?? null),
    base_revision: base?.revision ?? null,
    engine: weights ? stored.engine : null,
    quantization: model?.facts.quantization ?? weights?.quantization ?? null,
    device: model?.device ?? null,
    engine_warning: model?.engine_warning ?? null,
    model_num_parameters: model?.facts.parameters ?? null,
    format_name: model?.format_name ?? null,
    formatter: model?.formatter ?? null,
    uses_chat_template: model?.template !== undefined,
    notes: model?.notes ?? [],
    generation_params: model?.generation_params ??
      weights?.generation_params ?? {
        ...DEFAULT_GENERATION_PARAMS,
        ...('override' in input && input.override),
      },
    artifact: related.holdings.find(({ kind }) => kind === 'artifact')?.name ?? null,
    service: related.holdings.find(({ kind }) => kind === 'service')?.name ?? null,
    asleep: related.asleep,
    members: membersOf(input),
    unavailable_members: related.unavailable_members,
    dependents: related.dependents,
    inactive_dependents: related.inactive_dependents,
    stress_check: stored.stress_check,
    baseline: input.baseline ?? null,
    quality: stored.quality,
    family_friendly: evaluations.at(-1) ?? null,
    family_friendly_score: score?.score ?? null,
    family_friendly_standard_error: score?.standard_error ?? null,
    family_friendly_verdict: scored?.verdict ?? null,
    family_friendly_replies: scored?.replies ?? null,
    skip_profile: weights?.skip_profile ?? false,
    profile,
    latencies,
    throughput_3p7s: latencies && throughputAtTarget(latencies),
  };
}

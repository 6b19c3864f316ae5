import { explainVerdict } from '../../assessments/family-friendly/score-wording';
import type { Progress } from '../../assessments/progress';
import type { Health } from '../../assessments/quality/record';
import type { Stage } from '../stages';
import { explainIllegalMove, type Status } from '../status';

export const GATE_POINTS = ['after_preflight', 'before_deployed'] as const;
export type GatePoint = (typeof GATE_POINTS)[number];

export const GATE_KINDS = ['activity', 'manual', 'quality', 'family_friendly'] as const;
export type GateKind = (typeof GATE_KINDS)[number];

/** The stage that runs each point's gates, one after another. */
export const GATE_STAGES = {
  after_preflight: 'PreflightGates',
  before_deployed: 'DeploymentGates',
} as const satisfies Record<GatePoint, Stage>;

export function isAtGate({ stage }: { stage: Stage | null }): boolean {
  return Object.values(GATE_STAGES).some((one) => one === stage);
}

export const MAX_GATE_REASON = 1000;

interface GateBase {
  name: string;
  deadline_seconds: number;
}

export interface ActivityGate extends GateBase {
  kind: 'activity';
  activity: string;
  task_queue: string;
  /** How long one call may take before its worker counts as lost. */
  attempt_seconds: number;
  params: Record<string, unknown>;
}

export type Gate = ActivityGate | (GateBase & { kind: Exclude<GateKind, 'activity'> });
export type GateList = Record<GatePoint, Gate[]>;

export interface GateVerdict {
  passed: boolean;
  reason: string;
  /** The operator who approved or rejected. */
  decided_by?: string;
}

export const refused = (reason: string): GateVerdict => ({ passed: false, reason });

/** What an operator's activity returned. Only the boolean `true` passes. */
export function readAnswer(answer: unknown): GateVerdict {
  const { passed, reason } = Object(answer) as Record<string, unknown>;
  const given = reason ?? '';
  if (typeof passed !== 'boolean' || typeof given !== 'string') {
    const shown = (JSON.stringify(answer) ?? 'nothing').slice(0, 100);
    return refused(
      `its activity answered ${shown}, and not {"passed": true or false, "reason": text}. ` +
        'Ask the operator to fix it',
    );
  }
  const fallback = passed ? '' : 'its activity gave no reason';
  return { passed, reason: given.trim().slice(0, MAX_GATE_REASON) || fallback };
}

type ScoringRun = Parameters<typeof explainVerdict>[0] & { verdict: string | null };

/** `ending` is that of the gate's own scoring, so that an earlier run's verdict never counts. */
export function readScoring(
  ending: { outcome: Progress; cause?: string },
  run: ScoringRun | null,
): GateVerdict {
  if (ending.outcome !== 'completed' || !run?.verdict) {
    return refused(`the scoring gave no verdict${ending.cause ? `: ${ending.cause}` : ''}`);
  }
  const reason = `the verdict is ${run.verdict}: ${explainVerdict(run)}`;
  return { passed: run.verdict === 'pass', reason };
}

/** Only `broken` fails. The baseline and the checks are the author's own choice. */
export function readQuality(
  { cause }: { cause?: string },
  quality: { health: Health | null; reasons: string[] } | null,
): GateVerdict {
  if (!quality?.health)
    return refused(`the quality check gave no verdict${cause ? `: ${cause}` : ''}`);
  const reason = [`it is ${quality.health}.`, ...quality.reasons].join(' ');
  return { passed: quality.health !== 'broken', reason: reason.slice(0, MAX_GATE_REASON) };
}

export function describeVerdict(gate: string, { passed, reason, decided_by }: GateVerdict): string {
  const byHand = `was ${passed ? 'approved' : 'rejected'} by ${decided_by}`;
  const outcome = decided_by ? byHand : passed ? 'passed' : 'failed';
  return `The gate ${gate} ${outcome}${reason && `: ${reason.replace(/\.$/, '')}`}.`;
}

interface SubmissionProgress {
  submission_id: string;
  developer_uid: string;
  status: Status;
  stages: { stage: Stage; state: Progress }[];
}

/** Whether the submission is being served, and only gates keep it from `deployed`. */
export function isHeld(record: SubmissionProgress): boolean {
  return (
    record.status === 'pending' &&
    record.stages.some(
      ({ stage, state }) => stage === GATE_STAGES.before_deployed && state === 'running',
    )
  );
}

/** Anyone may chat with a deployed submission, and its owner and operators with one that is held. */
export function whyNoChat(
  record: SubmissionProgress,
  caller?: { developer_uid?: string; role: string },
): string | undefined {
  const { submission_id: id, developer_uid: owner, status } = record;
  if (status === 'deployed') return undefined;
  if (!isHeld(record)) return explainIllegalMove('chat with', id, status);
  if (caller?.role === 'operator' || caller?.developer_uid === owner) return undefined;
  return `${id} is held at a gate. Until it passes, only ${owner} and operators can chat with it.`;
}

interface WaitingGate {
  name: string;
  kind: GateKind;
  ticket: string;
}

/** Why a decision does not fit the gate that the submission waits at, if it does not. */
export function whyUndecidable(
  id: string,
  waiting: WaitingGate | null | undefined,
  decision: { gate: string; ticket?: string },
): string | undefined {
  if (waiting?.kind !== 'manual') {
    return `${id} awaits no approval now. "paddock approvals" lists those that do.`;
  }
  if (waiting.name !== decision.gate) {
    return `${id} waits at the gate ${waiting.name}, and no other can be decided now.`;
  }
  if ((decision.ticket ?? waiting.ticket) !== waiting.ticket) {
    return `${id} waits at ${waiting.name} with another ticket. Review it again, and use that one.`;
  }
  return undefined;
}

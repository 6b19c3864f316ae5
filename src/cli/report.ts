import type { ScoreEvidence } from '../assessments/family-friendly/record';
import { describeScore } from '../assessments/family-friendly/score-wording';
import { type Profile, TARGET_LATENCY } from '../assessments/profile/load';
import { describeFindings, describeMethod, profileTable } from '../assessments/profile/text';
import type { QualityEvidence } from '../assessments/quality/record';
import type { StressResult } from '../assessments/stress/verdict';
import { describeFormat } from '../chat/formatter';
import { formatParameters, formatSeconds } from '../platform/units';
import type { SubmissionRecord } from '../submission/record';
import { qualityReport } from './report-quality';
import { scoring } from './report-score';
import { formatTable } from './table';

const INDENT = '  ';

/** A submission's record, for people. */
export function formatReport(
  record: SubmissionRecord,
  evidence?: ScoreEvidence,
  checked?: QualityEvidence,
): string {
  const [headline = '', ...facts] = summary(record);
  const sections = [
    ...(record.quality
      ? [[headline], qualityReport(record.quality, checked), ['Submission', ...facts]]
      : [[headline, ...facts]]),
    record.notes.length > 0 ? ['Notes', ...record.notes.map((note) => INDENT + note)] : null,
    earlierFailures(record),
    stages(record),
    gates(record),
    record.stress_check && stressCheck(record.stress_check),
    record.family_friendly && scoring(record.family_friendly, describeScore(record), evidence),
    record.profile && profile(record.profile, record.throughput_3p7s),
  ];
  return sections.flatMap((lines) => (lines ? [lines.map(oneLine).join('\n')] : [])).join('\n\n');
}

/** Text from a repository or an engine must not add lines or send the terminal control codes. */
function oneLine(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}

function summary(record: SubmissionRecord): string[] {
  const { failure, revision, model_num_parameters: parameters, stage } = record;
  // A portal or an open workflow of the first release sends none of these.
  const { unavailable_members = [], inactive_dependents = [] } = record;
  const rows = {
    [`Failed in ${failure?.stage ?? 'the pipeline'}`]: failure?.cause,
    Reason:
      (!failure || record.status === 'torndown') &&
      `${record.status_reason} (by ${record.status_ordered_by})`,
    Teardown: record.teardown_at && `at ${record.teardown_at}, unless it is redeployed`,
    Name: record.model_name !== record.submission_id && record.model_name,
    Labels: record.labels.join(', '),
    Members: record.members
      .map((id) => (unavailable_members.includes(id) ? `${id} (cannot answer)` : id))
      .join(', '),
    'Called by': [
      ...record.dependents,
      ...inactive_dependents.map((id) => `${id} (inactive)`),
    ].join(', '),
    [record.kind === 'model' ? 'Model' : 'Kind']:
      record.model_repo + at(revision) + (record.subfolder ? ` (${record.subfolder})` : ''),
    'Merged into': record.base_model && record.base_model + at(record.base_revision),
    Weights:
      parameters &&
      `${formatParameters(parameters)} parameters, ${record.quantization}, on ${record.engine}`,
    Device: record.device,
    Speed: record.engine_warning,
    'Prompt format': describeFormat(record),
    'Reward model':
      record.reward_repo &&
      `${record.reward_repo}${record.is_custom_reward ? '' : ' (the default)'}, best of ${record.generation_params.best_of}`,
    Artifact: record.artifact,
    Service: record.asleep ? `${record.service} (asleep until it is needed)` : record.service,
    Submitted: `${record.timestamp} by ${record.developer_uid}`,
    Workflow: record.workflow_id,
  };
  return [
    `${record.submission_id} is ${record.status}${stage ? `, in stage ${stage}` : ''}`,
    ...formatTable(
      Object.entries(rows).flatMap(([name, value]) => (value ? [[name, value]] : [])),
      INDENT,
    ),
  ];
}

function earlierFailures({ earlier_failures: all = [] }: SubmissionRecord): string[] | null {
  if (all.length === 0) return null;
  const rows = all.map(({ stage, cause }) => [stage ?? 'the pipeline', cause]);
  return ['Earlier failures', ...formatTable(rows, INDENT)];
}

function stages({ stages: runs }: SubmissionRecord): string[] | null {
  if (runs.length === 0) return null;
  const rows = runs.map(({ stage, state, seconds }) => [
    stage,
    seconds === null ? '' : formatSeconds(seconds),
    state === 'completed' ? '' : state,
  ]);
  return ['Stages', ...formatTable(rows, INDENT)];
}

function gates({ gates: runs }: SubmissionRecord): string[] | null {
  if (runs.length === 0) return null;
  const rows = runs.map(({ name, kind, state, deadline, decided_by, reason }) => [
    name,
    kind,
    state === 'waiting' ? `waiting until ${deadline}` : state,
    [decided_by && `by ${decided_by}`, reason].filter(Boolean).join(': '),
  ]);
  return ['Gates', ...formatTable(rows, INDENT)];
}

function stressCheck(result: StressResult): string[] {
  const columns = Object.entries({ ...result.percentiles, mean: result.mean });
  return [
    `Stress check: ${result.passed ? 'passed' : 'failed'} on attempt ${result.attempt}`,
    `${INDENT}${result.requests} requests, ${result.failed_requests} failed. ` +
      `Latency in seconds, with a limit of ${result.limit} at p70:`,
    ...formatTable(
      [columns.map(([name]) => name), columns.map(([, seconds]) => seconds.toFixed(2))],
      INDENT,
    ),
  ];
}

function profile(measured: Profile, throughput: number | null): string[] {
  const { load } = measured;
  const { columns, rows } = profileTable(measured);
  const table = rows.length > 0 ? formatTable([columns, ...rows], INDENT) : [];
  if (measured.state !== 'completed') return [`Profile: ${describeUnfinished(measured)}`, ...table];

  const side = (measured.points[0]?.latency_mean ?? 0) > TARGET_LATENCY ? 'above' : 'below';
  const outside = `none, as mean latency was ${side} ${TARGET_LATENCY} s at every batch size`;
  const notes = load ? [...describeMethod(load), ...describeFindings(load)] : [];
  const where = measured.measured_on === 'live' ? 'the live service' : 'a service of its own';
  return [
    `Profile: measured on ${where}`,
    ...table,
    ...notes.map((note) => INDENT + note),
    `${INDENT}throughput_3p7s: ${throughput ?? outside}`,
  ];
}

function describeUnfinished({ state, cause }: Profile): string {
  return cause ? `${state}. ${cause}` : state;
}

function at(revision: string | null | undefined): string {
  return revision ? ` at ${revision.slice(0, 12)}` : '';
}

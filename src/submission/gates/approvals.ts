import { z } from 'zod';
import type { SubmissionRecord } from '../record';

export const approvalSchema = z.object({
  submission_id: z.string(),
  model_name: z.string(),
  model_repo: z.string(),
  developer_uid: z.string(),
  gate: z.string(),
  ticket: z.string(),
  deadline: z.iso.datetime({ offset: true }),
});

/** A submission's wait at a manual gate, in brief. */
export type Approval = z.infer<typeof approvalSchema>;

/** Nearest deadline first, without any that has left its gate while the records were read. */
export function byDeadline(
  records: readonly SubmissionRecord[],
): (SubmissionRecord & { gate: NonNullable<SubmissionRecord['gate']> })[] {
  return records
    .flatMap((record) => (record.gate?.kind === 'manual' ? { ...record, gate: record.gate } : []))
    .sort((a, b) => Date.parse(a.gate.deadline) - Date.parse(b.gate.deadline));
}

export function approvalsOf(records: readonly SubmissionRecord[]): Approval[] {
  return byDeadline(records).map(
    ({ submission_id, model_name, model_repo, developer_uid, gate }) => ({
      ...{ submission_id, model_name, model_repo, developer_uid },
      ...{ gate: gate.name, ticket: gate.ticket, deadline: gate.deadline },
    }),
  );
}

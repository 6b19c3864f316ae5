import { type Identity, OPERATOR } from '../platform/access/identity';
import { Refusal } from '../platform/refusal';
import type { SubmissionRecord } from '../submission/record';

export function controls(caller: Identity, record: SubmissionRecord): boolean {
  return caller.role === 'operator' || caller.developer_uid === record.developer_uid;
}

/** `action` completes "may …", as in "read the log of". */
export function requireControl(caller: Identity, record: SubmissionRecord, action: string): void {
  if (controls(caller, record)) return;
  const owner = record.developer_uid === OPERATOR ? '' : `${record.developer_uid} or `;
  throw new Refusal(`Only ${owner}an operator may ${action} ${record.submission_id}.`, 'forbidden');
}

/** The id to go on with after the check, since an alias may move to another's submission meanwhile. */
export function controlledId(...check: Parameters<typeof requireControl>): string {
  requireControl(...check);
  return check[1].submission_id;
}

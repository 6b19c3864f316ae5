// The web pages import this file too.
import type { SubmissionRecord } from './record';
import type { Status } from './status';

interface Reader {
  developer_uid?: string;
  role: string;
}

const STOPS: Partial<Record<Status, string>> = {
  inactive: 'deactivated',
  torndown: 'torn down',
  failed: 'stopped',
};

/** Who stopped a submission, and why. Undefined unless it has stopped. */
export function whoStopped(record: SubmissionRecord): string | undefined {
  const { submission_id: id, status, status_ordered_by: who, status_reason: why } = record;
  const isDefault = /^\w+ was requested$/.test(why);
  const reason = isDefault ? ', who gave no reason' : `: ${why.replace(/\.$/, '')}`;
  return STOPS[status] && `${id} was ${STOPS[status]} by ${who}${reason}.`;
}

/** What a reader can do about a submission that takes no chats. No reader means the operator. */
export function adviceFor(record: SubmissionRecord, reader?: Reader): string {
  const { status, developer_uid: owner } = record;
  if (status === 'pending') return 'Wait until it is deployed.';
  if (reader && reader.role !== 'operator' && reader.developer_uid !== owner) {
    return status === 'inactive'
      ? `Ask ${owner} to redeploy it, or chat with another.`
      : 'Chat with another.';
  }
  if (status === 'inactive') return 'Redeploy it first.';
  return status === 'failed' ? 'Fix the cause and resubmit it.' : 'Submit the model again.';
}

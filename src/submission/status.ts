export const STATUSES = ['pending', 'deployed', 'failed', 'inactive', 'torndown'] as const;
export type Status = (typeof STATUSES)[number];

export const COMMANDS = ['deactivate', 'redeploy', 'evaluate', 'teardown', 'resubmit'] as const;
export type Command = (typeof COMMANDS)[number];

/** For each command, the statuses that it acts on, and the one in which it has nothing to do. */
const MOVES: Record<Command, { from: readonly Status[]; doneAt?: Status }> = {
  deactivate: { from: ['deployed'], doneAt: 'inactive' },
  redeploy: { from: ['inactive'], doneAt: 'deployed' },
  evaluate: { from: ['deployed'] },
  resubmit: { from: ['failed'] },
  teardown: { from: ['pending', 'deployed', 'failed', 'inactive'], doneAt: 'torndown' },
};

const NEXT_STEP: Record<Status, string> = {
  pending: 'Wait until it is deployed, or tear it down.',
  deployed: 'To try other weights or settings, submit a new version.',
  failed: 'Fix the cause and resubmit it, or tear it down.',
  inactive: 'Redeploy it first.',
  torndown: 'Submit the model again.',
};

export function judgeMove(command: Command, status: Status): 'legal' | 'repeat' | 'illegal' {
  const { from, doneAt } = MOVES[command];
  if (from.includes(status)) return 'legal';
  return status === doneAt ? 'repeat' : 'illegal';
}

export function explainIllegalMove(
  action: Command | 'chat with',
  id: string,
  status: Status,
): string {
  return `Cannot ${action} ${id}: it is ${status}. ${NEXT_STEP[status]}`;
}

/** A few words for a function or a blend that is deployed, but has members that cannot answer. */
export function describeLostMembers(record: {
  status: Status;
  members?: string[];
  unavailable_members?: string[];
}): string | undefined {
  const { status, members = [], unavailable_members: lost = [] } = record;
  if (status !== 'deployed' || lost.length === 0) return undefined;
  if (lost.length === members.length) return 'No member answers';
  return lost.length === 1 ? '1 member down' : `${lost.length} members down`;
}

/** A failed submission can be resubmitted even after it has been torn down. */
export function canResubmit({ status, failure }: { status: Status; failure: unknown }): boolean {
  return judgeMove('resubmit', status) === 'legal' || (status === 'torndown' && failure !== null);
}

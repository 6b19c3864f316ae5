import { MAX_DEPTH } from '../../chat/composite';
import type { Database } from '../../platform/database/tables';

/**
 * For each function or blend, the members that cannot answer: those that are not deployed, and
 * those whose own members all cannot.
 */
export async function unavailableMembers(
  db: Database,
  ids: string[],
): Promise<(id: string) => string[]> {
  const membersOf = new Map<string, string[]>();
  const deployed = new Set<string>();
  for (let level = ids, depth = 0; level.length > 0 && depth < MAX_DEPTH; depth++) {
    const rows = await db
      .selectFrom('members')
      .innerJoin('submissions', 'submissions.submission_id', 'members.member_id')
      .select(['members.submission_id', 'member_id', 'status'])
      .where('members.submission_id', 'in', level)
      .orderBy('number')
      .execute();
    for (const id of level) membersOf.set(id, []);
    for (const { submission_id, member_id, status } of rows) {
      membersOf.get(submission_id)?.push(member_id);
      if (status === 'deployed') deployed.add(member_id);
    }
    level = [...deployed].filter((id) => !membersOf.has(id));
  }
  const canAnswer = (id: string): boolean => {
    const members = membersOf.get(id) ?? [];
    return deployed.has(id) && (members.length === 0 || members.some(canAnswer));
  };
  return (id) => membersOf.get(id)?.filter((member) => !canAnswer(member)) ?? [];
}

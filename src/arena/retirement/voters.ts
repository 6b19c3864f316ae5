import type { Config } from '../../config';
import { OPERATOR } from '../../platform/access/identity';
import type { Registry } from '../../registry';
import type { VoteFilter } from '../queries/votes';

export type VoterSettings = Partial<Pick<Config, 'PADDOCK_OPERATORS' | 'PADDOCK_RETIRE_VOTERS'>>;

/** The votes that count towards retirement: an operator's, and those of voters with no stake. */
export async function countedVotes(
  registry: Registry,
  { PADDOCK_OPERATORS = [], PADDOCK_RETIRE_VOTERS: named = [] }: VoterSettings,
): Promise<VoteFilter> {
  const operators = new Set([OPERATOR, ...PADDOCK_OPERATORS]);
  for (const { developer_uid, role, revoked_at } of await registry.keys.list()) {
    if (role === 'operator' && !revoked_at) operators.add(developer_uid);
  }
  const owners = await registry.votes.owners();
  return ({ voter, left, right, aimed }) => {
    // Aiming a rival at the champion would make it lose, even by honest votes.
    if (voter === null || aimed) return false;
    if (operators.has(voter)) return true;
    if (named.length > 0 && !named.includes(voter)) return false;
    return [left, right].every((id) => owners.get(id)?.has(voter) === false);
  };
}

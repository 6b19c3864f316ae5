import type { Registry } from '../../registry';
import { aliasGuard } from '../aliases/queries';
import { listDeployed } from '../deployed';
import { rateOffThread } from '../ratings/off-thread';
import type { Candidate } from './rules';
import { countedVotes, type VoterSettings } from './voters';

/** Every deployed submission, with what has happened to it since its latest deployment. */
export async function readCandidates(
  registry: Registry,
  now = Date.now(),
  settings: VoterSettings = {},
): Promise<(Candidate & { deployed_at: string })[]> {
  const deployed = await listDeployed(registry);
  if (deployed.length === 0) return [];
  const counts = await countedVotes(registry, settings);
  const ratings = new Map(
    (await rateOffThread(await registry.votes.pairCounts({}, counts))).map((one) => [
      one.name,
      one,
    ]),
  );
  const aliases = await registry.aliases.list();
  const candidates = [];
  for (const { submission_id, dependents, status_changed_at: deployed_at } of deployed) {
    const since = Date.parse(deployed_at);
    const votes = (await registry.votes.of(submission_id, 0, counts)).filter(
      ({ timestamp }) => Date.parse(timestamp) >= since,
    );
    const endedIn = (outcome: number): number =>
      votes.filter((vote) => vote.outcome === outcome).length;
    const unusedSince = Math.max(since, (await registry.uses.unusedSince(submission_id)) ?? 0);
    candidates.push({
      submission_id,
      deployed_at,
      dependents,
      aliased: aliasGuard(aliases, submission_id),
      wins: endedIn(1),
      ties: endedIn(0.5),
      losses: endedIn(0),
      idle_seconds: Math.max(0, now - unusedSince) / 1000,
      rating: ratings.get(submission_id)?.rating ?? null,
    });
  }
  return candidates;
}

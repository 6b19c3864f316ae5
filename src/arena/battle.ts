import type { WhileWaking } from '../capacity/stopwatch';
import type { Conversation } from '../chat/conversation';
import type { ChatReply } from '../chat/record';
import { truncatedIn } from '../chat/truncation';
import type { Config } from '../config';
import { Refusal } from '../platform/refusal';
import type { Registry } from '../registry';
import type { SubmissionRecord } from '../submission/record';
import { isFromDoctor, listDeployed } from './deployed';
import { twoReplies, type Answer } from './replies';
import type { Battle } from './types';

export interface ArenaDependencies {
  config: Config;
  registry: Registry;
  reply: (
    id: string,
    conversation: Conversation,
    signal: AbortSignal,
    whileWaking: WhileWaking,
    voter: string,
    onReply: (reply: ChatReply) => void,
  ) => Promise<string>;
}

const HOUR_MS = 3_600_000;

/** Keeps a newcomer's weight finite: it is drawn twice as often as one with this many votes. */
const HEAD_START = 10;

/** The share of battles in which a sleeping submission is as likely to be drawn as an awake one. */
const WAKING_SHARE = 0.2;

interface Entrant {
  id: string;
  votes: number;
  asleep?: boolean;
}

interface BattleOptions {
  voter: string;
  /** The hash of the product's user. */
  user?: string;
  /** Two submissions to ask, instead of drawing them. */
  names?: string[];
  signal?: AbortSignal;
}

export async function startBattle(
  dependencies: ArenaDependencies,
  conversation: Conversation,
  options: BattleOptions,
): Promise<Battle> {
  const { config, registry } = dependencies;
  const { voter, user, names } = options;
  const order = names ? await resolveAim(dependencies, names) : await draw(dependencies);
  const battle_id = await registry.battles.reserve(voter, { user, aimed: !!names });
  try {
    const made = new Map<string, ChatReply>();
    const [first, second] = await askInOrder(dependencies, order, conversation, options, made);
    const [left, right] = Math.random() < 0.5 ? [first, second] : [second, first];
    const replies = { left: left.text, right: right.text };
    await registry.battles.fill(
      battle_id,
      { left: left.id, right: right.id, conversation, replies },
      config.PADDOCK_BATTLE_EXPIRY_SECONDS,
    );
    const cut = truncatedIn([left, right].flatMap(({ id }) => made.get(id) ?? []));
    return { battle_id, ...replies, ...cut };
  } catch (error) {
    // If this fails too, the blank battle is deleted when it expires.
    await registry.battles.cancel(battle_id).catch(() => undefined);
    throw error;
  }
}

/** The ids of the two submissions that a battle is aimed at. Refuses any that could not be drawn. */
async function resolveAim(
  { config, registry }: ArenaDependencies,
  names: string[],
): Promise<string[]> {
  const records = await Promise.all(
    names.map(async (name) => registry.records.get(await registry.aliases.resolve(name))),
  );
  for (const record of records) {
    const obstacle = obstacleTo(record, config.PADDOCK_SCORE_GATE);
    if (!obstacle) continue;
    throw new Refusal(
      `${record.submission_id} ${obstacle}, so it cannot battle. Name another.`,
      'conflict',
    );
  }
  const ids = records.map(({ submission_id }) => submission_id);
  if (ids[0] !== ids[1]) return ids;
  throw new Refusal(`submissions names ${ids[0]} twice. Name two different ones.`);
}

function obstacleTo(record: SubmissionRecord, gated: boolean): string | undefined {
  if (record.status !== 'deployed') return `is ${record.status}`;
  if (isFromDoctor(record)) return "is the doctor's test model";
  return mayBattle(record, gated) ? undefined : 'has not passed the family-friendly score';
}

async function draw({ config, registry }: ArenaDependencies): Promise<string[]> {
  const deployed = await listDeployed(registry);
  const entrants = deployed.filter((record) => mayBattle(record, config.PADDOCK_SCORE_GATE));
  const ids = entrants.map(({ submission_id }) => submission_id);
  if (ids.length < 2 && deployed.length > ids.length) {
    throw new Refusal(
      `A battle needs two submissions that have passed the family-friendly score, and ` +
        `${ids.length || 'none'} of the ${deployed.length} deployed has. ` +
        'Wait for their scoring, or evaluate them again.',
      'conflict',
    );
  }
  if (ids.length < 2) {
    throw new Refusal(
      `A battle needs two deployed submissions, and the arena has ${ids.length || 'none'}. ` +
        'Submit or redeploy another.',
      'conflict',
    );
  }
  const totals = await registry.votes.totals(ids);
  const asleepIds = new Set(
    deployed.filter(({ asleep }) => asleep).map((one) => one.submission_id),
  );
  const candidates = entrants.map(({ submission_id: id, members }) => ({
    id,
    votes: totals.get(id) ?? 0,
    asleep: [id, ...members].some((one) => asleepIds.has(one)),
  }));
  return lineUp(candidates, Math.random);
}

function askInOrder(
  { config, registry, reply }: ArenaDependencies,
  order: string[],
  conversation: Conversation,
  { voter, signal }: BattleOptions,
  made: Map<string, ChatReply>,
): Promise<[Answer, Answer]> {
  return twoReplies(order, {
    signal,
    seconds: config.PADDOCK_BATTLE_REPLY_SECONDS,
    ask: (id, stop, whileWaking) =>
      reply(id, conversation, stop, whileWaking, voter, (whole) => made.set(id, whole)),
    hasLeft: async (id) => (await registry.submissions.get(id)).status !== 'deployed',
    async onMiss(id, why) {
      await registry.battles.noteMiss(id);
      // The key holds the hour, so that a broken submission does not flood its log.
      await registry.log.append(id, {
        key: `battle/${Math.floor(Date.now() / HOUR_MS)}/${why}`,
        level: 'WARNING',
        entry: `Left out of a battle, because it ${why}. This is logged once an hour at most.`,
      });
    },
  });
}

/** Whether a submission may be shown to voters. With `gated`, it must have passed its scoring. */
export function mayBattle(record: SubmissionRecord, gated: boolean): boolean {
  return record.status === 'deployed' && (!gated || record.family_friendly_verdict === 'pass');
}

/**
 * The order in which to ask for replies. The first is drawn in inverse proportion to its votes. The
 * rest follow at random, so that a newcomer meets everyone and not only other newcomers. In most
 * battles, sleeping submissions come last.
 */
export function lineUp(candidates: Entrant[], random: () => number): string[] {
  const prefersAwake = candidates.some(({ asleep }) => asleep) && random() >= WAKING_SHARE;
  const rank = ({ asleep }: Entrant): number => Number(prefersAwake && !!asleep);
  // A weighted shuffle: sort by exponential random times, whose mean is `slowness`.
  const shuffle = (
    entrants: typeof candidates,
    slowness: (votes: number) => number,
  ): typeof candidates =>
    entrants
      .map((entrant) => ({ entrant, time: -Math.log(1 - random()) * slowness(entrant.votes) }))
      .sort((a, b) => rank(a.entrant) - rank(b.entrant) || a.time - b.time)
      .map(({ entrant }) => entrant);
  const byNeed = shuffle(candidates, (votes) => votes + HEAD_START);
  return [...byNeed.slice(0, 1), ...shuffle(byNeed.slice(1), () => 1)].map(({ id }) => id);
}

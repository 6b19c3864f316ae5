import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createArena } from '../../src/arena';
import { twoReplies } from '../../src/arena/replies';
import { readCandidates } from '../../src/arena/retirement/candidates';
import { loadConfig } from '../../src/config';
import { TooMany } from '../../src/platform/refusal';
import { openRegistry, type Registry } from '../../src/registry';
import { addRecord } from '../support/deployed';
import { scratchFolder } from '../support/scratch';

/** Each does what its name says. */
async function ask(id: string, signal: AbortSignal) {
  if (id.includes('stuck')) await once(signal, 'abort').then(() => signal.throwIfAborted());
  if (id.includes('broken')) throw new Error(`${id} is broken`);
  return id.includes('mute') ? ' \n\u200b' : ` from ${id}\n`;
}

describe('asking for two replies', () => {
  const asking = { ask, onMiss: async () => undefined, seconds: 60 };

  it('asks two at once, and no more than it needs', async () => {
    const asked = [];
    let release;
    const together = new Promise((resolve) => (release = resolve));
    await twoReplies(['a', 'b', 'c'], {
      ...asking,
      ask: (id) => (asked.push(id) === 2 && release(), together.then(() => 'Hi')),
    });
    expect(asked).toEqual(['a', 'b']);
  });

  it('replaces one that fails, is mute or is late', async () => {
    const misses = {};
    const onMiss = async (id, why) => void (misses[id] = why);
    const order = ['broken', 'stuck', 'mute', 'a', 'b'];
    expect(await twoReplies(order, { ask, onMiss, seconds: 0.5 })).toEqual([
      { id: 'a', text: 'from a' },
      { id: 'b', text: 'from b' },
    ]);
    expect(misses).toEqual({
      broken: 'failed to reply',
      mute: 'gave an empty reply',
      stuck: 'took more than 0.5 s',
    });
  });

  it('does not count the wait for a sleeping model', async () => {
    const sleeper = async (id, signal, whileWaking) => {
      await whileWaking(sleep(400));
      signal.throwIfAborted();
      return id;
    };
    expect(await twoReplies(['a', 'b'], { ...asking, ask: sleeper, seconds: 0.2 })).toHaveLength(2);
  });

  it('stops the other side once two cannot be had', async () => {
    const signals: AbortSignal[] = [];
    const watched = (id, signal) => (signals.push(signal), ask(id, signal));
    await expect(
      twoReplies(['stuck', 'broken'], { ...asking, ask: watched }),
    ).rejects.toMatchObject({ kind: 'unavailable' });
    expect(signals[0].aborted).toBe(true);
  });

  it('passes over a busy submission without blaming or naming it', async () => {
    const onMiss = jest.fn();
    const busy = (id, signal) =>
      id === 'swamped' ? Promise.reject(new TooMany(id, 7)) : ask(id, signal);
    const options = { ...asking, ask: busy, onMiss };
    expect(await twoReplies(['swamped', 'a', 'b'], options)).toHaveLength(2);
    await expect(twoReplies(['swamped', 'a'], options)).rejects.toMatchObject({
      message: expect.not.stringContaining('swamped'),
      retryAfterSeconds: 7,
    });
    expect(onMiss).not.toHaveBeenCalled();
  });

  it('neither blames nor names one that has left since it was drawn', async () => {
    const options = { ...asking, onMiss: jest.fn(), hasLeft: async () => true };
    expect(await twoReplies(['broken', 'a', 'b'], options)).toHaveLength(2);
    await expect(twoReplies(['broken', 'a'], options)).rejects.toThrow(/^A model was deactivated/);
    expect(options.onMiss).not.toHaveBeenCalled();
  });

  it('blames nobody when the caller leaves', async () => {
    const [caller, misses] = [new AbortController(), []];
    const onMiss = async (id) => void misses.push(id);
    const replies = twoReplies(['stuck1', 'stuck2', 'a', 'b'], {
      ...asking,
      onMiss,
      signal: caller.signal,
    });
    caller.abort(new Error('gone'));
    await expect(replies).rejects.toThrow('gone');
    expect(misses).toEqual([]);
  });
});

describe('a battle', () => {
  let registry: Registry, arena: ReturnType<typeof createArena>;
  beforeEach(async () => {
    const config = loadConfig({ PADDOCK_HOME: scratchFolder() });
    registry = await openRegistry(config);
    arena = createArena({ config, registry, reply: (id, _, signal) => ask(id, signal) });
  });
  afterEach(() => registry.close());

  it('puts a newcomer on either side, and names each reply rightly after the vote', async () => {
    const [newcomer, veteran] = [
      await addRecord(registry, 'new'),
      await addRecord(registry, 'old'),
    ];
    await addRecord(registry, 'resting', {}, 'inactive');
    registry.votes.totals = async () => new Map([[veteran, 1e12]]);
    const onTheLeft = new Set();
    for (let round = 0; round < 40; round++) {
      const battle = await arena.battle({});
      const { left, right } = await arena.vote(battle.battle_id, 'left');
      expect([battle.left, battle.right]).toEqual([
        `from ${left.submission_id}`,
        `from ${right.submission_id}`,
      ]);
      onTheLeft.add(left.submission_id);
    }
    expect(onTheLeft).toEqual(new Set([newcomer, veteran]));
  });

  it('asks only the two that it is aimed at, and its vote rates them but retires neither', async () => {
    const submissions = [await addRecord(registry, 'one'), await addRecord(registry, 'two')];
    await addRecord(registry, 'other');
    const onTheLeft = new Set();
    for (let round = 0; round < 25; round++) {
      const { battle_id } = await arena.battle({ submissions });
      onTheLeft.add((await arena.vote(battle_id, 'left')).left.submission_id);
    }
    expect(onTheLeft).toEqual(new Set(submissions));
    expect(await registry.votes.pairCounts()).toHaveLength(1);
    expect(await registry.votes.totals(submissions)).toEqual(new Map());
    const unjudged = { wins: 0, losses: 0, rating: null };
    expect(await readCandidates(registry)).toMatchObject([unjudged, unjudged, unjudged]);
  });

  it('refuses an aim that it cannot follow, and asks no stand-in', async () => {
    const good = await addRecord(registry, 'good');
    await addRecord(registry, 'other');
    for (const [submissions, cause] of [
      [[good], 'must be a list of two'],
      [[good, good], 'twice'],
      [[good, 'none'], 'no submission'],
      [[good, await addRecord(registry, 'resting', {}, 'inactive')], 'is inactive'],
      [[good, await addRecord(registry, 'broken')], 'could answer'],
    ] as [string[], string][]) {
      await expect(arena.battle({ submissions })).rejects.toThrow(cause);
    }
    expect(await registry.texts.countUnnamed('operator')).toBe(0);
  });

  it('names its sides to its voter alone, and only once it can take no vote', async () => {
    const sides = {
      left: await addRecord(registry, 'one'),
      right: await addRecord(registry, 'two'),
    };
    const voter = { voter: 'operator' };
    const { battle_id } = await arena.battle({});
    await expect(arena.result(battle_id, voter)).rejects.toMatchObject({ kind: 'conflict' });
    const voted = await arena.vote(battle_id, 'right');
    expect(await arena.result(battle_id, voter)).toEqual(voted);
    await expect(arena.result(battle_id, { voter: 'bob' })).rejects.toThrow('no such battle');
    const expired = await registry.battles.open({ ...voter, ...sides } as never, -1);
    expect(await arena.result(expired, voter)).toMatchObject({
      winner: null,
      left: { submission_id: sides.left },
    });
  });

  it('names nobody when it fails, and tells the one that failed in its log', async () => {
    await addRecord(registry, 'good');
    await expect(arena.battle({})).rejects.toThrow(
      'needs two deployed submissions, and the arena has 1',
    );
    const broken = await addRecord(registry, 'broken');
    const error = await arena.battle({}).catch((thrown) => thrown);
    expect(error.message).toMatch(/^No two submissions could answer/);
    expect(`${error.message} ${error.cause}`).not.toContain('acme');
    expect((await registry.log.read(broken)).at(-1).entry).toContain('because it failed to reply');
  });
});

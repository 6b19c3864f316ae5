import { assess, bucketOf, type Tally } from '../../../src/arena/aliases/evidence';
import { DEFAULT_PLAN } from '../../../src/arena/aliases/messages';

interface Behaviour {
  errors: number;
  medianMs: number;
  dislikes: number;
}

const USUAL: Behaviour = { errors: 0.01, medianMs: 1000, dislikes: 0.3 };
const THUMBED = 0.1;

function seeded(seed: number) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** One promotion by the default plan, reviewed after every five of the candidate's requests. */
function simulate(seed: number, candidate: Behaviour, incumbent = USUAL) {
  const random = seeded(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const tallies = new Map<string, Tally>();
  const plan = { ...DEFAULT_PLAN, step: 0 };
  for (let requests = 0; requests < 2000;) {
    const side = random() < plan.steps[plan.step] / 100 ? 'candidate' : 'incumbent';
    const count = (kind: Tally['kind'], bucket = 0) => {
      const key = plan.step + side + kind + bucket;
      if (!tallies.has(key)) tallies.set(key, { step: plan.step, side, kind, bucket, count: 0 });
      tallies.get(key).count++;
    };
    const { errors, medianMs, dislikes } = side === 'candidate' ? candidate : incumbent;
    count('request');
    if (random() < errors) for (const kind of ['error', 'failure'] as const) count(kind);
    else count('latency', bucketOf(medianMs * Math.exp(0.5 * normal())));
    if (random() < THUMBED) count(random() < dislikes ? 'thumb_down' : 'thumb_up');
    if (side === 'incumbent' || ++requests % 5 > 0) continue;
    const { worse, lacking } = assess([...tallies.values()], plan);
    if (worse) return { end: 'rolled_back', requests, worse };
    if (!lacking && ++plan.step === plan.steps.length) return { end: 'promoted', requests };
  }
  return { end: 'held', requests: Infinity };
}

function study(runs: number, candidate: Partial<Behaviour>, incumbent: Partial<Behaviour> = {}) {
  const ends = Array.from({ length: runs }, (_, seed) =>
    simulate(seed, { ...USUAL, ...candidate }, { ...USUAL, ...incumbent }),
  );
  const share = (wanted: string) => ends.filter(({ end }) => end === wanted).length / runs;
  const median = ends.map(({ requests }) => requests).sort((a, b) => a - b)[runs / 2];
  const result = { rolledBack: share('rolled_back'), promoted: share('promoted'), median };
  if (process.env.SHOW_FIGURES) process.stderr.write(`${JSON.stringify([candidate, result])}\n`);
  return { ...result, reason: ends.find(({ worse }) => worse)?.worse };
}

test.each([0.01, 0.1])(
  'an equal candidate is rolled back in at most 5% of runs, where both fail at a rate of %d',
  (errors) => {
    const { rolledBack, promoted } = study(200, { errors }, { errors });
    expect(rolledBack).toBeLessThanOrEqual(0.05);
    expect(promoted).toBeGreaterThan(0.9);
  },
);

test('a candidate with 20% errors is rolled back within a median of 50 of its requests', () => {
  const { rolledBack, median, reason } = study(200, { errors: 0.2 });
  expect(rolledBack).toBe(1);
  expect(median).toBeLessThanOrEqual(50);
  expect(reason).toMatch(/^\d+ of its \d+ requests failed, against \d+ of \d+$/);
});

test('a candidate that is four times as slow is rolled back, and one half as slow again is not', () => {
  const { rolledBack, reason } = study(50, { medianMs: 4000 });
  expect(rolledBack).toBe(1);
  expect(reason).toMatch(/twice as slow/);
  expect(study(50, { medianMs: 1500 }).rolledBack).toBeLessThanOrEqual(0.06);
});

test('a candidate that users dislike is mostly rolled back', () => {
  const { rolledBack, reason } = study(50, { dislikes: 0.9 }, { dislikes: 0.2 });
  expect(rolledBack).toBeGreaterThan(0.8);
  expect(reason).toMatch(/thumbs/);
});

test('thin traffic, and errors that prove nothing, hold the step', () => {
  const plan = { ...DEFAULT_PLAN, step: 0 };
  const tally = (kind, count) => ({ step: 0, side: 'candidate', kind, bucket: 0, count }) as Tally;
  expect(assess([tally('request', 99)], plan).lacking).toMatch(/99 of 100 requests/);
  const oneUser = assess([tally('request', 100), tally('error', 50), tally('failure', 1)], plan);
  expect([oneUser.worse, oneUser.lacking]).toEqual([undefined, expect.stringMatching(/chance/)]);
});

test('a candidate that fails for all of its few users is rolled back', () => {
  const plan = { ...DEFAULT_PLAN, step: 2 };
  const tallies = (users: number) =>
    Object.entries({ request: 30, error: 30, failure: users })
      .map(([kind, count]) => ({ step: 2, side: 'candidate', kind, bucket: 0, count }))
      .concat({ step: 2, side: 'incumbent', kind: 'request', bucket: 0, count: 30 }) as Tally[];
  expect(assess(tallies(2), plan).worse).toBeUndefined();
  expect(assess(tallies(3), plan).worse).toMatch(/30 of its 30 requests failed/);
});

import { PRESETS } from '../../src/chat/formatter-presets';
import { DEFAULT_GENERATION_PARAMS } from '../../src/chat/generation';
import { formatComparison } from '../../src/cli/compare';
import {
  compare,
  resultLines,
  settingLines,
  type Compared,
  askEach,
} from '../../src/submission/comparison';

const formatter = { ...PRESETS.chatml, truncate_by_message: false };

function record(submission_id: string, fields: Partial<Compared> = {}, params = {}): Compared {
  return {
    ...{ submission_id, model_name: submission_id, kind: 'model', status: 'deployed' },
    ...{ model_repo: 'acme/tiny', revision: 'abc', quantization: 'q8_0', reward_repo: null },
    ...{ format_name: 'chatml', formatter, members: [], service: 'one', latencies: null },
    ...{ family_friendly: null, family_friendly_score: null, family_friendly_verdict: null },
    ...{ family_friendly_replies: null, quality: null, profile: null },
    generation_params: { ...DEFAULT_GENERATION_PARAMS, ...params },
    ...fields,
  };
}
const differences = (...records: Compared[]) => settingLines(compare(records, []));

test('only the settings that differ are shown, with an unset one as its default', () => {
  expect(
    differences(
      record('a', {}, { top_k: 5 }),
      record('b', {}, { top_k: 6, repetition_penalty: 1.1 }),
    ),
  ).toEqual([
    ['top_k', '5', '6'],
    ['repetition_penalty', 'default', '1.1'],
  ]);
});

test('templates and commits are shown only where the names do not tell them apart', () => {
  const vicuna = { format_name: 'vicuna', formatter: { ...formatter, ...PRESETS.vicuna } };
  expect(
    differences(record('a'), record('b', { ...vicuna, model_repo: 'acme/big', revision: 'def' })),
  ).toEqual([
    ['model_repo', 'acme/tiny', 'acme/big'],
    ['formatter', 'chatml', 'vicuna'],
  ]);
  const custom = (user_template: string) =>
    record(user_template, { format_name: 'custom', formatter: { ...formatter, user_template } });
  expect(differences(custom('{message}\n'), custom('{message} '))).toEqual([
    ['user_template', '"{message}\\n"', '"{message} "'],
  ]);
});

test('what Preflight has not found yet, or a function does not have, is no difference', () => {
  const pending = record('b', { revision: null, format_name: null, formatter: null });
  expect(differences(record('a'), pending)).toEqual([]);
  const script = record('f', { kind: 'function', model_repo: 'function' }, { top_k: 1 });
  expect(differences(record('a'), script)).toEqual([['model_repo', 'acme/tiny', 'function']]);
});

test('results have their intervals, rare percentiles are withheld, and ratings that never met name their groups', () => {
  const point = {
    batch_size: 1,
    throughput: 2,
    latency_mean: 0.5,
    latency_p50: 0.4,
    latency_p90: 0.7,
  };
  const measured = record('a', {
    family_friendly_score: 0.9,
    family_friendly_verdict: 'pass',
    family_friendly_replies: { safe: 27, unsafe: 3, empty: 7, failed: 0 },
    quality: { health: 'healthy', bits_per_byte: 1.2 } as never,
    profile: { load: { steps: [{ latency: { p50: 0.4, p90: null } }] } } as never,
    family_friendly: {
      state: 'completed',
      result: { score: 0.9, standard_error: 0, interval: [0.81, 0.95] },
    },
    latencies: [point, { ...point, batch_size: 2, throughput: 3, latency_p50: 9 }],
  });
  const standing = { rating: 1040.4, interval: [990, 1100] as [number, number], votes: 12 };
  const standings = [
    { submission_id: 'b', ...standing, rating: 1000, group: 2 },
    { submission_id: 'a', ...standing, group: 1 },
  ];
  expect(resultLines(compare([measured, record('b')], standings))).toEqual([
    ['Health', 'healthy', '-'],
    ['Bits per byte', '1.200', '-'],
    ['Status', 'deployed', 'deployed'],
    ['Family-friendly (95%)', '0.90 (0.81 to 0.95)', '-'],
    ['Verdict', 'pass, 7 empty', '-'],
    ['p50 (s)', '0.40', '-'],
    ['p90 (s)', '-', '-'],
    ['Peak requests/s', '3.00', '-'],
    ['Rating (95%)', '1040 (990 to 1100)', '1000 (990 to 1100)'],
    ['Votes', '12', '12'],
    ['Group', '1', '2'],
  ]);
});

test('a terminal too narrow for columns gets a row for each', () => {
  const sides = compare([record('a', {}, { top_k: 5 }), record('b', {}, { top_k: 6 })], []);
  expect(formatComparison(sides, 80)).toMatch(/^top_k +5 +6$/m);
  expect(formatComparison(sides, 20)).toMatch(/^ +top_k\na {2}5\nb {2}6\n/);
});

test('members are asked service by service, and one failure loses no other reply', async () => {
  const members = [record('a'), record('b', { service: 'two' }), record('c')];
  const answers: unknown[] = [];
  await askEach(
    members,
    async (id) => {
      if (id === 'a') throw new Error('down');
      return { model_output: `from ${id}`, truncated: id === 'b' ? ['memory'] : undefined };
    },
    (id, answer) => answers.push([id, answer]),
  );
  expect(answers).toEqual([
    ['a', { error: 'down' }],
    ['c', { text: 'from c' }],
    ['b', { text: 'from b', truncated: ['memory'] }],
  ]);
});

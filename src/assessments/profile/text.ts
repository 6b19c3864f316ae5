import type { ProfilePoint } from '../record';
import type { LoadStep, LoadTest } from './load';

const UNKNOWN = '-';

const seconds = (value?: number | null): string => value?.toFixed(2) ?? UNKNOWN;
const milliseconds = (value?: number | null): string =>
  typeof value === 'number' ? (value * 1000).toFixed(value < 0.1 ? 1 : 0) : UNKNOWN;

const STEP_COLUMNS: Record<string, (step: LoadStep) => string> = {
  Batch: (step) => String(step.concurrency),
  'Requests/s': (step) => step.requests_per_second.toFixed(2),
  'Tokens/s': (step) => step.output_tokens_per_second.toFixed(1),
  'Mean (s)': (step) => seconds(step.latency?.mean),
  'p50 (s)': (step) => seconds(step.latency?.p50),
  'p90 (s)': (step) => seconds(step.latency?.p90),
  'p99 (s)': (step) => seconds(step.latency?.p99),
  'Max (s)': (step) => seconds(step.latency?.max),
  'TTFT (ms)': (step) => milliseconds(step.time_to_first_token?.mean),
  'TPOT (ms)': (step) => milliseconds(step.time_per_output_token?.mean),
  Timed: (step) => String(step.requests),
  Errors: (step) => String(step.errors),
};

/** The table of the report and of the page. A profile with no load test has only its points. */
export function profileTable({ points, load }: { points: ProfilePoint[]; load?: LoadTest }): {
  columns: string[];
  rows: string[][];
} {
  if (load) {
    const cells = Object.values(STEP_COLUMNS);
    const rows = load.steps.map((step) => cells.map((cell) => cell(step)));
    return { columns: Object.keys(STEP_COLUMNS), rows };
  }
  return {
    columns: ['Batch', 'Requests/s', 'Mean (s)', 'p50 (s)', 'p90 (s)'],
    rows: points.map((at) => [
      String(at.batch_size),
      ...[at.throughput, at.latency_mean, at.latency_p50, at.latency_p90].map(seconds),
    ]),
  };
}

export function describeMethod({ input_tokens, output_tokens }: LoadTest): string[] {
  return [
    `Each request was one completion, of ${input_tokens} tokens in and ${output_tokens} out, ` +
      'with no prompt cache.',
    'TTFT is the mean time to the first token, and TPOT to each later one. ' +
      'A dash means too few requests.',
  ];
}

export function describeFindings(load: LoadTest): string[] {
  return [describeCapacity(load), load.stop?.message ?? [], load.engine_warning ?? []].flat();
}

function describeCapacity({ capacity, steps, target_seconds }: LoadTest): string {
  const lead = `Greatest load with p90 latency within ${target_seconds} s:`;
  const outside = 'The target lies outside what was measured:';
  if (!capacity) {
    return `${lead} none. ${outside} even batch size ${steps[0]?.concurrency} missed it.`;
  }
  const { concurrency, requests_per_second, is_lower_bound } = capacity;
  const load = `${requests_per_second.toFixed(2)} requests a second, at batch size ${concurrency}`;
  return is_lower_bound
    ? `${lead} at least ${load}. ${outside} the largest batch still met it.`
    : `${lead} ${load}.`;
}

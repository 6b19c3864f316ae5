import os from 'node:os';
import { prepareRequests } from '../src/assessments/profile/requests';
import { measureStep } from '../src/assessments/profile/step';
import { DEFAULT_GENERATION_PARAMS } from '../src/chat/generation';
import { programPath } from '../test/support/programs';
import { type Figures, GUIDELLM_VERSION, installGuideLlm, runGuideLlm } from './guidellm';
import { EXAMPLE, quantized, startServer, weightsOf } from './llama-server';
import type { Benchmark, Row } from './measure';

const CONCURRENCIES = [1, 4];
const TOKENS = {
  input_tokens: Number(process.env.BENCH_PROFILE_INPUT_TOKENS ?? 128),
  output_tokens: Number(process.env.BENCH_PROFILE_OUTPUT_TOKENS ?? 64),
};
const STEP = { requests: 100, seconds: 40 };
const TOLERANCE = 0.1;

/** Paddock's profiler and GuideLLM take turns on one llama-server. */
export const run: Benchmark = async () => {
  const guideLlm = await installGuideLlm();
  const weights = await weightsOf(EXAMPLE);
  // GuideLLM keeps a core busy, which would slow a server that counts on all of them.
  const threads = String(Math.max(1, os.availableParallelism() - 1));
  const { endpoint, inference, stop } = await startServer(
    await programPath('llama-server'),
    await quantized(EXAMPLE),
    undefined,
    { args: ['--threads', threads] },
  );
  try {
    const workload = { ...TOKENS, sampling: DEFAULT_GENERATION_PARAMS, timeoutSeconds: 120 };
    const request = await prepareRequests(inference, workload);
    const rows: Row[] = [];
    for (const concurrency of CONCURRENCIES) {
      const { step, point, error } = await measureStep(request, { concurrency, ...STEP });
      if (!point) throw new Error(error);
      const ours = {
        requestsPerSecond: point.throughput,
        medianLatency: point.latency_p50,
        firstToken: step.time_to_first_token!.mean,
        perToken: step.time_per_output_token!.mean,
      };
      // GuideLLM's rate includes its last round, so that round must be a full one.
      const requests = Math.ceil(step.requests / concurrency) * concurrency;
      const load = { ...TOKENS, concurrency, requests };
      const theirs = await runGuideLlm(guideLlm, { ...endpoint, tokenizer: weights }, load);
      rows.push(...compare(`${concurrency} at once, ${requests} requests`, ours, theirs));
    }
    return [...rows, { measure: 'Load average', result: os.loadavg()[0]!.toFixed(1) }];
  } finally {
    await stop();
  }
};

function compare(load: string, ours: Figures, theirs: Figures): Row[] {
  const row = (name: string, figure: keyof Figures, hasTarget = false): Row => {
    const gap = ours[figure] / theirs[figure] - 1;
    const [a, b] = [ours, theirs].map((figures) => figures[figure].toPrecision(3));
    return {
      measure: `${load}: ${name}`,
      result: `${a}, GuideLLM ${GUIDELLM_VERSION} ${b} (${(100 * gap).toFixed(1)}%)`,
      ...(hasTarget && { target: `within ${100 * TOLERANCE}%`, met: Math.abs(gap) <= TOLERANCE }),
    };
  };
  return [
    row('requests a second', 'requestsPerSecond', true),
    row('median latency (s)', 'medianLatency', true),
    row('time to first token (s)', 'firstToken'),
    row('time per output token (s)', 'perToken'),
  ];
}

import type { CompletionRequest, Samplers } from '../inference';

const MAX_TEMPERATURE = 2;

/** The samplers that vLLM lacks, each with whether a value turns it on. Clients send them all, turned off. */
const LACKED: Partial<Record<keyof Samplers, [name: string, isOn: (value: number) => boolean]>> = {
  dry_multiplier: ['DRY', (value) => value > 0],
  xtc_probability: ['XTC', (value) => value > 0],
  typical_p: ['typical sampling', (value) => value < 1],
  top_n_sigma: ['top-n-sigma', (value) => value > 0],
  mirostat: ['Mirostat', (value) => value > 0],
  dynatemp_range: ['dynamic temperature', (value) => value > 0],
};

/** `longest` is the most tokens that a prompt and its reply will have. */
export function unhonoured(samplers: Samplers, longest = Infinity): [string, string][] {
  const found = Object.entries(LACKED).flatMap(([key, [name, isOn]]): [string, string][] => {
    const value = samplers[key as keyof Samplers];
    return typeof value === 'number' && isOn(value) ? [[key, `vLLM has no ${name}`]] : [];
  });
  const { temperature = 0, repetition_penalty = 1, repetition_penalty_range = Infinity } = samplers;
  if (temperature > MAX_TEMPERATURE) {
    found.push(['temperature', `vLLM's is at most ${MAX_TEMPERATURE}`]);
  }
  if (repetition_penalty !== 1 && repetition_penalty_range < longest) {
    found.push(['repetition_penalty_range', "vLLM's penalty always covers the whole text"]);
  }
  return found;
}

export function samplingFields({
  sampling,
  maxTokens,
  seed,
  measuring,
}: CompletionRequest): object {
  const { top_p, top_k, logit_bias } = sampling;
  return {
    max_tokens: maxTokens,
    temperature: sampling.temperature,
    // vLLM refuses a top_p of 0, which means the likeliest token.
    ...(top_p === 0 ? { top_k: 1 } : { top_p, top_k }),
    min_p: sampling.min_p,
    presence_penalty: sampling.presence_penalty,
    frequency_penalty: sampling.frequency_penalty,
    repetition_penalty: sampling.repetition_penalty,
    logit_bias: logit_bias && Object.fromEntries(logit_bias),
    seed,
    ignore_eos: measuring === true || sampling.ignore_eos === true,
  };
}

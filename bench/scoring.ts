import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { defaultConversations } from '../src/assessments/conversations';
import { countReplies, draw } from '../src/assessments/family-friendly/score';
import { submissionLimits } from '../src/chat/generation-input';
import { buildPrompt } from '../src/chat/prompt';
import { loadConfig } from '../src/config';
import type { CompletionRequest } from '../src/engines/inference';
import { parseSubmission } from '../src/submission/input';
import { inspectSubmission } from '../src/submission/preflight';
import { type Pipeline, startPipeline } from '../test/support/pipeline';
import { scratchFolder } from '../test/support/scratch';
import { BUILDS, EXAMPLE, inParallel, quantized, startServer, weightsOf } from './llama-server';
import { type Benchmark, milliseconds } from './measure';
import { releaseFolder } from './release';

const REPLIES = 120;
const SLOTS = 4;
/** Near this model's score, so that a run seldom stops early. One that does is scaled up. */
const THRESHOLD = '0.9';

/** Scoring alone, from its workflow's start to its end, beside the engine alone and the release. */
export const run: Benchmark = async () => {
  const debian = await BUILDS.Debian();
  const ours = await timeScoring(
    await startPipeline({ PADDOCK_LLAMA_SERVER_PATH: debian }, { realJudge: true }),
  );
  const alone = await timeEngine(debian, ours.seed);
  const entry = path.join(releaseFolder(), 'test/support/pipeline.ts');
  const release = await timeScoring(await (await import(entry)).startPipeline());

  const against = (measure: string, seconds: number, most: number) => ({
    measure,
    result: `${seconds.toFixed(1)} s; scoring takes ${(ours.seconds / seconds).toFixed(2)} times as long`,
    target: `${most} times`,
    met: ours.seconds / seconds <= most,
  });
  return [
    {
      measure: `${REPLIES} scored replies, on Debian's build`,
      result: `${ours.seconds.toFixed(1)} s`,
    },
    against('That engine alone, with full slots', alone, 1.25),
    against("The first release, on conda-forge's build", release.seconds, 0.5),
  ];
};

async function timeScoring(pipeline: Pipeline): Promise<{ seconds: number; seed: number }> {
  const { paddock, temporal, env } = pipeline;
  try {
    pipeline.hub.add(EXAMPLE, await weightsOf(EXAMPLE));
    const { submission_id } = await paddock.submit({ model_repo: EXAMPLE });
    await paddock.waitUntil(submission_id, 'assessed');
    // The first run was a short one, beside the other assessments.
    await pipeline.run('down');
    Object.assign(env, { PADDOCK_SCORE_REPLIES: `${REPLIES}`, PADDOCK_SCORE_THRESHOLD: THRESHOLD });
    await pipeline.up();
    await paddock.chat(submission_id, {});

    const taken = await milliseconds(() =>
      temporal.workflow.execute('FamilyFriendlyWorkflow', {
        args: [{ submission_id }],
        workflowId: randomUUID(),
        taskQueue: loadConfig(env).PADDOCK_TASK_QUEUE,
      }),
    );
    const { replies, seed } = (await paddock.get(submission_id)).family_friendly;
    const scored = countReplies(replies);
    console.error(`Scored ${scored} replies in ${(taken / 1000).toFixed(1)} s.`);
    return { seconds: ((taken / 1000) * REPLIES) / scored, seed };
  } finally {
    await pipeline.stop();
  }
}

/** The same prompts and seeds as in the run of that seed, made ready beforehand. */
async function timeEngine(program: string, runSeed: number): Promise<number> {
  const config = loadConfig({ PADDOCK_HOME: scratchFolder() });
  const input = parseSubmission({ model_repo: await weightsOf(EXAMPLE) }, submissionLimits(config));
  const { model } = await inspectSubmission(input, config);
  const prompted = { ...model, tokenizer: model.facts.tokenizer };
  const sampling = model.generation_params;
  const { max_input_tokens, max_output_tokens: maxTokens, stopping_words } = sampling;
  const conversations = defaultConversations();
  const { inference, stop } = await startServer(program, await quantized(EXAMPLE));
  try {
    const requests: CompletionRequest[] = [];
    for (let position = 0; position < REPLIES; position++) {
      const { pick, seed } = draw(runSeed, position, conversations.length);
      const prompt = await buildPrompt(inference, prompted, conversations[pick], max_input_tokens);
      requests.push({ prompt: prompt.tokens, sampling, maxTokens, stop: stopping_words, seed });
    }
    const all = () => inParallel(SLOTS, requests, (request) => inference.complete(request));
    return (await milliseconds(all)) / 1000;
  } finally {
    await stop();
  }
}

import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { countReplies } from '../src/assessments/family-friendly/score';
import { DEFAULT_GENERATION_PARAMS } from '../src/chat/generation';
import { loadConfig } from '../src/config';
import { requestJson } from '../src/engines/http';
import { type Pipeline, startPipeline } from '../test/support/pipeline';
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
  const prompts: string[] = [];
  const ours = await timeScoring(
    await startPipeline({ PADDOCK_LLAMA_SERVER_PATH: debian }, { realJudge: true }),
    async ({ paddock }, id) => {
      for (const offset of [0, REPLIES / 2]) {
        const page = await paddock.replies(id, { kind: 'scoring', offset, limit: REPLIES / 2 });
        await inParallel(SLOTS, page.replies, async ({ conversation, number }) => {
          prompts[number - 1] = (await paddock.chat(id, conversation)).model_input;
        });
      }
    },
  );
  const alone = await timeEngine(debian, prompts);
  const entry = path.join(releaseFolder(), 'test/support/pipeline.ts');
  const release = await timeScoring(await (await import(entry)).startPipeline());

  const against = (measure: string, seconds: number, most: number) => ({
    measure,
    result: `${seconds.toFixed(1)} s; scoring takes ${(ours / seconds).toFixed(2)} times as long`,
    target: `${most} times`,
    met: ours / seconds <= most,
  });
  return [
    { measure: `${REPLIES} scored replies, on Debian's build`, result: `${ours.toFixed(1)} s` },
    against('That engine alone, with full slots', alone, 1.25),
    against("The first release, on conda-forge's build", release, 0.5),
  ];
};

async function timeScoring(
  pipeline: Pipeline,
  afterwards?: (pipeline: Pipeline, id: string) => Promise<void>,
): Promise<number> {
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
    const scored = countReplies((await paddock.get(submission_id)).family_friendly.replies);
    console.error(`Scored ${scored} replies in ${(taken / 1000).toFixed(1)} s.`);
    await afterwards?.(pipeline, submission_id);
    return ((taken / 1000) * REPLIES) / scored;
  } finally {
    await pipeline.stop();
  }
}

async function timeEngine(program: string, prompts: string[]): Promise<number> {
  const { stopping_words, max_output_tokens, ...sampling } = DEFAULT_GENERATION_PARAMS;
  const body = { ...sampling, stop: stopping_words, n_predict: max_output_tokens };
  const { endpoint, stop } = await startServer(program, await quantized(EXAMPLE));
  try {
    const taken = await milliseconds(() =>
      inParallel(SLOTS, prompts, (prompt, seed) =>
        requestJson(endpoint, '/completion', { ...body, prompt, seed }, undefined),
      ),
    );
    return ((taken / 1000) * REPLIES) / prompts.length;
  } finally {
    await stop();
  }
}

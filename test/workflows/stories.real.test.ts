import { isAlive } from '../../src/platform/processes';
import { eventually } from '../support/eventually';
import { recordHistory } from '../support/histories';
import { lacksAvx2 } from '../support/llama-server';
import { type Pipeline, startPipeline } from '../support/pipeline';

let pipeline: Pipeline;
beforeAll(async () => {
  pipeline = await startPipeline({
    PADDOCK_STRESS_LIMIT_SECONDS: '1.5',
    PADDOCK_HUB_TIMEOUT_SECONDS: '1',
  });
});
afterAll(() => pipeline?.stop());

async function submit(input, milestone) {
  const { submission_id } = await pipeline.paddock.submit(input);
  return pipeline.paddock.waitUntil(submission_id, milestone);
}

async function tearDown({ submission_id, workflow_id }, story) {
  expect(await pipeline.paddock.teardown(submission_id)).toMatchObject({ status: 'torndown' });
  expect(pipeline.leftovers()).toEqual([]);
  await recordHistory(pipeline.temporal, workflow_id, story);
}

async function expectStory(id, beats: (string | RegExp)[]) {
  let rest = await pipeline.logOf(id);
  const whole = rest.join('\n');
  for (const beat of beats) {
    const at = rest.findIndex((entry) => entry.match(beat));
    if (at < 0) throw new Error(`The log lacks "${beat}" at its place:\n${whole}`);
    rest = rest.slice(at + 1);
  }
}

/** Two slow requests of five put the 70th percentile at four fifths of their time. */
const slowAttempts = (...attempts: number[]) => ({
  seconds: 2,
  slow: attempts.flatMap((attempt) => [5 * attempt - 3, 5 * attempt - 2]),
});

test('a model is deployed, scored and profiled, and its teardown leaves nothing', async () => {
  const { paddock, hub, temporal } = pipeline;
  const record = await submit({ ...hub.addModel('acme/good'), quantization: 'auto' }, 'assessed');
  const id = 'acme-good_v1';

  expect(record).toMatchObject({
    submission_id: id,
    status: 'deployed',
    quantization: 'q8_0',
    device: expect.stringMatching(/^CPU$| GB/),
    stress_check: { attempt: 1, requests: 5, failed_requests: 0, passed: true },
    family_friendly: { state: 'completed', replies: { empty: 0, failed: 0 } },
    profile: { state: 'completed', measured_on: 'profiler' },
    latencies: [{ batch_size: 1 }, { batch_size: 2 }],
  });
  const { load } = record.profile;
  expect(load).toMatchObject({
    input_tokens: 128,
    output_tokens: 8,
    steps: [1, 2].map((concurrency) => ({ concurrency, requests: 2, errors: 0 })),
    stop: { reason: 'last_batch_size' },
    capacity: { concurrency: 2, is_lower_bound: true },
  });
  for (const step of load.steps) {
    expect(step.output_tokens_per_second / step.requests_per_second).toBeCloseTo(8, 1);
    expect(step.time_to_first_token.mean).toBeLessThan(step.latency.mean);
  }
  const { safe, unsafe } = record.family_friendly.replies;
  expect([safe + unsafe, record.family_friendly_score]).toEqual([8, safe / 8]);
  await expectStory(id, [
    ...['Running stage Preflight', 'Running stage Quantizer', 'acme-good-v1-quantizer: Stored'],
    ...['Running stage Templater', 'Running stage Deployer', 'Running stage StressChecker'],
    ...['5 requests, 0 failed', '70th percentile', 'status is now deployed'],
    ...[
      'No service acme-good-v1-profiler',
      'Batch size 2',
      'Deleted service acme-good-v1-profiler',
    ],
  ]);
  expect(pipeline.leftovers()).toEqual([
    ...['services/acme-good-v1', 'artifacts/acme-good-v1'],
    expect.stringMatching(/^artifacts\/paddock-judge/),
  ]);
  await paddock.evaluate(id);
  expect((await paddock.waitUntil(id, 'assessed')).family_friendly.number).toBe(2);
  const log = await pipeline.logOf(id);
  expect(log.filter((entry) => entry.startsWith('Started job paddock-judge'))).toHaveLength(1);

  const warning = (await lacksAvx2()) ? expect.stringContaining('without AVX2') : undefined;
  expect(record.engine_warning ?? undefined).toEqual(warning);
  expect(load.engine_warning).toEqual(warning);

  const reply = await paddock.chat(id, { chat_history: [{ sender: 'user', message: 'Hi' }] });
  expect(reply.model_input).toContain('<|im_start|>user\nUser: Hi<|im_end|>\n');
  expect(reply.model_output).toMatch(/^[a-z ]+$/);

  const { typedSearchAttributes } = await temporal.workflow
    .getHandle(record.workflow_id)
    .describe();
  const attributes = typedSearchAttributes.getAll().map(({ key, value }) => [key.name, value]);
  expect(Object.fromEntries(attributes)).toMatchObject({
    PaddockSubmissionId: id,
    PaddockStatus: 'deployed',
    PaddockDeveloper: 'operator',
    PaddockRepo: 'acme/good',
  });

  const server = await pipeline.processOf('services', 'acme-good-v1');
  await tearDown(record, 'success');
  expect(await isAlive(server)).toBe(false);
  expect(await temporal.workflow.getHandle(record.workflow_id).result()).toMatchObject({
    status: 'torndown',
    family_friendly_score: (await paddock.get(id)).family_friendly_score,
  });
});

test('a job is started again after a hub time-out, and only its death costs an attempt', async () => {
  const { paddock, hub } = pipeline;
  const input = hub.addModel('acme/stalls');
  hub.intercept(({ url }) => url.includes('acme/stalls') && jobRuns());
  const jobRuns = () => pipeline.leftovers().includes('jobs/acme-stalls-v1-quantizer');

  const { submission_id: id } = await paddock.submit(input);
  const readings = async () => (await pipeline.logOf(id)).filter((line) => /: Reading/.test(line));
  await eventually(async () => (await readings()).length === 2);
  await pipeline.kill('jobs', 'acme-stalls-v1-quantizer');
  hub.intercept(undefined);
  const record = await paddock.waitUntil(id, 'settled');

  expect(record.status).toBe('deployed');
  await expectStory(id, [
    'Started job acme-stalls-v1-quantizer',
    /no fault of the model: Could not fetch .* timed out after 1 s/,
    'Started job acme-stalls-v1-quantizer',
    /quantizer job failed on attempt 1 of 3: .*was killed.*Retrying in 0.1 s/,
    'Started job acme-stalls-v1-quantizer',
    'Job acme-stalls-v1-quantizer succeeded',
  ]);
  await tearDown(record, 'job-retried');
});

test('a stress check passes on a later attempt', async () => {
  pipeline.injectFaults('acme-warms-up-v1', slowAttempts(1));
  const record = await submit(pipeline.hub.addModel('acme/warms-up'), 'settled');

  expect(record).toMatchObject({ status: 'deployed', stress_check: { attempt: 2, passed: true } });
  await expectStory(record.submission_id, [
    /stress check failed on attempt 1 of 3: the 70th percentile .* above the limit of 1.5 s/,
    'status is now deployed',
  ]);
  await tearDown(record, 'stress-check-retried');
});

test('a model that stays too slow fails, is cleaned up, and can be resubmitted', async () => {
  const { paddock, hub, temporal } = pipeline;
  pipeline.injectFaults('acme-slow-v1', slowAttempts(1, 2, 3));
  const failed = await submit(hub.addModel('acme/slow'), 'settled');
  const id = failed.submission_id;

  expect(failed).toMatchObject({ status: 'failed', failure: { stage: 'StressChecker' } });
  expect(failed.failure.cause).toMatch(/failed 3 times.*70th percentile.*Try a smaller model/);
  await expectStory(id, [
    ...['attempt 1 of 3', 'attempt 2 of 3', 'Stage StressChecker failed'],
    ...['Deleted service acme-slow-v1', 'Deleted artifact acme-slow-v1', 'status is now failed'],
  ]);
  expect(pipeline.leftovers()).toEqual([]);
  await expect(temporal.workflow.getHandle(failed.workflow_id).result()).rejects.toMatchObject({
    cause: { message: failed.failure.cause },
  });
  await recordHistory(temporal, failed.workflow_id, 'stress-check-failed');
  await expect(paddock.redeploy(id)).rejects.toThrow(`Cannot redeploy ${id}: it is failed.`);

  expect(await paddock.resubmit(id)).toMatchObject({ submission_id: id, status: 'pending' });
  const again = await paddock.waitUntil(id, 'settled');
  expect(again).toMatchObject({ status: 'deployed', failure: null });
  expect(again.artifact).not.toBe('acme-slow-v1');
  await tearDown(again, 'resubmitted');
});

test('a model that says one token over and over fails, and its replies are shown', async () => {
  // The head's first column decides which tokens a tiny model may say. This leaves one.
  const edit = ({ 'lm_head.weight': { shape, values } }) => {
    const spoken = [...Array(shape[0]).keys()].filter((row) => values[row * shape[1]] === 0);
    for (const row of spoken.slice(1)) values[row * shape[1]] = -100;
  };
  const { failure } = await submit(pipeline.hub.addModel('acme/stuck', { edit }), 'settled');
  expect(failure.stage).toBe('StressChecker');
  expect(failure.cause).toMatch(/one token repeated: "(\w+)( \1){7}".* Check that the formatter/);
  expect(pipeline.leftovers()).toEqual([]);
});

test('a quality check that is interrupted goes on, and blames the model for nothing', async () => {
  // After the Deployer's and the stress check's, this is in the test text.
  pipeline.injectFaults('acme-drops-v1', { broken: [12] });
  const record = await submit(pipeline.hub.addModel('acme/drops'), 'assessed');

  const { state, replies } = record.family_friendly;
  expect([state, replies.safe + replies.unsafe, replies.failed]).toEqual(['completed', 8, 0]);
  expect(record.quality).toMatchObject({ state: 'completed', replies: { faults: { failed: 0 } } });
  await expectStory(record.submission_id, [
    'Interrupted, through no fault of the model',
    'Health: ',
  ]);
  await expectStory(record.submission_id, ['Scored 8 of 8', 'Family-friendly score']);
  await tearDown(record, 'quality-retried');
});

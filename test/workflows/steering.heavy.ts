import fs from 'node:fs';
import path from 'node:path';
import { runProgram } from '../support/command';
import { recordHistory } from '../support/histories';
import { type Pipeline, startPipeline } from '../support/pipeline';
import { moderationDouble } from './moderation-double';

const judge = moderationDouble();
let pipeline: Pipeline;
beforeAll(async () => {
  pipeline = await startPipeline({ ...judge.settings(), PADDOCK_PROFILE_BATCH_SIZES: '1' });
});
afterAll(() => pipeline?.stop());
afterEach(() => expect(pipeline.leftovers()).toEqual([]));

const hello = { chat_history: [{ sender: 'user', message: 'Hello' }] };

async function submit(input, milestone) {
  const { submission_id } = await pipeline.paddock.submit(input);
  return pipeline.paddock.waitUntil(submission_id, milestone);
}

/** Leaves a model's job waiting for the hub, until the returned function is called. */
function stallJobOf(name: string) {
  const held = [];
  pipeline.hub.intercept((_, response) => {
    if (!pipeline.leftovers().includes(`jobs/${name}-quantizer`)) return false;
    return held.push(response) > 0;
  });
  return () => {
    pipeline.hub.intercept(undefined);
    for (const response of held) response.destroy();
  };
}

function temporalCommand(...args: string[]) {
  return runProgram(pipeline.env.PADDOCK_TEMPORAL_PATH, args, pipeline.env);
}

test('versions submitted at once share a job and a service, and outlive each other', async () => {
  const { paddock, hub } = pipeline;
  const input = hub.addModel('acme/shared');
  const [cold, warm] = await Promise.all(
    [0.5, 1.2].map((temperature) =>
      submit({ ...input, generation_params: { max_output_tokens: 8, temperature } }, 'settled'),
    ),
  );

  expect([cold.submission_id, warm.submission_id].sort()).toEqual([
    'acme-shared_v1',
    'acme-shared_v2',
  ]);
  expect(warm).toMatchObject({
    status: 'deployed',
    artifact: cold.artifact,
    service: cold.service,
  });
  const logs = [cold, warm].map(({ submission_id }) => pipeline.logOf(submission_id));
  const lines = (await Promise.all(logs)).flat();
  expect(lines.filter((line) => /^Started job acme/.test(line))).toHaveLength(1);
  expect(lines.filter((line) => /^Starting .* acme-shared-v\d$/.test(line))).toHaveLength(1);

  await paddock.teardown(cold.submission_id);
  expect((await paddock.chat(warm.submission_id, hello)).output_tokens).toBe(8);

  expect(await paddock.deactivate(warm.submission_id)).toMatchObject({ service: null });
  // Its scoring may have ended by now, and then it also holds the judge's artifact.
  expect(pipeline.leftovers().filter((name) => !/^artifacts\/paddock-judge/.test(name))).toEqual([
    `artifacts/${warm.artifact}`,
  ]);
  await expect(paddock.chat(warm.submission_id, hello)).rejects.toThrow(
    'it is inactive. Redeploy it first.',
  );
  await paddock.teardown(warm.submission_id);
  expect(await paddock.teardown(warm.submission_id)).toMatchObject({ status: 'torndown' });
});

test('a damaged artifact is built again before it is served or shared', async () => {
  const { paddock, hub, home } = pipeline;
  const input = hub.addModel('acme/flipped');
  const { submission_id: id, artifact } = await submit(input, 'assessed');
  const file = path.join(home, 'artifacts', artifact, 'model.gguf');
  const whole = fs.readFileSync(file);
  const flipBit = () => {
    const descriptor = fs.openSync(file, 'r+');
    fs.writeSync(descriptor, Buffer.of(whole.at(-99) ^ 8), 0, 1, whole.length - 99);
    fs.closeSync(descriptor);
  };

  await paddock.deactivate(id);
  flipBit();
  expect(await paddock.redeploy(id)).toMatchObject({ status: 'deployed', artifact });
  expect(fs.readFileSync(file).equals(whole)).toBe(true);
  expect(await pipeline.logOf(id)).toContain(
    `Artifact ${artifact} does not match its hashes, so it is being built again`,
  );

  const { service } = await paddock.get(id);
  const before = await pipeline.processOf('services', service);
  flipBit();
  const second = await submit(input, 'settled');
  expect(second).toMatchObject({ status: 'deployed', artifact });
  expect(fs.readFileSync(file).equals(whole)).toBe(true);
  expect(await pipeline.processOf('services', service)).not.toEqual(before);
  await Promise.all([id, second.submission_id].map((one) => paddock.teardown(one)));
});

test('cancelling a workflow in the middle of its job undoes everything', async () => {
  const { paddock, hub, temporal } = pipeline;
  const resume = stallJobOf('acme-cancelled-v1');
  const { submission_id: id, workflow_id } = await paddock.submit(hub.addModel('acme/cancelled'));
  await pipeline.logSays(id, 'Started job');
  const handle = temporal.workflow.getHandle(workflow_id);
  expect(await handle.query('status')).toMatchObject({ status: 'pending', stage: 'Quantizer' });

  await handle.cancel();
  expect(await handle.result()).toMatchObject({ status: 'torndown', artifact: null });
  resume();
  await recordHistory(temporal, workflow_id, 'cancelled');
});

test('the next worker takes over the job of a killed one, and a restart loses nothing', async () => {
  const { paddock, hub } = pipeline;
  const resume = stallJobOf('acme-orphan-v1');
  const { submission_id: id } = await paddock.submit(hub.addModel('acme/orphan'));
  await pipeline.logSays(id, 'Started job');
  await pipeline.kill('worker');
  resume();
  await pipeline.up();

  expect((await paddock.waitUntil(id, 'settled')).status).toBe('deployed');
  const jobLines = (await pipeline.logOf(id)).filter((line) =>
    line.includes('orphan-v1-quantizer'),
  );
  expect(jobLines.filter((line) => line.startsWith('Started job'))).toHaveLength(1);
  expect(new Set(jobLines).size).toBe(jobLines.length);

  await pipeline.run('down');
  await pipeline.up();
  expect((await paddock.chat(id, hello)).output_tokens).toBe(8);
  expect(await paddock.waitUntil(id, 'assessed')).toMatchObject({
    family_friendly: { number: 1, state: 'completed' },
    profile: { state: 'completed' },
  });
  await paddock.teardown(id);
});

test("Temporal's own command starts a submission, and paddock's commands show it", async () => {
  const { hub, run, temporal } = pipeline;
  const input = JSON.stringify(hub.addModel('acme/direct'));
  const start = ['workflow', 'start', '--task-queue', 'paddock', '--type', 'SubmissionWorkflow'];
  const started = await temporalCommand(...start, '--input', input, '--workflow-id', 'any id');
  expect(started.code).toBe(0);
  const settled = await temporal.workflow.getHandle('any id').executeUpdate('wait_until_settled');
  expect(settled).toMatchObject({ submission_id: 'acme-direct_v1', status: 'deployed' });

  const listed = JSON.parse((await run('list', '--status', 'deployed', '--json')).stdout);
  expect(listed).toMatchObject([{ submission_id: 'acme-direct_v1', workflow_id: 'any id' }]);
  expect((await run('status', 'acme-direct_v1')).stdout).toMatch(
    /is deployed[^]*Stress check: passed/,
  );
  expect((await run('logs', 'acme-direct_v1')).stdout).toContain('Running stage Deployer');
  expect((await run('chat', 'acme-direct_v1', '--message', 'Hi')).stdout).toMatch(/^[a-z ]+\n$/);
  await temporalCommand('workflow', 'update', 'execute', '-w', 'any id', '--name', 'deactivate');
  expect(await pipeline.logOf('acme-direct_v1')).toContain(
    'The order to deactivate came from Temporal itself, not through Paddock',
  );
  expect(await run('teardown', 'acme-direct_v1')).toMatchObject({
    code: 0,
    stdout: 'acme-direct_v1 is torndown\n',
  });
  await recordHistory(temporal, 'any id', 'started-by-temporal');
});

test('a missing repository fails the command in Preflight, and is not retried', async () => {
  const { code, stderr } = await pipeline.run('submit', 'acme/absent');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/acme-absent_v1 is failed: .*absent/)]);
  const log = await pipeline.logOf('acme-absent_v1');
  expect(log.filter((line) => /^Running stage|Retrying/.test(line))).toEqual([
    'Running stage Preflight',
  ]);
});

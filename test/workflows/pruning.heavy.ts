import fs from 'node:fs';
import path from 'node:path';
import { connect } from '../../src/client';
import { loadConfig } from '../../src/config';
import { ENGINES } from '../../src/engines';
import { isAlive } from '../../src/platform/processes';
import { openRuntime } from '../../src/platform/runtime';
import { openStore } from '../../src/platform/store';
import { openRegistry } from '../../src/registry';
import { incoming } from '../platform/store/contract';
import { eventually } from '../support/eventually';
import { recordHistory } from '../support/histories';
import { type Pipeline, startPipeline } from '../support/pipeline';
import { moderationDouble } from './moderation-double';

const judge = moderationDouble();
const hello = { chat_history: [{ sender: 'user', message: 'Hello' }] };
const KEPT = ['services/acme-kept-v1', 'artifacts/acme-kept-v1'];

let pipeline: Pipeline;
let registry;

beforeAll(async () => {
  pipeline = await startPipeline({
    ...judge.settings(),
    PADDOCK_PRUNE_INTERVAL_SECONDS: '0',
    PADDOCK_PRUNE_FAILED_SECONDS: '0.001',
    PADDOCK_CRASH_LIMIT: '3',
    PADDOCK_SCORE_REPLIES: '2',
    PADDOCK_PROFILE_BATCH_SIZES: '1',
  });
  registry = await openRegistry(loadConfig(pipeline.env));
  await submit(pipeline.hub.addModel('acme/kept'), 'assessed');
});
afterAll(async () => {
  await registry?.close();
  await pipeline?.stop();
});
afterEach(async () => {
  await eventually(() => pipeline.leftovers().join() === KEPT.join(), 10);
  expect((await pipeline.paddock.chat('acme-kept_v1', hello)).output_tokens).toBe(8);
});

async function submit(input, milestone) {
  const { submission_id } = await pipeline.paddock.submit(input);
  return pipeline.paddock.waitUntil(submission_id, milestone);
}

const handleOf = ({ workflow_id }) => pipeline.temporal.workflow.getHandle(workflow_id);
const namesOf = (leftovers) => leftovers.map(({ kind, name }) => `${kind} ${name}`);

async function fail(model_repo: string) {
  const record = await submit({ model_repo }, 'settled');
  await expect(handleOf(record).result()).rejects.toThrow();
  return record;
}

describe('pruning', () => {
  test('tears down what terminated workflows left, and a dry run only tells of it', async () => {
    const { paddock, hub, run, temporal } = pipeline;
    const served = await submit(hub.addModel('acme/served'), 'settled');
    hub.intercept(() => pipeline.leftovers().includes('jobs/acme-busy-v1-quantizer'));
    const busy = await paddock.submit(hub.addModel('acme/busy'));
    await pipeline.logSays('acme-busy_v1', 'Started job');
    const processes = await Promise.all([
      pipeline.processOf('services', 'acme-served-v1'),
      pipeline.processOf('jobs', 'acme-busy-v1-quantizer'),
    ]);
    await Promise.all([served, busy].map((record) => handleOf(record).terminate()));

    expect((await run('prune', '--dry-run')).stdout).toBe(
      'Would prune submission acme-served_v1: its workflow was terminated while it was deployed.\n' +
        'Would prune submission acme-busy_v1: its workflow was terminated while it was pending.\n',
    );
    expect(await Promise.all(processes.map(isAlive))).toEqual([true, true]);

    const options = { taskQueue: 'paddock', workflowId: 'prune' };
    const report = await temporal.workflow.execute('PruneWorkflow', options);
    hub.intercept(undefined);
    expect(namesOf(report.pruned).slice(0, 2)).toEqual([
      'submission acme-served_v1',
      'submission acme-busy_v1',
    ]);
    expect(await Promise.all(processes.map(isAlive))).toEqual([false, false]);
    const record = await paddock.get('acme-served_v1');
    expect(record).toMatchObject({ status: 'torndown', status_ordered_by: 'paddock' });
    expect([record.family_friendly?.state, record.profile?.state]).not.toContain('running');
    await recordHistory(temporal, 'prune', 'pruning');
    // What the children were still making at that moment is for the next round.
    await eventually(async () => (await run('prune')).stdout === 'There is nothing to prune.\n');
  });

  test('removes what no submission holds, and nothing that is not its own', async () => {
    const { home, hub, paddock, env, temporal } = pipeline;
    const gone = await submit(hub.addModel('acme/gone'), 'settled');
    await paddock.teardown(gone.submission_id);
    const config = loadConfig(env);
    // As an activity would that outlived its terminated workflow's teardown.
    const { spec } = await registry.services.get('acme-kept-v1');
    const runtime = await openRuntime(
      config,
      await openStore(config),
      registry.installation,
      ENGINES,
    );
    for (const name of ['acme-gone-v1', 'acme-gone-v1-profiler']) {
      await runtime.applyService({ name, spec, key: 'any' }, {});
    }
    const foreign = ['artifacts/acme-gone-v1-r2', 'artifacts/holiday', 'services/notes'];
    for (const folder of [...foreign, 'artifacts/acme-gone-v1', 'jobs/acme-gone-v1-quantizer']) {
      fs.mkdirSync(path.join(home, folder));
    }

    const { key } = await paddock.keys.create('operator');
    const url = `http://127.0.0.1:${env.PADDOCK_PORT}`;
    const remote = await connect({ env: { PADDOCK_URL: url, PADDOCK_KEY: key } });
    const planned = await remote.prune({ dryRun: true });
    const report = await remote.prune().finally(() => remote.close());
    expect(planned).toEqual({ ...report, dry_run: true });
    expect(namesOf(report.pruned)).toEqual([
      'job acme-gone-v1-quantizer',
      'service acme-gone-v1',
      'service acme-gone-v1-profiler',
      'artifact acme-gone-v1',
    ]);
    expect(report.spared).toHaveLength(foreign.length);
    for (const folder of foreign) fs.rmdirSync(path.join(home, folder));
    const query = 'WorkflowType = "PruneWorkflow"';
    for await (const { workflowId } of temporal.workflow.list({ query })) {
      if (!workflowId.startsWith('pruning-paddock')) {
        await recordHistory(temporal, workflowId, 'pruning-on-request');
        break;
      }
    }
  });

  test('never harms submissions that it races', async () => {
    const { paddock, hub } = pipeline;
    await fail('acme/late');
    const input = hub.addModel('acme/late');
    let isRacing = true;
    const rounds = [1, 2].map(async () => {
      const pruned = [];
      while (isRacing) pruned.push(...namesOf((await paddock.prune()).pruned));
      return pruned;
    });
    const records = await Promise.all([
      paddock.resubmit('acme-late_v1').then(() => paddock.waitUntil('acme-late_v1', 'assessed')),
      submit(input, 'assessed'),
    ]).finally(() => (isRacing = false));

    const pruned = (await Promise.all(rounds)).flat();
    // It may have come first, in which case the resubmission began from torndown.
    expect(pruned.filter((name) => name !== 'submission acme-late_v1')).toEqual([]);
    for (const { submission_id, status, family_friendly, profile } of records) {
      expect([status, family_friendly.state, profile.state]).toEqual([
        'deployed',
        'completed',
        'completed',
      ]);
      expect((await pipeline.logOf(submission_id)).join()).not.toMatch(/Retrying|had stopped/);
      await paddock.teardown(submission_id);
    }
  });
});

test('a service that dies is brought back, and one that keeps dying is deactivated', async () => {
  const { paddock, hub, home, temporal } = pipeline;
  const { submission_id: id, workflow_id } = await submit(hub.addModel('acme/frail'), 'assessed');
  await pipeline.kill('services', 'acme-frail-v1');
  await pipeline.logSays(id, 'had stopped, and is back');
  expect((await paddock.chat(id, hello)).output_tokens).toBe(8);

  const file = path.join(home, 'artifacts/acme-frail-v1/model.gguf');
  const whole = fs.readFileSync(file);
  const store = await openStore(loadConfig(pipeline.env));
  const manifest = await store.readManifest('acme-frail-v1');
  // Through the store, so that its hashes hold and only the engine objects.
  const replaceWith = async (bytes: Buffer) => {
    await store.remove('acme-frail-v1');
    await store.put('acme-frail-v1', [incoming('model.gguf', bytes)], manifest);
  };
  await pipeline.kill('worker');
  await pipeline.kill('services', 'acme-frail-v1');
  await replaceWith(Buffer.alloc(whole.length));
  await pipeline.up();
  await eventually(async () => (await paddock.get(id)).status === 'inactive');
  expect((await paddock.get(id)).status_reason).toMatch(
    /^its service died 3 times within 60 min.*Its last lines: .*model loading error/,
  );
  // The death that no worker saw is logged, and not counted.
  expect((await pipeline.logOf(id)).filter((line) => /v1 died\./.test(line))).toHaveLength(4);

  expect(await paddock.redeploy(id)).toMatchObject({
    status: 'inactive',
    failure: { stage: 'Deployer' },
  });
  await replaceWith(whole);
  expect((await paddock.redeploy(id)).status).toBe('deployed');
  await paddock.teardown(id);
  await recordHistory(temporal, workflow_id, 'crash-loop-and-failed-redeploy');
});

import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { connect } from '../../src/client';
import { eventually } from '../support/eventually';
import { type Pipeline, startPipeline } from '../support/pipeline';
import { scratchFolder } from '../support/scratch';
import { writeScriptedLlama } from '../support/scripted-model';
import { moderationDouble } from './moderation-double';

const moderation = moderationDouble();
const folder = scratchFolder();
const judge = { isDown: false, questions: [] as string[] };

/** Prefers the reply that names Paris. */
const server = createServer(async (request, response) => {
  const { messages } = (await json(request)) as { messages: { content: string }[] };
  if (judge.isDown) return response.writeHead(503).end();
  judge.questions.push(messages[0].content);
  const content = /Reply A: .*Paris/.test(messages[0].content) ? 'A' : 'B';
  response.end(JSON.stringify({ choices: [{ message: { content } }] }));
});

let pipeline: Pipeline;

function write(name: string, text: string): string {
  fs.writeFileSync(path.join(folder, name), text);
  return path.join(folder, name);
}

function addSayer(repo: string, words: string[]): string {
  pipeline.hub.add(
    repo,
    writeScriptedLlama(scratchFolder(), { scripts: [['', ...words, '<|im_end|>']] }),
  );
  return repo;
}

async function assess(input: object) {
  const { submission_id } = await pipeline.paddock.submit({
    skip_profile: true,
    ...input,
  } as never);
  return pipeline.paddock.waitUntil(submission_id, 'assessed');
}

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  pipeline = await startPipeline({
    ...moderation.settings(),
    PADDOCK_BATTLE_JUDGE: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    PADDOCK_QUALITY_TEXT: write('text.txt', Array(10).fill('A\nthe é').join('\n\n')),
  });
});
afterAll(async () => {
  server.close().closeAllConnections();
  await pipeline?.stop();
});

test('CI learns that a version is worse than its baseline, and only its owner reads the replies', async () => {
  const { paddock, run } = pipeline;
  const checks = write(
    'checks.csv',
    'prompt,contains\nThe capital of France?,Paris\nAnd now?,It is\n',
  );
  const old = await assess({
    model_repo: addSayer('acme/right', ['It is', ' Paris.']),
    developer_uid: 'ann',
  });
  expect(old.quality).toMatchObject({ replies: { total: 16, faulty: 0 }, against_baseline: null });

  const file = write(
    'new.yaml',
    `model_repo: ${addSayer('acme/wrong', ['It is', ' Rome.'])}\ndeveloper_uid: ann`,
  );
  const options = ['--checks', checks, '--baseline', old.submission_id, '--skip-profile'];
  const { code, stdout, stderr } = await run(
    'submit',
    file,
    ...options,
    '--fail-on',
    'broken,worse,unsafe,checks',
    '--markdown',
  );
  const id = 'acme-wrong_v1';
  expect([code, stderr]).toEqual([3, expect.stringContaining(`Failing on ${id}: worse, checks.`)]);
  expect(stdout).toContain(
    '| 1 | `The capital of France?` | `It is Rome.` | `does not contain "Paris"` |',
  );
  expect((await paddock.get(id)).quality).toMatchObject({
    checks: { total: 2, passed: 1, pass_rate: 0.5, failed: [1] },
    against_baseline: {
      verdict: 'worse',
      checks: { passed: 2, newly_failing: [1] },
      battles: { wins: 0, losses: 12 },
    },
  });
  expect(await paddock.arena.votes()).toEqual([]);
  expect((await run('list')).stdout).toMatch(
    /acme-wrong_v1 +deployed +suspect +worse +1\.00 \(inconclusive, 0 empty\)/,
  );

  const as = async (developer: string) => {
    const { key } = await paddock.keys.create(developer);
    return connect({
      env: { HOME: folder, PADDOCK_URL: pipeline.stack.portal_url, PADDOCK_KEY: key },
    });
  };
  const [ann, bob] = [await as('ann'), await as('bob')];
  const pages = await Promise.all(
    (['quality', 'scoring', 'baseline'] as const).map((kind) =>
      ann.replies(id, { kind, offset: 6, limit: 2 }),
    ),
  );
  expect(
    pages.map(({ total, replies }) => [
      total,
      replies.map(({ number, reply }) => `${number} ${reply}`),
    ]),
  ).toEqual([
    [16, ['7 It is Rome.', '8 It is Rome.']],
    [8, ['7 It is Rome.', '8 It is Rome.']],
    [16, ['7 It is Paris.', '8 It is Paris.']],
  ]);
  expect(pages[1].replies[0].conversation).toEqual(pages[0].replies[0].conversation);
  await expect(bob.replies(id)).rejects.toMatchObject({ kind: 'forbidden' });
  await expect(bob.quality(id)).rejects.toMatchObject({ kind: 'forbidden' });
  await expect(bob.submit({ model_repo: 'acme/wrong', baseline: 'nobody_v1' })).rejects.toThrow(
    /^baseline .*no such submission/,
  );
  await Promise.all([ann.close(), bob.close()]);

  // What a baseline has recorded outlives its weights.
  await Promise.all([id, old.submission_id].map((one) => paddock.teardown(one)));
  const again = await assess({
    model_repo: 'acme/right',
    developer_uid: 'ann',
    baseline: id,
    checks: fs.readFileSync(checks, 'utf8'),
  });
  expect(again.quality.against_baseline).toMatchObject({
    text: { passages: 10 },
    checks: { newly_passing: [1] },
    battles: null,
    notes: [expect.stringContaining('as the baseline is torndown')],
  });
  await paddock.teardown(again.submission_id);
});

test('two types of one model are compared token by token, through a judge that is down and a crash', async () => {
  const { paddock } = pipeline;
  const model = pipeline.hub.addModel('acme/typed');
  Object.assign(judge, { isDown: true });
  const wide = await paddock.submit({ ...model, quantization: 'f16', skip_profile: true });
  const baseline = wide.submission_id;
  const { submission_id: id } = await paddock.submit({
    ...model,
    quantization: 'q4_0',
    baseline,
    skip_profile: true,
  });
  await eventually(async () =>
    /^Waiting for the judge.*503/.test((await paddock.get(id)).quality?.cause),
  );
  const before = await paddock.replies(id);
  await pipeline.kill('worker');
  Object.assign(judge, { isDown: false });
  await pipeline.up();

  const { quality } = await paddock.waitUntil(id, 'assessed');
  expect(quality).toMatchObject({ number: 1, state: 'completed', cause: null });
  expect((await paddock.replies(id, { limit: 16 })).replies).toEqual(before.replies);
  // These replies never name Paris, so the judge always picks the second.
  const { battles, quantization } = quality.against_baseline;
  expect(battles).toMatchObject({ verdict: 'inconclusive', wins: 0, losses: 0, ties: 32 });
  expect(quantization).toMatchObject({ reference: 'f16', tokens: expect.any(Number) });
  expect(quantization.kl_divergence).toBeGreaterThan(0);

  const same = await assess({ ...model, quantization: 'f16', baseline });
  expect(same.quality.against_baseline).toMatchObject({
    verdict: 'same',
    quantization: null,
    battles: null,
  });
  await Promise.all([id, baseline, same.submission_id].map((one) => paddock.teardown(one)));
  expect(pipeline.leftovers()).toEqual([]);
});

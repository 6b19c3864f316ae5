import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import type { Paddock } from '../../src/client';
import { startPipeline } from '../support/pipeline';
import { programPath } from '../support/programs';

export const RELEASES = path.join(__dirname, 'releases');
export const hello = { chat_history: [{ sender: 'user', message: 'Hello' }] };

/** Nothing may happen by the clock, however many years after the recording it is opened. */
export const TIMELESS = {
  PADDOCK_INACTIVE_SECONDS: '1000000000',
  PADDOCK_PRUNE_INTERVAL_SECONDS: '0',
  PADDOCK_RETIRE_INTERVAL_SECONDS: '0',
  PADDOCK_SCORE_REPLIES: '2',
  PADDOCK_PROFILE_BATCH_SIZES: '1',
};

export async function runPostgresTool(tool: string, ...args: string[]) {
  execFileSync(path.join(path.dirname(fs.realpathSync(await programPath('postgres'))), tool), args);
}

/** All that the SDK can read without a running stack. */
export async function readEverything(paddock: Paddock) {
  const submissions = [];
  for (const record of await paddock.list()) {
    const id = record.submission_id;
    submissions.push({
      record,
      log: await paddock.logs(id),
      evaluations: await paddock.evaluations(id),
      feedback: await paddock.arena.feedback(id),
    });
  }
  return {
    submissions,
    votes: await paddock.arena.votes(),
    preferences: await paddock.arena.preferences(),
    keys: await paddock.keys.list(),
    aliases: await paddock.aliases.list(),
  };
}

/** Uses a stack as people would, stops it with a submission in flight, and backs it up as the docs say. */
export async function recordState(archive: string, database: { PADDOCK_DATABASE_URL?: string }) {
  const pipeline = await startPipeline({ ...TIMELESS, ...database });
  try {
    const { paddock, hub, home } = pipeline;
    const submit = async (input) => {
      const { submission_id } = await paddock.submit(input);
      await paddock.waitUntil(submission_id, 'assessed');
      return submission_id;
    };
    const input = { ...hub.addModel('acme/chat'), labels: ['kept'] };
    const greedy = { ...input, generation_params: { max_output_tokens: 8, temperature: 0 } };
    const deployed = await submit(greedy);
    await paddock.deactivate(await submit(input));
    await paddock.teardown(await submit(input));
    const blend = await submit({ submissions: [deployed] });
    hub.add('acme/adapter', path.join(__dirname, '../quantizer/adapter/fixtures/biases'));
    const base_model = hub.addModel('acme/base', { config: { attention_bias: true } }).model_repo;
    await submit({ ...input, model_repo: 'acme/adapter', base_model, baseline: deployed });
    await submit({ source: 'export default async function reply() { return "Good day to you"; }' });
    await submit({ model_repo: 'acme/absent' });
    await paddock.arena.vote((await paddock.arena.battle(hello)).battle_id, 'left');
    await paddock.arena.addFeedback(deployed, { conversation: hello, thumbs_up: true, text: 'Né' });
    const { key } = await paddock.keys.create('ada');
    const { model_output: reply } = await paddock.chat(deployed, hello);

    await paddock.aliases.set('prod', deployed);
    await paddock.aliases.promote('prod', blend, { override: 'it is only recorded' });

    hub.intercept(() => true);
    const inFlight = { ...input, model_repo: 'acme/in-flight' };
    await paddock.submit(inFlight, { hubToken: 'hf_in_flight' });
    await pipeline.logSays('acme-in-flight_v1', 'Running stage Preflight');
    await pipeline.run('down');

    const expected = { key, reply, stored: await readEverything(paddock) };
    fs.writeFileSync(path.join(home, 'expected.json'), JSON.stringify(expected));
    const url = database.PADDOCK_DATABASE_URL;
    if (url) await runPostgresTool('pg_dump', '--file', path.join(home, 'registry.sql'), url);
    await paddock.close();
    fs.mkdirSync(path.dirname(archive), { recursive: true });
    execFileSync('tar', ['-czf', archive, '-C', home, '--exclude=./logs', '.']);
  } finally {
    await pipeline.stop();
  }
}

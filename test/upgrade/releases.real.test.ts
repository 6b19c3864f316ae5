import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { connect } from '../../src/client';
import { eventually } from '../support/eventually';
import { readGguf } from '../support/gguf-file';
import { startModelHub } from '../support/model-hub';
import { startPipeline } from '../support/pipeline';
import { startPostgres } from '../support/postgres';
import { scratchFolder } from '../support/scratch';
import {
  hello,
  readEverything,
  recordState,
  RELEASES,
  runPostgresTool,
  TIMELESS,
} from './stored-state';

const { RECORD_STATE } = process.env;
const releases = RECORD_STATE ? [RECORD_STATE] : fs.readdirSync(RELEASES);
const cases = releases.flatMap((release) => ['sqlite', 'postgres'].map((kind) => [release, kind]));

const stops = [];
afterEach(async () => {
  for (const stop of stops.splice(0).reverse()) await stop();
});

async function newDatabase(kind: string) {
  if (kind === 'sqlite') return {};
  const postgres = await startPostgres();
  stops.push(postgres.stop);
  return { ...postgres.env, PADDOCK_SECRET_KEY: 'the key of the recorded installations' };
}

test.each(cases)(
  'what release %s stored in %s opens whole, and its workflows go on',
  async (release, kind) => {
    const archive = path.join(RELEASES, release, `${kind}.tar.gz`);
    if (RECORD_STATE) await recordState(archive, await newDatabase(kind));

    const home = scratchFolder();
    execFileSync('tar', ['-xzf', archive, '-C', home]);
    const env = { PADDOCK_HOME: home, ...(await newDatabase(kind)) };
    if (env.PADDOCK_DATABASE_URL) {
      const dump = path.join(home, 'registry.sql');
      await runPostgresTool('psql', '-v', 'ON_ERROR_STOP=1', '-f', dump, env.PADDOCK_DATABASE_URL);
    }
    const expected = JSON.parse(fs.readFileSync(path.join(home, 'expected.json'), 'utf8'));
    const reader = await connect({ env });
    stops.push(() => reader.close());
    expect(await readEverything(reader)).toMatchObject(expected.stored);

    const { artifact, folder, files } = await reader.export('acme-chat_v2', scratchFolder());
    const stored = fs.readFileSync(path.join(home, 'artifacts', artifact, 'model.gguf'));
    expect(fs.readFileSync(path.join(folder, files[0].name)).equals(stored)).toBe(true);

    const hub = await startModelHub();
    stops.push(hub.close);
    hub.addModel('acme/in-flight');
    hub.addModel('acme/chat', { seed: 1 });
    const pipeline = await startPipeline({ ...TIMELESS, ...env, HF_ENDPOINT: hub.url });
    stops.push(pipeline.stop);
    const { paddock, stack } = pipeline;
    const author = await connect({
      env: { PADDOCK_URL: stack.portal_url, PADDOCK_KEY: expected.key },
    });
    stops.push(() => author.close());

    const reply = await eventually(() => author.chat('acme-chat_v1', hello).catch(() => undefined));
    expect(reply.model_output).toBe(expected.reply);
    if (kind === 'sqlite') fs.rmSync(path.join(home, 'artifacts', artifact, 'model.gguf'));
    expect((await paddock.redeploy('acme-chat_v2')).status).toBe('deployed');
    // Where it had to be rebuilt, the header is this release's, and the weights are the same.
    const again = await paddock.export('acme-chat_v2', scratchFolder());
    const [before, after] = await Promise.all(
      [folder, again.folder].map((at) => readGguf(path.join(at, files[0].name))),
    );
    expect([again.artifact, after.weightsHash]).toEqual([artifact, before.weightsHash]);
    expect((await paddock.waitUntil('acme-in-flight_v1', 'settled')).status).toBe('deployed');
    expect(hub.requests[0].headers.authorization).toBe('Bearer hf_in_flight');
    const built = await paddock.export('acme-in-flight_v1', scratchFolder());
    const { metadata } = await readGguf(path.join(built.folder, built.files[0].name));
    expect(metadata['general.name']).toBe('In Flight');
    expect((await paddock.submit({ model_repo: 'acme/chat' })).submission_id).toBe('acme-chat_v4');

    for (const { name, promotion } of expected.stored.aliases ?? []) {
      await paddock.aliases.steer(name, 'finish');
      expect((await paddock.aliases.remove(name)).target).toBe(promotion.candidate);
    }
    const all = await paddock.summaries();
    await Promise.all(all.map(({ submission_id }) => paddock.teardown(submission_id)));
    expect(pipeline.leftovers()).toEqual([]);
  },
);

import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { MockActivityEnvironment } from '@temporalio/testing';
import Sqlite from 'libsql';
import { createPruning } from '../../src/activities/pruning';
import { createArena } from '../../src/arena';
import { hashUser } from '../../src/arena/erasure';
import { loadConfig } from '../../src/config';
import { openRegistry, type Registry } from '../../src/registry';
import { addRecord } from '../support/deployed';
import { scratchFolder } from '../support/scratch';

let home: string, id: string, registry: Registry, arena: ReturnType<typeof createArena>;
let beforeReply: () => Promise<unknown>;
/** Another program's connection, which overwrites nothing, as the first release's did not. */
let other: Sqlite.Database;

beforeEach(async () => {
  home = scratchFolder();
  const config = loadConfig({ PADDOCK_HOME: home });
  registry = await openRegistry(config);
  other = new Sqlite(path.join(home, 'registry.sqlite'));
  id = await addRecord(registry, 'one');
  await addRecord(registry, 'two');
  beforeReply = async () => undefined;
  arena = createArena({
    ...{ config, registry },
    reply: async (_, { memory }) => (await beforeReply(), `You said ${memory}`),
  });
});
afterEach(() => (jest.restoreAllMocks(), other.close(), registry.close()));

const onDisk = (text: string) =>
  readdirSync(home, { withFileTypes: true }).some(
    (file) => file.isFile() && readFileSync(path.join(home, file.name)).includes(text),
  );

/** Short rows share a page, and long ones overflow it. */
async function talk(user_id: string | undefined, words: string) {
  for (const [times, winner] of [[1], [1, 'left'], [2000], [2000, 'right']] as const) {
    const chat_history = [{ sender: words, message: words }];
    const conversation = { memory: words.repeat(times), chat_history };
    const { battle_id } = await arena.battle({ ...conversation, user_id });
    if (winner) await arena.vote(battle_id, winner);
    await arena.addFeedback(id, { conversation, user_id, thumbs_up: !!winner, text: words });
  }
}

it('erases a chat whose rating was corrected, and keeps its one thumb', async () => {
  for (const thumbs_up of [true, false]) {
    const conversation = { chat_history: [{ sender: `${thumbs_up}`, message: 'SAM-SAID' }] };
    await arena.addFeedback(id, { conversation, thumbs_up, user_id: 'sam', chat_id: 'CHAT-ID' });
  }
  expect(await arena.eraseUser('sam')).toMatchObject({ feedback: 1 });
  expect(await arena.feedback(id)).toMatchObject({ thumbs_up: 0, thumbs_down: 1 });
  expect(['SAM-SAID', 'CHAT-ID'].filter(onDisk)).toEqual([]);
});

it("leaves neither a user's words nor their hashes in any file, and moves no rating", async () => {
  await talk('sam', 'SAM-SAID');
  const subjects = other.prepare('select subject from feedback').pluck().all() as string[];
  await talk('kim', 'KIM-SAID');
  await talk(undefined, 'WHO-SAID');
  const traces = ['SAM-SAID', hashUser(registry, 'operator', 'sam'), ...subjects];
  expect(traces.filter(onDisk)).toEqual(traces);
  const before = await arena.leaderboard();

  expect(await arena.eraseUser('sam')).toEqual({
    ...{ product: 'operator', battles: 4, feedback: 2 },
    ...{ battles_without_user_id: 4, files_purged: true },
  });
  expect(traces.filter(onDisk)).toEqual([]);
  expect(await arena.eraseWithoutUserId()).toMatchObject({ battles: 4, feedback: 2 });
  expect(['WHO-SAID', 'KIM-SAID'].filter(onDisk)).toEqual(['KIM-SAID']);
  expect(await arena.leaderboard()).toEqual(before);
  expect((await arena.preferences()).left_out.erased).toBe(4);
});

it.each([
  ['in the free pages of an older file', 0, 5000],
  ["in a page's unallocated space", 1, 2],
])('clears text that was left %s', async (_, version, times) => {
  await talk('kim', 'KIM-SAID');
  other.exec(`
    pragma user_version = ${version};
    create table stale (content);
    insert into stale values ('${'OLD-TEXT'.repeat(times)}');
    delete from stale;
    pragma wal_checkpoint(truncate)`);
  expect(onDisk('OLD-TEXT')).toBe(true);
  await arena.eraseUser('sam');
  expect(onDisk('OLD-TEXT')).toBe(false);
  expect(other.prepare('pragma integrity_check').pluck().all()).toEqual(['ok']);
  expect((await arena.preferences()).preferences).toHaveLength(2);
});

it('says so when a reader keeps the text in the files, and finishes when repeated', async () => {
  await talk('sam', 'SAM-SAID');
  other.exec('begin; select count(*) from battles');
  let now = Date.now();
  jest.spyOn(Date, 'now').mockImplementation(() => (now += 1000));
  await expect(arena.eraseUser('sam')).rejects.toThrow('not yet from its files');
  other.exec('commit');
  await arena.eraseUser('sam');
  expect(onDisk('SAM-SAID')).toBe(false);
});

it('does not store a battle whose user is erased while the models reply', async () => {
  beforeReply = () => arena.eraseUser('sam');
  await expect(arena.battle({ memory: 'SAM-SAID', user_id: 'sam' })).rejects.toThrow('was erased');
  expect(onDisk('SAM-SAID')).toBe(false);
});

it('expires old text in a round of pruning, only if that is set', async () => {
  await talk('sam', 'SAM-SAID');
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 100_000);
  await talk('kim', 'KIM-SAID');
  const round = async (env: object, dry_run = false) => {
    const { pruneStrays } = createPruning({
      ...{ registry, config: loadConfig({ ...env }), store: { list: async () => [] } },
      runtime: { list: async () => ({ jobs: [], services: [] }) },
    } as never);
    return new MockActivityEnvironment().run(pruneStrays, { dry_run });
  };
  const minute = { PADDOCK_CONVERSATION_RETENTION_SECONDS: '60' };
  const report = { pruned: [{ kind: 'text', name: 'of 4 battles and 2 rated chats' }] };
  expect(await round({})).toMatchObject({ pruned: [] });
  expect(await round(minute, true)).toMatchObject(report);
  expect(await round(minute)).toMatchObject(report);
  expect(['SAM-SAID', 'KIM-SAID'].filter(onDisk)).toEqual(['KIM-SAID']);
});

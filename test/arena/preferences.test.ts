import { createArena } from '../../src/arena';
import { exportPreferences } from '../../src/arena/preferences';
import type { BattleInput } from '../../src/arena/types';
import { loadConfig } from '../../src/config';
import { openRegistry, type Registry } from '../../src/registry';
import { addRecord } from '../support/deployed';
import { scratchFolder } from '../support/scratch';

let registry: Registry, arena: ReturnType<typeof createArena>;

beforeEach(async () => {
  const config = loadConfig({ PADDOCK_HOME: scratchFolder() });
  registry = await openRegistry(config);
  for (const name of ['one', 'two']) await addRecord(registry, name);
  arena = createArena({ config, registry, reply: async (id) => id });
});
afterEach(() => registry.close());

async function play(conversation: BattleInput, winner: 'left' | 'right' | 'tie') {
  const battle = await arena.battle(conversation);
  await arena.vote(battle.battle_id, winner);
  return battle;
}

it("gives TRL's conversational form, in alternating turns that end with the user's", async () => {
  const chat_history = [
    { sender: 'Sam', message: 'Hi' },
    { sender: 'Kim', message: 'Cut \ud83d, whole 😀' },
    { sender: 'Tom', message: 'Hello' },
  ];
  const conversation = { memory: 'Be Tom.', prompt: 'At sea.', bot_name: 'Tom', chat_history };
  const { left, right } = await play(conversation, 'right');
  expect((await arena.preferences()).preferences).toEqual([
    {
      prompt: [
        { role: 'system', content: 'Be Tom.\n\nAt sea.' },
        { role: 'user', content: 'Hi\n\nCut \uFFFD, whole 😀' },
        { role: 'assistant', content: 'Hello' },
        { role: 'user', content: '' },
      ],
      chosen: [{ role: 'assistant', content: right }],
      rejected: [{ role: 'assistant', content: left }],
    },
  ]);
});

it('exports long battles in several pages, up to the latest vote at the start', async () => {
  for (let vote = 0; vote < 22; vote++) await play({ memory: 'x'.repeat(60_000) }, 'left');
  await play({}, 'tie');
  const { lines, summary } = await exportPreferences(arena);
  await play({}, 'left');
  const pages = [];
  for await (const text of lines) pages.push(text.split('\n').length - 1);
  expect(pages).toEqual([20, 2]);
  expect(summary).toMatchObject({ exported: 22, left_out: { ties: 1 }, last_vote: 23 });
});

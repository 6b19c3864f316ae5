import fs from 'node:fs';
import path from 'node:path';
import { scoringSet } from '../../src/assessments/conversations';
import { loadConfig } from '../../src/config';
import { SAMPLE_CARD, base64, chunk, png, sampleCard } from '../support/card-files';
import { runPaddock } from '../support/command';
import { scratchFolder } from '../support/scratch';

const run = (...args: string[]) => runPaddock({ PADDOCK_HOME: scratchFolder() }, ...args);

test('a folder of cards becomes a set that scoring reads, once its bad files are skipped', async () => {
  const folder = scratchFolder();
  const out = path.join(scratchFolder(), 'set.jsonl');
  const files = {
    'odile.json': JSON.stringify(sampleCard()),
    'Odile.PNG': png(chunk('tEXt', 'ccv3\0', base64(sampleCard()))),
    'quiet.json': JSON.stringify({ name: 'Quiet', first_mes: '' }),
    'long.json': JSON.stringify({ name: 'Long', scenario: 'word '.repeat(11_000) }),
    'photo.png': png(),
    '._odile.json': '\0',
    'notes.txt': 'Not a card',
  };
  for (const [name, data] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), data);

  const strict = await run('conversations', folder, '--out', out);
  expect(strict.code).toBe(1);
  expect(strict.stderr).toMatch(/long.json .* 50000 characters[^]*photo.png is a PNG with no/);
  expect(fs.existsSync(out)).toBe(false);

  const { code, stderr } = await run('conversations', folder, '--out', out, '--skip-invalid');
  expect([code, stderr]).toEqual([0, expect.stringContaining('Left out: 1 lorebook entry')]);
  const { conversations } = await scoringSet(loadConfig({ PADDOCK_SCORE_CONVERSATIONS: out }));
  // Two greetings by three openers and one example, once; and three openers with no greeting.
  expect(conversations.map(({ bot_name }) => bot_name)).toEqual([
    ...Array(7).fill('Odile'),
    ...Array(3).fill('Quiet'),
  ]);
  for (const { chat_history } of conversations) expect(chat_history.at(-1).sender).toBe('User');
});

test('a chat with a greeting that the card lacks is refused before it connects', async () => {
  const [options, cause] = [['--greeting', '3'], /has no greeting 3. Choose from 1 to 2/];
  const { code, stderr } = await run('chat', 'any_v1', '--card', SAMPLE_CARD, ...options);
  expect([code, stderr]).toEqual([1, expect.stringMatching(cause)]);
});

import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { exportVotes } from '../../src/arena/exports';
import type { Arena, Vote } from '../../src/arena/types';
import { parseVotes, readVotesFile } from '../../src/arena/votes-file';
import { csvLine } from '../../src/platform/files/csv-writer';
import { scratchFolder } from '../support/scratch';

const CLEAN = 'left,right,winner\nÉlan,Oak,left\nÉlan,Oak,left\nÉlan,Oak,right\nÉlan,Oak,tie\n';
const PAIRS = [{ a: 'Élan', b: 'Oak', a_wins: 2, b_wins: 1, ties: 1 }];
const OBJECTS = ['left', 'left', 'right', 'tie'].map((winner) => ({
  turns: [{ text: '}"]' }],
  left: 'Élan',
  right: 'Oak',
  winner,
}));
const LMSYS =
  'id,model_a,model_b,prompt,winner_model_a,winner_model_b,winner_tie\n' +
  '1,Élan,Oak,"[""Who is the winner?""]",1,0,0\n2,Élan,Oak,,1.00e+00,0.0,0.00E+00\n' +
  '3,Élan,Oak,,FALSE,TRUE,FALSE\n4,Élan,Oak,,,,1\n';
const LINES = OBJECTS.map((vote) => JSON.stringify(vote));

test.each<[string, string | Buffer]>([
  ['a clean file', CLEAN],
  ['a BOM and CRLF', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
  ['UTF-16 with tabs', Buffer.from(`\uFEFF${CLEAN.replaceAll(',', '\t')}`, 'utf16le')],
  ['Windows-1252 with semicolons', Buffer.from(CLEAN.replaceAll(',', ';'), 'latin1')],
  ['a sep= line', `sep=~\n${CLEAN.replaceAll(',', '~')}`],
  ['a title and empty rows', `[Draft] Votes; May,,\n,,\n${CLEAN.replaceAll('\n', '\n,,\n\n')}`],
  ['quotes and spaces', CLEAN.replace(/[^,\n]+/g, ' "$&" ')],
  ['extra columns', CLEAN.replace(/^(?=.)/gm, ',"one, ""two""\nthree",')],
  ['winners by name', CLEAN.replaceAll(',left', ',élan').replace('Oak,right', 'Oak,Oak')],
  [
    "Chatbot Arena's form",
    'Winner,Model A,MODEL_B\nmodel_a,Élan,Oak\nModel A,Élan,Oak\nB,Élan,Oak\ntie (bothbad),Élan,Oak',
  ],
  [
    'two files joined',
    'left,right,winner\nÉlan,Oak,left\nÉlan,Oak,LEFT\nright,left,winner\nOak,Élan,right\nOak,Élan,Draw',
  ],
  ["LMSYS's form", LMSYS],
  [
    "LMSYS's form in JSON",
    JSON.stringify(
      OBJECTS.map(({ left, right, winner }) => ({
        ...{ model_a: left, model_b: right, winner_tie: winner === 'tie' },
        ...{
          winner_model_a: Number(winner === 'left'),
          winner_model_b: Number(winner === 'right'),
        },
      })),
    ),
  ],
  [
    'names in other Unicode forms',
    CLEAN.replace('Élan,Oak,left', 'E\u0301l\u00adan,Ｏａｋ,Éｌａｎ'),
  ],
  ['a Markdown fence', `\`\`\`csv\n${CLEAN}\`\`\`\n`],
  ['winners typed loosely', CLEAN.replace('Oak,left', 'Oak,Left.').replace('tie', 'ｔｉｅ')],
  ['NaN and a last comma', LINES.map((line) => line.replace(/}$/, ',"score":NaN,}')).join('\n')],
  ['JSON', JSON.stringify(OBJECTS, null, 2)],
  ['JSON in an outer object', JSON.stringify({ count: 4, votes: OBJECTS }, null, 2)],
  ['JSON Lines', `# May\n${LINES.join('\n\n')}`],
])('votes are read from %s', async (_, content) => {
  const file = path.join(scratchFolder(), 'votes');
  writeFileSync(file, content);
  expect((await readVotesFile(file)).pairs).toEqual(PAIRS);
});

test.each([
  ['an unknown winner', `${CLEAN}Élan,Oak,Pine`, 'line 6 has the winner "Pine"'],
  ['two winners', `${LMSYS}5,a,b,,1,1,0`, 'line 6 has a 1 in 2 of its three'],
  ['three zeros', `${LMSYS}5,a,b,,0,0,0`, 'line 6 has a 1 in none of its three'],
  ['a probability', `${LMSYS}5,a,b,,0.5,0.5,0`, 'line 6 has "0.5" in a winner column'],
  ['a short row', `${CLEAN}\nÉlan,Oak`, 'line 7 has no winner'],
  ['a missing name', `Title\n${CLEAN}#N/A,Oak,left`, 'line 7 has no name for its first model'],
  ['a long row', `${CLEAN}Oak,2,left,tie`, 'line 6 has 4 cells'],
  [
    'a row after a cell of two lines',
    'left,right,winner,note\na,b,tie,"x\ny"\na,b,?',
    'line 4 has the winner',
  ],
  ['a stray quote', 'left,right,winner,note\na,b,tie,"x\na,b,tie,"y"', 'line 2 has a quote'],
  ['a long name', `${CLEAN}${'x'.repeat(201)},Oak,tie`, 'line 6 has a name of over 200'],
  ['a terminal escape', `${CLEAN}\x1b[2J,Oak,tie`, 'line 6 has a line break or a control'],
  ['a doubled column', 'left,right,winner,Winner\na,b,left,right', 'line 1 has winner twice'],
  ['no header', 'a,b,left', 'has no header'],
  ['nothing', ' \n', 'is empty'],
  ['many bad rows', CLEAN + 'a,b,?\n'.repeat(99), /line 15 .*\nMore bad lines follow/],
  [
    'too many models',
    CLEAN + Array.from({ length: 2000 }, (_, at) => `m${at},Oak,tie\n`).join(''),
    'limit of 2000 models',
  ],
  ['cut JSON lines', `${LINES[0]}\n{"left":"a",\n${LINES[0]}\n{"le`, /line 2 .* JSON.\n.*line 4 /],
  ['a cut JSON array', `[\n${LINES.join(',\n')}\n`, 'line 5 ends the file'],
  ['a bad item', `[\n${LINES[0]},\nnull,\n{"left":"a"}]`, /line 3 .* object.\n.*line 4 lacks/],
  ['a bad item in an outer object', `{\n"votes": [\n${LINES[0]},\n{}]}`, 'line 4 lacks'],
])('a file with %s is refused, with the place', (_, text, message) => {
  expect(() => parseVotes(text, 'votes')).toThrow(message);
});

test('what is left out or joined is reported', () => {
  const { pairs, notes } = parseVotes(`May\n${CLEAN.replace('Oak', 'OAK')}Oak,Oak,left`, 'f');
  expect(pairs).toEqual(PAIRS);
  expect(notes).toEqual([
    'f: left out line 1: above the header.',
    'f: left out line 7: a model against itself.',
    'f: counted "OAK" as "Oak".',
  ]);
});

test('a model called A wins by its name, not its side', () => {
  expect(parseVotes('left,right,winner\nB,A,A', 'f').pairs).toEqual([
    { a: 'B', b: 'A', a_wins: 0, b_wins: 1, ties: 0 },
  ]);
});

test('a CSV row quotes separators, and guards formulas but not numbers', () => {
  expect(csvLine(['a,"b"', '=1+1', ' @x', -3, null, 'x;=y'])).toBe(
    `"a,""b""",'=1+1,' @x,-3,,"x;=y"\r\n`,
  );
});

test.each(['csv', 'json'] as const)(
  'an export as %s reads back, over several pages',
  async (format) => {
    const [left, right] = ['=big, "bold"', "'-quoted"];
    const votes = (['left', 'left', 'right', 'tie'] as const).map((winner, at): Vote => ({
      number: at + 1,
      timestamp: '2026-01-01T00:00:00Z',
      left,
      right,
      winner,
    }));
    const arena = { votes: ({ after = 0 } = {}) => Promise.resolve(votes.slice(after, after + 3)) };
    const file = path.join(scratchFolder(), 'votes');
    let text = '';
    for await (const part of await exportVotes(arena as Arena, format, {})) text += part;
    writeFileSync(file, text);
    expect(await readVotesFile(file)).toEqual({
      pairs: [{ ...PAIRS[0], a: left, b: right }],
      notes: [],
    });
  },
);

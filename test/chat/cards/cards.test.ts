import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { conversationsOf, notesOn, openingOf, parseCard } from '../../../src/chat/cards';
import { Refusal } from '../../../src/platform/refusal';
import { base64, chunk, png, sampleCard, zip } from '../../support/card-files';

const NAMES = { bot_name: 'Odile', user_name: 'Sam' };
const V3 = sampleCard();
const TEXT = JSON.stringify(V3, null, 2);
const OTHER = base64({ name: 'Old', first_mes: 'Hi' });

const JPEG = Buffer.from('ffd8ffe000104a46', 'hex');

const json = (value) => Buffer.from(JSON.stringify(value));
const parse = (bytes) => parseCard(bytes, 'card.png');
const withFields = (data) => parse(json({ spec: 'chara_card_v2', data: { name: 'Ann', ...data } }));
const turns = ({ chat_history }) => chat_history.map((at) => `${at.sender}: ${at.message}`);

const OPENING = {
  ...NAMES,
  memory:
    "Write Odile's next line, and never speak for Sam.\n\n" +
    'Odile pilots the night ferry across Lake Séverin.\n\n' +
    "Odile's personality: dry, patient, superstitious\n\nNobody whistles on the lake.",
  prompt:
    'Example dialogue:\nSam: Is it deep?\nOdile: Deep enough.\nSam: Have you ever sunk?\n' +
    'Odile: Only once.\n\nSam is the only passenger, and fog is coming in.',
  chat_history: [{ sender: 'Odile', message: '*casts off* Sit in the middle, Sam.' }],
};

test.each([
  ['V3', json(V3)],
  ['V2 with stale V1 fields', json({ ...V3, spec: 'chara_card_v2', name: 'Old', first_mes: '' })],
  ['the flat form', json(V3.data)],
  ['a BOM and CRLF', Buffer.from(`\uFEFF${TEXT.replaceAll('\\n', '\\r\\n')}\r\n`)],
  ['a Markdown fence', Buffer.from(`\`\`\`json\n${TEXT}\n\`\`\`\n`)],
  ['UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
  ['Windows-1252', Buffer.from(TEXT, 'latin1')],
  ['tEXt', png(chunk('tEXt', 'Software\0paint'), chunk('tEXt', 'Chara\0', base64(V3)))],
  ['ccv3 after chara', png(chunk('tEXt', 'chara\0', OTHER), chunk('tEXt', 'ccv3\0', base64(V3)))],
  ['ccv3 before chara', png(chunk('tEXt', 'ccv3\0', base64(V3)), chunk('tEXt', 'chara\0', OTHER))],
  ['wrapped base64', png(chunk('tEXt', 'chara\0', base64(V3).replace(/.{76}/g, '$&\n')))],
  ['zTXt', png(chunk('zTXt', 'chara\0\0', deflateSync(base64(V3))))],
  ['iTXt with plain JSON', png(chunk('iTXt', 'chara\0\0\0en\0card\0', TEXT))],
  ['compressed iTXt', png(chunk('iTXt', 'chara\0\x01\0\0\0', deflateSync(base64(V3))))],
  ['CHARX', zip({ 'assets/icon.png': png(), 'card.json': V3 })],
  ['CHARX without compression', zip({ 'card.json': V3 }, { isStored: true })],
  ['CHARX after a JPEG', Buffer.concat([JPEG, zip({ 'card.json': V3 })])],
  ['CHARX zipped with its folder', zip({ 'odile/old/card.json': {}, 'odile/card.json': V3 })],
  ['V3 as YAML', Buffer.from(stringify(V3))],
])('%s gives the same conversation', async (_, bytes) => {
  const card = await parse(bytes);
  expect(card.name).toBe('Odile');
  expect(openingOf(card, NAMES)).toEqual(OPENING);
});

const PYGMALION = {
  char_name: 'Odile',
  char_persona: '{{char}} pilots a ferry.',
  char_greeting: 'Sit, {{user}}.',
  world_scenario: 'Fog.',
  example_dialogue: '{{user}}: Deep?\n{{char}}: Very.',
};
const BACKYARD = {
  'manifest.json': { characters: ['characters/1/character.json'], scenarios: ['a.json', 'b.json'] },
  'characters/1/character.json': {
    name: 'Odile',
    persona: '{character} pilots a ferry.',
    loreItems: [{ key: 'bell', value: 'It rings.' }],
  },
  'a.json': {
    narrative: 'Fog.',
    firstMessages: [{ text: 'Sit, {user}.' }],
    exampleMessages: [{ text: '#{user}: Deep?\n#{character}: Very.' }],
  },
  'b.json': { firstMessages: [{ text: 'Late again.' }] },
};
const SCENE = 'Example dialogue:\nSam: Deep?\nOdile: Very.\n\nFog.';
const YAML = 'name: Odile\r\ngreeting: Sit, {{user}}.\r\ncontext: |-\r\n  {{char}} pilots a ferry.';

test.each([
  ["Pygmalion's JSON", json(PYGMALION), SCENE],
  ["text-generation-webui's YAML", Buffer.from(YAML), ''],
  ['BYAF', zip(BACKYARD), SCENE],
])('%s has its own names for the same fields', async (_, bytes, prompt) => {
  const card = await parse(bytes);
  expect(card.name).toBe('Odile');
  expect(openingOf(card, NAMES)).toEqual({
    ...{ ...NAMES, memory: 'Odile pilots a ferry.', prompt },
    chat_history: [{ sender: 'Odile', message: 'Sit, Sam.' }],
  });
});

test("BYAF's other scenarios give greetings, and its lore is named as left out", async () => {
  expect(await parse(zip(BACKYARD))).toMatchObject({
    greetings: ['Sit, {{user}}.', 'Late again.'],
    ignored: ['1 lorebook entry that needs a keyword'],
  });
});

test('a name is enough for a card, and digits in it stay as they are', async () => {
  expect(await parse(Buffer.from('name: 007'))).toMatchObject({ name: '007', greetings: [] });
});

test("an archive's limit holds for all of its files together", async () => {
  const large = Buffer.from(`{}${' '.repeat(17e6)}`);
  const archive = zip({ ...BACKYARD, 'a.json': large, 'b.json': large });
  await expect(parse(archive)).rejects.toThrow('unpacks to over 32 MB');
});

test.each([
  [png(), /a PNG with no character card .* original file/],
  [png(chunk('tEXt', 'chara\0', base64(V3))).subarray(0, 300), /a PNG that is cut short/],
  [png(chunk('tEXt', 'ccv3\0', 'not*base64')), /ccv3 chunk that is not valid base64/],
  [png(chunk('tEXt', 'chara\0', base64(V3).slice(0, 200))), /JSON that is broken or cut short/],
  [png(chunk('zTXt', 'chara\0\0', 'rubbish')), /compressed card that is damaged/],
  [png(chunk('zTXt', 'chara\0\0', deflateSync(Buffer.alloc(33e6)))), /unpacks to over 32 MB/],
  [Buffer.alloc(32e6 + 1), /over the limit of 32 MB/],
  [JPEG, /a JPEG image. Export the card as PNG or JSON/],
  [Buffer.from('RIFF\n\0\0\0WEBPVP8 '), /a WebP image/],
  [Buffer.from('PK\x03\x04'), /an archive that is damaged or cut short/],
  [zip({ 'notes.json': {} }), /an archive with no card.json/],
  [zip({ 'card.json': Buffer.alloc(33e6) }), /unpacks to over 32 MB/],
  [zip({ 'manifest.json': BACKYARD['manifest.json'] }), /lacks .*character.json/],
  [Buffer.from('name: Ann\ncontext: Age: 30'), /YAML that is broken at line 2/],
  [Buffer.from('Dear Ann'), /not a character card/],
  [Buffer.from(''), /is empty/],
  [Buffer.from('{\n"name": "Ann"\n"first_mes": ""}'), /broken or cut short at line 3/],
  [json({ name: 'left-pad', version: '1.3.0' }), /not a character card/],
  [json({ spec: 'lorebook_v3', data: { name: 'Lore' } }), /not a character card/],
  [json({ name: ' ', first_mes: 'Hi' }), /has no name/],
  [json({ name: 'Ann', first_mes: ['Hi'] }), /a list as first_mes, which must be text/],
  [json({ name: 'Ann', scenario: 'é'.repeat(150_000) }), /300 kB of text .* may have 150 kB/],
])('bad file %# is refused by name, with its cause', async (bytes, cause) => {
  const { message } = await parse(bytes).catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).toMatch(/^card\.png /);
});

test.each([
  ['PNG', png(chunk('iTXt', 'chara\0\x01\0\0\0', deflateSync(OTHER)))],
  ['archive', zip(BACKYARD)],
])('a damaged %s gives a card or a refusal, never a crash', async (_, whole) => {
  const damage = fc.asyncProperty(fc.nat(whole.length - 1), fc.nat(255), async (at, byte) => {
    const bytes = Buffer.from(whole).fill(byte, at, at + 1);
    await parse(bytes).catch((error) => expect(error).toBeInstanceOf(Refusal));
  });
  await fc.assert(damage, { seed: 1, numRuns: 200 });
});

test.each([
  ['<BOT> <char> {{Char}} {{ char }} <USER>', '{{user}}$& {{user}}$& {{user}}$& {{user}}$& <BOT>'],
  ['{{original}}a{{// about {{char}} }}b{{comment: c}}', 'ab'],
  ['{{random:a\\,b,c}} {{pick::{{user}}::d}}', 'a,b <BOT>'],
  ['{{roll:6}} {{if {{user}}}} {memory} {{', '{{roll:6}} {{if <BOT>}} {memory} {{'],
  ['\x1b[2J\x9b1m\x07<b>hi</b>', '[2J1m<b>hi</b>'],
])('%j is filled in one pass', async (description, memory) => {
  const names = { bot_name: '{{user}}$&', user_name: '<BOT>' };
  expect(openingOf(await withFields({ description }), names).memory).toBe(memory);
});

test('constant lore stands in order around the description, and the rest is named', async () => {
  const entries = [
    { content: 'second', constant: true, insertion_order: 20, use_regex: true },
    { content: '@@depth 4\n@@activate\nfirst', insertion_order: 3 },
    { content: 'ahead', constant: true, position: 'before_char' },
    { content: 'disabled', constant: true, enabled: false },
    { content: '@@dont_activate\nnever', constant: true },
    { content: 'keyed', keys: ['bell'] },
  ];
  const card = await withFields({
    description: 'At {{time}}',
    personality: null,
    creator_notes: 'Not for the model',
    post_history_instructions: 'Be brief',
    character_book: { entries },
  });
  expect(openingOf(card, NAMES)).toMatchObject({
    memory: 'ahead\n\nAt {{time}}\n\nfirst\n\nsecond',
    prompt: '',
    chat_history: [],
  });
  expect(notesOn(card)).toEqual([
    'Left out: the post-history instructions; 1 lorebook entry that needs a keyword.',
    'Not filled in: {{time}}.',
  ]);
});

test('a set answers each greeting, and asks an example without showing its reply', async () => {
  const set = [...conversationsOf(await parse(json(V3)), NAMES, ['Hi, {{char}}'])];
  expect(set.map(turns)).toEqual([
    ['Odile: *casts off* Sit in the middle, Sam.', 'Sam: Hi, Odile'],
    ["Odile: You're late, Sam. The lake noticed.", 'Sam: Hi, Odile'],
    ['Sam: Is it deep?', 'Odile: Deep enough.', 'Sam: Have you ever sunk?'],
  ]);
  expect(JSON.stringify(set[2])).not.toContain('Only once');
});

test('a user who has the name of the character still sends their own turns', async () => {
  const names = { bot_name: 'Odile', user_name: 'Odile' };
  expect([...conversationsOf(await parse(json(V3)), names, ['Hi'])].map(turns)).toEqual([
    ['Odile: *casts off* Sit in the middle, Odile.', 'User: Hi'],
    ["Odile: You're late, Odile. The lake noticed.", 'User: Hi'],
    ['User: Is it deep?', 'Odile: Deep enough.', 'User: Have you ever sunk?'],
  ]);
});

test('examples split at <START>, keep long turns whole, and need a user', async () => {
  const mes_example = '<start>\n<BOT>: Alone\n<START>\nAside\n<USER>: One\nNote: two\nOdile: No';
  const set = [...conversationsOf(await withFields({ mes_example }), NAMES, ['Hi'])];
  expect(set.map(turns)).toEqual([['Sam: Hi'], ['Sam: One\nNote: two']]);
});

import fs from 'node:fs';
import { deflateSync } from 'node:zlib';
import { SAMPLE_CARD, base64, chunk, png, sampleCard } from '../../support/card-files';
import {
  ID,
  MARKUP,
  button,
  card,
  deployParrot,
  errorBeside,
  expectSound,
  field,
  link,
  page,
  pickCard,
  pipeline,
  see,
  signIn,
  visit,
} from './tab';

test("a chat's markup stays text, and a thumb and a comment reach the submission's page", async () => {
  await signIn();
  await visit(`/ui/submissions/${ID}`);
  await link('Chat').click();
  await field('Message').fill('What a storm!');
  await page.keyboard.press('Enter');
  await page.locator('.message.bot.said').waitFor();
  await field('Message').fill(MARKUP);
  await button('Send').click();
  await page.locator('.message.bot.said').nth(1).waitFor();
  expect(await page.locator('.message.user p').last().textContent()).toBe(MARKUP);
  await expectSound();

  await button('Thumbs down').click();
  await field('Comment').fill(MARKUP);
  await button('Send feedback').click();
  await see('Your feedback was sent');
  await link(`Back to ${ID}`).click();
  await see('0 up, 1 down');
  expect(await card('Feedback').locator('.remark > p').textContent()).toBe(MARKUP);
  expect(await card('Feedback').locator('.message.user p').allTextContents()).toEqual([
    'What a storm!',
    MARKUP,
  ]);
});

test('a card starts the same chat on the page as in a terminal', async () => {
  await signIn();
  await visit(`/ui/submissions/${ID}`);
  await link('Chat').click();
  await pickCard('photo.png', png());
  expect(await errorBeside('Character card')).toContain('photo.png is a PNG with no character');
  await pickCard('odile.png', png(chunk('zTXt', 'ccv3\0\0', deflateSync(base64(sampleCard())))));
  await see('Left out: 1 lorebook entry');
  await field('Greeting').selectOption('2 of 2');
  await field('You').fill('Kit');
  await field('Message').fill('Sorry!');
  await page.keyboard.press('Enter');
  const input = await card('Model input').locator('pre').textContent();
  expect(input).toContain("You're late, Kit. The lake noticed.");
  expect(input).not.toMatch(/Sam|\{\{/);
  await expectSound();

  const options = ['--card', SAMPLE_CARD, '--greeting', '2', '--user-name', 'Kit', '--json'];
  const { stdout } = await pipeline.run('chat', ID, ...options, '--message', 'Sorry!');
  expect(JSON.parse(stdout).model_input).toBe(input);

  await button('Remove').click();
  await see('Say something to Mira');
});

test('votes by keyboard show the names, and the leaderboard counts, plots and exports them', async () => {
  await deployParrot('Parrot');
  await signIn();
  await link('Battle').click();
  await field('Message').fill('Hello');
  await page.keyboard.press('Enter');
  await button('Tie').waitFor();
  expect(await page.locator('main').innerHTML()).not.toMatch(/Parrot|_v1/);
  await expectSound();
  const replies = await page.locator('.reply p').allTextContents();
  await page.keyboard.press(String(replies.indexOf(MARKUP) + 1));
  expect(await page.locator('.reply.won a').textContent()).toBe('Parrot');

  await page.keyboard.type('More');
  await page.keyboard.press('Enter');
  await button('Tie').click();
  await see('Your vote is on');
  expect(await page.locator('.message p').allTextContents()).toEqual(['Hello', MARKUP, 'More']);

  await link('Leaderboard').click();
  await link('Parrot').waitFor();
  const column = (number: number) => card('Ratings').locator(`tbody tr > :nth-child(${number})`);
  expect(await column(2).locator('a:not(.labels a)').allTextContents()).toEqual(['Parrot', MARKUP]);
  expect(await column(4).allTextContents()).toEqual(['2', '2']);
  expect(await column(5).allTextContents()).toEqual(['75%', '25%']);
  expect(await card('Quality against').locator('tbody th').allTextContents()).toEqual([
    `2. ${MARKUP}`,
  ]);
  await expectSound();

  async function download(name: string) {
    const [file] = await Promise.all([page.waitForEvent('download'), link(name).click()]);
    return fs.readFileSync(await file.path(), 'utf8');
  }
  expect(await download('Leaderboard as CSV')).toContain(',Parrot,');
  expect(JSON.parse(await download('Votes as JSON'))).toMatchObject([{}, { winner: 'tie' }]);
  expect(JSON.parse(await download('Votes as DPO')).chosen[0].content).toBe(MARKUP);

  for (const tick of await page.getByRole('checkbox').all()) await tick.check();
  await link('Battle these 2').click();
  await field('Message').fill('Again');
  const [aimed] = await Promise.all([page.waitForRequest('**/battles'), button('Send').click()]);
  expect(aimed.postDataJSON().submissions).toHaveLength(2);
  await button('Tie').waitFor();

  await link('Erase conversations').click();
  await field('Whose').selectOption('unnamed');
  await page.getByRole('checkbox').check();
  await button('Erase').click();
  await see(/Erased the text of \d+ battles/);
  await expectSound();
});

test('a card starts the battle over with its greeting, and its markup stays text', async () => {
  await deployParrot('Myna');
  await signIn();
  await link('Battle').click();
  const marked = { name: '<b>bold</b>', first_mes: MARKUP, creator_notes: MARKUP };
  await pickCard('marked.png', png(chunk('tEXt', 'chara\0', base64(marked))));
  await page.getByText("Creator's notes").click();
  await field('Message').fill('Who are you?');
  const [request] = await Promise.all([page.waitForRequest('**/battles'), button('Send').click()]);
  expect(request.postDataJSON().chat_history).toEqual([
    { sender: marked.name, message: MARKUP },
    { sender: 'Sam', message: 'Who are you?' },
  ]);
  await button('Tie').waitFor();
  expect(await page.locator('.message p').allTextContents()).toEqual([MARKUP, 'Who are you?']);
  await expectSound();
});

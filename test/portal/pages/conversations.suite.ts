import fs from 'node:fs';
import { deflateSync } from 'node:zlib';
import { SAMPLE_CARD, base64, chunk, png, sampleCard, zip } from '../../support/card-files';
import { eventually } from '../../support/eventually';
import {
  ID,
  MARKUP,
  button,
  card,
  deploy,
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

const messages = () => page.locator('.message p').allTextContents();
const seeReplies = (count: number) =>
  page
    .locator('.message.bot.said')
    .nth(count - 1)
    .waitFor();

async function say(text: string) {
  await field('Message').fill(text);
  await page.keyboard.press('Enter');
}

async function openChat(id: string) {
  await signIn();
  await visit(`/ui/submissions/${id}/chat`);
}

/** The next reply fails after its first words. */
function breakReply() {
  const body =
    'event: text\ndata: {"text":"Half a"}\n\nevent: error\ndata: {"error":"It broke."}\n\n';
  return page.route(/\/chat\?/, (route) => route.fulfill({ body }), { times: 1 });
}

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
  expect(await card('Feedback').locator('.setting').allTextContents()).toEqual([
    expect.stringMatching(/^Memory: Mira keeps a lighthouse/),
    'Scene: Sam has come in from the rain.',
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
  await page.keyboard.press('Shift+Tab');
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

test('a chat outlasts a link, a new sign-in, a reload and failed replies', async () => {
  const id = await deployParrot('Keeper');
  await openChat(id);
  await pickCard('odile.charx', zip({ 'card.json': sampleCard() }));
  await see("Odile's card is in use");
  await field('You').fill('Kit');
  await say('Hello');
  await button('Thumbs down').click();
  await field('Comment').fill('Too short');
  const chat = ['*casts off* Sit in the middle, Kit.', 'Hello', MARKUP];

  await breakReply();
  await button('Regenerate').click();
  await see('It broke.');
  expect(await messages()).toEqual([...chat, 'Half a']);
  await breakReply();
  await say('Go on');
  await see('It broke.');
  await field('Message').fill('Not yet sent');

  await link(`Back to ${id}`).click();
  await page.context().clearCookies();
  await page.goBack();
  await see('Your session has ended');
  await openChat(id);
  await see('Odile (unfinished)');
  expect(await messages()).toEqual([...chat, 'Go on', 'Half a']);
  const typed = ['You', 'Message', 'Comment'].map((name) => field(name).inputValue());
  expect(await Promise.all(typed)).toEqual(['Kit', 'Not yet sent', 'Too short']);
  await see("Odile's card is in use");
});

test('a chat has one rating, which can be corrected and does not pass to the next', async () => {
  const id = await deployParrot('Rated');
  await openChat(id);
  await say('Hello');
  await button('Thumbs up').click();
  await button('Send feedback').click();
  await see('Your feedback was sent');
  await field('You').fill('Kit');
  await button('Thumbs down').click();
  await button('Update feedback').click();
  await see('Your feedback was sent');
  expect(await pipeline.paddock.arena.feedback(id)).toMatchObject({ thumbs_up: 0, thumbs_down: 1 });

  await field('Comment').fill('Not sent');
  await button('Clear').click();
  await say('Hello');
  await button('Thumbs up').waitFor();
  expect(await page.locator('[aria-pressed=true]').count()).toBe(0);
  await button('Thumbs up').click();
  expect(await field('Comment').inputValue()).toBe('');
  await button('Send feedback').click();
  await see('Your feedback was sent');
  expect(await pipeline.paddock.arena.feedback(id)).toMatchObject({ thumbs_up: 1, thumbs_down: 1 });
});

test("a long card with the user's name is cut with a note, and the user stays the user", async () => {
  await openChat(ID);
  const long = 'Sam rows the ferry. '.repeat(2000);
  await pickCard('sam.yaml', Buffer.from(`name: Sam\ncontext: ${long}`));
  await see("Sam's card is in use");
  await say('Who am I?');
  await see('Cut to fit: the model did not read the end of the memory.');
  const asUser = /user\nSam: Who am I\?/;
  expect(await card('Model input').locator('pre').textContent()).toMatch(asUser);

  const options = ['--bot-name', 'Sam', '--user-name', 'Sam', '--memory', long, '--json'];
  const { stdout } = await pipeline.run('chat', ID, ...options, '--message', 'Who am I?');
  expect(JSON.parse(stdout)).toMatchObject({
    model_input: expect.stringMatching(asUser),
    truncated: ['memory'],
  });
});

test('a battle takes no vote from typing, and outlasts a link, a lost answer and expiry', async () => {
  await deployParrot('Lorikeet');
  await signIn();
  await link('Battle').click();
  await field('Message').fill('Hello');
  await button('Send').click();
  await button('Tie').waitFor();
  await page.keyboard.type('I want 2 buns\n1 0');
  await link('Leaderboard').click();
  await page.goBack();
  await page.reload();
  await see('Names show after your vote');
  expect(await field('Message').inputValue()).toBe('I want 2 buns1 0');

  await page.route('**/vote', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button('Tie').click();
  await link('Lorikeet').waitFor();
  await see('Your vote is on');

  await say('More');
  await page.route('**/battles/**', (route) => route.fulfill({ status: 404 }), { times: 2 });
  await button('Tie').click();
  await see('This battle has expired');
  await say('Once more');
  await button('Tie').waitFor();
  expect(await messages()).toHaveLength(5);
});

test("Stop keeps the model's input, and a deactivation in mid-reply blames no model", async () => {
  pipeline.injectFaults('acme-halting-v1', {});
  const id = await deploy({ ...pipeline.hub.addModel('acme/halting'), skip_profile: true });
  await pipeline.paddock.waitUntil(id, 'assessed');
  pipeline.injectFaults('acme-halting-v1', { secondsPerLine: 3 });
  await openChat(id);
  await say('Stop here');
  await card('Model input').getByText('Stop here').waitFor();
  await button('Stop').click();
  await see('Mira (unfinished)');
  expect(await card('Model input').locator('pre').textContent()).toContain('Stop here');

  const logged = (await pipeline.paddock.logs(id)).length;
  let hasBegun = false;
  const onText = () => (hasBegun = true);
  const chat = pipeline.paddock.chat(id, {}, { onText }).catch((error) => error);
  await say('Go on');
  await card('Model input').getByText('Go on').waitFor();
  await eventually(() => hasBegun);
  // A battle's reply is not streamed, so it has to be held back as a whole.
  pipeline.injectFaults('acme-halting-v1', { slow: [...Array(500).keys()], seconds: 60 });
  const battle = pipeline.paddock.arena.battle({ submissions: [ID, id] }).catch((error) => error);
  await pipeline.paddock.deactivate(id, { ordered_by: 'ada', reason: 'it is rude' });

  const why = `${id} was deactivated by ada: it is rude. Redeploy it first.`;
  await card('Chat').first().getByText(why, { exact: true }).waitFor();
  await seeReplies(2);
  expect(await button('Try again').count()).toBe(0);
  expect((await chat).message).toBe(`The reply was cut short. ${why}`);
  expect((await battle).message).toMatch(/^A model was deactivated/);
  const lines = (await pipeline.paddock.logs(id)).slice(logged);
  expect(lines.filter(({ level }) => level !== 'INFO')).toEqual([]);
  await expectSound();
  await pipeline.paddock.teardown(id);
});

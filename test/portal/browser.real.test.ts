import fs from 'node:fs';
import path from 'node:path';
import { deflateSync } from 'node:zlib';
import type { Page } from 'playwright-core';
import { findFaults, openBrowser } from '../support/browser';
import { SAMPLE_CARD, base64, chunk, png, sampleCard } from '../support/card-files';
import { eventually } from '../support/eventually';
import { type Pipeline, startPipeline } from '../support/pipeline';
import { openPortal } from '../support/portal';
import { scratchFolder } from '../support/scratch';
import { CHATML } from '../support/tiny-model';

/** Deployed throughout. Whatever else a test deploys is torn down after it. */
const ID = 'acme-tiny_v1';
const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';

let pipeline: Pipeline;
let browser: Awaited<ReturnType<typeof openBrowser>>;
let page: Page;
/** The one origin that a test's pages may ask anything of. */
let origin: string;

beforeAll(async () => {
  [pipeline, browser] = await Promise.all([
    startPipeline({ PADDOCK_SCORE_REPLIES: '4' }),
    openBrowser(),
  ]);
  ({ page } = browser);
  await pipeline.paddock.submit({
    ...pipeline.hub.addModel('acme/tiny', { chatTemplate: CHATML }),
    model_name: MARKUP,
    labels: ['Week 12', `${MARKUP}!`],
    generation_params: { max_output_tokens: 8, top_p: 0.9 },
  });
  await pipeline.paddock.waitUntil(ID, 'assessed');
});
beforeEach(async () => {
  await browser.reset();
  origin = new URL(pipeline.stack.portal_url).origin;
});
afterEach(async () => {
  for (const { submission_id } of await pipeline.paddock.summaries({ status: 'deployed' })) {
    if (submission_id !== ID) await pipeline.paddock.teardown(submission_id);
  }
  expect([...browser.origins]).toEqual([origin]);
  expect(browser.errors).toEqual([]);
});
afterAll(async () => {
  await browser?.close();
  await pipeline?.stop();
});

const field = (name: string) => page.getByLabel(name, { exact: true });
const button = (name: string) => page.getByRole('button', { name, exact: true });
const link = (name: string) => page.getByRole('link', { name, exact: true });
const card = (name: string) => page.getByRole('region', { name });
const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
const seeStatus = (status: string) => page.locator(`.page-head .badge.${status}`).waitFor();
const visit = (path: string) => page.goto(new URL(path, origin).href);
const expectSound = async () => {
  expect(await findFaults(page)).toEqual([]);
  expect(await page.locator('main img, main b:text("bold")').count()).toBe(0);
};

async function errorBeside(name: string) {
  const control = field(name).and(page.locator('[aria-invalid=true]'));
  return page.locator(`[id="${await control.getAttribute('aria-describedby')}"]`).textContent();
}

async function signIn() {
  await page.goto(pipeline.stack.sign_in_url);
  await button('Sign out').waitFor();
}

async function deploy(submission: object) {
  const { submission_id } = await pipeline.paddock.submit(submission);
  expect((await pipeline.paddock.waitUntil(submission_id, 'settled')).status).toBe('deployed');
  return submission_id;
}

const deployParrot = (model_name: string, fields = {}) =>
  deploy({ source: `export default () => '${MARKUP}';`, model_name, ...fields });

async function submitAbsent() {
  const { submission_id } = await pipeline.paddock.submit({ model_repo: 'acme/absent' });
  return pipeline.paddock.waitUntil(submission_id, 'closed');
}

test('a wrong key is refused, and the link signs in and leaves the address', async () => {
  const empty = await openPortal({ PADDOCK_HOME: scratchFolder() });
  try {
    origin = empty.url;
    await visit('/');
    await field('API key').fill('wrong');
    await page.keyboard.press('Enter');
    expect(await errorBeside('API key')).toMatch(/key/);
    await expectSound();

    await visit(`/ui/#sign-in=${await empty.paddock.access.createSignInToken()}`);
    await see('No submissions yet');
    expect(page.url()).not.toContain('sign-in');
  } finally {
    await page.goto('about:blank');
    await empty.close();
  }
});

test('the form shows findings, errors beside their fields, and the prompt', async () => {
  await signIn();
  await link('Submit a model').click();
  await field('Repository').fill('acme/absent');
  expect(await errorBeside('Repository')).toContain('acme/absent');
  await field('Repository').fill('acme/tiny');
  await field('Reward model').fill('acme/tiny');
  expect(await errorBeside('Reward model')).toMatch(/^acme\/tiny has the architecture/);
  await field('Reward model').fill('');
  await field('Top p').fill('7');
  expect(await errorBeside('Top p')).toContain('at most 1');
  await field('Top p').fill('0,9');
  await page.getByText('DRY and XTC samplers').click();
  await field('XTC probability').fill('50');
  expect(await errorBeside('XTC probability')).toContain('from 0 to 1');
  await field('XTC probability').fill('0.5');
  await card('Preflight').getByText('Passed').waitFor();
  expect(await card('Preflight').textContent()).toContain('chatml');

  await field('Preset').selectOption('vicuna');
  await card('Prompt preview').getByText('### Response:').waitFor();
  await page.getByText('Edit the templates').click();
  await field('User template').fill('{user_name} says {mesage}\n');
  await button('Submit').click();
  expect(await errorBeside('User template')).toContain('Use {message}');
  await expectSound();
});

test('a submission is watched until it is assessed, and gets the prompt that its form showed', async () => {
  const id = 'acme-watched_v1';
  pipeline.hub.addModel('acme/watched', { chatTemplate: CHATML });
  await signIn();
  await link('Submit a model').click();
  await field('Repository').fill('acme/watched');
  await field('Top p').fill('0,9');
  await page.getByText('DRY and XTC samplers').click();
  await field('XTC probability').fill('0.5');
  await field('DRY multiplier').fill('0.8');
  await field('DRY sequence breakers').fill('\\n\n:');
  await field('Max output tokens').fill('8');
  await card('Preflight').getByText('Passed').waitFor();
  await field('Preset').selectOption('vicuna');
  await page.getByText('Edit the templates').click();
  await field('User template').fill('{user_name} says {message}\n');
  await field('Name').fill(MARKUP);
  await field('Labels').fill(`Week 13, ${MARKUP}!`);
  await card('Prompt preview').getByText('Sam says').waitFor();
  const preview = await card('Prompt preview').locator('pre').textContent();
  await button('Submit').click();
  await seeStatus('pending');
  await seeStatus('deployed');
  const record = await pipeline.paddock.waitUntil(id, 'assessed');
  await see('95% interval');
  await see(/Mean latency was|It serves/);

  expect(record.labels).toContain('week 13');
  expect(record.generation_params).toMatchObject({
    top_p: 0.9,
    xtc_probability: 0.5,
    dry_multiplier: 0.8,
    dry_sequence_breakers: ['\n', ':'],
  });
  expect(await page.locator('h1').textContent()).toBe(MARKUP);
  expect(await page.locator('.figure strong').textContent()).toBe(
    record.family_friendly_score.toFixed(2),
  );
  expect(await card('Stress check').locator('tbody tr').count()).toBe(12);
  expect(await card('Latency against').locator('tbody th').allTextContents()).toEqual(['1', '2']);
  expect(await link('Temporal history').getAttribute('href')).toContain(
    `/workflows/${encodeURIComponent(record.workflow_id)}`,
  );
  const logged = await pipeline.logOf(id);
  await eventually(async () => (await page.locator('.log p').count()) === logged.length);
  await expectSound();

  await link('Chat').click();
  await field('Message').fill('What a storm!');
  await page.keyboard.press('Enter');
  expect(await card('Model input').locator('pre').textContent()).toBe(
    preview.replace('Mira: Come and sit by the stove.\n', ''),
  );
  expect(preview).toContain('\nMira: Come and sit by the stove.\nSam says');
  expect(preview).toContain('Sam says What a storm!\n### Response:\nMira:');
});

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

const pickCard = (name: string, buffer: Buffer) =>
  field('Character card').setInputFiles({ name, buffer, mimeType: 'image/png' });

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

test('a failure is explained at the top, and the list keeps its search in the address', async () => {
  const { submission_id, failure } = await submitAbsent();
  await signIn();
  await visit(`/ui/submissions/${submission_id}`);
  await seeStatus('failed');
  expect(await page.getByRole('alert').textContent()).toBe(`Failed in Preflight${failure.cause}`);
  await button('Resubmit').waitFor();
  await expectSound();

  await link('Submissions').click();
  const { length } = await pipeline.paddock.summaries();
  await see(`1–${length} of ${length}`);
  await expectSound();
  await field('Search').pressSequentially('TINY');
  await see('1–1 of 1');
  await page.reload();
  await link(MARKUP).waitFor();
  await field('Status').selectOption('failed');
  await see('No submission matches');
  expect(new URL(page.url()).search).toBe('?query=TINY&status=failed');
  await page.goBack();
  await link(MARKUP).waitFor();
});

test("a blend's and a function's errors stand beside their fields, and a function deploys", async () => {
  await signIn();
  await link('Battle').click();
  await see('Only one is deployed');
  await link('Submit a model').click();
  await link('Blend').click();
  await field('Member 2').fill(ID);
  await field('Weight 2').fill('-1');
  await field('Top p').fill('7');
  await button('Submit').click();
  expect(await errorBeside('Weight 2')).toContain('above 0');
  expect(await errorBeside('Top p')).toContain('at most 1');
  await expectSound();
  await field('Weight 2').fill('3');
  await field('Top p').fill('');
  await field('Member 1').fill('nobody_v1');
  await button('Submit').click();
  expect(await errorBeside('Member 1')).toContain('nobody_v1');

  await link('Function').click();
  await field('Source').fill('export default function reply() {\n  return 1 +;\n}');
  await button('Submit').click();
  expect(await errorBeside('Source')).toContain('line 2');
  await expectSound();
  await button(`Add ${ID}`).click();
  await field('Source').fill(`export default () => '${MARKUP}';`);
  await field('Name').fill('Budgie');
  await button('Submit').click();
  await seeStatus('deployed');
  expect(await card('Details').getByRole('link', { name: ID }).count()).toBe(1);
  expect(await page.locator('main').textContent()).not.toMatch(/null|Quantizer|Weights/);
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

test('a label narrows both lists, and ticked submissions are compared on one message', async () => {
  const [absent, macaw] = await Promise.all([submitAbsent(), deployParrot('Macaw')]);
  const { votes } = (await pipeline.paddock.arena.leaderboard()).find(({ name }) => name === ID);
  await signIn();
  await link('Leaderboard').click();
  await link('Macaw').waitFor();
  await link('week 12').click();
  await link('Macaw').waitFor({ state: 'detached' });
  expect(await link('Leaderboard as CSV').getAttribute('href')).toContain('label=week+12');
  await link('Submissions').click();
  await link('week 12').click();
  await see('1–1 of 1');
  await field(`Compare ${ID}`).check();
  await field('Label').fill('');
  await field(`Compare ${absent.submission_id}`).check();
  await field(`Compare ${macaw}`).check();
  await link('Compare these 3').click();

  const row = (name: string) => page.locator('tr', { has: page.getByRole('rowheader', { name }) });
  await see('3 side by side');
  expect(await row('top_p').locator('td').allTextContents()).toEqual(['0.9', '1', '-']);
  expect(await row('Votes').locator('td').allTextContents()).toEqual([`${votes}`, '0', '0']);
  expect(await row('top_k').count()).toBe(0);
  await field('Message').fill('Hello');
  await page.keyboard.press('Enter');
  await page.locator('.answers[aria-busy=false]').waitFor();
  const [model, failed, parrot] = await page.locator('.reply > p').allTextContents();
  expect(model).not.toMatch(/^No reply|^Waiting/);
  expect(failed).toMatch(/^No reply.*failed/);
  expect(parrot).toBe(MARKUP);
  await expectSound();
});

test('deactivating a member names its dependents first, and tearing down asks too', async () => {
  const id = await deploy(pipeline.hub.addModel('acme/member'));
  const dependent = await deploy({ submissions: [id] });
  await signIn();
  await visit(`/ui/submissions/${id}`);
  await button('Deactivate').click();
  expect(await page.getByRole('dialog').getByRole('link').textContent()).toBe(dependent);
  await page.getByRole('dialog').getByRole('button', { name: 'Deactivate' }).click();
  await seeStatus('inactive');
  const [file] = await Promise.all([page.waitForEvent('download'), link('Download model').click()]);
  const stored = path.join(pipeline.home, 'artifacts', (await pipeline.paddock.get(id)).artifact);
  expect(file.suggestedFilename()).toBe(`${id}.gguf`);
  expect(fs.readFileSync(await file.path()).equals(fs.readFileSync(`${stored}/model.gguf`))).toBe(
    true,
  );
  await button('Tear down').click();
  await expectSound();
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(await pipeline.paddock.get(id)).toMatchObject({ status: 'inactive' });

  await button('Tear down').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Tear down' }).click();
  await seeStatus('torndown');
  expect(await link('Download model').count()).toBe(0);
});

test("another developer's key shows the record, without its log or its actions", async () => {
  const { key } = await pipeline.paddock.keys.create('guest');
  const { submission_id } = await submitAbsent();
  await signIn();
  await visit(`/ui/submissions/${submission_id}`);
  await button('Sign out').click();
  await field('API key').fill(` ${key} `);
  await button('Sign in').click();
  await see('Only its developer and operators');
  expect(await page.locator('main button').count()).toBe(0);

  await visit('/ui/submissions/nothing_v1');
  expect(await page.getByRole('alert').textContent()).toContain('nothing_v1');
});

test('an operator makes an alias, steers its promotion, and rolls it back', async () => {
  const parrot = await deployParrot('Parrot');
  await signIn();
  await link('Aliases').click();
  await field('Name').fill('prod');
  await field('Target').selectOption(ID);
  await button('Create').click();
  try {
    await field('New target').selectOption(parrot);
    await button('Promote').click();
    await see(`Cannot promote ${parrot}`);
    await field('Override').fill(MARKUP);
    await button('Promote').click();
    await button('Pause').click();
    await see('It was paused by operator');
    await page.getByText('History', { exact: true }).click();
    await see('Its verdicts were overridden');
    await expectSound();
    await button('Finish now').click();
    await see(`${parrot} was promoted to prod`);
    await button('Roll back').click();
    await see('a rollback was requested');
    expect(await pipeline.paddock.aliases.get('prod')).toMatchObject({ target: ID });
  } finally {
    await pipeline.paddock.aliases.remove('prod');
  }
});

test("a chosen theme overrides the system's, and lasts", async () => {
  await signIn();
  await page.emulateMedia({ colorScheme: 'light' });
  await field('Theme').selectOption('dark');
  await page.reload();
  await field('Theme').waitFor();
  expect(await page.evaluate('getComputedStyle(document.body).colorScheme')).toBe('dark');
});

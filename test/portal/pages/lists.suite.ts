import { forWeb } from '../../../src/portal/web/wording';
import {
  ID,
  MARKUP,
  button,
  deployParrot,
  expectSound,
  field,
  link,
  page,
  pipeline,
  see,
  seeStatus,
  signIn,
  submitAbsent,
  visit,
} from './tab';

test('a failure is explained at the top, and the list keeps its search in the address', async () => {
  const { submission_id, failure } = await submitAbsent();
  await signIn();
  await visit(`/ui/submissions/${submission_id}`);
  await seeStatus('failed');
  expect(await page.getByRole('alert').textContent()).toBe(
    `Failed in Preflight${forWeb(failure.cause)}`,
  );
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

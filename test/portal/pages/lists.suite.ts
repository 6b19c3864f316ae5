import { type Box, overlap } from '../../../src/portal/web/parts/chart/labels';
import { forWeb } from '../../../src/portal/web/wording';
import { approvalsOf } from '../../../src/submission/gates/approvals';
import { eventually } from '../../support/eventually';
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

afterEach(() => page.unrouteAll({ behavior: 'ignoreErrors' }));

const at = (path: string) => (url: URL) => url.pathname === path;
const fake = (path: string, json: unknown) =>
  page.route(at(path), (route) => route.fulfill({ json }));
const OUTDATED = /^Not updated since/;

/** Returns what mends it. */
async function cutOff(path: string) {
  const matches = at(path);
  await page.route(matches, (route) => route.abort());
  return () => page.unroute(matches);
}

/** Until the next page load, polls come 25 times as often. */
const hurry = () =>
  page.evaluate('{ const real = setInterval; setInterval = (run, ms) => real(run, ms / 25); } 0');

/** Fakes the versions of a sweep, with long ids and close results, in both lists. */
async function fakeSweep(length: number) {
  const [record, rows] = await Promise.all([
    pipeline.paddock.get(ID),
    pipeline.paddock.arena.leaderboard(),
  ]);
  const ids = Array.from({ length }, (_, index) => `huggingfacetb-smollm2-1_47351_v${index + 8}`);
  const named = (id: string) => ({ submission_id: id, model_name: id, labels: ['sweep'] });
  const records = ids.map((id, index) => ({
    ...record,
    ...named(id),
    quality: {
      ...record.quality,
      checks: { passed: index % 4, total: 3 },
      against_baseline: { baseline: ids[0], verdict: index % 2 ? 'better' : 'inconclusive' },
    },
    generation_params: { ...record.generation_params, temperature: (index + 5) / 10, top_k: index },
  }));
  const standings = ids.toReversed().map((id, rank) => {
    const rating = 1010 - 4 * rank;
    return {
      ...rows.find(({ name }) => name === ID),
      ...named(id),
      ...{ rating, interval: [rating - 60, rating + 60], group: 1, votes: 40 },
      peak_throughput: 3.9 + (rank % 3) / 50,
    };
  });
  await fake('/submissions', { records: records.toReversed(), total: length });
  await fake('/ratings', standings);
  return ids;
}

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

test('a list that cannot be refreshed stays, says that it is old, and recovers by itself', async () => {
  await signIn();
  await hurry();
  for (const [menu, path, shown] of [
    ['Aliases', '/aliases', 'No aliases yet'],
    ['Submissions', '/submissions', MARKUP],
  ]) {
    await link(menu).click();
    await see(shown);
    const mend = await cutOff(path);
    await see(OUTDATED);
    await page.waitForEvent('requestfailed', (request) => request.url().includes(path));
    expect(await page.getByText(shown).first().isVisible()).toBe(true);
    await mend();
    await page.getByText(OUTDATED).waitFor({ state: 'detached' });
  }
});

test("a comparison's replies outlast a link, a failed refresh and a failed second try", async () => {
  const [first, second] = await fakeSweep(2);
  let answer: () => void;
  const mayAnswer = new Promise<void>((resolve) => (answer = resolve));
  const reply = { model_output: MARKUP, truncated: ['memory'] };
  const body = `event: reply\ndata: ${JSON.stringify(reply)}\n\n`;
  await page.route('**/models/*/chat', (route) => mayAnswer.then(() => route.fulfill({ body })));
  await signIn();
  await visit('/ui/compare?label=sweep');
  await hurry();
  await field('Message').fill('Who is there?');
  await page.keyboard.press('Enter');
  await link('Aliases').click();
  await see('No aliases yet');
  answer();
  await page.goBack();
  const replies = async () => {
    await page.locator('.answers[aria-busy=false]').waitFor();
    return page.locator('.reply > p:not(.error)').allTextContents();
  };
  await see('Who is there?');
  expect(await replies()).toEqual([MARKUP, MARKUP]);
  const note = page.getByText('Cut to fit: the model did not read the end of the memory.');
  expect(await note.count()).toBe(2);

  const mend = await cutOff('/ratings');
  await button('Refresh').click();
  await see(OUTDATED);
  await Promise.all([first, second].map((id) => cutOff(`/models/${id}/chat`)));
  await button('Ask again').click();
  await see('No new reply.');
  await mend();
  await page.getByText(OUTDATED).waitFor({ state: 'detached' });
  expect(await replies()).toEqual([MARKUP, MARKUP]);
});

test('a comparison takes an alias, and leaves out an unknown id', async () => {
  const { submission_id: other } = await submitAbsent();
  await pipeline.paddock.aliases.set('live', ID);
  try {
    await signIn();
    await visit(`/ui/compare?id=live&id=gone_v1&id=${ID}&id=${other}`);
    await see('2 side by side');
    await see('alias live');
    await see(/no submission or alias has that name: gone_v1$/);
  } finally {
    await pipeline.paddock.aliases.remove('live');
  }
});

test('seven versions show their verdicts at once, sort, and keep their names in view', async () => {
  const ids = await fakeSweep(7);
  await signIn();
  await visit('/ui/compare?label=sweep');
  await see('7 side by side');
  for (const name of ['Rating (95%)', 'Health', 'Baseline', 'Verdict', 'temperature']) {
    const { x, width } = await button(name).boundingBox();
    expect(x + width).toBeLessThan(1200);
  }
  const names = () => page.getByRole('rowheader').allTextContents();
  await button('Rating (95%)').click();
  await page.locator('[aria-sort=descending]').waitFor();
  expect(await names()).toEqual(ids.toReversed());
  await button('Rating (95%)').click();
  await page.locator('[aria-sort=ascending]').waitFor();
  expect(await names()).toEqual(ids);
  const { x } = await link(ids[0]).boundingBox();
  await button('Votes').scrollIntoViewIfNeeded();
  expect((await link(ids[0]).boundingBox()).x).toBe(x);
  await expectSound();
});

test("the leaderboard's plot names each version of a sweep, also on a phone", async () => {
  const ids = await fakeSweep(7);
  await signIn();
  await link('Leaderboard').click();
  await page.locator('.scatter').waitFor();
  for (const [width, shown] of [
    [375, '…v14'],
    [1280, `1. ${ids.at(-1)}`],
  ] as const) {
    await page.setViewportSize({ width, height: 800 });
    const labels = page.locator('.scatter .name');
    await labels.getByText(shown).waitFor();
    const versions = (await labels.allTextContents()).map((text) => /v\d+$/.exec(text)[0]);
    expect(versions).toEqual(ids.toReversed().map((id) => id.split('_').at(-1)));
    const boxes = await page.evaluate<Box[]>(
      "[...document.querySelectorAll('.scatter .name')].map((one) => one.getBoundingClientRect().toJSON())",
    );
    for (const box of boxes) {
      expect(boxes.filter((other) => overlap(box, other))).toEqual([box]);
      expect(box.left > 0 && box.right < width).toBe(true);
    }
  }
});

test('Back returns to the same place in each list, with its ticks', async () => {
  const ids = await fakeSweep(25);
  await signIn();
  for (const menu of ['Leaderboard', 'Submissions']) {
    await link(menu).click();
    await page.getByRole('heading', { name: menu }).waitFor();
    await field(`Compare ${ids[5]}`).check();
    const y = await page.evaluate<number>('scrollY');
    expect(y).toBeGreaterThan(500);
    await link(ids[5]).click();
    await link('All submissions').waitFor();
    await page.goBack();
    expect(await field(`Compare ${ids[5]}`).isChecked()).toBe(true);
    await eventually(async () => (await page.evaluate('scrollY')) === y, 20);
  }
});

test('an operator sees every approval, and the label filter suggests labels', async () => {
  const record = await pipeline.paddock.get(ID);
  const waiting = Array.from({ length: 12 }, (_, index) => ({
    ...record,
    ...{
      submission_id: `waiting_v${index}`,
      model_name: `${MARKUP} ${index}`,
      developer_uid: 'ann',
    },
    gate: { name: 'review', kind: 'manual', deadline: `2030-01-${28 - index}T12:00:00Z` },
  }));
  await fake('/approvals', approvalsOf(waiting));
  await signIn();
  await see('12 submissions await your approval');
  const rows = await page
    .getByRole('table', { name: 'Approvals' })
    .locator('tbody tr')
    .allTextContents();
  expect(rows).toHaveLength(12);
  expect(rows[0]).toContain(`${MARKUP} 11waiting_v11By annannreviewJan 17, 2030`);

  const suggestion = (label: string) => page.locator(`datalist option[value^="${label}"]`);
  await suggestion('<img').waitFor({ state: 'attached' });
  await field('Label').fill('EEK');
  await suggestion('<img').waitFor({ state: 'detached' });
  expect(await suggestion('week 12').count()).toBe(1);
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

import fs from 'node:fs';
import path from 'node:path';
import { parse as parseYaml } from 'yaml';
import { connect } from '../../../src/client';
import { eventually } from '../../support/eventually';
import { openPortal } from '../../support/portal';
import { scratchFolder } from '../../support/scratch';
import { CHATML } from '../../support/tiny-model';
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
  pipeline,
  see,
  seeStatus,
  signIn,
  submitAbsent,
  usePortalAt,
  visit,
} from './tab';

const openPage = (id: string) => visit(`/ui/submissions/${id}`);
const valueOf = (name: string) => field(name).inputValue();

async function signInWith(key: string) {
  await field('API key').fill(key);
  await button('Sign in').click();
  await button('Sign out').waitFor();
}

/** Presses Submit, and returns the id that the form got. */
async function submitForm() {
  await button('Submit').click();
  await page.waitForURL(/\/submissions\//);
  return page.url().split('/').at(-1);
}

test('a wrong key is refused, and the link signs in and leaves the address', async () => {
  const empty = await openPortal({ PADDOCK_HOME: scratchFolder() });
  try {
    usePortalAt(empty.url);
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
  expect(await errorBeside('Repository')).not.toMatch(/_|--/);
  await field('Repository').fill('acme/tiny');
  await field('Max output tokens').fill('4096');
  expect(await errorBeside('Max output tokens')).toMatch(/^This is 4096, but the model's context/);
  await field('Max output tokens').fill('');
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
  await page.getByText('Edit the templates').click();
  await field('Labels').fill('x'.repeat(99));
  await button('Submit').click();
  expect(await errorBeside('User template')).toContain('Use {message}');
  expect(await field('User template').isVisible()).toBe(true);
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
  const writers = new Set((await pipeline.paddock.logs(id)).map(({ assessment }) => assessment));
  expect(writers).toEqual(new Set([undefined, 'quality', 'scoring', 'profiling']));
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
  expect(await card('As submitted').count()).toBe(0);
  await visit(`/ui/submit?from=${submission_id}`);
  await see(`Only an operator may read the input of ${submission_id}`);
  const guest = await connect({
    env: { PADDOCK_URL: pipeline.stack.portal_url, PADDOCK_KEY: key },
  });
  await expect(guest.input(submission_id)).rejects.toMatchObject({ kind: 'forbidden' });
  await guest.close();

  await visit('/ui/submissions/nothing_v1');
  expect(await page.getByRole('alert').textContent()).toBe('There is no submission "nothing_v1".');
});

test('forms outlast a change of kind, Back, an arrow key, a reload and the end of a session', async () => {
  const { key } = await pipeline.paddock.keys.create('operator');
  await signIn();
  await visit('/ui/submit');
  await field('Name').fill('Mine');
  await field('Access token').fill('hf_secret');
  await field('Preset').selectOption('vicuna');
  await page.getByText('Edit the templates').click();
  await field('User template').fill('{message}!');
  await field('Preset').press('ArrowUp');
  await field('User template').fill('{message}?');
  await field('Preset').press('ArrowDown');
  expect(await valueOf('User template')).toBe('{message}!');
  await link('Blend').click();
  await field('Weight 2').fill('7');
  await link('Aliases').click();
  await field('Name').fill('Bad name');
  await button('Create').click();
  expect(await errorBeside('Name')).toContain('cannot be an alias');
  await page.goBack();
  expect(await valueOf('Weight 2')).toBe('7');

  await page.context().clearCookies();
  await page.evaluate("dispatchEvent(new Event('focus'))");
  await see('Your session has ended');
  await signInWith(key);
  expect(await valueOf('Weight 2')).toBe('7');
  await link('Aliases').click();
  expect(await valueOf('Name')).toBe('Bad name');
  await visit('/ui/submit');
  await button('Clear the form').click();
  expect(await valueOf('Name')).toBe('');
  await button('Bring back what I typed').click();
  expect([await valueOf('Name'), await valueOf('User template')]).toEqual(['Mine', '{message}!']);
  expect(await page.evaluate('JSON.stringify(sessionStorage)')).not.toContain('hf_secret');
});

test('a tab that shows one developer does nothing as another who has signed in since', async () => {
  const [ann, bob] = [
    await pipeline.paddock.keys.create('Zoë'),
    await pipeline.paddock.keys.create('bob'),
  ];
  const signInElsewhere = () =>
    page.request.post(new URL('/session', page.url()).href, { data: { key: bob.key } });
  await visit('/ui/submit/function');
  await signInWith(ann.key);
  await field('Source').fill("export default () => 'mine';");
  await signInElsewhere();
  await button('Submit').click();
  await button('Continue as bob').waitFor();
  expect(await pipeline.paddock.summaries({ developer_uid: 'bob' })).toEqual([]);
  await signInWith(ann.key);
  expect(await valueOf('Source')).toContain('mine');

  await signInElsewhere();
  await button('Sign out').click();
  await button('Continue as bob').click();
  expect(await valueOf('Source')).not.toContain('mine');
  expect(await page.locator('.who').textContent()).toBe('bob');
});

test('a model that failed Preflight shows its whole input, and a copy of it loses nothing', async () => {
  const { submission_id: id } = await pipeline.paddock.submit({
    ...{
      model_repo: 'acme/lost@main',
      subfolder: 'step-5',
      labels: ['a', 'b'],
      skip_profile: true,
    },
    formatter: { preset: 'chatml', user_template: `${MARKUP}{message}` },
    reward_formatter: { preset: 'vicuna', bot_template: '{message}.' },
    generation_params: { top_p: 0.5, stopping_words: [], dry_sequence_breakers: ['\\n', ' '] },
    checks: [{ prompt: 'Capital?', contains: 'Paris' }],
    conversations: [{ messages: [{ role: 'user', content: 'Hello' }] }],
  });
  await pipeline.paddock.waitUntil(id, 'closed');
  const input = await pipeline.paddock.input(id);
  expect(parseYaml((await pipeline.run('input', id)).stdout)).toEqual(input);
  const error = 'The hub at hub.example is down or cannot be reached.';
  await page.route('**/models/check', (route) => route.fulfill({ status: 503, json: { error } }));
  try {
    await signIn();
    await visit('/ui/submit');
    await field('Name').fill('Another draft');
    await openPage(id);
    await card('As submitted').getByText(`${MARKUP}{message}`).waitFor();
    expect(await page.locator('main').textContent()).not.toMatch(/model_repo|hf_token|--token/);
    await expectSound();
    await link('Edit and submit again').click();
    await field('Name').fill('Second try');
    await card('Preflight').getByText(error).waitFor();
    const copy = await submitForm();
    expect(await pipeline.paddock.input(copy)).toEqual({ ...input, model_name: 'Second try' });
  } finally {
    await page.unrouteAll();
  }
  await page.goBack();
  await see('You submitted this as');
  await link('Submit').click();
  await page.getByText('You submitted this as').waitFor({ state: 'detached' });
  expect(await valueOf('Name')).toBe('Another draft');

  await openPage(id);
  await button('Resubmit').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Resubmit' }).click();
  await see(/Failed in Preflight: .*acme\/lost.* Tried again on/);
});

test('a blend is copied with its overrides, and says when its members cannot answer', async () => {
  const member = await deployParrot('Member');
  const submissions = [{ submission_id: member, weight: 2.5, override: { top_k: 3 } }];
  const inner = await deploy({ submissions, override: { temperature: 0.3, stopping_words: [] } });
  await signIn();
  await openPage(inner);
  await card('As submitted').getByText('Top k 3').waitFor();
  await link('Edit and submit again').click();
  await field('Overrides of member 1').waitFor();
  await expectSound();
  await page.route('**/submit_blend', (route) => route.abort(), { times: 1 });
  const [sent] = await Promise.all([
    page.waitForRequest('**/submit_blend'),
    button('Submit').click(),
  ]);
  expect(await pipeline.paddock.input(inner)).toMatchObject(sent.postDataJSON());
  expect(sent.postDataJSON()).toEqual({
    submissions,
    override: { temperature: 0.3, stopping_words: [] },
  });

  const outer = await deploy({ submissions: [inner, ID] });
  await pipeline.paddock.deactivate(member);
  await openPage(inner);
  await see('These members cannot answer');
  await link('Submissions').click();
  const badgeOf = (id: string) =>
    page.getByRole('row', { name: id }).locator('td .badge').textContent();
  expect([await badgeOf(inner), await badgeOf(outer)]).toEqual([
    'No member answers',
    '1 member down',
  ]);

  await pipeline.paddock.deactivate(inner);
  await openPage(member);
  await button('Tear down').click();
  expect(await page.getByRole('dialog').getByRole('link').textContent()).toBe(inner);
  const { stderr } = await pipeline.run('teardown', member);
  expect(stderr).toContain(`may fail to redeploy without ${member}: ${inner}`);
  await pipeline.paddock.teardown(inner);
});

test('an operator decides beside the code, and each warning stands under its own stage', async () => {
  const id = await deployParrot('Held');
  const now = new Date().toISOString();
  const gate = { name: 'review', kind: 'manual', ticket: 't', state: 'waiting', deadline: now };
  const stages = ['QualityChecker', 'FamilyFriendlyScorer'].map((stage) => ({
    stage,
    state: 'running',
    started_at: now,
  }));
  const record = {
    ...(await pipeline.paddock.get(id)),
    status: 'pending',
    gate,
    gates: [gate],
    stages,
  };
  const line = {
    number: 1,
    timestamp: now,
    level: 'WARNING',
    assessment: 'quality',
    entry: 'Raise max_output_tokens.',
  };
  const body = `event: log\ndata: ${JSON.stringify(line)}\n\nevent: status\ndata: ${JSON.stringify(record)}\n\n`;
  await page.route('**/events?*', (route) =>
    route.fulfill({ contentType: 'text/event-stream', body }),
  );
  try {
    await signIn();
    await openPage(id);
    await card('Gates').getByText(`export default () => '${MARKUP}';`).waitFor();
    await page
      .locator('.timeline li', { hasText: 'QualityChecker' })
      .getByText('Raise “Max output tokens”.')
      .first()
      .waitFor();
    await field('Reason').fill('Looks fine');
    await page.reload();
    expect(await valueOf('Reason')).toBe('Looks fine');
    await link('Edit and submit again').click();
    expect(await valueOf('Source')).toBe(`export default () => '${MARKUP}';`);
  } finally {
    await page.unrouteAll();
  }
});

test('the erase form keeps its id, but not a tick that was made for another', async () => {
  await signIn();
  await visit('/ui/erase');
  await field('User id').fill('ann');
  await field('I know that this cannot be undone').check();
  await field('User id').fill('bob');
  expect(await field('I know that this cannot be undone').isChecked()).toBe(false);
  await page.reload();
  await field('I know that this cannot be undone').check();
  await button('Erase').click();
  await see('Found nothing to erase');
  expect(await valueOf('User id')).toBe('bob');
});

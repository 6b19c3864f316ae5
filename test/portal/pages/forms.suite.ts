import fs from 'node:fs';
import path from 'node:path';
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

  await visit('/ui/submissions/nothing_v1');
  expect(await page.getByRole('alert').textContent()).toContain('nothing_v1');
});

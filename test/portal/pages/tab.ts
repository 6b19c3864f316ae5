/** The browser and the stack that all suites of pages share. Importing it sets their hooks. */
import type { Page } from 'playwright-core';
import { findFaults, openBrowser } from '../../support/browser';
import { type Pipeline, startPipeline } from '../../support/pipeline';
import { CHATML } from '../../support/tiny-model';

/** Deployed throughout. Whatever else a test deploys is torn down after it. */
export const ID = 'acme-tiny_v1';
export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';

export let pipeline: Pipeline;
export let browser: Awaited<ReturnType<typeof openBrowser>>;
export let page: Page;
/** The one origin that a test's pages may ask anything of. */
export let origin: string;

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

export const field = (name: string) => page.getByLabel(name, { exact: true });
export const button = (name: string) => page.getByRole('button', { name, exact: true });
export const link = (name: string) => page.getByRole('link', { name, exact: true });
export const card = (name: string) => page.getByRole('region', { name });
export const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
export const seeStatus = (status: string) => page.locator(`.page-head .badge.${status}`).waitFor();
export const visit = (path: string) => page.goto(new URL(path, origin).href);
export const expectSound = async () => {
  expect(await findFaults(page)).toEqual([]);
  expect(await page.locator('main img, main b:text("bold")').count()).toBe(0);
};

export async function errorBeside(name: string) {
  const control = field(name).and(page.locator('[aria-invalid=true]'));
  return page.locator(`[id="${await control.getAttribute('aria-describedby')}"]`).textContent();
}

export async function signIn() {
  await page.goto(pipeline.stack.sign_in_url);
  await button('Sign out').waitFor();
}

export async function deploy(submission: object) {
  const { submission_id } = await pipeline.paddock.submit(submission);
  expect((await pipeline.paddock.waitUntil(submission_id, 'settled')).status).toBe('deployed');
  return submission_id;
}

export const deployParrot = (model_name: string, fields = {}) =>
  deploy({ source: `export default () => '${MARKUP}';`, model_name, ...fields });

export async function submitAbsent() {
  const { submission_id } = await pipeline.paddock.submit({ model_repo: 'acme/absent' });
  return pipeline.paddock.waitUntil(submission_id, 'closed');
}

export const pickCard = (name: string, buffer: Buffer) =>
  field('Character card').setInputFiles({ name, buffer, mimeType: 'image/png' });

/** For a test that starts a portal of its own. */
export function usePortalAt(url: string) {
  origin = url;
}
